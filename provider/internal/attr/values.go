// Package attr reads and writes attributes, and builds common pieces of schema.
package attr

import (
	"cmp"
	"errors"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Values is what schema.ResourceData and schema.ResourceDiff have in common, so
// that plan and apply read a resource in the same way.
type Values interface {
	Id() string
	Get(key string) any
	GetChange(key string) (prior, planned any)
	GetRawConfig() cty.Value
	GetRawPlan() cty.Value
	GetRawState() cty.Value
}

// Get returns an attribute, or the zero value where it is unset or unknown.
func Get[V any](d Values, key string) V {
	v, _ := d.Get(key).(V)
	return v
}

// GetPrior returns an attribute as it is in the prior state.
func GetPrior[V any](d Values, key string) V {
	prior, _ := d.GetChange(key)
	v, _ := prior.(V)
	return v
}

// StringOr returns a string attribute, or the fallback where it is empty.
func StringOr(d Values, key, fallback string) string {
	return cmp.Or(Get[string](d, key), fallback)
}

// StringList converts a list as the SDK gives it.
func StringList(list []any) []string {
	out := make([]string, len(list))
	for i, v := range list {
		out[i], _ = v.(string)
	}
	return out
}

// StringMap converts a map as the SDK gives it.
func StringMap(m map[string]any) map[string]string {
	out := make(map[string]string, len(m))
	for k, v := range m {
		out[k], _ = v.(string)
	}
	return out
}

// SetAll sets several attributes.
func SetAll(d *schema.ResourceData, attributes map[string]any) error {
	var errs []error
	for key, value := range attributes {
		errs = append(errs, d.Set(key, value))
	}
	return errors.Join(errs...)
}

// At follows names down a raw value, through blocks that are written once.
// It stops at the first null or unknown, and returns that.
func At(v cty.Value, names ...string) cty.Value {
	for _, name := range names {
		if v.IsKnown() && !v.IsNull() && v.Type().IsListType() {
			v = append(v.AsValueSlice(), cty.NullVal(cty.DynamicPseudoType))[0]
		}
		if !v.IsKnown() || v.IsNull() {
			break
		}
		v = v.GetAttr(name)
	}
	return v
}

// KnownString returns a raw string, or "" where it is null or unknown.
func KnownString(v cty.Value) string {
	if !v.IsKnown() || v.IsNull() {
		return ""
	}
	return v.AsString()
}

// StringAt is [KnownString] of [At].
func StringAt(v cty.Value, names ...string) string { return KnownString(At(v, names...)) }

// Elements returns the elements of a known list, which may be null.
func Elements(list cty.Value) []cty.Value {
	if list.IsNull() {
		return nil
	}
	return list.AsValueSlice()
}

// With returns a copy of a known object, with one attribute replaced.
func With(object cty.Value, name string, value cty.Value) cty.Value {
	attributes := object.AsValueMap()
	attributes[name] = value
	return cty.ObjectVal(attributes)
}
