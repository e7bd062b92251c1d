package undo

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
)

// RestoreAll puts every change back in a copy of the live object. It also edits the
// record of another resource that takes over something that we added.
func (r *Record) RestoreAll(root *tree.Node) {
	ended := r.stored
	ended.Entries, ended.Ended, ended.Serial = slices.Clone(r.Entries), true, r.Serial+1
	text := ended.Encode()
	handedOver := restoration{Record: r, root: root, heirs: r.others()}.undo(everything)
	if handedOver && !r.Ended {
		root.SetMetadata("annotations", r.Marks.RecordAnnotation(), text)
	}
}

// Abandon puts nothing back, and counts each field that differs as [Record.Changed].
func (r *Record) Abandon(root *tree.Node) {
	restored := root.Copy()
	restoration{Record: r, root: restored}.undo(everything)
	for _, c := range tree.Diff(root, restored) {
		r.Changed = append(r.Changed, c.Node().PublicPath())
	}
	clear(r.undone)
}

// RestoreUndeclared puts back the changes that a declaration no longer asks for.
func (r *Record) RestoreUndeclared(root, declared *tree.Node, isAppended func(*tree.Node) bool) {
	governed := r.governedByUndeclared(root, declared)
	chosen := func(e *entry) bool {
		n := declared.Get(e.Path...)
		switch {
		case e.Kind == order, e.Kind == part:
			return false
		case e.Kind == shared:
			return true
		case n != nil:
			return e.isValue() && isAppended(n)
		case e.Unasked:
			return governed[e] || e.Was == nil && r.isInDroppedContainer(root, declared, e)
		}
		// A declared map that is replaced whole also asks that its other keys go.
		return e.Was == nil || e.Whole == 0 || declared.Get(e.Path[:e.Whole]...) == nil
	}
	restoration{Record: r, root: root, declared: declared, isAppended: isAppended, heirs: r.others()}.undo(chosen)
}

// governedByUndeclared returns what the server changed because of a field that now goes back.
func (r *Record) governedByUndeclared(root, declared *tree.Node) map[*entry]bool {
	governed := map[*entry]bool{}
	for _, cause := range r.Entries {
		path, name := cause.split()
		parent := root.Get(path...)
		if parent == nil || parent.Rule.Child(name).Governs == nil || cause.Unasked || declared.Get(cause.Path...) != nil {
			continue
		}
		for _, e := range r.Entries {
			_, other := e.split()
			governed[e] = governed[e] || hasPrefix(e.Path, path) && slices.Contains(parent.Rule.Child(name).Governs, other)
		}
	}
	return governed
}

// isInDroppedContainer reports whether a default is in a container that we added and no longer declare.
func (r *Record) isInDroppedContainer(root, declared *tree.Node, e *entry) bool {
	return slices.ContainsFunc(r.Entries, func(c *entry) bool {
		return c.Kind == container && hasPrefix(e.Path, c.Path) && declared.Get(c.Path...) == nil && root.Get(c.Path...) != nil
	})
}

// WasFound reports whether a node is as it was found, as far as the record knows.
func (r *Record) WasFound(n *tree.Node) bool {
	path := n.Names()
	if r.undone[keyOf(field, path)] != nil {
		return true
	}
	return !r.Partial && !slices.ContainsFunc(r.Entries, func(e *entry) bool { return e.isValue() && e.Was == nil && hasPrefix(path, e.Path) })
}

// Managers returns those of what was put back, each with the fields to return to it.
func (r *Record) Managers() []*tree.Manager {
	var managers []*tree.Manager
	for _, key := range slices.Sorted(maps.Keys(r.undone)) {
		for _, o := range r.undone[key].Owners {
			fields := fieldpath.NewSet()
			if !r.undone[key].restored || fields.FromJSON(strings.NewReader(o.Fields)) != nil {
				continue
			}
			i := slices.IndexFunc(managers, func(m *tree.Manager) bool { return m.Name == o.Manager && m.Operation == o.Operation })
			if i < 0 {
				managers = append(managers, &tree.Manager{Name: o.Manager, Operation: o.Operation, Fields: fields})
			} else {
				fields.Iterate(managers[i].Fields.Insert)
			}
		}
	}
	return managers
}

// GiveUpOwners forgets each removed owner reference whose owner may be gone. Putting it
// back would make the garbage collector delete the object.
func (r *Record) GiveUpOwners(mayBeGone func(reference any) bool) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e *entry) bool {
		if e.Kind != item || e.Was == nil || !hasPrefix(e.Path, []string{"metadata", "ownerReferences"}) || !mayBeGone(e.Was) {
			return false
		}
		r.Changed = append(r.Changed, e.publicPath()+" (that owner is gone, or cannot be read)")
		return true
	})
}
