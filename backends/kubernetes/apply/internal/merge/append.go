package merge

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// These functions treat a list that the server replaces whole as one that resources share.

// missingItems returns the declared items that the live list, which may be nil, lacks.
func missingItems(n, live *tree.Node) []any {
	return slices.DeleteFunc(slices.Clone(n.Items()), func(item any) bool {
		return slices.ContainsFunc(live.Items(), func(other any) bool { return n.MatchesItem(item, other) })
	})
}

// without returns the items of a list, without those that are exactly some others.
func without(n *tree.Node, unwanted []any) []any {
	return object.WithoutItems(n.Items(), unwanted, n.Rule.Equal)
}

// Shares reports whether the edit only adds and removes items of a list, which
// the server replaces whole.
func (e *Edit) Shares(n *tree.Node) bool {
	_, stays := e.Merged.Counterpart(n).Content().([]any)
	return e.declared.appended.has(n) || n.Form == tree.Leaf && stays && e.unwanted.has(n) && e.declared.root.Counterpart(n) == nil
}

// Items returns those that the edit adds to such a list, and those that it removes.
func (e *Edit) Items(n *tree.Node) (added, removed []any) {
	before, after := e.Start.Counterpart(n), e.Merged.Counterpart(n)
	return object.WithoutItems(after.Items(), before.Items(), kinds.NoRule.Equal),
		object.WithoutItems(before.Items(), after.Items(), kinds.NoRule.Equal)
}

// CheckAppended returns an [object.UnsafeError] if the server would store an appended
// item in another form. It could then not be found again, to keep it or to remove it.
func (e *Edit) CheckAppended(stored *tree.Node) error {
	var err error
	e.declared.root.Walk(func(n *tree.Node) bool {
		if e.declared.appended.has(n) && len(missingItems(n, stored.Counterpart(n))) > 0 {
			err = &object.UnsafeError{
				Reason: "the server would fill in or change fields of an item that is appended to " + n.Path() +
					", so the item could not be found again",
				Advice: "Write the item as the server stores it. To see that, use kubectl patch with --dry-run=server -o yaml.",
			}
		}
		return err == nil
	})
	return err
}

// KeepsAppended reports whether n is a list that the declaration appends to, and the
// live one still has the declared items.
func (d Declaration) KeepsAppended(live *tree.Live, n *tree.Node) bool {
	parsed := d.parse(live)
	return parsed.appended.has(n) && len(missingItems(parsed.root.Counterpart(n), live.Root.Counterpart(n))) == 0
}
