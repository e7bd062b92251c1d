package kubernetes

import (
	"maps"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// node is an object's content cut up as server-side apply sees it: maps by key,
// keyed lists by item, and everything else as one value. Its methods that only
// look accept a nil receiver, which stands for an absent field.
type node struct {
	parent *node
	name   string         // A field's name, or an item's key in brackets.
	key    map[string]any // An item's key fields; nil for a field or a set's member.
	item   bool

	form  form
	value any // Of a leaf.
	kids  []*node
	index map[string]*node

	owners []int // Positions in managedFields. See annotate.
}

type form int

const (
	leaf form = iota
	mapping
	keyedList
)

func parse(content map[string]any, s *shape) *node {
	root := &node{}
	root.fill(content, s)
	return root
}

func (n *node) fill(value any, s *shape) {
	switch v := value.(type) {
	case map[string]any:
		n.form = mapping
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if v[name] != nil {
				n.add(&node{name: name}).fill(v[name], s.field(name))
			}
		}
	case []any:
		keys, keyed := s.listKeys(n, v)
		if !keyed {
			n.value = v
			return
		}
		n.form = keyedList
		for _, item := range v {
			kid := &node{item: true, key: object.KeyOf(item, keys)}
			kid.name = object.ItemName(kid.key, item)
			for n.index[kid.name] != nil { // A create lets duplicates in.
				kid.name += duplicateMark
			}
			n.add(kid).fill(item, s)
			if protocol := kid.get("protocol"); kid.key["protocol"] != nil && protocol.scalar() == "" {
				protocol.remove() // An apply would take "" for another port's key.
			}
		}
	default:
		n.value = v
	}
}

const duplicateMark = "+"

func (n *node) add(kid *node) *node {
	if n.index == nil {
		n.index = map[string]*node{}
	}
	kid.parent = n
	if old := n.index[kid.name]; old != nil {
		n.kids[slices.Index(n.kids, old)] = kid
	} else {
		n.kids = append(n.kids, kid)
	}
	n.index[kid.name] = kid
	return kid
}

func (n *node) remove() {
	if n == nil || n.parent.index[n.name] != n {
		return
	}
	delete(n.parent.index, n.name)
	n.parent.kids = slices.DeleteFunc(slices.Clone(n.parent.kids), func(kid *node) bool { return kid == n })
}

// become gives n a copy of another's content.
func (n *node) become(other *node) {
	n.form, n.value, n.kids, n.index = other.form, other.value, nil, nil
	for _, kid := range other.kids {
		n.add(kid.copy())
	}
}

func (n *node) copy() *node {
	c := &node{name: n.name, key: n.key, item: n.item}
	c.become(n)
	return c
}

// get follows names downwards.
func (n *node) get(names ...string) *node {
	for _, name := range names {
		if n == nil {
			break
		}
		n = n.index[name]
	}
	return n
}

// counterpart returns the node that is, under root n, where other is in its tree.
func (n *node) counterpart(other *node) *node {
	if other.parent == nil {
		return n
	}
	return n.counterpart(other.parent).get(other.name)
}

// reach is counterpart, but adds what is missing on the way, with nothing in it
// except an item's key.
func (n *node) reach(other *node) *node {
	if found := n.counterpart(other); found != nil {
		return found
	}
	added := n.reach(other.parent).add(&node{name: other.name, key: other.key, item: other.item, form: other.form})
	for name, value := range other.key {
		added.add(&node{name: name, value: value})
	}
	return added
}

func (n *node) scalar() any {
	if n == nil {
		return nil
	}
	return n.value
}

// walk visits n and then, if visit says so, what is below it.
func (n *node) walk(visit func(*node) bool) {
	if n != nil && visit(n) {
		for _, kid := range n.kids {
			kid.walk(visit)
		}
	}
}

// contains reports whether n, or anything below it, passes a test.
func (n *node) contains(test func(*node) bool) bool {
	return n != nil && (test(n) || slices.ContainsFunc(n.kids, func(kid *node) bool { return kid.contains(test) }))
}

// field returns the name of n or, for an item, of its list.
func (n *node) field() string {
	switch {
	case n == nil:
		return ""
	case n.item:
		return n.parent.name
	}
	return n.name
}

// content is the inverse of parse.
func (n *node) content() any {
	switch {
	case n == nil:
		return nil
	case n.form == mapping:
		return n.object()
	case n.form == keyedList:
		items := make([]any, len(n.kids))
		for i, kid := range n.kids {
			items[i] = kid.content()
		}
		return items
	}
	return n.value
}

func (n *node) object() map[string]any {
	fields := make(map[string]any, len(n.kids))
	for _, kid := range n.kids {
		fields[kid.name] = kid.content()
	}
	return fields
}

// path is where n is, in the notation of [ParsePath].
func (n *node) path() string {
	if n.parent == nil {
		return ""
	}
	if n.item {
		return n.parent.path() + n.name
	}
	return strings.TrimPrefix(n.parent.path()+object.FieldStep(n.name), ".")
}

func paths(nodes []*node) []string {
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = n.path()
	}
	return out
}
