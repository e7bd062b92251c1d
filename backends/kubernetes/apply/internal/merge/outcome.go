package merge

import (
	"slices"
	"sync"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Outcome is how the server stored a declaration.
type Outcome struct {
	Adjustments Adjustments
	// Dropped and Rewritten are the paths worth a warning, as something was lost there.
	Dropped, Rewritten []string
}

// Compare finds the [Outcome] in the answer to a write. The edit is nil for a create.
func Compare(declaration Declaration, stored *tree.Live, e *Edit) Outcome {
	d := declaration.parse(stored)
	typed := sync.OnceValue(func() *tree.Node { return asStored(d.root) })
	o := Outcome{Adjustments: Adjustments{}}
	for _, m := range slices.Concat(d.mismatches(d.root, stored.Root), d.keptInPods(stored)) {
		path, digest := m.path(), stored.Digest(m.live)
		if e != nil && e.unplanned[path] == digest {
			continue // It is drift, which the next plan shows.
		}
		o.Adjustments[path] = digest
		switch {
		case m.declared == nil, e != nil && e.accepted[path] == digest:
		case e != nil && m.live != nil && len(stored.Managers) == 0 && kinds.NoRule.Equal(e.Merged.Counterpart(m.live).Content(), m.live.Content()):
			// It is as it was sent. With no managers, a keyed list only looks like one value.
		case m.live == nil && differsFromUnset(m.declared, typed()):
			o.Dropped = append(o.Dropped, m.declared.PublicPath())
		case m.live != nil && wasRewritten(m.declared, m.live):
			o.Rewritten = append(o.Rewritten, path)
		}
	}
	for _, p := range declaration.Remove {
		if now := holderOf(stored.Root, p); now != nil { // The server has put a default there.
			o.Adjustments[p.String()], o.Rewritten = stored.Digest(now), append(o.Rewritten, p.String())
		}
	}
	return o
}

// asStored returns a workload without the zeros that the server omits, and nil for other kinds.
func asStored(root *tree.Node) *tree.Node {
	if content, ok := kinds.AsStored(root.Fields()); ok {
		return tree.Parse(content)
	}
	return nil
}

// differsFromUnset reports whether a declared node says more than its absence would.
// A zero does only where the API has a pointer, and that is known for workloads.
func differsFromUnset(n, stored *tree.Node) bool {
	return n.Contains(func(n *tree.Node) bool {
		return n.Form == tree.Leaf && (!object.IsZero(n.Value) || !stored.Counterpart(n).IsAbsent())
	})
}

// wasRewritten leaves out a zero value that only asked for the default.
func wasRewritten(n, stored *tree.Node) bool {
	askedForDefault := n.Value == any("") || object.IsZero(n.Content()) && stored.IsDefault()
	return !askedForDefault && !n.Rule.Covers(n.Content(), stored.Content())
}
