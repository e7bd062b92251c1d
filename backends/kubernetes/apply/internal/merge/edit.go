package merge

import (
	"cmp"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Request asks for one write to a live object.
type Request struct {
	Declaration
	// Prior is nil for an adoption, which removes nothing just because it is not declared.
	Prior  *Applied
	Marks  object.Marks
	Marker adopt.Marker
	// Prune removes, at adoption, what the previous deployer set.
	Prune bool
	// Former is what that deployer declared. An adoption removes what only that has.
	Former []Declaration
	// Try returns the object as the server would store it with other content. It returns
	// nil if the server cannot be asked, and an error if the content is invalid.
	Try func(content *tree.Node) (*tree.Node, error)
	// Restorer, if set, puts back what is no longer declared.
	Restorer Restorer
	// EditStrings, if set, writes the parts of strings to a copy of the live object.
	EditStrings func(root *tree.Node) (InStrings, error)
}

// Restorer knows what an object was like before a resource wrote to it.
type Restorer interface {
	// RestoreUndeclared puts back, in a copy of the live object, what the declaration
	// no longer asks to change. It is told which lists are appended to.
	RestoreUndeclared(root, declared *tree.Node, appended func(*tree.Node) bool)
	// WasFound reports whether a node is as it was found, so that it stays even if it
	// is no longer declared.
	WasFound(n *tree.Node) bool
}

// Edit is one write to a live object, worked out before anything is sent.
type Edit struct {
	Live *tree.Live
	// Start is the live object once the [Restorer] has put back what it will, and strings are edited.
	Start *tree.Node
	// Merged is what the write should leave, before the server fills in defaults.
	Merged *tree.Node

	request  Request
	declared declared
	prior    declared // Its root is nil for an adoption.
	// accepted and unplanned hold, by path, the digest of each live value that differs
	// from the prior declaration: as the last write left it, or since the plan.
	accepted, unplanned map[string]string

	inStrings InStrings
	unwanted  pathSet // What goes because the declaration excludes it.
	removes   bool    // Whether anything goes or moves, which an apply cannot be told.
}

// NewEdit works a write out. Its error is an [object.InvalidError], an [object.ImmutableError],
// [secret.ErrSealed], or that of EditStrings.
func NewEdit(live *tree.Live, r Request) (*Edit, error) {
	if secret.IsSealed(r.Content) {
		return nil, secret.ErrSealed
	}
	e := &Edit{Live: live, Start: live.Root, request: r, declared: r.parse(live), unwanted: pathSet{}}
	if err := checkKeys(e.declared.root); err != nil {
		return nil, err
	}
	if r.Restorer != nil {
		e.Start = live.Root.Copy()
		r.Restorer.RestoreUndeclared(e.Start, e.declared.root, e.declared.appended.has)
	}
	if r.EditStrings != nil {
		var err error
		e.Start, e.removes = e.Start.Copy(), true
		if e.inStrings, err = r.EditStrings(e.Start); err != nil {
			return nil, err
		}
	}
	e.Merged = e.Start.Copy()
	switch {
	case r.Prior != nil:
		e.readPrior(*r.Prior)
		// A create-only path's live value was never declared, so it is left out here.
		written := Declaration{Content: r.Prior.Content, Append: r.Prior.Append}.parse(live)
		e.removeDropped(written.root, e.declared.root, e.Merged)
	case r.Prune:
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
	if err := cmp.Or(e.settleKeptByServer(), e.checkStringsStay()); err != nil {
		return nil, err
	}

	return e, nil
}

// Mark makes the edit leave a marker. Until then, it keeps the object's.
func (e *Edit) Mark(m adopt.Marker) {
	e.request.Marker = m
	for name, value := range e.request.Marks.Labels(m) {
		e.removes = e.removes || value == "" && e.Merged.Get("metadata", "labels", name) != nil
	}
	mark(e.Merged, e.request.Marks, m)
}

func (e *Edit) readPrior(prior Applied) {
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
func (e *Edit) overlay(into, n, prior *tree.Node) {
	// A map that the plan does not change keeps what has been added since the plan.
	replaces := into.Atomic && (!into.InPod() || e.request.Prune && e.request.Prior == nil) && !isUnchanged(n, prior)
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
			old.Value = slices.Concat(itemsOf(old), missingItems(child, old))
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
func (e *Edit) keepsLive(n, live, prior *tree.Node) bool {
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
	return n.InPod() && !e.request.Prune && n.MatchesItem(n.Content(), live.Content())
}

func (e *Edit) noteUnwanted(n *tree.Node) { e.unwanted[n.Path()], e.removes = true, true }

func (e *Edit) remove(n *tree.Node) {
	e.removes = true
	removeAlias(n)
	n.Remove()
}

func removeAlias(n *tree.Node) {
	if alias := n.Rule.Alias; alias != "" {
		n.Parent.Get(alias).Remove()
	}
}

// HasUnknowns reports whether live values stand in for some that are not yet known.
func (e *Edit) HasUnknowns() bool { return e.declared.unknown }

// Asks reports whether the declaration itself asks for the change at a node, as
// opposed to the server, pruning, or an earlier declaration.
func (e *Edit) Asks(n *tree.Node) bool {
	return e.declared.root.Counterpart(n) != nil || e.unwanted.covers(n)
}
