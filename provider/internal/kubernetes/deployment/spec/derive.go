// Package spec is the spec block of a Deployment: a schema derived from
// the types of k8s.io/api, and the one codec between it and the API's JSON.
//
// Null is unset and is never sent. Any other value is sent, zero or not.
package spec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/hashicorp/go-cty/cty"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// field is an attribute or a nested block.
type field struct {
	name, json string
	holder     reflect.Type // The Go struct that declares it; nil for an extra.
	ty         cty.Type
	override

	// An attribute is a scalar, or a list, set or map of them.
	scalar *scalar
	// A block has fields. Unless it is a list in the API, it is written at most once.
	fields []*field
	isList bool

	refusal string
}

func (f *field) isBlock() bool { return f.scalar == nil }

// spec panics if k8s.io/api has a field that the codec cannot carry, which the
// tests of this package would be first to meet.
var spec = sync.OnceValue(func() *field {
	root := &field{name: "spec", json: "spec", holder: reflect.TypeFor[appsv1.Deployment]()}
	if err := root.derive(reflect.TypeFor[appsv1.DeploymentSpec]()); err != nil {
		panic(err)
	}
	return root
})

// Type returns the type of the spec block.
func Type() cty.Type { return spec().ty }

func (f *field) key() string { return f.holder.Name() + "." + f.json }

// derive fills in a field from its Go type.
func (f *field) derive(t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	f.scalar = cmp.Or(f.as, scalarFor(t))
	if f.scalar != nil {
		f.ty = f.scalar.ty
		return nil
	}
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map && t.Key().Kind() == reflect.String {
		f.scalar = scalarFor(t.Elem())
	}
	switch {
	case f.scalar != nil && t.Kind() == reflect.Map:
		f.ty = cty.Map(f.scalar.ty)
	case f.scalar != nil && f.set:
		f.ty = cty.Set(f.scalar.ty)
	case f.scalar != nil:
		f.ty = cty.List(f.scalar.ty)
	case t.Kind() == reflect.Slice && isPlainStruct(t.Elem()):
		f.isList = true
		return f.deriveBlock(t.Elem())
	case isPlainStruct(t):
		return f.deriveBlock(t)
	default:
		return fmt.Errorf("the Deployment codec cannot carry %s, of type %s", f.key(), t)
	}
	return nil
}

// isPlainStruct reports whether a type's JSON is that of its fields.
func isPlainStruct(t reflect.Type) bool {
	type marshaler interface{ MarshalJSON() ([]byte, error) }
	return t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[marshaler]())
}

func (f *field) deriveBlock(t reflect.Type) error {
	if err := f.deriveFields(t); err != nil {
		return err
	}
	for _, e := range extras[f.key()] {
		added := &field{name: e.name, ty: e.ty, scalar: plainString, refusal: e.refusal}
		if e.holds != "" {
			added.scalar, added.fields = nil, []*field{{name: e.holds, ty: e.ty, scalar: plainString, refusal: e.refusal}}
			added.ty = cty.List(cty.Object(map[string]cty.Type{e.holds: e.ty}))
		}
		f.fields = append(f.fields, added)
	}
	types := make(map[string]cty.Type, len(f.fields))
	for _, below := range f.fields {
		types[below.name] = below.ty
	}
	if len(types) != len(f.fields) {
		return fmt.Errorf("two fields of %s have one name", t)
	}
	f.ty = cty.List(cty.Object(types))
	return nil
}

func (f *field) deriveFields(t reflect.Type) error {
	for goField := range t.Fields() {
		name, _, _ := strings.Cut(goField.Tag.Get("json"), ",")
		if name == "" && goField.Anonymous {
			if err := f.deriveFields(goField.Type); err != nil {
				return err
			}
			continue
		}
		below := &field{json: name, holder: t}
		below.override = overrides[below.key()]
		below.name = cmp.Or(below.override.name, snakeCase(name))
		if below.omit || t == reflect.TypeFor[metav1.ObjectMeta]() && !slices.Contains(metadataFields[f.holder.Name()], name) {
			continue
		}
		if err := below.derive(goField.Type); err != nil {
			return err
		}
		f.fields = append(f.fields, below)
	}
	return nil
}

// snakeCase keeps an acronym together: hostIPC is host_ipc, and setHostnameAsFQDN
// is set_hostname_as_fqdn.
func snakeCase(name string) string {
	var out strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
