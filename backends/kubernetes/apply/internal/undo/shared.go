package undo

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// removedItem is an item that we took out of a shared list.
type removedItem struct {
	Item any `json:"item"`
	// After are the digests of the items before it, nearest first.
	After []string `json:"after,omitempty"`
}

func indexOf(items []any, item any) int {
	return slices.IndexFunc(items, func(other any) bool { return kinds.NoRule.Equal(other, item) })
}

func (s *stored) itemDigest(item any) string { return s.digest(&tree.Node{Value: item}) }

// addShared records the items that a write adds to a list and removes from it.
func (x *extension) addShared(before, n *tree.Node) {
	x.addContainers(n)
	added, removed := x.write.Items(n)
	asFound := x.asFound.Counterpart(n).Items()
	gone := make([]removedItem, len(removed))
	for i, item := range removed {
		gone[i] = removedItem{Item: item, After: neighbors(asFound, indexOf(asFound, item), x.itemDigest)}
	}
	x.add(&entry{Path: n.Names(), Kind: shared, Owners: x.ownersOf(before)}).addItems(added, gone)
}

func (e *entry) addItems(added []any, removed []removedItem) {
	for _, item := range added {
		if indexOf(e.Added, item) < 0 {
			e.Added = append(e.Added, item)
		}
	}
	for _, gone := range removed {
		if !slices.ContainsFunc(e.Removed, func(known removedItem) bool { return kinds.NoRule.Equal(known.Item, gone.Item) }) {
			e.Removed = append(e.Removed, gone)
		}
	}
}

func (e *entry) hasItem(list *tree.Node, item any) bool {
	alike := func(other any) bool { return list.MatchesItem(item, other) || list.MatchesItem(other, item) }
	return slices.ContainsFunc(e.Added, alike) || slices.ContainsFunc(e.Removed, func(gone removedItem) bool { return alike(gone.Item) })
}

// restoreShared removes the items that we added, except those to keep, and puts back those
// that we removed. Other items stay. It reports whether the entry is now empty.
func (r restoration) restoreShared(e *entry, keep []any) bool {
	list := r.root.Get(e.Path...)
	if list == nil && len(e.Removed) > 0 {
		if parent := parentFor(r.root, e); parent != nil {
			list = parent.Add(parent.NewField(e.Path[len(e.Path)-1], []any{}))
		}
	}
	unwanted := object.WithoutItems(e.Added, keep, kinds.NoRule.Equal)
	if list != nil && list.Form != tree.Map { // It may have turned out to be keyed.
		items := object.WithoutItems(list.Items(), unwanted, list.MatchesItem)
		position := func(digest string) int {
			return slices.IndexFunc(items, func(item any) bool { return r.itemDigest(item) == digest })
		}
		for _, gone := range e.Removed {
			if indexOf(items, gone.Item) < 0 {
				items = slices.Insert(items, placeAfter(gone.After, position), gone.Item)
			}
		}
		list.Parent.Add(list.Parent.NewField(list.Name, items))
		e.restored = true
	}
	e.Added, e.Removed = object.WithoutItems(e.Added, unwanted, kinds.NoRule.Equal), nil
	return len(e.Added) == 0
}
