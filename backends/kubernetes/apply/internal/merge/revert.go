package merge

import (
	"cmp"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Revert returns a live object without one write, which turned before into after. What
// someone else has changed since then stays, and kept names those of the write's fields.
func Revert(live *tree.Live, before, after map[string]any) (reverted *tree.Node, kept []string) {
	reverted = live.Root.Copy()
	return reverted, revertChildren(reverted, live.Parse(before), live.Parse(after))
}

// revertChildren takes nil for a map that is absent before or after.
func revertChildren(now, before, after *tree.Node) (kept []string) {
	same := func(a, b *tree.Node) bool { return kinds.NoRule.Equal(a.Content(), b.Content()) }
	added := slices.DeleteFunc(childNames(after), func(name string) bool { return before.Get(name) != nil })
	for _, name := range append(childNames(before), added...) {
		was, written, is := before.Get(name), after.Get(name), now.Get(name)
		switch n := cmp.Or(was, written); {
		case isControllers(n), same(was, written), same(is, was):
		case same(is, written) && was == nil:
			is.Remove()
		case same(is, written) && is == nil:
			now.Insert(min(before.Position(name), len(now.Children)), was.Copy())
		case is != nil && is.Form != tree.Leaf && is.Form == n.Form && (!is.Item || was != nil && written != nil):
			kept = append(kept, revertChildren(is, was, written)...)
		case same(is, written):
			now.Add(was.Copy())
		default:
			kept = append(kept, n.PublicPath())
		}
	}
	if now.Form == tree.List && before != nil && after != nil && !slices.Equal(childNames(before), childNames(after)) {
		now.Reorder(childNames(before))
	}
	return kept
}

func childNames(n *tree.Node) (names []string) {
	for _, child := range cmp.Or(n, &tree.Node{}).Children {
		names = append(names, child.Name)
	}
	return names
}

// isControllers reports whether a field is an annotation that a controller keeps for itself.
func isControllers(n *tree.Node) bool {
	return n.IsBookkeeping() && !object.IsMark(n.Name) && n.Name != object.LastApplied
}
