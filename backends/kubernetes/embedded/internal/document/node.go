// Package document edits YAML or JSON in place: all bytes outside the edited entry stay.
//
// Each edit is read again before it counts. If the new text does not mean exactly what was
// asked for, the edit fails with [ErrCannotEdit], so unusual YAML is never damaged.
package document

import (
	"maps"
	"reflect"
	"slices"
)

// Kind is the type of a [Node]. Its text suits a message.
type Kind string

// The values of [Kind].
const (
	Null   Kind = "empty"
	Scalar Kind = "a single value"
	Map    Kind = "a map"
	List   Kind = "a list"
)

// number is a number in one spelling, so that 16 and 0x10 are equal.
type number string

const mergeKey = "<<"

// Node is a value, with its place in the text. An alias has the children of its anchor.
type Node struct {
	Parent   *Node
	Name     string // Its key, if the parent is a map.
	Kind     Kind
	Value    any // Maps, lists and scalars, to compare with [Node.Equals].
	Children []*Node

	plain     string // A scalar as it was written, if it had no quotes.
	plainName bool
	alias     bool
	flow      bool // Whether it is in brackets.
	size      int  // The number of nodes in it, with aliases expanded.

	// These are offsets in the text. An entry is a value with its key or dash.
	head       int // The start of the entry.
	open       int // The end of its colon or dash.
	start, end int // The value.
	comma      int // The comma after the entry, or 0.
}

// collect sets the value of a map or list from its children.
func (n *Node) collect() *Node {
	fields, items := map[string]any{}, []any{}
	for _, child := range n.Children {
		n.size += 1 + child.size
		fields[child.Name], items = child.Value, append(items, child.Value)
	}
	n.Value = items
	if n.Kind == Map {
		n.Value = fields
	}
	return n
}

// Field returns a field of a map, which may come from a merge key, or nil.
func (n *Node) Field(name string) *Node {
	if n == nil || n.Kind != Map {
		return nil
	}
	var merged []*Node
	for _, child := range n.Children {
		switch {
		case child.Name == name:
			return child
		case child.Name == mergeKey && child.Kind == List:
			merged = child.Children
		case child.Name == mergeKey:
			merged = []*Node{child}
		}
	}
	for _, source := range merged {
		if found := source.Field(name); found != nil {
			return found
		}
	}
	return nil
}

// Equals reports whether two nodes mean the same, however they are written.
func (n *Node) Equals(other *Node) bool { return reflect.DeepEqual(n.Value, other.Value) }

// Within reports whether n is other, or a part of it.
func (n *Node) Within(other *Node) bool { return n != nil && (n == other || n.Parent.Within(other)) }

// With returns a copy of a map or list that has other children. It is in no text.
func (n *Node) With(children ...*Node) *Node {
	return (&Node{Name: n.Name, plainName: n.plainName, Kind: n.Kind, Children: children}).collect()
}

// IsBlank reports whether nothing is written for a value, as in "key:".
func (n *Node) IsBlank() bool { return n.start == n.end }

// Index returns n's position in its parent.
func (n *Node) Index() int { return slices.Index(n.Parent.Children, n) }

func (n *Node) isBlock() bool { return len(n.Children) > 0 && !n.flow && !n.alias }

// child returns nil for a position that n does not have.
func (n *Node) child(i int) *Node {
	if i < 0 || i >= len(n.Children) {
		return nil
	}
	return n.Children[i]
}

// rootWith returns the value that the document would have, if n had another one.
func (n *Node) rootWith(value any) any {
	if n.Parent == nil {
		return value
	}
	if fields, ok := n.Parent.Value.(map[string]any); ok {
		fields = maps.Clone(fields)
		fields[n.Name] = value
		return n.Parent.rootWith(fields)
	}
	items, _ := n.Parent.Value.([]any)
	items = slices.Clone(items)
	items[n.Index()] = value
	return n.Parent.rootWith(items)
}

// InBrackets reports whether n is a child of a map or list that is written in brackets.
func (n *Node) InBrackets() bool { return n.Parent != nil && n.Parent.flow }
