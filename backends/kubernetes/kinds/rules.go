// Package kinds holds what is known about built-in kinds and the server does not
// say: their defaults, their quantities, and the fields that exclude one another.
//
// A rule belongs to one kind, at its real path. Of a custom resource, only the
// metadata has rules.
package kinds

import (
	"reflect"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Rule is the rules for one field. Those of a list also describe its items.
type Rule struct {
	// How the server merges it. This counts only while managedFields do not say.
	// A map with rules is merged by key, and a list with rules is replaced whole, unless:
	Keys   []string // The list is merged item by item, by these fields.
	Set    bool     // The list's scalars are merged by value.
	Atomic bool     // The map is replaced whole.

	// How values compare.
	Quantity  bool // 1Gi is 1024Mi.
	Rounded   bool // The server rounds the quantity up to 0.001.
	Unordered bool // The order of the list means nothing.
	KeepsZero bool // The server stores a zero, as it means something else than absence.

	// What the server fills in.
	Defaults    []any
	DefaultFrom func(siblings map[string]any) any
	OmitEmpty   bool // An empty map means what its absence does.
	Export      bool // An export keeps even the default, as people expect to see it.
	// Placeholders are values that stand for one that a controller will fill in.
	Placeholders []any
	// PlaceholderBeside, if set, names a sibling without which they are ordinary values.
	PlaceholderBeside string

	// How it is written and removed.
	Required bool     // It stays when it is no longer declared.
	Unit     bool     // It is invalid in part, so it is removed whole if all that it Needs was declared.
	Needs    []string // The fields, besides a key, without which it could not be created as it is.
	Alias    string   // A sibling from which the server would bring it back.
	// Sticky says that the server keeps the old value if an update has none. So it is removed by writing its default.
	Sticky bool
	// Permanent reports whether a value that a new object would not get can never be removed.
	Permanent func(value any, siblings map[string]any) bool
	// Governs names the fields, beside or below its siblings, that the server sets or clears when it changes.
	Governs []string
	// Excludes reports whether what is declared here rules out a child of the live value.
	Excludes func(declared any, name string, child any) bool
	// Pod marks a pod or its template, where a needless change restarts pods.
	Pod bool

	fields fields
	each   *Rule // For a map with the user's own keys.
}

type fields map[string]*Rule

// NoRule is the rules of a field about which nothing is known.
var NoRule = &Rule{}

// RulesOf returns the rules of an object's root.
func RulesOf(ref object.Ref) *Rule {
	if root, ok := table[ref.Group()+"/"+ref.Kind]; ok {
		return root
	}
	return anyKind
}

// Child returns the rules of a field below f, or [NoRule].
func (f *Rule) Child(name string) *Rule {
	if child := f.fields[name]; child != nil {
		return child
	}
	if f.each != nil {
		return f.each
	}
	return NoRule
}

// HasUserKeys reports whether a map has the user's own keys, each of which stands alone.
func (f *Rule) HasUserKeys() bool { return f.each != nil && f.Keys == nil }

// IsDefault reports whether the server would fill in this value beside these siblings.
func (f *Rule) IsDefault(value any, siblings map[string]any) bool {
	return f.DefaultFrom != nil && reflect.DeepEqual(f.DefaultFrom(siblings), value) || contains(f.Defaults, value)
}

// IsPlaceholder reports whether a declared value is only to be written where there is none.
func (f *Rule) IsPlaceholder(value any) bool { return contains(f.Placeholders, value) }

func contains(values []any, value any) bool {
	return slices.ContainsFunc(values, func(v any) bool { return reflect.DeepEqual(v, value) })
}

// WithoutDefaults returns a copy of a value without what the server would fill in.
func (f *Rule) WithoutDefaults(value any) any { return f.strip(value, false) }

// ForExport is [Rule.WithoutDefaults], but keeps what people expect to see.
func (f *Rule) ForExport(value any) any { return f.strip(value, true) }

func (f *Rule) strip(value any, exporting bool) any {
	if f == NoRule {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for name, below := range v {
			child := f.Child(name)
			if below == nil || child.IsDefault(below, v) && (!exporting || !child.Export) {
				continue
			}
			below = child.strip(below, exporting)
			if !child.OmitEmpty || !object.IsZero(below) {
				out[name] = below
			}
		}
		return out
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = f.strip(item, exporting)
		}
		return items
	}
	return value
}

// Short forms for the tables.

func has(below fields) *Rule       { return &Rule{fields: below} }
func atomic(below fields) *Rule    { return &Rule{Atomic: true, fields: below} }
func optional(below fields) *Rule  { return &Rule{OmitEmpty: true, fields: below} }
func defaults(values ...any) *Rule { return &Rule{Defaults: values} }
func number(value int64) *Rule     { return defaults(value) }

func keyed(key string, below fields) *Rule { return &Rule{Keys: []string{key}, fields: below} }

var (
	required   = &Rule{Required: true}
	unordered  = &Rule{Unordered: true}
	keepsZero  = &Rule{KeepsZero: true}
	quantity   = &Rule{Quantity: true}
	userMap    = &Rule{OmitEmpty: true, each: &Rule{}}
	quantities = &Rule{OmitEmpty: true, each: &Rule{Quantity: true, Rounded: true}}
)
