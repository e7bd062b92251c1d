package tree

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Add makes child a child of n, in place of any of the same name, and returns it.
func (n *Node) Add(child *Node) *Node {
	if old := n.index[child.Name]; old != nil {
		n.Children[slices.Index(n.Children, old)] = child
		child.Parent, n.index[child.Name] = n, child
		return child
	}
	return n.Insert(len(n.Children), child)
}

// Insert puts a child with a new name at a position, and returns it.
func (n *Node) Insert(position int, child *Node) *Node {
	if n.index == nil {
		n.index = map[string]*Node{}
	}
	child.Parent, n.index[child.Name] = n, child
	n.Children = slices.Insert(n.Children, position, child)
	return child
}

// Position returns that of a child, or -1.
func (n *Node) Position(name string) int { return slices.Index(n.Children, n.Get(name)) }

// Remove takes n, which may be nil, out of its parent.
func (n *Node) Remove() {
	if n == nil || n.Parent.index[n.Name] != n {
		return
	}
	delete(n.Parent.index, n.Name)
	i := slices.Index(n.Parent.Children, n)
	n.Parent.Children = slices.Delete(n.Parent.Children, i, i+1)
}

// Copy returns a copy of n and all below it, with no parent.
func (n *Node) Copy() *Node {
	c := *n
	c.Parent, c.Children, c.index = nil, nil, nil
	for _, child := range n.Children {
		c.Add(child.Copy())
	}
	return &c
}

// GetOrCreate is [Node.Counterpart], but adds what is missing on the way, with
// nothing in it except an item's key.
func (n *Node) GetOrCreate(other *Node) *Node {
	if found := n.Counterpart(other); found != nil {
		return found
	}
	added := &Node{Name: other.Name, Key: other.Key, Item: other.Item, Form: other.Form, Rule: other.Rule, Atomic: other.Atomic}
	for name := range other.Key {
		if key := other.Get(name); key != nil {
			added.Add(key.Copy())
		}
	}
	return n.GetOrCreate(other.Parent).Add(added)
}

// Put copies another tree's node to the same place under root n.
func (n *Node) Put(other *Node) *Node { return n.GetOrCreate(other.Parent).Add(other.Copy()) }

// SetMetadata sets one label or annotation of the object. An empty value removes it.
func (n *Node) SetMetadata(section, key, value string) {
	if value == "" {
		n.Get("metadata", section, key).Remove()
		return
	}
	for _, name := range []string{"metadata", section} {
		if n.Get(name) == nil || n.Get(name).Form != Map {
			n.Add(n.NewField(name, map[string]any{}))
		}
		n = n.Get(name)
	}
	n.Add(n.NewField(key, value))
}

// Order returns the names of n's children that other has too, in n's order.
func (n *Node) Order(other *Node) []string {
	var names []string
	for _, child := range n.Children {
		if other.Get(child.Name) != nil {
			names = append(names, child.Name)
		}
	}
	return names
}

// Reorder gives the named items of a list that order among the positions that they
// hold. Other items do not move. It reports whether any did.
func (n *Node) Reorder(names []string) bool {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return n.Get(name) == nil })
	named, moved := sets.New(names...), false
	for i, child := range n.Children {
		if named.Has(child.Name) {
			moved = moved || child.Name != names[0]
			n.Children[i], names = n.Get(names[0]), names[1:]
		}
	}
	return moved
}

// RemoveAt removes all that a path picks below n, and reports whether there was any.
// It first passes each node that goes, or that loses a part of its value, to note.
func (n *Node) RemoveAt(steps []object.Step, note func(*Node)) bool {
	switch {
	case n.IsAbsent():
		return false
	case len(steps) == 0:
		note(n)
		n.Remove()
		return true
	case n.Form == Leaf:
		rest, removed := object.Without(n.Value, steps)
		if removed {
			note(n)
			n.Value = rest
		}
		return removed
	case n.Form == Map:
		return n.Step(steps[0]).RemoveAt(steps[1:], note)
	}
	removed := false
	for _, item := range slices.Clone(n.Children) {
		removed = steps[0].Matches(item.Content()) && item.RemoveAt(steps[1:], note) || removed
	}
	return removed
}

// HasOrder reports whether those of the named items that a list has are in that order.
func (n *Node) HasOrder(names []string) bool { return !n.Copy().Reorder(names) }
