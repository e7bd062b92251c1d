package merge

import (
	"cmp"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Overlap returns a field of this edit that another of this provider's resources sets too.
// The two would undo each other for ever. recorded says whether another's record has a
// node or, for a shared list, one of the items that this edit is about.
func (e *Edit) Overlap(recorded func(other object.Marks, n *tree.Node, items []any) bool) (path string, other object.Marks, found bool) {
	others := slices.DeleteFunc(object.MarksIn(e.Live.Object.GetLabels()), func(m object.Marks) bool { return m == e.request.Marks })
	slices.SortFunc(others, func(a, b object.Marks) int { return cmp.Compare(a.Patch, b.Patch) })
	for _, other := range others {
		for _, n := range e.ownFields() {
			live := e.Live.Root.Counterpart(n)
			var items []any
			if e.Shares(n) {
				_, removed := e.Items(n)
				items = append(append([]any{}, removed...), e.declared.root.Counterpart(n).Items()...)
			}
			if recorded(other, n, items) || live.Contains(func(n *tree.Node) bool { return e.isSetBy(other, n) }) {
				return n.PublicPath(), other, true
			}
		}
	}
	return "", object.Marks{}, false
}

// ownFields returns the values that the edit sets or removes.
func (e *Edit) ownFields() []*tree.Node {
	fields := e.editedStrings()
	e.declared.root.Walk(func(n *tree.Node) bool {
		if n.Form == tree.Leaf && !n.IsKey() && !isIdentity(n) && !e.declared.leftAlone.covers(n) {
			fields = append(fields, n)
			if alias := e.Live.Root.Counterpart(n.Parent).Get(n.Rule.Alias); n.Rule.Alias != "" && alias != nil {
				fields = append(fields, alias)
			}
		}
		return true
	})
	e.Start.Walk(func(n *tree.Node) bool {
		if e.unwanted.has(n) {
			fields = append(fields, n)
		}
		return true
	})
	return fields
}

func isIdentity(n *tree.Node) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, n.Path())
}

// isSetBy goes by what another resource has applied or, if it has only created the
// object, by what it owns that is not a default.
func (e *Edit) isSetBy(other object.Marks, n *tree.Node) bool {
	if n.Form != tree.Leaf || n.IsKey() || n.IsBookkeeping() {
		return false
	}
	if n.Parent.Atomic && n.InPod() && (other.Patch != "" || n.OwnedBy(applierOf(e.request.Marks))) {
		return false // Each sends the keys of the others along.
	}
	if slices.ContainsFunc(e.Live.Managers, applierOf(other)) || other.Patch != "" {
		return n.OwnedBy(applierOf(other))
	}
	return n.OwnedBy(func(m *tree.Manager) bool { return m.Belongs(other) }) && !n.Within(e.isFilledIn)
}

// isFilledIn reports whether the server would give a live field its value by itself.
func (e *Edit) isFilledIn(n *tree.Node) bool {
	switch {
	case n.Parent == nil, n.Item, n == n.Root().Get("metadata"):
		return false
	case n.IsDefault() || e.request.Try == nil:
		return n.IsDefault()
	}
	without := e.Live.Root.Copy()
	without.Counterpart(n).Remove()
	stored, _ := e.request.Try(without) // A field that is required is no default.
	return kinds.NoRule.Equal(stored.Counterpart(n).Content(), n.Content())
}
