package verbatim

import (
	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/provider/internal/attr"
)

// MarkUncertainValuesUnknown keeps the plan of an update true, however it ends.
// It takes and returns whole resource objects, with the block packed.
//
// A block's diff is suppressed whole or not at all. If that depends on unknown
// values, the plan at apply may have the prior block after all, and Terraform
// refuses one that contradicts a value planned before. So such values are planned
// as unknown.
func (v *Block) MarkUncertainValuesUnknown(before, after cty.Value) (cty.Value, error) {
	if v == nil || before.GetAttr(v.Name).RawEquals(after.GetAttr(v.Name)) {
		return after, nil
	}
	planned, err := v.Decode(attr.StringAt(after, v.Name))
	if err != nil || planned.IsWhollyKnown() {
		return after, err
	}
	prior, err := v.Decode(attr.StringAt(before, v.Name))
	if err != nil {
		return after, err
	}
	ifUnchanged := replaceDifferences(prior, planned, func(was, now cty.Value) cty.Value {
		if !now.IsKnown() || now.Type().IsSetType() && !now.IsWhollyKnown() {
			return was
		}
		return now
	})
	if !v.Same(prior, ifUnchanged, after) {
		return after, nil
	}
	packed, err := v.Encode(replaceDifferences(prior, planned, func(_, now cty.Value) cty.Value { return cty.UnknownVal(now.Type()) }))
	return attr.With(after, v.Name, cty.StringVal(packed)), err
}

// replaceDifferences returns now with each smallest part that differs from was replaced.
func replaceDifferences(was, now cty.Value, replace func(was, now cty.Value) cty.Value) cty.Value {
	ty := now.Type()
	switch {
	case now.RawEquals(was):
		return now
	case !now.IsKnown(), now.IsNull(), was.IsNull(), ty.IsPrimitiveType(), ty.IsSetType(), now.LengthInt() != was.LengthInt():
		return replace(was, now)
	case ty.IsListType():
		old, items := was.AsValueSlice(), now.AsValueSlice()
		for i := range items {
			items[i] = replaceDifferences(old[i], items[i], replace)
		}
		return cty.ListVal(items)
	}
	old, entries := was.AsValueMap(), now.AsValueMap()
	for key := range entries {
		if _, ok := old[key]; !ok {
			return replace(was, now)
		}
		entries[key] = replaceDifferences(old[key], entries[key], replace)
	}
	if ty.IsMapType() {
		return cty.MapVal(entries)
	}
	return cty.ObjectVal(entries)
}
