package embedded

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/embedded/internal/document"
)

// editor brings a document from what a record has to what [Values] wants.
type editor struct {
	Record
	s              String
	doc            *document.Document
	key            string
	isJSON         bool   // Whether a blank text becomes JSON.
	touched        []path // What has been edited.
	kept, notFound []string
}

func (v Values) apply(s String, r Record) (Result, error) {
	doc, err := document.Parse(s.Text, r.Endings)
	if err != nil {
		return Result{}, err
	}
	before := doc.Root
	wants, isJSON, err := v.wants(r, before)
	if err != nil {
		return Result{}, err
	}
	if before.Kind == document.Scalar {
		return Result{}, errors.New("it is plain text, not a map or a list. For that, use text_block")
	}
	r.Claims = slices.Clone(r.Claims)
	e := &editor{Record: r, s: s, doc: doc, key: v.Key, isJSON: isJSON}
	if err := e.checkOverlap(wants); err != nil {
		return Result{}, err
	}
	e.undoUnwanted(wants)
	for _, w := range wants {
		if err := e.grant(w); err != nil {
			return Result{}, fmt.Errorf("at %s, %w", e.show(w.path), err)
		}
	}
	// An item that is new may be one that another patch names by other fields.
	if err := e.checkOverlap(wants); err != nil {
		return Result{}, err
	}
	e.shareCreated(wants)
	return Result{Text: doc.Text, Record: e.Record, Changes: e.changesSince(before), Kept: e.kept, NotFound: e.notFound}, nil
}

// claimOf returns the record's claim of one kind at a path. It adds one if there is none.
func (e *editor) claimOf(kind claimKind, p path) *claim {
	i := slices.IndexFunc(e.Claims, func(c claim) bool { return c.Kind == kind && c.Path.equals(p) })
	if i < 0 {
		i, e.Claims = len(e.Claims), append(e.Claims, claim{Kind: kind, Path: p})
	}
	return &e.Claims[i]
}

func (e *editor) grant(w want) error {
	n, err := e.find(e.doc.Root, w.path)
	switch {
	case err != nil:
		return err
	case w.kind == absent:
		return e.remove(w, n)
	case n == nil:
		return e.add(w)
	case w.kind == present && n.Kind != document.Null && n.Kind != w.node().Kind:
		return fmt.Errorf("it is %s, but set has %s", n.Kind, w.node().Kind)
	case w.kind == present:
		e.claimOf(present, w.path)
		return nil
	}
	return e.overwrite(w, n)
}

func (e *editor) overwrite(w want, n *document.Node) error {
	c, ours := e.claimOf(value, w.path), w.node()
	wasOurs := c.Now == e.digestOf(n)
	c.Now = e.digestOf(ours)
	switch {
	case wasOurs && (c.Added || c.Was != nil):
	case n.Equals(ours), e.s.Permanent:
		c.Added, c.Was = false, nil
	case e.Secret && c.Added: // Someone has changed a value that we added.
	case e.Secret && n.Kind != document.Null:
		return ErrSecret
	default: // The last value of someone else is the one to put back.
		c.Added, c.Was = false, new(e.doc.Copy(n))
	}
	if n.Equals(ours) {
		return nil
	}
	if !wasOurs && n.Kind != ours.Kind && len(n.Children) > 0 {
		return fmt.Errorf("it is %s, but set has %s", n.Kind, ours.Kind)
	}
	e.touched = append(e.touched, w.path)
	return e.doc.Replace(n, ours)
}

