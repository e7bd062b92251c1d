package object

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Unknown stands, in declared content, for a value that is not known until apply.
type Unknown struct{}

// ContainsUnknown reports whether a value, or any part of it, is [Unknown].
func ContainsUnknown(value any) bool {
	switch v := value.(type) {
	case Unknown:
		return true
	case map[string]any:
		for _, field := range v {
			if ContainsUnknown(field) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, ContainsUnknown)
	}
	return false
}

// IsZero reports whether a value is absent, empty, false or 0.
func IsZero(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero() && value != Unknown{}
}

// Get returns the value under some field names, or nil. It is not a copy.
func Get(content map[string]any, names ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, names...)
	return value
}

// String is [Get] for a string. Anything else is "".
func String(content map[string]any, names ...string) string {
	s, _ := Get(content, names...).(string)
	return s
}

// Int is [Get] for a whole number. Anything else is 0.
func Int(content map[string]any, names ...string) int64 {
	n, _ := Get(content, names...).(int64)
	return n
}

// Map is [Get] for a map. Anything else is nil.
func Map(content map[string]any, names ...string) map[string]any {
	fields, _ := Get(content, names...).(map[string]any)
	return fields
}

// MapsIn returns the maps in a list.
func MapsIn(list any) []map[string]any {
	items, _ := list.([]any)
	var out []map[string]any
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			out = append(out, fields)
		}
	}
	return out
}

// InNamespace returns content in another namespace or, if that is empty, in none. It
// copies only what it changes.
func InNamespace(content map[string]any, namespace string) map[string]any {
	metadata := maps.Clone(Map(content, "metadata"))
	if metadata == nil {
		return content
	}
	content = maps.Clone(content)
	content["metadata"], metadata["namespace"] = metadata, namespace
	if namespace == "" {
		delete(metadata, "namespace")
	}
	return content
}

// WithoutItems returns a copy of a list, without the last item that matches each of some others.
func WithoutItems(items, unwanted []any, matches func(unwanted, item any) bool) []any {
	items = append([]any{}, items...)
	for _, other := range unwanted {
		for i, item := range slices.Backward(items) {
			if matches(other, item) {
				items = slices.Delete(items, i, i+1)
				break
			}
		}
	}
	return items
}
