package merge

import (
	"cmp"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Adjustments are the places where the server did not store a declaration as it was
// written, by path: "absent", or a digest of what it stored. It omits most zero values,
// fills in defaults, drops what a feature gate forbids, and lets admission rewrite the
// rest. None of that is drift, as writing again would not change it.
type Adjustments map[string]string

// Incomplete is a key that marks adjustments from schema version 0. Those did not
// record what the server added to a list or map that is replaced whole.
const Incomplete = "*"

// Applied is what a resource remembers of its last write.
type Applied struct {
	Declaration
	Adjustments Adjustments
	Marks       object.Marks
	Claim       string
}

// mismatch is a place where the live object is not as declared. Either node may be nil.
type mismatch struct{ declared, live *tree.Node }

func (m mismatch) path() string { return cmp.Or(m.declared, m.live).Path() }

// mismatches returns the topmost ones at and below a declared node. They include
// what is not declared, if a write would remove it.
func (d declared) mismatches(n, live *tree.Node) []mismatch {
	switch {
	case n.Form == tree.List && len(n.Children) == 0 && live != nil:
		return nil // An empty keyed list asks for no item to go.
	case d.appended.has(n):
		if len(missingItems(n, live)) == 0 {
			return nil
		}
		return []mismatch{{n, live}}
	case n.Form == tree.Leaf || live == nil || live.Form != n.Form:
		if live != nil && n.Rule.Same(n.Content(), live.Content()) {
			return nil
		}
		return []mismatch{{n, live}}
	}
	var found []mismatch
	for _, child := range n.Children {
		found = append(found, d.mismatches(child, live.Get(child.Name))...)
	}
	isExcluded := excludedBy(n)
	for _, child := range extras(n, live) {
		if isReplacedWhole(live) || isExcluded(child) {
			found = append(found, mismatch{live: child})
		}
	}
	return found
}

// extras returns the children of a live node that are neither declared nor a default.
func extras(n, live *tree.Node) []*tree.Node {
	return slices.DeleteFunc(slices.Clone(live.Children), func(child *tree.Node) bool {
		return n.Get(child.Name) != nil || child.IsAbsent() || child.IsKey() || child.IsDefault()
	})
}

// isReplacedWhole reports whether a map loses the keys that are not declared. In a pod
// it keeps them, even if the server would not: losing one would restart the pods.
func isReplacedWhole(n *tree.Node) bool { return n.Atomic && !n.InPod() }

// keptInPods returns the undeclared fields of those maps in a pod
// that the server replaces whole. Every write sends them along.
func (d declared) keptInPods(live *tree.Live) []mismatch {
	var found []mismatch
	live.Root.Walk(func(n *tree.Node) bool {
		isDeclared := d.root.Counterpart(n) != nil
		if !isDeclared && len(n.Children) == 0 && n.Parent.Atomic && n.InPod() && !n.IsDefault() {
			found = append(found, mismatch{live: n})
		}
		return isDeclared || n.Parent.Atomic
	})
	return found
}

// accepts reports whether a mismatch is one that the last write left.
func (a Applied) accepts(m mismatch, live *tree.Live) bool {
	if a.Adjustments[m.path()] == live.Digest(m.live) {
		return true
	}
	// Whoever changes a field takes it from its managers, so ours is as we left it.
	stillOurs := a.Adjustments[Incomplete] != "" && m.live.OwnedBy(func(o *tree.Manager) bool { return o.Belongs(a.Marks) })
	if m.declared == nil {
		return stillOurs && m.live.Parent.Atomic
	}
	return stillOurs && m.declared.Rule.Covers(m.declared.Content(), m.live.Content())
}

// unexpected returns the mismatches that have appeared since the last write.
func (a Applied) unexpected(d declared, live *tree.Live) []mismatch {
	return slices.DeleteFunc(slices.Concat(d.mismatches(d.root, live.Root), a.unrecorded(d, live)), func(m mismatch) bool {
		return m.declared == d.root.Get("apiVersion") || a.accepts(m, live)
	})
}

// unrecorded returns what this resource has applied and its state does not declare,
// which is what a killed update leaves.
func (a Applied) unrecorded(d declared, live *tree.Live) []mismatch {
	if a.Claim == "" || live.Object.GetLabels()[a.Marks.ClaimLabel()] != a.Claim {
		return nil
	}
	// The applier has exactly what was last declared. It is missing only between the two
	// requests of a write, when the first one's manager has what that changed.
	applier, changer := applierOf(a.Marks), func(m *tree.Manager) bool { return m.Name == a.Marks.ChangeManager() }
	if !slices.ContainsFunc(live.Managers, applier) {
		applier = changer
	}
	other := func(m *tree.Manager) bool { return !applier(m) && !changer(m) }
	var found []mismatch
	live.Root.Walk(func(n *tree.Node) bool {
		switch {
		case d.root.Counterpart(n) != nil:
			return !d.leftAlone.has(n) && !isReplacedWhole(n)
		case d.leftAlone.has(n), n.IsBookkeeping(), n.IsKey(), n.IsDefault(), n == live.Root.Get("metadata", "ownerReferences"):
			return false
		case n.Form != tree.List && isRequired(n) && (!n.Parent.Item || n.Parent.OwnedBy(other) || d.root.Counterpart(n.Parent) != nil):
			return false
		case (n.Item || len(n.Children) == 0) && !n.IsAbsent() && n.OwnedBy(applier) && !n.OwnedBy(other):
			found = append(found, mismatch{live: n})
		}
		return true
	})
	return found
}

func applierOf(marks object.Marks) func(*tree.Manager) bool {
	return func(m *tree.Manager) bool { return m.Name == marks.Manager() && m.IsApply() && m.Subresource == "" }
}

// Drift is a declaration as the live object now has it.
type Drift struct {
	// Content has the declared fields, each written as it was unless it has really
	// changed, and those that a write of the declaration would remove.
	Content map[string]any
	Changed bool
	Paths   []string // Where it has changed.
	// Returned is the paths to remove that the object has again.
	Returned []object.Path
	// Adjustments are those that still hold.
	Adjustments Adjustments
	// ByProvider says that this provider may have made a change that state does not
	// know of, in a run that was killed or failed. Nothing records who removed a
	// field or reordered a list, so those count.
	ByProvider bool
}

// holderOf returns the first node that has what a path picks, or nil.
func holderOf(root *tree.Node, p object.Path) (holder *tree.Node) {
	root.Copy().RemoveAt(secret.Steps(root.Ref(), p), func(n *tree.Node) { holder = cmp.Or(holder, root.Counterpart(n)) })
	return holder
}

func removeNulls(root *tree.Node) {
	root.Walk(func(n *tree.Node) bool {
		if n.IsAbsent() {
			n.Remove()
		}
		return true
	})
}

// Drift projects the live object on to the declared one.
func (a Applied) Drift(live *tree.Live) Drift {
	d, shown := a.parse(live), live.Parse(a.Content)
	removeNulls(shown)
	drift := Drift{Adjustments: maps.Clone(a.Adjustments)}
	ours := func(n *tree.Node) bool { return n.OwnedBy(func(m *tree.Manager) bool { return m.Belongs(a.Marks) }) }
	if a.Adjustments[Incomplete] != "" {
		delete(drift.Adjustments, Incomplete)
		for _, m := range slices.Concat(d.mismatches(d.root, live.Root), d.keptInPods(live), a.unrecorded(d, live)) {
			if a.accepts(m, live) {
				drift.Adjustments[m.path()] = live.Digest(m.live)
			}
		}
	}
	for _, m := range a.unexpected(d, live) {
		drift.Paths = append(drift.Paths, m.path())
		drift.ByProvider = drift.ByProvider || m.live == nil || m.live.Contains(ours)
		delete(drift.Adjustments, m.path())
		switch {
		case m.live == nil:
			shown.Counterpart(m.declared).Remove()
		case m.declared == nil && m.live.Item && !excludedBy(d.root.Counterpart(m.live.Parent))(m.live):
			shown.GetOrCreate(m.live) // Those of its fields that are unrecorded follow.
		case m.declared != nil && d.appended.has(m.declared):
			shown.Counterpart(m.declared).Value = without(m.declared, missingItems(m.declared, m.live))
		default:
			shown.Put(m.live)
		}
	}
	shown.Walk(func(n *tree.Node) bool {
		now := live.Root.Counterpart(n)
		if n.Form == tree.List && now != nil && !d.leftAlone.covers(n) && n.Reorder(now.Order(n)) {
			drift.Paths, drift.ByProvider = append(drift.Paths, n.Path()), true
		}
		return true
	})
	for _, p := range a.Remove {
		if now := holderOf(live.Root, p); now != nil && a.Adjustments[p.String()] != live.Digest(now) {
			drift.Paths, drift.Returned = append(drift.Paths, p.String()), append(drift.Returned, p)
		}
	}
	drift.Content, drift.Changed = shown.Fields(), len(drift.Paths) > 0
	return drift
}
