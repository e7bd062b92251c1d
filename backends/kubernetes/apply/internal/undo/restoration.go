package undo

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// restoration undoes entries of a record in root, which is a copy of the live object.
type restoration struct {
	*Record
	root *tree.Node
	// declared and isAppended are what the resource still asks for, if anything.
	declared   *tree.Node
	isAppended func(*tree.Node) bool
	// heirs are the records that may take over something that we added.
	heirs map[object.Marks]*Record
}

func everything(*entry) bool { return true }

// undo puts the chosen entries back, and takes them out of the record. It reports
// whether it handed any over to another resource.
func (r restoration) undo(chosen func(*entry) bool) (handedOver bool) {
	entries := slices.DeleteFunc(slices.Clone(r.Entries), func(e *entry) bool { return !chosen(e) })
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.phase(), b.phase()) })
	// Each entry is judged before any other is undone.
	intact, heirs := map[*entry]bool{}, map[*entry]*Record{}
	for _, e := range entries {
		n := r.root.Get(e.Path...)
		intact[e] = e.isValue() && r.holdsOurValue(n, e) || e.Kind == order && n != nil && n.HasOrder(e.Ours)
		if heir := r.heirOf(n, e); heir != nil && (intact[e] || !n.Contains(r.isSetByOtherTool)) {
			heirs[e] = heir
		}
	}
	for _, e := range entries {
		if heirs[e] == nil && r.restoreEntry(e, intact[e]) {
			r.undone[e.key()] = e
		}
	}
	for _, e := range entries {
		if heirs[e] != nil && r.root.Get(e.Path...) != nil {
			r.handOver(e, heirs[e])
		}
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e *entry) bool { return r.undone[e.key()] == e })
	return len(heirs) > 0
}

// restoreEntry reports whether the record is done with the entry.
func (r restoration) restoreEntry(e *entry, intact bool) (done bool) {
	n := r.root.Get(e.Path...)
	switch {
	case r.wentWithItem(e):
	case e.isValue():
		return r.restoreValue(e, intact)
	case e.Kind == shared:
		var keep []any
		if list := r.declared.Get(e.Path...); list != nil && r.isAppended(list) {
			keep = list.Items()
		}
		return r.restoreShared(e, keep)
	case e.Kind == part:
		ownedString{r.Record, e}.restore(r.root)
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
func (r restoration) wentWithItem(e *entry) bool {
	for length := 1; length < len(e.Path); length++ {
		above := r.undone[keyOf(field, e.Path[:length])]
		if above != nil && above.restored && above.Was == nil && r.root.Get(above.Path...) == nil {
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
func (r restoration) restoreValue(e *entry, intact bool) (done bool) {
	n := r.root.Get(e.Path...)
	switch {
	case kinds.NoRule.Equal(n.Content(), e.Was):
		e.restored = true
		return true
	case !intact:
		r.Changed = append(r.Changed, e.publicPath())
		return true
	case e.Was == nil:
		n.Remove()
		e.restored = true
		return true
	}
	parent := parentFor(r.root, e)
	if parent == nil {
		r.Changed = append(r.Changed, e.publicPath())
		return true
	}
	_, name := e.split()
	old := parent.NewField(name, e.Was)
	if e.Kind == item {
		old = parent.NewItem(name, e.Key, e.Was)
	}
	rivals := excludedBy(old, parent)
	switch {
	case slices.ContainsFunc(rivals, func(rival *tree.Node) bool { return r.declared.Counterpart(rival) != nil }):
		return false
	case slices.ContainsFunc(rivals, r.isOthers):
		r.Changed = append(r.Changed, e.publicPath())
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
