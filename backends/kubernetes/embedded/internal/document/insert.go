package document

import (
	"slices"
	"strings"
)

// Spot is a place for a new entry in a map or list.
type Spot struct {
	// After and Before are siblings, between which others may have come. Nil stands for the start and the end.
	After, Before *Node
	// Fillers is how many comments and empty lines lie between the start of After and the entry.
	Fillers int
	// Column is the indentation, if there are no siblings to follow.
	Column int
}

// Fillers returns [Spot.Fillers] for the place of a parent's child i, counted from an
// earlier child, or from the start if that is -1. It is as if those between were gone.
// The place after the last child has the position len(parent.Children).
func (d *Document) Fillers(parent *Node, from, i int) int {
	count, at := 0, d.firstLine(parent)
	if earlier := parent.child(from); earlier != nil {
		at = d.src.nextLine(earlier.end)
		count = d.src.fillers(d.src.lineStart(earlier.head), at)
	}
	for _, n := range parent.Children[from+1 : min(i+1, len(parent.Children))] {
		count += d.src.fillers(at, d.src.lineStart(n.head))
		at = d.src.nextLine(n.end)
	}
	return count
}

// Column returns that of a node's children, or -1 if it has none.
func (d *Document) Column(parent *Node) int {
	if len(parent.Children) == 0 {
		return -1
	}
	return d.src.column(parent.Children[len(parent.Children)-1].head)
}

// firstLine returns the first line that a child could have to itself.
func (d *Document) firstLine(parent *Node) int {
	switch {
	case parent.flow:
		return d.src.nextLine(parent.start)
	case parent.Parent == nil && d.src.column(parent.open) == 0:
		return parent.open
	}
	return d.src.nextLine(parent.open)
}

// lineFor returns the line at which an entry goes, and its position among its siblings.
// If the fillers are no longer there, that is just after [Spot.After].
func (d *Document) lineFor(parent *Node, at Spot) (line, i int) {
	line, missing := d.firstLine(parent), at.Fillers
	if at.After != nil {
		line, i = d.src.nextLine(at.After.end), at.After.Index()+1
		missing -= d.src.fillers(d.src.lineStart(at.After.head), line)
	}
	for l, j := line, i; l < len(d.src) && missing > 0; {
		switch next := parent.child(j); {
		case next != nil && next.head < d.src.nextLine(l) && next != at.Before:
			l, j = d.src.nextLine(next.end), j+1
		case !d.src.isFiller(l):
			return line, i
		case missing == 1:
			return d.src.nextLine(l), j
		default:
			l, missing = d.src.nextLine(l), missing-1
		}
	}
	return line, i
}

// Append adds the only child of a map or list to a node of that kind, or to a blank one.
// It goes at the end. The spot may give it a later line there, and its indentation.
func (d *Document) Append(parent, wrapped *Node, at Spot) error {
	last := parent.child(len(parent.Children) - 1)
	if at.After != last {
		at.After, at.Fillers = last, 0
	}
	at.Fillers = max(at.Fillers, d.ownFillers(parent))
	if d.add(parent, wrapped, at) == nil {
		return nil
	}
	// A last block of text with no line break would get one, so the entry goes before it.
	return d.add(parent, wrapped, Spot{After: parent.child(len(parent.Children) - 2), Before: last, Column: -1})
}

// ownFillers counts those that stay above a new last entry: the comments that are indented
// under the old last one, or all that a blank text has.
func (d *Document) ownFillers(parent *Node) int {
	last := parent.child(len(parent.Children) - 1)
	if last == nil {
		if parent.Parent == nil && parent.IsBlank() && strings.Contains(d.Text, "#") {
			return d.src.fillers(d.firstLine(parent), len(d.src))
		}
		return 0
	}
	line, indent := d.src.nextLine(last.end), spaces(d.Column(parent)+1)
	for strings.HasPrefix(string(d.src[line:]), indent) && d.src.isFiller(line) {
		line = d.src.nextLine(line)
	}
	return d.src.fillers(d.src.lineStart(last.head), line)
}

// add writes an entry in the manner of its siblings.
func (d *Document) add(parent, wrapped *Node, at Spot) error {
	c := Cutting{Column: d.Column(parent), Tail: d.endings.Convert("\n")}
	last := parent.child(len(parent.Children) - 1)
	switch {
	case parent.flow && (last == nil && !d.src.isFiller(parent.start+1) || last != nil && (!d.startsLine(last) || !d.endsLine(last))):
		c.Tail, c.Gap = "", d.gapBefore(parent, len(parent.Children)-1)
	case last != nil:
	case at.Column >= 0:
		c.Column = at.Column
	case parent.Parent == nil && !parent.flow:
		c.Column = 0
	default:
		c.Column = d.src.column(parent.head) + 2
	}
	c.Source = d.endings.Convert(d.styleIn(parent).entry(wrapped.Kind, wrapped.Children[0], c.Column))
	return d.insert(parent, wrapped, c, at)
}

// PutBack adds an entry that [Document.CopyEntry] returned, under a name or, in a list, under none.
func (d *Document) PutBack(parent *Node, of Kind, name string, old Cutting, at Spot) error {
	n, err := old.node()
	if err != nil {
		return err
	}
	n.Name, d.IsJSON = name, d.IsJSON && !old.LikeJSON
	wrapped := (&Node{Kind: of}).With(n)
	if d.insert(parent, wrapped, old, at) == nil || d.add(parent, wrapped, at) == nil {
		return nil
	}
	return d.Append(parent, wrapped, Spot{Column: -1})
}

func (d *Document) insert(parent, wrapped *Node, c Cutting, at Spot) error {
	if parent.alias || c.Tail == "" && !parent.flow {
		return ErrCannotEdit
	}
	line, i := d.lineFor(parent, at)
	text := d.src
	switch previous, next := parent.child(i-1), parent.child(i); {
	case c.OnDash && i == 0 && c.Column > d.src.column(parent.open) && d.src.isSpace(parent.open, d.firstLine(parent)):
		text = text.splice(parent.open, d.firstLine(parent), spaces(c.Column-d.src.column(parent.open))+c.Source+c.Tail)
	case !parent.flow:
		text = text.splice(line, line, spaces(c.Column)+c.Source+c.Tail)
	case c.Tail != "":
		text = d.withLineInBrackets(parent, line, i, c)
	case previous != nil:
		text = text.splice(previous.end, previous.end, ","+c.Gap+c.Source)
	case next != nil:
		text = text.splice(next.head, next.head, c.Source+","+c.Gap)
	default:
		inside := parent.start + 1 + len(text[parent.start+1:parent.end-1])/2 // As in { a: b }.
		text = text.splice(inside, inside, c.Source)
	}
	return d.commit(parent, wrapped.With(slices.Insert(slices.Clone(parent.Children), i, wrapped.Children[0])...).Value, text)
}

// withLineInBrackets adds an entry on its own lines, and the comma that it needs.
func (d *Document) withLineInBrackets(parent *Node, line, i int, c Cutting) source {
	previous, comma := parent.child(i-1), ""
	if parent.child(i) != nil || previous != nil && previous.comma > 0 || previous == nil && c.EndComma {
		comma = ","
	}
	indent := spaces(c.Column)
	if sibling := parent.child(max(i-1, 0)); sibling != nil && d.startsLine(sibling) {
		indent = string(d.src[d.src.lineStart(sibling.head):sibling.head]) // It may be tabs.
	}
	text := d.src.splice(line, line, indent+c.Source+comma+c.Tail)
	if previous != nil && previous.comma == 0 {
		return text.splice(previous.end, previous.end, ",")
	}
	return text
}
