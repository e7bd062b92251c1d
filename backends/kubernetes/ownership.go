package kubernetes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

const (
	// fieldManager is the name under which everything is written.
	fieldManager = "terraform-provider-ensure"
	// keeper holds fields that must outlive an apply that does not mention them.
	keeper = fieldManager + "-kept"
)

// ownership is an object's managedFields. A node's owners are positions in it.
type ownership []metav1.ManagedFieldsEntry

// annotate notes on each node of the live object's tree who owns it.
func annotate(tree *node, live *unstructured.Unstructured) ownership {
	for i, entry := range managedFields(live) {
		fields, _ := entry["fieldsV1"].(map[string]any)
		tree.noteOwner(i, fields)
	}
	return live.GetManagedFields()
}

func (n *node) noteOwner(owner int, fieldsV1 map[string]any) {
	if n == nil {
		return
	}
	if _, itself := fieldsV1["."]; itself || len(fieldsV1) == 0 {
		n.owners = append(n.owners, owner)
	}
	for step, below := range fieldsV1 {
		below, _ := below.(map[string]any)
		switch prefix, rest, _ := strings.Cut(step, ":"); prefix {
		case "f":
			n.get(rest).noteOwner(owner, below)
		case "k":
			n.get(object.ItemName(decodeKey(rest), nil)).noteOwner(owner, below)
		case "v":
			var member any
			if utiljson.Unmarshal([]byte(rest), &member) == nil {
				n.get(object.ItemName(nil, member)).noteOwner(owner, below)
			}
		}
	}
}

func (o ownership) owns(n *node, who func(metav1.ManagedFieldsEntry) bool) bool {
	return slices.ContainsFunc(n.owners, func(i int) bool { return i < len(o) && who(o[i]) })
}

// ours reports whether this provider wrote the node.
func (o ownership) ours(n *node) bool {
	return o.owns(n, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == fieldManager })
}

func isApplier(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == fieldManager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

func isKeeper(e metav1.ManagedFieldsEntry) bool { return e.Manager == keeper }

// handover returns the managedFields under which an apply of sent removes the
// doomed nodes of the live tree and nothing else, or nil if they already do.
//
// An apply removes what its manager alone owned and no longer mentions. So the
// doomed pass to us alone, and whatever else we own but do not send passes to the
// keeper. That changes no content, so the apply after it is the only rollout.
func (o ownership) handover(live, sent *node, doomed []*node, apiVersion string) ([]metav1.ManagedFieldsEntry, error) {
	take, keep := fieldpath.NewSet(), fieldpath.NewSet()
	isDoomed, needed := map[*node]bool{}, false
	for _, root := range doomed {
		isDoomed[root] = true
		root.walk(func(n *node) bool {
			take.Insert(n.fieldpath())
			shared := o.owns(n, func(e metav1.ManagedFieldsEntry) bool { return !isApplier(e) })
			needed = needed || shared || n == root && !n.contains(func(n *node) bool { return o.owns(n, isApplier) })
			return true
		})
	}
	o.findKept(live, sent, isDoomed, false, keep)
	if !needed && keep.Empty() {
		return nil, nil
	}

	entries := slices.Clone(o)
	for _, e := range []metav1.ManagedFieldsEntry{
		{Manager: fieldManager, Operation: metav1.ManagedFieldsOperationApply},
		{Manager: keeper, Operation: metav1.ManagedFieldsOperationUpdate},
	} {
		if !slices.ContainsFunc(entries, func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == e.Manager && old.Operation == e.Operation
		}) {
			e.APIVersion, e.FieldsType = apiVersion, "FieldsV1"
			entries = append(entries, e)
		}
	}
	var result []metav1.ManagedFieldsEntry
	for _, e := range entries {
		fields, err := fieldsOf(e)
		if err != nil {
			return nil, err
		}
		switch fields = fields.RecursiveDifference(take); {
		case isApplier(e):
			fields = fields.Difference(keep).Union(take)
		case isKeeper(e):
			fields = fields.Union(keep)
		}
		if fields.Empty() {
			continue
		}
		if e.FieldsV1, err = encodeFields(fields); err != nil {
			return nil, err
		}
		result = append(result, e)
	}
	return result, nil
}

// findKept adds to keep what an apply would remove though it is not doomed: what
// we alone hold, and what nobody holds inside a map that we are giving up.
func (o ownership) findKept(n, sent *node, doomed map[*node]bool, givenUp bool, keep *fieldpath.Set) {
	if doomed[n] {
		return
	}
	if sent == nil {
		givenUp = givenUp || n.contains(func(n *node) bool { return doomed[n] || o.owns(n, isApplier) })
		unheld := !o.owns(n, func(e metav1.ManagedFieldsEntry) bool { return !isApplier(e) })
		if givenUp && unheld && (len(n.owners) > 0 || n.item || len(n.kids) == 0) {
			keep.Insert(n.fieldpath())
		}
	}
	for _, kid := range n.kids {
		o.findKept(kid, sent.get(kid.name), doomed, givenUp, keep)
	}
}

func fieldsOf(e metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if e.FieldsV1 == nil {
		return fields, nil
	}
	text, err := json.Marshal(e.FieldsV1)
	if err == nil {
		err = fields.FromJSON(bytes.NewReader(text))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the fields managed by %q: %w", e.Manager, err)
	}
	return fields, nil
}

func encodeFields(fields *fieldpath.Set) (*metav1.FieldsV1, error) {
	text, err := fields.ToJSON()
	if err != nil {
		return nil, err
	}
	encoded := &metav1.FieldsV1{}
	return encoded, json.Unmarshal(text, encoded)
}

func (n *node) fieldpath() fieldpath.Path {
	if n.parent == nil {
		return nil
	}
	var element fieldpath.PathElement
	switch {
	case !n.item:
		element.FieldName = &n.name
	case n.key == nil:
		element.Value = new(value.NewValueInterface(n.value))
	default:
		key := value.FieldList{}
		for _, name := range slices.Sorted(maps.Keys(n.key)) {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(n.key[name])})
		}
		element.Key = &key
	}
	return append(n.parent.fieldpath(), element)
}
