package undo

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// RestoreAll puts every change back in a copy of the live object. It also edits the
// record of another resource that takes over something that we added.
func (r *Record) RestoreAll(root *tree.Node) {
	ended := *r
	ended.Entries, ended.Ended, ended.Serial = slices.Clone(r.Entries), true, r.Serial+1
	text := ended.Encode()
	if r.restore(root, selection{chosen: everything, others: Others(r.live, r.marks)}) && !r.Ended {
		root.SetMetadata("annotations", r.marks.RecordAnnotation(), text)
	}
}

// Abandon puts nothing back, and counts each field that differs as [Record.Changed].
func (r *Record) Abandon(root *tree.Node) {
	restored := root.Copy()
	r.restore(restored, selection{chosen: everything})
	for _, c := range tree.Diff(root, restored) {
		r.changed = append(r.changed, c.Node().PublicPath())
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
			return governed[e] || e.Was == nil && r.isLeftOver(root, declared, e)
		}
		// A declared map that is replaced whole also asks that its other keys go.
		return e.Was == nil || e.Whole == 0 || declared.Get(e.Path[:e.Whole]...) == nil
	}
	r.restore(root, selection{chosen: chosen, declared: declared, isAppended: isAppended, others: Others(r.live, r.marks)})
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

// isLeftOver reports whether a default is in a container that we added and no longer declare.
func (r *Record) isLeftOver(root, declared *tree.Node, e *entry) bool {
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

// Changed returns the paths that were not put back, because someone else has changed them.
func (r *Record) Changed() []string { return r.changed }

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

// selection says which entries to undo.
type selection struct {
	chosen func(*entry) bool
	// declared and isAppended are what the resource still asks for, if anything.
	declared   *tree.Node
	isAppended func(*tree.Node) bool
	// others are the records that may take over something that we added.
	others map[object.Marks]*Record
}

func everything(*entry) bool { return true }

// restore undoes the chosen entries, and takes them out of the record. It reports
// whether it handed any over to another resource.
func (r *Record) restore(root *tree.Node, s selection) (handedOver bool) {
	entries := slices.DeleteFunc(slices.Clone(r.Entries), func(e *entry) bool { return !s.chosen(e) })
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.phase(), b.phase()) })
	// Each entry is judged before any other is undone.
	intact, heirs := map[*entry]bool{}, map[*entry]*Record{}
	for _, e := range entries {
		n := root.Get(e.Path...)
		intact[e] = e.isValue() && r.holdsOurValue(n, e) || e.Kind == order && n != nil && n.HasOrder(e.Ours)
		if heir := r.heirOf(n, e, s.others); heir != nil && (intact[e] || !n.Contains(r.isSetByOtherTool)) {
			heirs[e] = heir
		}
	}
	for _, e := range entries {
		if heirs[e] == nil && r.restoreEntry(root, s, e, intact[e]) {
			r.undone[e.key()] = e
		}
	}
	for _, e := range entries {
		if heirs[e] != nil && root.Get(e.Path...) != nil {
			r.handOver(root, e, heirs[e])
		}
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e *entry) bool { return r.undone[e.key()] == e })
	return len(heirs) > 0
}

// restoreEntry reports whether the record is done with the entry.
func (r *Record) restoreEntry(root *tree.Node, s selection, e *entry, intact bool) (done bool) {
	n := root.Get(e.Path...)
	switch {
	case r.wentWithItem(root, e):
	case e.isValue():
		return r.restoreValue(root, s.declared, e, intact)
	case e.Kind == shared:
		var keep []any
		if list := s.declared.Get(e.Path...); list != nil && s.isAppended(list) {
			keep = itemsOf(list)
		}
		return r.restoreShared(root, e, keep)
	case e.Kind == part:
		r.restorePart(root, e)
	case e.Kind == order && intact && n != nil:
		n.Reorder(e.Names)
	case e.Kind == container && !object.IsZero(n.Content()):
		return false
	case e.Kind == container:
		n.Remove()
	}
	return true
}

// wentWithItem reports whether an entry is within something that this restore has removed.
func (r *Record) wentWithItem(root *tree.Node, e *entry) bool {
	for length := 1; length < len(e.Path); length++ {
		above := r.undone[keyOf(field, e.Path[:length])]
		if above != nil && above.restored && above.Was == nil && root.Get(above.Path...) == nil {
			return true
		}
	}
	return false
}

