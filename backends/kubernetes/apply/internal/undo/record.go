// Package undo keeps what an object was like before a resource wrote to it, and puts
// that back. It contacts nothing.
package undo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Record is the old value of each field that one resource has changed on one object. It
// serves one write to that object, and tells what putting values back has met.
type Record struct {
	stored
	view

	// Changed is the paths that stay, because someone else has changed them.
	Changed []string
	// PartChanges is what has been changed inside strings, by the path of each string.
	PartChanges map[string][]embedded.Change
	// NotFound is the inner paths to remove at which there was nothing.
	NotFound []string
	// Err is the [StringError] of a part that could not be put back, if there is one.
	Err error

	// undone holds, by key, the entries that this write puts back or gives up.
	undone map[string]*entry
}

// New returns an empty record.
func New(live *tree.Live, marks object.Marks, partial bool) *Record {
	return view{live, marks}.open(stored{UID: string(live.Object.GetUID()), Partial: partial})
}

func (v view) open(s stored) *Record { return &Record{stored: s, view: v, undone: map[string]*entry{}} }

// Load joins a resource's record in state, which may be "", with the one on the
// object, if that is asked for. It returns nil if neither counts.
func Load(live *tree.Live, marks object.Marks, fromState string, fromObject bool) *Record {
	kept, onObject := parse(fromState), parse(live.Object.GetAnnotations()[marks.RecordAnnotation()])
	uid, holder := string(live.Object.GetUID()), Holder(live, marks)
	if onObject == nil || !fromObject || onObject.Token != holder {
		onObject = nil
	}
	// Of a recreated object, its own copy tells best how old the backup was.
	if kept != nil && kept.UID != uid && (onObject != nil || holder == "" || kept.Token != holder) {
		kept = nil
	}
	found := cmp.Or(kept, onObject)
	switch {
	case found == nil:
		return nil
	case kept == nil, onObject == nil:
	case kept.Token != onObject.Token:
		kept.join(onObject)
	case onObject.Serial > kept.Serial, onObject.hasOnlyInherited(kept): // A killed run, or another resource, wrote it.
		found = onObject
	}
	if found.UID != uid {
		found.Salt, found.UID = found.salt(), uid
	}
	return view{live, marks}.open(*found)
}

// Holder returns the claim of the resource that has last marked an object, or "". If the
// labels were replaced, the record that the resource itself wrote still says so.
func Holder(live *tree.Live, marks object.Marks) string {
	if claim := live.Object.GetLabels()[marks.ClaimLabel()]; claim != "" {
		return claim
	}
	annotation := live.Root.Get("metadata", "annotations", marks.RecordAnnotation())
	text, _ := annotation.Content().(string)
	if found := parse(text); found != nil && (view{live, marks}).isOurs(annotation) {
		return found.Token
	}
	return ""
}

// IsInForce reports whether a patch with this claim is still on the object. It is not if
// another resource has taken it over, whether or not that one has released it since.
func (r *Record) IsInForce(claim string) bool {
	if holder := Holder(r.live, r.Marks); holder != "" {
		return holder == claim
	}
	return slices.ContainsFunc(r.live.Managers, func(m *tree.Manager) bool { return m.Belongs(r.Marks) })
}

// Others returns the records of the other resources that have marked the object.
func Others(live *tree.Live, marks object.Marks) map[object.Marks]*Record {
	records := map[object.Marks]*Record{}
	for key := range live.Object.GetAnnotations() {
		_, name, _ := strings.Cut(key, "/")
		other := object.Marks{Patch: name}
		if key != other.RecordAnnotation() {
			other = object.Marks{}
		}
		if key != other.RecordAnnotation() || other == marks {
			continue
		}
		if r := Load(live, other, "", true); r != nil {
			records[other] = r
		}
	}
	return records
}

// maxAnnotations is the server's limit on all of an object's annotations together.
const maxAnnotations = 256 << 10

// WriteTo puts the record, under a claim, in the annotations of an object's new content.
func (r *Record) WriteTo(root *tree.Node, claim string) {
	r.Token, r.Ended = claim, false
	r.Serial++
	root.SetMetadata("annotations", r.Marks.RecordAnnotation(), r.Encode())
}

// CheckSize returns an [object.UnsafeError] if the record does not fit beside an object's other annotations.
func (r *Record) CheckSize(root *tree.Node) error {
	const tokenRoom = 64
	key, text, others := r.Marks.RecordAnnotation(), r.Encode(), 0
	annotations, _ := root.Get("metadata", "annotations").Content().(map[string]any)
	for name := range annotations {
		if name != key {
			others += len(name) + len(object.String(annotations, name))
		}
	}
	if others+len(key)+len(text)+tokenRoom <= maxAnnotations || others > maxAnnotations {
		return nil
	}
	return &object.UnsafeError{
		Reason: fmt.Sprintf("the old values need %d KiB, and do not fit in the %d KiB that an object has for annotations",
			len(text)>>10, maxAnnotations>>10),
		Advice: `Change fewer or smaller fields. To overwrite them permanently, set on_destroy = "release".`,
	}
}