// add writes a value that is not there, with the maps, lists and items around it.
func (e *editor) add(w want) error {
	depth := len(w.path) - 1
	for e.at(e.doc.Root, w.path[:depth]) == nil {
		depth--
	}
	parent, wrapped := e.at(e.doc.Root, w.path[:depth]), e.wrap(w, depth)
	if parent.Kind != document.Null && parent.Kind != wrapped.Kind {
		where := "the text"
		if depth > 0 {
			where = e.show(w.path[:depth])
		}
		return fmt.Errorf("%s is %s, but set has %s", where, parent.Kind, wrapped.Kind)
	}
	for i := depth + 1; i < len(w.path) || i == len(w.path) && w.kind == present; i++ {
		e.claimOf(created, w.path[:i]).Was = nil
	}
	if c := e.claimOf(w.kind, w.path); w.kind == value {
		c.Now, c.Added, c.Was = e.digestOf(w.node()), true, nil
	}
	e.touched = append(e.touched, w.path[:depth+1])

	whole := e.withRemovedEntries()
	if parent.Kind == document.Null && (!parent.IsBlank() || depth == 0 && e.isJSON && whole.Root.IsBlank() || parent.InBrackets()) {
		e.claimOf(created, w.path[:depth]).Was = new(e.doc.Copy(parent))
		return e.doc.Replace(parent, wrapped)
	}
	return e.doc.Append(parent, wrapped, e.spotFor(e.doc, e.Record, parent, e.endOf(whole, w.path[:depth])))
}

// wrap returns the node of Set at a depth, with only what leads to a want in it.
func (e *editor) wrap(w want, depth int) *document.Node {
	n := w.nodes[depth]
	var children []*document.Node
	if depth > 0 && w.path[depth-1].Match != nil && e.at(e.doc.Root, w.path[:depth]) == nil {
		children = append(children, n.Field(e.key))
	}
	switch {
	case depth < len(w.path):
		return n.With(append(children, e.wrap(w, depth+1))...)
	case w.kind == present:
		return n.With(children...)
	}
	return n
}

func (e *editor) remove(w want, n *document.Node) error {
	if n == nil {
		if e.claimOf(absent, w.path).Was == nil {
			e.notFound = append(e.notFound, e.show(w.path))
		}
		return nil
	}
	var was *document.Cutting
	var at *place
	switch {
	case e.s.Permanent:
	case e.Secret:
		return ErrSecret
	default:
		was, at = e.cut(w.path, n)
	}
	c := e.claimOf(absent, w.path)
	c.Was, c.Place = was, at
	e.touched = append(e.touched, w.path)
	return e.doc.Remove(n)
}

// checkOverlap refuses a path at, inside or around one of another patch.
func (e *editor) checkOverlap(wants []want) error {
	ours := make([]*document.Node, len(wants))
	for i, w := range wants {
		ours[i] = e.at(e.doc.Root, w.path)
	}
	for _, name := range slices.Sorted(maps.Keys(e.s.Others)) {
		other := e.s.Others[name]
		for _, c := range other.Claims {
			theirs := other.at(e.doc.Root, c.Path)
			for i, w := range wants {
				oursInTheirs := w.path.startsWith(c.Path) || ours[i].Within(theirs)
				theirsInOurs := c.Path.startsWith(w.path) || theirs.Within(ours[i])
				if c.Kind != created && (oursInTheirs && c.Kind != present || theirsInOurs && w.kind != present) {
					return &OverlapError{Path: e.show(w.path), Patch: name}
				}
			}
		}
	}
	return nil
}

// shareCreated copies the claims of other patches on what they created around our
// values, so that it goes with whichever patch is the last.
func (e *editor) shareCreated(wants []want) {
	createdBy := map[*document.Node]claim{}
	for _, other := range e.s.Others {
		for _, c := range other.Claims {
			if n := other.at(e.doc.Root, c.Path); n != nil && c.Kind == created {
				createdBy[n] = c
			}
		}
	}
	for _, w := range wants {
		for depth := range len(w.path) + 1 {
			if c, ok := createdBy[e.at(e.doc.Root, w.path[:depth])]; ok && w.kind != absent {
				e.claimOf(created, w.path[:depth]).Was = c.Was
			}
		}
	}
}

// changesSince lists the topmost paths that have been edited.
func (e *editor) changesSince(before *document.Node) []Change {
	var changes []Change
	for i, p := range e.touched {
		isAround := func(other path) bool { return len(other) < len(p) && p.startsWith(other) }
		if slices.ContainsFunc(e.touched, isAround) || slices.ContainsFunc(e.touched[:i], p.equals) {
			continue
		}
		was, now := e.at(before, p), e.at(e.doc.Root, p)
		change := Change{Path: e.show(p), Removed: now == nil}
		if was != nil && !e.Secret {
			change.Before = was.String()
		}
		if now != nil && !e.Secret {
			change.After = now.String()
		}
		changes = append(changes, change)
	}
	return changes
}
