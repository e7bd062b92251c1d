package document

import (
	"errors"
	"reflect"
	"slices"
	"strings"
)

// ErrCannotEdit says that an edit would change more than was asked for.
var ErrCannotEdit = errors.New("it cannot be changed without changing other values too, as when a YAML anchor shares it")

// Cutting is a value that an edit took out, with all that puts it back as it was written.
// Its JSON is a stored format.
type Cutting struct {
	Value  string `json:"value"`            // From [Node.String], for when Source no longer fits.
	Source string `json:"source,omitempty"` // The value, or the whole entry, as it was written.
	Column int    `json:"column,omitempty"`
	// Tail is the rest of an entry's last line. It is empty if others shared that line.
	Tail     string `json:"tail,omitempty"`
	OnDash   bool   `json:"onDash,omitempty"`   // Whether it was on the line of its parent's dash.
	Gap      string `json:"gap,omitempty"`      // The space after a comma, between entries on one line.
	EndComma bool   `json:"endComma,omitempty"` // Whether its map or list ended with a comma.
	// LikeJSON says that the text was YAML in brackets, which may be valid JSON without the entry.
	LikeJSON bool `json:"likeJSON,omitempty"`
}

// Fillers counts the comments and empty lines in a cutting.
func (c Cutting) Fillers() int { return source(c.Source).fillers(0, len(c.Source)) }

func (c Cutting) node() (*Node, error) {
	d, err := Parse("["+c.Value+"]", Endings{})
	if err != nil || len(d.Root.Children) != 1 {
		return nil, ErrCannotEdit
	}
	return d.Root.Children[0], nil
}

// commit takes the first text in which n has a value, and all else is as before.
func (d *Document) commit(n *Node, value any, candidates ...source) error {
	want := n.rootWith(value)
	for _, candidate := range candidates {
		// Without its line break, a last block of text would have another value.
		for _, text := range slices.Compact([]string{d.endings.Finish(string(candidate)), string(candidate)}) {
			next, err := Parse(text, d.endings)
			if err == nil && reflect.DeepEqual(next.Root.Value, want) && (next.IsJSON || !d.IsJSON || next.Root.IsBlank()) {
				*d = *next
				return nil
			}
		}
	}
	return ErrCannotEdit
}

// styleIn returns the style for the children of a node, which is nil above the root.
func (d *Document) styleIn(n *Node) style {
	switch {
	case d.IsJSON:
		return jsonStyle
	case n != nil && n.flow:
		return flowStyle
	}
	return blockStyle
}

// valueStart returns where the text that [Document.Replace] replaces starts.
func valueStart(n *Node) int {
	if n.Parent == nil {
		return n.start
	}
	return n.open
}

// Copy returns a value as it is, for [Document.Revert].
func (d *Document) Copy(n *Node) Cutting {
	return Cutting{Value: n.String(), Source: string(d.src[valueStart(n):n.end])}
}

// Replace gives a node another value. A root that was blank becomes JSON.
func (d *Document) Replace(n, value *Node) error {
	text := d.styleIn(n.Parent).inline(value)
	switch {
	case n.Parent == nil && n.IsBlank():
		return d.commit(n, value.Value, d.src+source(d.endings.Convert(jsonStyle.inline(value)+"\n")))
	case n.isBlock() && n.Kind == value.Kind && len(value.Children) > 0:
		text = d.endings.Convert(block(value, d.src.column(n.start)))
	case n.isBlock(), n.IsBlank():
		return d.commit(n, value.Value, d.src.splice(valueStart(n), n.end, " "+text))
	}
	// The second drops a tag, which may not suit the new value.
	return d.commit(n, value.Value, d.src.splice(n.start, n.end, text), d.src.splice(valueStart(n), n.end, " "+text))
}

// Revert gives a node the value that [Document.Copy] returned.
func (d *Document) Revert(n *Node, old Cutting) error {
	value, err := old.node()
	if err != nil {
		return err
	}
	candidates := []source{d.src.splice(valueStart(n), n.end, old.Source)}
	if n.Parent == nil && old.Source == "" {
		candidates = slices.Insert(candidates, 0, d.src.splice(d.src.lineStart(n.start), d.src.nextLine(n.end), ""))
	}
	if d.commit(n, value.Value, candidates...) == nil {
		return nil
	}
	return d.Replace(n, value)
}

// entryEnd returns the end of an entry with its comma.
func entryEnd(n *Node) int { return max(n.end, n.comma+1) }

func (d *Document) startsLine(n *Node) bool { return d.src.isSpace(d.src.lineStart(n.head), n.head) }

func (d *Document) endsLine(n *Node) bool {
	return d.src.isFiller(entryEnd(n)) && entryEnd(n) <= d.src.lineEnd(n.end)
}

// CopyEntry returns an entry as it is, for [Document.PutBack].
func (d *Document) CopyEntry(n *Node) Cutting {
	siblings := n.Parent.Children
	c := Cutting{
		Value: n.String(), Source: string(d.src[n.head:n.end]), Column: d.src.column(n.head),
		OnDash: !n.Parent.flow && !d.startsLine(n), EndComma: siblings[len(siblings)-1].comma > 0, LikeJSON: d.Root.flow && !d.IsJSON,
	}
	if !n.Parent.flow || d.startsLine(n) && d.endsLine(n) {
		c.Tail = string(d.src[entryEnd(n):d.src.nextLine(n.end)])
	} else {
		c.Gap = d.gapBefore(n.Parent, max(n.Index(), 1))
	}
	return c
}

// gapBefore returns the space between a child in brackets and the comma before it.
func (d *Document) gapBefore(parent *Node, i int) string {
	if previous, n := parent.child(i-1), parent.child(i); previous != nil && n != nil && d.src.isSpace(entryEnd(previous), n.head) {
		return string(d.src[entryEnd(previous):n.head])
	}
	return " "
}

// Remove takes an entry out. A map or list without brackets is blank once it is empty.
func (d *Document) Remove(n *Node) error {
	parent := n.Parent
	rest := parent.With(slices.Delete(slices.Clone(parent.Children), n.Index(), n.Index()+1)...)
	if len(rest.Children) == 0 && !parent.flow {
		rest.Value = nil
	}
	return d.commit(parent, rest.Value, d.without(n))
}

func (d *Document) without(n *Node) source {
	s, previous, next := d.src, n.Parent.child(n.Index()-1), n.Parent.child(n.Index()+1)
	switch {
	case d.startsLine(n) && d.endsLine(n):
		s = s.splice(s.lineStart(n.head), s.nextLine(n.end), "")
	case !n.Parent.flow: // The dash of its parent stays, alone on the line.
		return s.splice(len(strings.TrimRight(string(s[:n.head]), " ")), s.lineEnd(n.end), "")
	case previous != nil && s.isSpace(entryEnd(previous), n.head):
		return s.splice(previous.end, n.end, "")
	case next != nil && s.isSpace(entryEnd(n), next.head):
		return s.splice(n.head, next.head, "")
	default:
		s = s.splice(n.head, entryEnd(n), "")
	}
	if previous != nil && previous.comma > 0 && n.comma == 0 {
		return s.splice(previous.comma, previous.comma+1, "")
	}
	return s
}
