package merge

import (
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
	// PruneOnAdopt removes what the previous deployer set.
	PruneOnAdopt bool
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
	if err := (merger{e}).merge(); err != nil {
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

// HasUnknowns reports whether live values stand in for some that are not yet known.
func (e *Edit) HasUnknowns() bool { return e.declared.unknown }

// Asks reports whether the declaration itself asks for the change at a node, as
// opposed to the server, pruning, or an earlier declaration.
func (e *Edit) Asks(n *tree.Node) bool {
	return e.declared.root.Counterpart(n) != nil || e.unwanted.covers(n)
}
