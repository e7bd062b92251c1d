package merge

import (
	"cmp"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// merger works out what an edit should leave. Nothing else changes the content of [Edit.Merged].
type merger struct{ *Edit }

// merge first removes what must go, and then writes the declaration on to the rest.
func (e merger) merge() error {
	r, live := e.request, e.Live
	e.Merged = e.Start.Copy()
	switch {
	case r.Prior != nil:
		e.readPrior(*r.Prior)
		// A create-only path's live value was never declared, so it is left out here.
		written := Declaration{Content: r.Prior.Content, Append: r.Prior.Append}.parse(live)
		e.removeDropped(written.root, e.declared.root, e.Merged)
	case r.PruneOnAdopt:
		e.prune()
	default:
		for _, former := range r.Former {
			e.removeDropped(former.parse(live).root, e.declared.root, e.Merged)
		}
	}
	for _, p := range r.Remove {
		e.Merged.RemoveAt(secret.Steps(e.Merged.Ref(), p), func(n *tree.Node) {
			e.noteUnwanted(n)
			removeAlias(n)
		})
	}
	e.overlay(e.Merged, e.declared.root, e.prior.root)
	return cmp.Or(e.settleKeptByServer(), e.checkStringsStay())
}

func (e merger) readPrior(prior Applied) {
	e.prior = prior.parse(e.Live)
	e.accepted, e.unplanned = map[string]string{}, map[string]string{}
	for _, m := range e.prior.mismatches(e.prior.root, e.Live.Root) {
		switch {
		case prior.accepts(m, e.Live):
			e.accepted[m.path()] = e.Live.Digest(m.live)
		case m.live != nil:
			e.unplanned[m.path()] = e.Live.Digest(m.live)
		}
	}
}

// overlay writes a declared map or keyed list on to the merged one.
func (e merger) overlay(into, n, prior *tree.Node) {
	// A map that the plan does not change keeps what has been added since the plan.
	replaces := into.Atomic && (!into.InPod() || e.request.PruneOnAdopt && e.request.Prior == nil) && !isUnchanged(n, prior)
	isExcluded := excludedBy(n)
	for _, child := range slices.Clone(into.Children) {
		if n.Get(child.Name) == nil && (isExcluded(child) || replaces && !child.IsKey() && !child.IsDefault()) {
			e.noteUnwanted(child)
			e.remove(child)
		}
	}
	if into.Form == tree.List && into.Reorder(n.Order(into)) {
		e.removes = true
	}
	position := len(into.Children)
	for _, child := range slices.Backward(n.Children) {
		old := into.Get(child.Name)
		switch {
		case old == nil && child.Rule.OmitEmpty && object.IsZero(child.Content()):
			// The server would not store it, and yet may call it a change to an immutable field.
		case old == nil: // A new item goes before the one that is declared after it.
			into.Insert(position, child.Copy())
			continue
		case child.Form != tree.Leaf && child.Form == old.Form:
			e.overlay(old, child, prior.Get(child.Name))
		case e.declared.appended.has(child):
			old.Value = slices.Concat(old.Items(), missingItems(child, old))
		case !e.keepsLive(child, old, prior.Get(child.Name)):
			into.Add(child.Copy())
		}
		if into.Form == tree.List {
			position = into.Position(child.Name)
		}
	}
}

func isUnchanged(n, prior *tree.Node) bool {
	return prior != nil && n.Rule.Equal(n.Content(), prior.Content())
}

// keepsLive reports whether a live value stays in place of the declared one.
func (e merger) keepsLive(n, live, prior *tree.Node) bool {
	switch {
	case n.Rule.Same(n.Content(), live.Content()):
		return true
	case e.request.Prior != nil:
		// An apply does only what its plan showed. So what admission made of the value
		// stays, and so does a change since the plan. That is also how ignore_changes holds.
		wasRestored := e.request.Restorer != nil && !isUnchanged(live, e.Live.Root.Counterpart(live))
		return isUnchanged(n, prior) && !e.prior.appended.has(n) && !live.IsAbsent() && !wasRestored
	}
	// Other tools write zeros into a pod's lists. Removing those would only restart it.
	return n.InPod() && !e.request.PruneOnAdopt && n.MatchesItem(n.Content(), live.Content())
}

func (e merger) noteUnwanted(n *tree.Node) { e.unwanted[n.Path()], e.removes = true, true }

func (e merger) remove(n *tree.Node) {
	e.removes = true
	removeAlias(n)
	n.Remove()
}

func removeAlias(n *tree.Node) {
	if alias := n.Rule.Alias; alias != "" {
		n.Parent.Get(alias).Remove()
	}
}
