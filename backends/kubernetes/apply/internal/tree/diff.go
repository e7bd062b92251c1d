package tree

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Change is one place where two trees differ.
type Change struct {
	Before, After *Node // One is nil where a node was added or removed.
	Reordered     bool  // Only the order of a list's items differs here.
}

// Node returns the node that changed: the new one, if there is one.
func (c Change) Node() *Node { return cmp.Or(c.After, c.Before) }

// Diff returns the topmost places where two trees differ. Labels and annotations are
// always compared one by one, and our marks and controllers' counters are left out.
func Diff(before, after *Node) []Change {
	n := cmp.Or(after, before)
	if n.IsBookkeeping() && n.Name != object.LastApplied {
		return nil
	}
	alike := before != nil && after != nil && before.Form == after.Form && n.Form != Leaf
	if !alike && !n.isMetadataMap() {
		if kinds.NoRule.Equal(before.Content(), after.Content()) {
			return nil
		}
		return []Change{{Before: before.nonNull(), After: after.nonNull()}}
	}
	var changes []Change
	for _, child := range after.children() {
		changes = append(changes, Diff(before.Get(child.Name), child)...)
	}
	for _, child := range before.children() {
		if after.Get(child.Name) == nil {
			changes = append(changes, Diff(child, nil)...)
		}
	}
	if n.Form == List && !slices.Equal(before.Order(after), after.Order(before)) {
		changes = append(changes, Change{Before: before, After: after, Reordered: true})
	}
	return changes
}

func (n *Node) isMetadataMap() bool {
	return (n.Name == "labels" || n.Name == "annotations") && n.Parent == n.Root().Get("metadata") && n.Form == Map
}

func (n *Node) children() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

func (n *Node) nonNull() *Node {
	if n.IsAbsent() {
		return nil
	}
	return n
}

// Absent is the [Live.Digest] of a node that is not there.
const Absent = "absent"

// Digest stands for a node's content without giving it away. The object's UID salts it.
func (l *Live) Digest(n *Node) string { return Digest(string(l.Object.GetUID()), n) }

// Digest is [Live.Digest] with any salt.
func Digest(salt string, n *Node) string {
	if n.IsAbsent() {
		return Absent
	}
	text, _ := json.Marshal(n.Content())
	sum := sha256.Sum256(append([]byte(salt), text...))
	return hex.EncodeToString(sum[:8])
}
