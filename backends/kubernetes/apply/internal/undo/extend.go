package undo

import (
	"cmp"
	"fmt"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Write is what a record needs to know of a write.
type Write interface {
	// Asks reports whether the declaration itself asks for the change at a node.
	Asks(n *tree.Node) bool
	// Shares reports whether the write only adds and removes items of a list.
	Shares(n *tree.Node) bool
	// Items returns those that it adds, and those that it removes.
	Items(n *tree.Node) (added, removed []any)
}

// maxNeighbors is how many earlier items a removed one remembers, to find its place again.
const maxNeighbors = 8

// Extend records what a write changes, from the object before and after it. An entry
// that is there already keeps its old value, unless the write replaces someone else's
// newer one. The error is an [object.UnsafeError].
func (r *Record) Extend(before, after *tree.Node, w Write) error {
	changes := tree.Diff(before, after)
	r.forgetReplaced(before, changes)
	x := extension{Record: r, write: w, after: after, known: r.index(), asFound: before.Copy()}
	// What another resource has added or removed is no part of how the object was found.
	for _, other := range r.others() {
		restoration{Record: other, root: x.asFound}.undo(everything)
	}
	for _, c := range changes {
		if c.Reordered {
			x.addOrder(c.Before, c.After)
		} else {
			x.addChange(c.Before, c.After)
		}
	}
	return x.refusal
}

// forgetReplaced drops the entries whose value someone has replaced, and which we now
// write again, so that their value is recorded. That of a Secret never is.
func (r *Record) forgetReplaced(before *tree.Node, changes []tree.Change) {
	changed, around := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if c.Reordered {
			continue
		}
		path := c.Node().Names()
		changed[keyOf(field, path)] = true
		for length := range path {
			around[keyOf(field, path[:length])] = true
		}
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e *entry) bool {
		written := around[e.key()]
		for length := range e.Path {
			written = written || changed[keyOf(field, e.Path[:length+1])]
		}
		n := before.Get(e.Path...)
		return written && e.isValue() && !r.isSecret(n) && r.wasReplaced(n, e)
	})
}

// extension adds one write to a record.
type extension struct {
	*Record
	write          Write
	after, asFound *tree.Node
	known          map[string]*entry
	refusal        error
}

// addChange records an added or removed map or list part by part, since others may
// later share it. Either node may be nil.
func (x *extension) addChange(before, after *tree.Node) {
	n := cmp.Or(after, before)
	if x.refresh(n) {
		return
	}
	x.addContainers(n.Parent)
	switch {
	case x.write.Shares(n):
		x.addShared(before, n)
	case hasParts(after) && (before == nil || object.IsZero(before.Content()) && after.Form == tree.List):
		for _, child := range after.Children {
			x.addChange(nil, child)
		}
	case hasParts(before) && (after == nil || object.IsZero(after.Content()) && before.Form == tree.List):
		for _, child := range before.Children {
			x.addChange(child, nil)
		}
	default:
		x.addValue(before, after)
	}
}

func hasParts(n *tree.Node) bool { return n != nil && len(n.Children) > 0 && !n.Item && !n.Rule.Unit }

// refresh notes our new value in the entries at or above a node, and reports whether there are any.
func (x *extension) refresh(n *tree.Node) (found bool) {
	for ; n != nil; n = n.Parent {
		if e := x.known[keyOf(field, n.Names())]; e != nil {
			e.Now, found = x.digest(x.after.Counterpart(n)), true
			e.Unasked = e.Unasked && !x.write.Asks(n)
		}
	}
	return found
}

// addContainers records n and the nodes above it, as far as the object did not have them.
func (x *extension) addContainers(n *tree.Node) {
	for ; !n.Item && x.asFound.Counterpart(n).IsAbsent(); n = n.Parent {
		x.add(&entry{Path: n.Names(), Kind: container})
	}
}

func (x *extension) addValue(before, after *tree.Node) {
	n := cmp.Or(after, before)
	e := &entry{Path: n.Names(), Was: before.Content(), Owners: x.ownersOf(before)}
	if n.Item {
		e.Kind, e.Key = item, n.Key
	}
	if n.Item && after == nil {
		list := cmp.Or(x.asFound.Counterpart(n), n).Parent
		e.Names = neighbors(list.Children, list.Position(n.Name), func(n *tree.Node) string { return n.Name })
	}
	for above := n.Parent; above.Atomic && !above.InPod(); above = above.Parent {
		e.Whole = len(above.Names())
	}
	e = x.add(e)
	e.Now, e.Unasked = x.digest(after), !x.write.Asks(n)

	if e.Was != nil && x.isSecret(before) {
		x.refusal = &object.UnsafeError{
			Reason: fmt.Sprintf("%s has a value already, and a Secret's old values are never recorded, so it could not be restored", n.Path()),
			Advice: `Use a new key, or list this one in create_only. To overwrite it permanently, set on_destroy = "release".`,
		}
	}
}

func (x *extension) addOrder(before, after *tree.Node) {
	if x.refresh(after) {
		return
	}
	e := x.add(&entry{Path: after.Names(), Kind: order, Names: before.Order(before)})
	if found := x.asFound.Counterpart(after); found != nil && x.live.Root.Counterpart(after) != nil &&
		!found.HasOrder(e.Ours) && !x.live.Root.Counterpart(after).HasOrder(e.Ours) {
		e.Names = found.Order(found) // Someone has given it an order of their own since.
	}
	e.Ours = after.Order(before)
}

// add returns the entry that the record now has in e's place. That is an earlier one
// if there is one, even if this write had put it back.
func (x *extension) add(e *entry) *entry {
	key := e.key()
	if x.known[key] != nil {
		return x.known[key]
	}
	if earlier := x.undone[key]; earlier != nil && earlier.restored && (e.isValue() || e.Kind == shared) {
		e = earlier
	}
	delete(x.undone, key)
	// A list or string that we now set in another way stays ours, and its old managers must wait.
	for _, other := range map[kind][]kind{field: {shared, part}, shared: {field}}[e.Kind] {
		if before := x.undone[keyOf(other, e.Path)]; before != nil {
			e.Owners = append(e.Owners, before.Owners...)
			delete(x.undone, before.key())
		}
	}
	x.known[key], x.Entries = e, append(x.Entries, e)
	return e
}

// neighbors returns the names of the items before a position, nearest first.
func neighbors[T any](items []T, position int, nameOf func(T) string) []string {
	var names []string
	for i := position - 1; i >= max(0, position-maxNeighbors); i-- {
		names = append(names, nameOf(items[i]))
	}
	return names
}

// placeAfter returns the position after the first of some neighbors that is still there.
func placeAfter(neighbors []string, position func(string) int) int {
	for _, neighbor := range neighbors {
		if i := position(neighbor); i >= 0 {
			return i + 1
		}
	}
	return 0
}
