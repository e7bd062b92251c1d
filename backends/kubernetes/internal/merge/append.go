package merge

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
	"terraform-provider-ensure/backends/kubernetes/internal/tree"
)

// These functions treat a list that the server replaces whole as one that resources share.

func itemsOf(n *tree.Node) []any {
	items, _ := n.Content().([]any)
	return items
}

// missingItems returns the declared items that the live list, which may be nil, lacks.
func missingItems(n, live *tree.Node) []any {
	return slices.DeleteFunc(slices.Clone(itemsOf(n)), func(item any) bool {
		return slices.ContainsFunc(itemsOf(live), func(other any) bool { return n.MatchesItem(item, other) })
	})
}

// without returns the items of a list, without those that are exactly some others.
func without(n *tree.Node, unwanted []any) []any {
	return object.WithoutItems(itemsOf(n), unwanted, n.Rule.Equal)
}

// Appends reports whether a node is a list that the declaration appends to.
func (e *Edit) Appends(n *tree.Node) bool { return e.declared.appended.has(n) }

// Appended returns the items that the edit adds to such a list.
func (e *Edit) Appended(n *tree.Node) []any {
	return missingItems(e.declared.root.Counterpart(n), e.Start.Counterpart(n))
}
