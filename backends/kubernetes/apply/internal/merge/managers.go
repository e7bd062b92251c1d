package merge

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Ownership edits an object's managedFields.
type Ownership struct {
	live    *tree.Live
	changed map[*tree.Manager]*fieldpath.Set
	added   []*tree.Manager
}

// NewOwnership starts from the managers of a live object.
func NewOwnership(live *tree.Live) *Ownership {
	return &Ownership{live: live, changed: map[*tree.Manager]*fieldpath.Set{}}
}

func (o *Ownership) fields(m *tree.Manager) *fieldpath.Set { return cmp.Or(o.changed[m], m.Fields) }

// Give adds fields to a manager, which need not exist yet.
func (o *Ownership) Give(name, operation string, fields *fieldpath.Set) {
	all := slices.Concat(o.live.Managers, o.added)
	i := slices.IndexFunc(all, func(m *tree.Manager) bool { return m.Name == name && m.Operation == operation && m.Subresource == "" })
	if i >= 0 {
		o.changed[all[i]] = o.fields(all[i]).Union(fields)
		return
	}
	o.added = append(o.added, &tree.Manager{Name: name, Operation: operation, Fields: fields, Entry: map[string]any{
		"manager": name, "operation": operation, "apiVersion": o.live.Object.GetAPIVersion(), "fieldsType": "FieldsV1",
	}})
}

// Take removes fields from a resource's managers. With nil, it removes the managers.
func (o *Ownership) Take(from object.Marks, fields *fieldpath.Set) {
	for _, m := range o.live.Managers {
		if m.Belongs(from) {
			o.changed[m] = o.fields(m).Difference(cmp.Or(fields, o.fields(m)))
		}
	}
}

// Gather moves all of a resource's fields to its one manager that does not apply. The
// next apply then removes nothing, and the next JSON patch starts its manager again.
func (o *Ownership) Gather(marks object.Marks) {
	for _, m := range o.live.Managers {
		if m.Belongs(marks) && (m.IsApply() || m.Name != marks.Manager()) {
			o.changed[m] = fieldpath.NewSet()
			o.Give(marks.Manager(), string(metav1.ManagedFieldsOperationUpdate), m.Fields)
		}
	}
}

// JSONPatch returns the steps for these edits. They touch no other manager's entry.
func (o *Ownership) JSONPatch() []Operation {
	const list = "/metadata/managedFields/"
	var patch []Operation
	for _, m := range slices.Backward(o.live.Managers) {
		fields := o.changed[m]
		if fields == nil || fields.Equals(m.Fields) {
			continue
		}
		pointer := list + strconv.Itoa(m.Position)
		patch = append(patch, Operation{"test", pointer, m.Entry})
		if fields.Empty() {
			patch = append(patch, Operation{Op: "remove", Path: pointer})
		} else {
			patch = append(patch, Operation{"replace", pointer, entryWith(m, fields)})
		}
	}
	for _, m := range o.added {
		if len(o.live.Managers) > 0 && !o.fields(m).Empty() { // Without any, the server tracks none.
			patch = append(patch, Operation{"add", list + "-", entryWith(m, o.fields(m))})
		}
	}
	return patch
}

func entryWith(m *tree.Manager, fields *fieldpath.Set) map[string]any {
	text, _ := fields.ToJSON() // It was read from JSON.
	entry := maps.Clone(m.Entry)
	entry["fieldsV1"] = json.RawMessage(text)
	return entry
}

// WithoutMarks returns a copy of an object that has none of a resource's labels and annotations.
func WithoutMarks(root *tree.Node, marks object.Marks) *tree.Node {
	root = root.Copy()
	mark(root, marks, adopt.Marker{})
	root.SetMetadata("annotations", marks.RecordAnnotation(), "")
	return root
}
