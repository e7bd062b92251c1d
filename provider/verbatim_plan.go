package provider

import (
	"errors"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
)

// hedge keeps the plan of an update true of both ways in which it may end.
//
// A block's diff is suppressed whole or not at all. If that hangs on unknown
// values, the plan at apply may have the prior block after all, and Terraform
// refuses one that contradicts a value planned before. So such values are planned
// as unknown.
func (t *registration) hedge(priorState *tfprotov5.DynamicValue, plannedState **tfprotov5.DynamicValue) error {
	v := t.verbatim
	if v == nil || isNull(*plannedState) {
		return nil
	}
	before, priorErr := t.value(priorState)
	after, plannedErr := t.value(*plannedState)
	if err := errors.Join(priorErr, plannedErr); err != nil || before.GetAttr(v.name).RawEquals(after.GetAttr(v.name)) {
		return err
	}
	planned, err := v.open(knownString(after.GetAttr(v.name)))
	if err != nil || planned.IsWhollyKnown() {
		return err
	}
	prior, err := v.open(knownString(before.GetAttr(v.name)))
	if err != nil {
		return err
	}
	ifUnchanged := replaceDifferences(prior, planned, func(was, now cty.Value) cty.Value {
		if !now.IsKnown() || now.Type().IsSetType() && !now.IsWhollyKnown() {
			return was
		}
		return now
	})
	if !v.same(prior, ifUnchanged, after) {
		return nil
	}
	packed, err := v.seal(replaceDifferences(prior, planned, func(_, now cty.Value) cty.Value { return cty.UnknownVal(now.Type()) }))
	if err != nil {
		return err
	}
	return encode(plannedState, withAttribute(after, v.name, cty.StringVal(packed)))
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
