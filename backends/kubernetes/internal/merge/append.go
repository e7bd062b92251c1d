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
		return slices.ContainsFunc(itemsOf(live), func(other any) bool { return n.Rule.Covers(item, other) })
	})
}

func without(n *tree.Node, unwanted []any) []any {
	return object.WithoutItems(itemsOf(n), unwanted, n.Rule.Covers)
}
