package undo

import (
	"cmp"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
	"terraform-provider-ensure/backends/kubernetes/internal/secret"
	"terraform-provider-ensure/backends/kubernetes/internal/tree"
)

// Write is what a record needs to know of a write.
type Write interface {
	// Asks reports whether the declaration itself asks for the change at a node.
	Asks(n *tree.Node) bool
	// Appends reports whether a node is a list that the declaration appends to.
	Appends(n *tree.Node) bool
	// Appended returns the items that the write adds to such a list, as they are declared.
	Appended(n *tree.Node) []any
}

// maxNeighbors is how many earlier items a removed one remembers, to find its place again.
const maxNeighbors = 8

// Extend records what a write changes, from the object before and after it. An entry
// that is there already keeps its old value. The error is an [object.UnsafeError].
func (r *Record) Extend(before, after *tree.Node, w Write) error {
	x := extension{Record: r, write: w, after: after, known: r.index(), asFound: before.Copy()}
	// What another resource has added or removed is no part of how the object was found.
	for _, other := range Others(r.live, r.marks) {
		other.RestoreAll(x.asFound)
	}
	for _, c := range tree.Diff(before, after) {
		if c.Reordered {
			x.addOrder(c.Before, c.After)
		} else {
			x.addChange(c.Before, c.After)
		}
	}
	return x.refusal
}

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
	case after != nil && x.write.Appends(after):
		x.addContainers(after)
		e := x.add(&entry{Path: n.Names(), Kind: appended, Owners: x.ownersOf(before)})
		e.Items = union(e.Items, x.write.Appended(after))
	case isShared(after) && (before == nil || object.IsZero(before.Content()) && after.Form == tree.List):
		for _, child := range after.Children {
			x.addChange(nil, child)
		}
	case isShared(before) && (after == nil || object.IsZero(after.Content()) && before.Form == tree.List):
		for _, child := range before.Children {
			x.addChange(child, nil)
		}
	default:
		x.addValue(before, after)
	}
}

func isShared(n *tree.Node) bool { return n != nil && len(n.Children) > 0 && !n.Item && !n.Rule.Unit }

// refresh notes our new value in the entry at or above a node, and reports whether there is one.
func (x *extension) refresh(n *tree.Node) bool {
	return n.Within(func(n *tree.Node) bool {
		e := x.known[keyOf(field, n.Names())]
		if e != nil {
			e.Now = x.live.Digest(x.after.Counterpart(n))
			e.Unasked = e.Unasked && !x.write.Asks(n)
		}
		return e != nil
	})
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
		e.Names = x.neighbors(n)
	}
	e = x.add(e)
	e.Now, e.Unasked = x.live.Digest(after), !x.write.Asks(n)

	text, _ := e.Was.(string)
	isSecret := n.Ref().IsSecret()
	if isSecret && e.Was != nil && (e.Path[0] == "data" || secret.CopiesValue(x.live.Object.Object, text)) {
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
	e.Ours = after.Order(before)
}

// add returns the entry that the record now has in e's place. That is an earlier one
// if there is one, even if this write had put it back.
func (x *extension) add(e *entry) *entry {
	key := e.key()
	if x.known[key] != nil {
		return x.known[key]
	}
	if earlier := x.undone[key]; earlier != nil && earlier.restored && e.isValue() {
		e = earlier
	}
	delete(x.undone, key)
	x.known[key], x.Entries = e, append(x.Entries, e)
	return e
}

func (x *extension) neighbors(n *tree.Node) []string {
	list := cmp.Or(x.asFound.Counterpart(n), n).Parent
	names := list.Order(list)
	at := slices.Index(names, n.Name)
	names = names[max(0, at-maxNeighbors):at]
	slices.Reverse(names)
	return names
}

// ownersOf returns the managers of others that own a node, which may be nil, or a part of it.
func (x *extension) ownersOf(n *tree.Node) []Owner {
	var owners []Owner
	for _, m := range x.live.Managers {
		if _, ours := object.MarksOfManager(m.Name); ours || m.Subresource != "" {
			continue
		}
		fields := fieldpath.NewSet()
		n.Walk(func(n *tree.Node) bool {
			if n.OwnedBy(func(owner *tree.Manager) bool { return owner == m }) {
				fields.Insert(n.FieldPath())
			}
			return true
		})
		if text, err := fields.ToJSON(); err == nil && !fields.Empty() {
			owners = append(owners, Owner{Manager: m.Name, Operation: m.Operation, Fields: string(text)})
		}
	}
	return owners
}

// maxAnnotations is the server's limit on all of an object's annotations together.
const maxAnnotations = 256 << 10

// WriteTo puts the record, under a claim, in the annotations of an object's new content.
// The error is an [object.UnsafeError].
func (r *Record) WriteTo(root *tree.Node, claim string) error {
	r.Token = claim
	text := r.Encode()
	root.SetMetadata("annotations", r.marks.RecordAnnotation(), text)
	size := 0
	for _, annotation := range root.Get("metadata", "annotations").Children {
		value, _ := annotation.Value.(string)
		size += len(annotation.Name) + len(value)
	}
	if size <= maxAnnotations || size-len(text) > maxAnnotations {
		return nil
	}
	return &object.UnsafeError{
		Reason: fmt.Sprintf("the old values need %d KiB, and do not fit in the %d KiB that an object has for annotations",
			len(text)>>10, maxAnnotations>>10),
		Advice: `Change fewer or smaller fields. To overwrite them permanently, set on_destroy = "release".`,
	}
}