// phase sorts entries: what we added goes, old values return from the top down, and
// empty containers go from the bottom up.
func (e *entry) phase() int {
	const deep = 1 << 16
	switch {
	case e.Kind == container:
		return 3*deep - len(e.Path)
	case e.Kind == order:
		return deep
	case e.Was == nil && e.Kind != shared:
		return 0
	}
	return len(e.Path)
}

// restoreValue reports false if the old value must wait, as a declared field excludes it.
func (r *Record) restoreValue(root, declared *tree.Node, e *entry, intact bool) (done bool) {
	n := root.Get(e.Path...)
	switch {
	case kinds.NoRule.Equal(n.Content(), e.Was):
		e.restored = true
		return true
	case !intact:
		r.changed = append(r.changed, pathOf(e))
		return true
	case e.Was == nil:
		n.Remove()
		e.restored = true
		return true
	}
	parent := parentFor(root, e)
	if parent == nil {
		r.changed = append(r.changed, pathOf(e))
		return true
	}
	name := e.Path[len(e.Path)-1]
	old := parent.NewField(name, e.Was)
	if e.Kind == item {
		old = parent.NewItem(name, e.Key, e.Was)
	}
	rivals := excludedBy(old, parent)
	switch {
	case slices.ContainsFunc(rivals, func(rival *tree.Node) bool { return declared.Counterpart(rival) != nil }):
		return false
	case slices.ContainsFunc(rivals, r.isOthers):
		r.changed = append(r.changed, pathOf(e))
		return true
	}
	for _, rival := range rivals {
		rival.Remove()
	}
	if n == nil {
		parent.Insert(placeAfter(e.Names, parent.Position), old)
	} else {
		parent.Add(old)
	}
	e.restored = true
	return true
}

// parentFor returns the node that an old value goes in. It makes a map or list again that
// went when it became empty, and returns nil if someone removed an item on the way.
func parentFor(root *tree.Node, e *entry) *tree.Node {
	n := root
	for _, name := range e.Path[:len(e.Path)-1] {
		if n.Get(name).IsAbsent() {
			if n.Form != tree.Map || strings.HasPrefix(name, "[") || n.Rule.Child(name).Unit {
				return nil
			}
			n.Add(n.NewField(name, map[string]any{}))
		}
		n = n.Get(name)
	}
	if e.Kind == item && object.IsZero(n.Content()) {
		n.Form, n.Value = tree.List, nil
	}
	if (n.Form == tree.List) != (e.Kind == item) || n.Form == tree.Leaf {
		return nil
	}
	return n
}

// excludedBy returns the children of parent that cannot be there together with old.
func excludedBy(old, parent *tree.Node) []*tree.Node {
	if parent.Rule.Excludes == nil || strings.HasSuffix(old.Name, tree.DuplicateMark) {
		return nil
	}
	var choice any = map[string]any{old.Name: old.Content()}
	if old.Item {
		choice = []any{old.Content()}
	}
	return slices.DeleteFunc(slices.Clone(parent.Children), func(child *tree.Node) bool {
		return child.Name == old.Name || !parent.Rule.Excludes(choice, child.Name, child.Content())
	})
}

func pathOf(e *entry) string {
	var path strings.Builder
	for _, name := range e.Path {
		switch {
		case strings.HasPrefix(name, "[="):
			name = tree.HiddenMember
		case !strings.HasPrefix(name, "["):
			name = object.FieldStep(name)
		}
		path.WriteString(name)
	}
	return strings.TrimPrefix(path.String(), ".")
}

// GiveUpOwners forgets each removed owner reference whose owner may be gone. Putting it
// back would make the garbage collector delete the object.
func (r *Record) GiveUpOwners(mayBeGone func(reference any) bool) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e *entry) bool {
		if e.Kind != item || e.Was == nil || !hasPrefix(e.Path, []string{"metadata", "ownerReferences"}) || !mayBeGone(e.Was) {
			return false
		}
		r.changed = append(r.changed, pathOf(e)+" (that owner is gone, or cannot be read)")
		return true
	})
}
