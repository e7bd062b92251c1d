package undo

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// A restore gives the object as it would be had we never written. This file has what
// that means once others have written too.

// holdsOurValue goes by the digest. That came from a dry run, so where the real write
// stored something else, such as another allocated port, it goes by the managers.
func (r *Record) holdsOurValue(n *tree.Node, e *entry) bool {
	if r.digest(n) == e.Now {
		return e.Unasked || !n.Contains(r.isAppliedByOtherTool)
	}
	return n != nil && len(r.live.Managers) > 0 && !r.isOthers(n) && (e.Unasked || n.Contains(r.isOurs))
}

// wasReplaced reports whether someone has put a value of their own in place of ours. An
// edit within something that we added, such as to a sidecar's image, is not that.
func (r *Record) wasReplaced(n *tree.Node, e *entry) bool {
	switch {
	case r.holdsOurValue(n, e):
		return false
	case n == nil, n.Form == tree.Leaf, e.Now == tree.Absent, r.isSetByOtherTool(n):
		return true
	}
	isTheirValue := func(n *tree.Node) bool { return r.isSetByOtherTool(n) && !r.isOurs(n) }
	return n.Rule.Needs == nil && n.Contains(isTheirValue) &&
		!n.Contains(func(n *tree.Node) bool { return n.Form == tree.Leaf && !n.IsKey() && !isTheirValue(n) })
}

// heirOf returns the record of another resource that has a field within something that
// we added, or nil. That thing then has to stay, and goes with the last such resource.
func (r restoration) heirOf(n *tree.Node, e *entry) *Record {
	if !e.isValue() || e.Was != nil || n == nil || n.Form == tree.Leaf {
		return nil
	}
	for _, marks := range slices.SortedFunc(maps.Keys(r.heirs), func(a, b object.Marks) int { return cmp.Compare(a.Patch, b.Patch) }) {
		applies := func(n *tree.Node) bool {
			return slices.ContainsFunc(n.Owners, func(m *tree.Manager) bool { return m.IsApply() && m.Belongs(marks) })
		}
		if other := r.heirs[marks]; !other.Ended && (other.Touches(e.Path...) || n.Contains(applies)) {
			return other
		}
	}
	return nil
}

// handOver moves an entry to another resource's record in root, with our fields in its node.
func (r restoration) handOver(e *entry, heir *Record) {
	n := r.root.Get(e.Path...)
	if heir.index()[e.key()] == nil { // A killed run may have done it.
		heir.Entries = slices.Insert(heir.Entries, 0, &entry{Path: e.Path, Kind: e.Kind, Key: e.Key, Now: heir.digest(n)})
		// Its serial stays, as it has missed no write of its own.
		r.root.SetMetadata("annotations", heir.Marks.RecordAnnotation(), heir.Encode())
	}
	text, _ := fieldsIn(n, r.isOurs).ToJSON() // Its keys were read from JSON.
	e.Owners = []Owner{{Manager: heir.Marks.ChangeManager(), Operation: string(metav1.ManagedFieldsOperationUpdate), Fields: string(text)}}
	e.restored, r.undone[e.key()] = true, e
}
