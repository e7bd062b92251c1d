package embedded

import (
	"iter"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/embedded/internal/document"
)

// place is where an entry was among its siblings. Other patches may remove some of
// those, and put them back in any order, so it names several.
type place struct {
	After   []neighbor `json:"after,omitempty"`   // Nearest first.
	Before  []step     `json:"before,omitempty"`  // Nearest first.
	Fillers int        `json:"fillers,omitempty"` // From the start, if none of After is there.
	Column  int        `json:"column,omitempty"`
}

type neighbor struct {
	Step    step `json:"step"`
	Fillers int  `json:"fillers,omitempty"` // As in [document.Spot].
}

const maxNeighbors = 8

// withRemovedEntries returns a copy of the document that has all that patches have removed.
// Places are measured in that one, so they do not depend on the order of the patches.
func (e *editor) withRemovedEntries() *document.Document {
	whole := *e.doc
	for r, c := range e.removed(e.doc) {
		_ = e.putBack(&whole, r, c) // What has no place any more does not count.
	}
	return &whole
}

// removed yields the entries that any patch has removed from a document, and can put back.
func (e *editor) removed(doc *document.Document) iter.Seq2[Record, claim] {
	records := []Record{e.Record}
	for _, name := range slices.Sorted(maps.Keys(e.s.Others)) {
		records = append(records, e.s.Others[name])
	}
	return func(yield func(Record, claim) bool) {
		for _, r := range records {
			for _, c := range r.Claims {
				if c.Kind == absent && c.Was != nil && c.Place != nil && r.holds(doc.Root, c) && !yield(r, c) {
					return
				}
			}
		}
	}
}

// cut returns what puts back an entry that is about to be removed.
func (e *editor) cut(p path, n *document.Node) (*document.Cutting, *place) {
	doc := e.withRemovedEntries()
	if same := e.at(doc.Root, p); same != nil {
		n = same
	} else {
		doc = e.doc
	}
	return new(doc.CopyEntry(n)), e.placeOf(doc, n.Parent, n.Index(), slices.Collect(maps.Keys(p[len(p)-1].Match)))
}

// endOf returns the place after the last child of the node at a path.
func (e *editor) endOf(doc *document.Document, p path) *place {
	parent := e.at(doc.Root, p)
	if parent == nil {
		return &place{Column: -1}
	}
	return e.placeOf(doc, parent, len(parent.Children), []string{e.key})
}

// placeOf names the neighbors of a position. Items are named by some fields, where those tell them apart.
func (r Record) placeOf(doc *document.Document, parent *document.Node, i int, fields []string) *place {
	name := func(n *document.Node) step {
		if parent.Kind == document.Map {
			return step{Field: n.Name}
		}
		if _, ambiguous := r.child(parent, r.stepTo(n, fields...)); ambiguous != nil {
			return r.stepTo(n)
		}
		return r.stepTo(n, fields...)
	}
	p := &place{Fillers: doc.Fillers(parent, -1, i), Column: doc.Column(parent)}
	for j := i - 1; j >= max(0, i-maxNeighbors); j-- {
		p.After = append(p.After, neighbor{name(parent.Children[j]), doc.Fillers(parent, j, i)})
	}
	for j := i + 1; j < min(len(parent.Children), i+1+maxNeighbors); j++ {
		p.Before = append(p.Before, name(parent.Children[j]))
	}
	return p
}

// spotFor finds a place again, by the nearest neighbors that are still there.
func (e *editor) spotFor(doc *document.Document, owner Record, parent *document.Node, p *place) document.Spot {
	sibling := func(s step) *document.Node {
		if n := owner.at(parent, path{s}); n != nil && n.Parent == parent {
			return n
		}
		return nil
	}
	at := document.Spot{Fillers: p.Fillers, Column: p.Column}
	if i := slices.IndexFunc(p.After, func(n neighbor) bool { return sibling(n.Step) != nil }); i >= 0 {
		at.After, at.Fillers = sibling(p.After[i].Step), p.After[i].Fillers
	}
	if i := slices.IndexFunc(p.Before, func(s step) bool { return sibling(s) != nil }); i >= 0 {
		at.Before = sibling(p.Before[i])
	}
	for r, c := range e.removed(doc) { // Those took their own comments along.
		if r.at(doc.Root, c.Path[:len(c.Path)-1]).Within(at.After) {
			at.Fillers -= c.Was.Fillers()
		}
	}
	return at
}

// putBack adds an entry that was removed. It fails if what held the entry is gone.
func (e *editor) putBack(doc *document.Document, r Record, c claim) error {
	if len(c.Path) == 0 || c.Place == nil {
		return document.ErrCannotEdit
	}
	last, parent := c.Path[len(c.Path)-1], r.at(doc.Root, c.Path[:len(c.Path)-1])
	if parent == nil || parent.Kind != document.Null && parent.Kind != last.parentKind() {
		return document.ErrCannotEdit
	}
	return doc.PutBack(parent, last.parentKind(), last.Field, *c.Was, e.spotFor(doc, r, parent, c.Place))
}
