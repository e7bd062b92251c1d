package embedded

import (
	"cmp"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/embedded/internal/document"
)

// undoUnwanted undoes the claims that are no longer wanted, and drops them.
func (e *editor) undoUnwanted(wants []want) {
	var stay, containers []claim
	for _, c := range slices.Backward(e.Claims) {
		switch {
		case slices.ContainsFunc(wants, func(w want) bool {
			return w.kind == c.Kind && w.path.equals(c.Path) || c.Kind == created && w.kind != absent && w.path.startsWith(c.Path)
		}):
			stay = append(stay, c)
		case c.Kind == created:
			containers = append(containers, c)
		default:
			e.undo(c)
		}
	}
	slices.Reverse(stay)
	e.Claims = stay
	slices.SortStableFunc(containers, func(a, b claim) int { return cmp.Compare(len(b.Path), len(a.Path)) })
	for _, c := range containers {
		e.removeIfEmpty(c)
	}
}

// undo puts one path back, unless someone else has changed it.
func (e *editor) undo(c claim) {
	n, err := e.find(e.doc.Root, c.Path)
	switch {
	case !c.Added && c.Was == nil, err == nil && (c.Added && n == nil || c.Kind == absent && n != nil):
		return
	case !e.holds(e.doc.Root, c):
		err = document.ErrCannotEdit
	case c.Kind == absent:
		err = e.putBack(e.doc, e.Record, c)
	case c.Added:
		err = e.doc.Remove(n)
	default:
		err = e.doc.Revert(n, *c.Was)
	}
	if err == nil {
		e.touched = append(e.touched, c.Path)
	} else if n == nil || c.Was == nil || n.String() != c.Was.Value {
		e.kept = append(e.kept, e.show(c.Path))
	}
}

// removeIfEmpty undoes a map, list or item that patches created, if no other needs it.
func (e *editor) removeIfEmpty(c claim) {
	n := e.at(e.doc.Root, c.Path)
	keyFields := 0
	if len(c.Path) > 0 {
		keyFields = len(c.Path[len(c.Path)-1].Match)
	}
	if n == nil || n.Kind == document.Scalar || len(n.Children) > keyFields || e.isNeeded(n) {
		return
	}
	var err error
	if c.Was != nil {
		err = e.doc.Revert(n, *c.Was)
	} else if n.Parent != nil {
		err = e.doc.Remove(n)
	}
	if err != nil {
		e.kept = append(e.kept, e.show(c.Path))
	} else if c.Was == nil {
		e.touched = append(e.touched, c.Path)
	}
}

func (e *editor) isNeeded(n *document.Node) bool {
	for _, other := range e.s.Others {
		if slices.ContainsFunc(other.Claims, func(c claim) bool { return c.Kind == present && other.at(e.doc.Root, c.Path) == n }) {
			return true
		}
	}
	return false
}
