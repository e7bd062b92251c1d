package tree

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Manager is one entry of an object's managedFields.
type Manager struct {
	Name, Operation, Subresource string
	Fields                       *fieldpath.Set

	Position int            // In managedFields.
	Entry    map[string]any // As the server sent it.
}

// IsApply reports whether the manager writes with server-side apply.
func (m *Manager) IsApply() bool { return m.Operation == string(metav1.ManagedFieldsOperationApply) }

// Belongs reports whether the manager is one of a resource's.
func (m *Manager) Belongs(to object.Marks) bool {
	marks, ok := object.MarksOfManager(m.Name)
	return ok && marks == to
}

func managersOf(o *unstructured.Unstructured) []*Manager {
	var managers []*Manager
	for i, entry := range object.MapsIn(object.Get(o.Object, "metadata", "managedFields")) {
		m := &Manager{
			Name: object.String(entry, "manager"), Operation: object.String(entry, "operation"),
			Subresource: object.String(entry, "subresource"), Fields: fieldpath.NewSet(), Position: i, Entry: entry,
		}
		// The server has checked these. If they cannot be read, the manager owns nothing.
		if text, err := json.Marshal(entry["fieldsV1"]); err == nil {
			_ = m.Fields.FromJSON(bytes.NewReader(text))
		}
		managers = append(managers, m)
	}
	return managers
}

// OwnedBy reports whether one of the node's owners passes a test. The owners of a
// map that is replaced whole own all that is in it.
func (n *Node) OwnedBy(who func(*Manager) bool) bool {
	return n != nil && (slices.ContainsFunc(n.Owners, who) || n.Parent != nil && n.Parent.Atomic && n.Parent.OwnedBy(who))
}

// markOwned makes m an owner of some fields below n.
func (m *Manager) markOwned(n *Node, fields *fieldpath.Set) {
	if n == nil {
		return
	}
	for element := range fields.Members.All() {
		if child := n.Get(nameOf(element)); child != nil {
			child.Owners = append(child.Owners, m)
		}
	}
	for element := range fields.Children.All() {
		below, _ := fields.Children.Get(element)
		m.markOwned(n.Get(nameOf(element)), below)
	}
}

func nameOf(element fieldpath.PathElement) string {
	switch {
	case element.FieldName != nil:
		return *element.FieldName
	case element.Key != nil:
		key := map[string]any{}
		for _, field := range *element.Key {
			key[field.Name] = field.Value.Unstructured()
		}
		return object.ItemName(key, nil)
	case element.Value != nil:
		return object.ItemName(nil, (*element.Value).Unstructured())
	}
	return ""
}

// FieldPath returns the path under which managedFields has the node.
func (n *Node) FieldPath() fieldpath.Path {
	if n.Parent == nil {
		return nil
	}
	var element fieldpath.PathElement
	switch {
	case n.Parent.Atomic:
		return n.Parent.FieldPath()
	case !n.Item:
		element.FieldName = &n.Name
	case n.Key == nil:
		element.Value = new(value.NewValueInterface(n.Value))
	default:
		key := value.FieldList{}
		for _, name := range slices.Sorted(maps.Keys(n.Key)) {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(n.Key[name])})
		}
		element.Key = &key
	}
	return append(n.Parent.FieldPath(), element)
}
