package undo

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// view is a live object as one resource sees it. It tells that resource's fields from those of others.
type view struct {
	live  *tree.Live
	Marks object.Marks // Of the resource.
}

// others is [Others].
func (v view) others() map[object.Marks]*Record { return Others(v.live, v.Marks) }

func (v view) isOurs(n *tree.Node) bool {
	return n.OwnedBy(func(m *tree.Manager) bool { return m.Belongs(v.Marks) })
}

func (v view) isOthers(n *tree.Node) bool {
	return n.Contains(func(n *tree.Node) bool { return n.OwnedBy(func(m *tree.Manager) bool { return !m.Belongs(v.Marks) }) })
}

// isOtherTool leaves out this provider, and a tool that has only copied the object with
// our label, as from a backup.
func (v view) isOtherTool(m *tree.Manager) bool {
	_, isProvider := object.MarksOfManager(m.Name)
	label := v.live.Root.Get("metadata", "labels", v.Marks.ClaimLabel())
	return !isProvider && !label.OwnedBy(func(owner *tree.Manager) bool { return owner == m })
}

func (v view) isSetByOtherTool(n *tree.Node) bool { return n.OwnedBy(v.isOtherTool) }

// isAppliedByOtherTool is how to tell that a vendor has caught up with our value.
func (v view) isAppliedByOtherTool(n *tree.Node) bool {
	return slices.ContainsFunc(n.Owners, func(m *tree.Manager) bool { return m.IsApply() && v.isOtherTool(m) })
}

// ownersOf returns the managers of others that own a node, which may be nil, or a part of it.
func (v view) ownersOf(n *tree.Node) []Owner {
	var owners []Owner
	for _, m := range v.live.Managers {
		if _, ours := object.MarksOfManager(m.Name); ours || m.Subresource != "" {
			continue
		}
		fields := fieldsIn(n, func(n *tree.Node) bool { return n.OwnedBy(func(owner *tree.Manager) bool { return owner == m }) })
		if text, err := fields.ToJSON(); err == nil && !fields.Empty() {
			owners = append(owners, Owner{Manager: m.Name, Operation: m.Operation, Fields: string(text)})
		}
	}
	return owners
}

// isSecret reports whether a node, which may be nil, has one of a Secret's values.
func (v view) isSecret(n *tree.Node) bool {
	text, _ := n.Content().(string)
	return !n.IsAbsent() && n.Ref().IsSecret() && (n.Names()[0] == "data" || secret.CopiesValue(v.live.Object.Object, text))
}

// fieldsIn returns the fields at and below n, which may be nil, that pass a test.
func fieldsIn(n *tree.Node, test func(*tree.Node) bool) *fieldpath.Set {
	fields := fieldpath.NewSet()
	n.Walk(func(n *tree.Node) bool {
		if test(n) {
			fields.Insert(n.FieldPath())
		}
		return true
	})
	return fields
}
