package provider

import (
	"cmp"
	"errors"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// values is what schema.ResourceData and schema.ResourceDiff have in common, so
// that plan and apply read a resource in the same way.
type values interface {
	Id() string
	Get(key string) any
	GetChange(key string) (prior, planned any)
	GetRawConfig() cty.Value
	GetRawPlan() cty.Value
	GetRawState() cty.Value
}

// get returns an attribute, or the zero value where it is unset or unknown.
func get[V any](d values, key string) V {
	v, _ := d.Get(key).(V)
	return v
}

// getPrior returns an attribute as it is in the prior state.
func getPrior[V any](d values, key string) V {
	prior, _ := d.GetChange(key)
	v, _ := prior.(V)
	return v
}

func stringOr(d values, key, fallback string) string {
	return cmp.Or(get[string](d, key), fallback)
}

func stringList(list []any) []string {
	out := make([]string, len(list))
	for i, v := range list {
		out[i], _ = v.(string)
	}
	return out
}

func stringMap(m map[string]any) map[string]string {
	out := make(map[string]string, len(m))
	for k, v := range m {
		out[k], _ = v.(string)
	}
	return out
}

// setAll sets several attributes.
func setAll(d *schema.ResourceData, attributes map[string]any) error {
	var errs []error
	for key, value := range attributes {
		errs = append(errs, d.Set(key, value))
	}
	return errors.Join(errs...)
}

// attributeAt follows names down a raw value, through blocks that are written once.
// It stops at the first null or unknown, and returns that.
func attributeAt(v cty.Value, names ...string) cty.Value {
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

// knownString returns a raw string, or "" where it is null or unknown.
func knownString(v cty.Value) string {
	if !v.IsKnown() || v.IsNull() {
		return ""
	}
	return v.AsString()
}

// elementsOf returns the elements of a known list, which may be null.
func elementsOf(list cty.Value) []cty.Value {
	if list.IsNull() {
		return nil
	}
	return list.AsValueSlice()
}

// withAttribute returns a copy of a known object, with one attribute replaced.
func withAttribute(object cty.Value, name string, value cty.Value) cty.Value {
	attributes := object.AsValueMap()
	attributes[name] = value
	return cty.ObjectVal(attributes)
}
