// Package tree cuts an object's content up as server-side apply sees it: maps by
// key, keyed lists by item, and everything else as one value.
//
// How each part merges comes from the object's managedFields, which works for any
// kind and costs no request.
package tree

import (
	"slices"
	"strings"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Node is one part of an object. Its methods that only look accept a nil receiver,
// which stands for an absent field.
type Node struct {
	Parent *Node
	Name   string         // A field's name, or an item's key in brackets.
	Item   bool           // Whether it is an item of a list.
	Key    map[string]any // An item's key fields; nil for a field or a set's member.

	Form     Form
	Value    any // Of a leaf.
	Children []*Node
	index    map[string]*Node

	Rule *kinds.Rule // Never nil. An item has its list's.
	// Atomic says that the server replaces this map whole, or one around the node.
	Atomic bool
	// Guessed says that nothing tells for certain how the server merges this node.
	Guessed bool
	Owners  []*Manager // In a live object, and in copies of it.
}

// Form is the way in which a node holds its content.
type Form int

// The values of [Form].
const (
	Leaf Form = iota // A scalar, or a list that is replaced whole.
	Map
	List // A list that is merged item by item.
)

// Get follows names downwards.
func (n *Node) Get(names ...string) *Node {
	for _, name := range names {
		if n == nil {
			break
		}
		n = n.index[name]
	}
	return n
}

// Counterpart returns the node that is, under root n, where other is in its tree.
func (n *Node) Counterpart(other *Node) *Node {
	if other.Parent == nil {
		return n
	}
	return n.Counterpart(other.Parent).Get(other.Name)
}

// Root returns the top of n's tree.
func (n *Node) Root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

// Walk visits n and then, if visit says so, what is below it. Visit may remove its node.
func (n *Node) Walk(visit func(*Node) bool) {
	if n != nil && visit(n) {
		for _, child := range slices.Clone(n.Children) {
			child.Walk(visit)
		}
	}
}

// Contains reports whether n, or anything below it, passes a test.
func (n *Node) Contains(test func(*Node) bool) bool {
	return n != nil && (test(n) || slices.ContainsFunc(n.Children, func(child *Node) bool { return child.Contains(test) }))
}

// Within reports whether n, or anything above it, passes a test.
func (n *Node) Within(test func(*Node) bool) bool {
	return n != nil && (test(n) || n.Parent.Within(test))
}

// InPod reports whether n is part of a built-in kind's pod or pod template.
func (n *Node) InPod() bool { return n.Within(func(n *Node) bool { return n.Rule.Pod }) }

// IsAbsent reports whether n is not there, or is null.
func (n *Node) IsAbsent() bool { return n == nil || n.Form == Leaf && n.Value == nil }

// IsKey reports whether n is one of the fields that name its item.
func (n *Node) IsKey() bool { return n.Parent != nil && n.Parent.Key[n.Name] != nil }

// IsBookkeeping reports whether n is a label or annotation that a tool keeps for itself.
func (n *Node) IsBookkeeping() bool {
	return n.Parent != nil && n.Parent.Parent == n.Root().Get("metadata") && object.IsBookkeeping(n.Name)
}

// IsDefault reports whether the server is known to fill in n as it is.
func (n *Node) IsDefault() bool {
	if n.Item || n.Rule == kinds.NoRule {
		return false
	}
	var siblings map[string]any
	if n.Rule.DefaultFrom != nil {
		siblings = n.Parent.Fields()
	}
	return n.Rule.IsDefault(n.Content(), siblings) || n.Rule.OmitEmpty && object.IsZero(n.Rule.WithoutDefaults(n.Content()))
}

// MatchesItem reports whether an item of the list n is what the server makes of a
// declared one. The defaults of a custom resource are not known, so any field may be one.
func (n *Node) MatchesItem(declared, stored any) bool {
	if n.Ref().IsCustom() {
		return n.Rule.Covers(declared, stored)
	}
	declared, stored = n.Rule.WithoutDefaults(declared), n.Rule.WithoutDefaults(stored)
	return n.Rule.Covers(declared, stored) && n.Rule.Covers(stored, declared)
}

// Ref returns the API version and the kind of n's object.
func (n *Node) Ref() object.Ref {
	root := n.Root()
	return object.RefOf(map[string]any{"apiVersion": root.Get("apiVersion").Content(), "kind": root.Get("kind").Content()})
}

// Content returns the node's value as decoded JSON.
func (n *Node) Content() any {
	switch {
	case n == nil:
		return nil
	case n.Form == Map:
		return n.Fields()
	case n.Form == List:
		items := make([]any, len(n.Children))
		for i, child := range n.Children {
			items[i] = child.Content()
		}
		return items
	}
	return n.Value
}

// Fields is [Node.Content] for a map.
func (n *Node) Fields() map[string]any {
	fields := make(map[string]any, len(n.Children))
	for _, child := range n.Children {
		fields[child.Name] = child.Content()
	}
	return fields
}

// Items is [Node.Content] for a list, whether it is merged or replaced whole. Anything else has none.
func (n *Node) Items() []any {
	items, _ := n.Content().([]any)
	return items
}

// Path says where n is, in the notation of [object.ParsePath].
func (n *Node) Path() string {
	switch {
	case n.Parent == nil:
		return ""
	case n.Item:
		return n.Parent.Path() + n.Name
	}
	return strings.TrimPrefix(n.Parent.Path()+object.FieldStep(n.Name), ".")
}

// PublicPath is [Node.Path] for a message. A member of a set is named by its value,
// which may be sensitive. A finalizer is not.
func (n *Node) PublicPath() string {
	if n.Item && n.Key == nil && !n.Rule.Set {
		return n.Parent.Path() + HiddenMember
	}
	return n.Path()
}

// HiddenMember ends the [Node.PublicPath] of a member of a set.
const HiddenMember = "[=" + redact.Placeholder + "]"

// Names returns the names that [Node.Get] follows from the root to n.
func (n *Node) Names() []string {
	if n.Parent == nil {
		return nil
	}
	return append(n.Parent.Names(), n.Name)
}

// Step returns the child that one step of a path names, or nil.
func (n *Node) Step(s object.Step) *Node {
	if n != nil && n.Form == List {
		if i := s.Pick(n.Items()); i >= 0 {
			return n.Children[i]
		}
	}
	if !s.IsField {
		return nil
	}
	return n.Get(s.Field)
}

// Find returns the node at a path, or nil. A part of a leaf is no node.
func (n *Node) Find(steps []object.Step) *Node {
	for _, s := range steps {
		n = n.Step(s)
	}
	return n
}
