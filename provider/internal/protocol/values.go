package protocol

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// Corrections to the values that the SDK returns. Terraform lets an SDK provider
// store what it did not plan, but whatever depends on that is then a run behind.

func (t *registration) value(state *tfprotov5.DynamicValue) (cty.Value, error) {
	return msgpack.Unmarshal(state.MsgPack, t.Resource.CoreConfigSchema().ImpliedType())
}

func encode(state **tfprotov5.DynamicValue, value cty.Value) error {
	wire, err := msgpack.Marshal(value, value.Type())
	*state = &tfprotov5.DynamicValue{MsgPack: wire}
	return err
}

// correct replaces a value by what fix makes of it and of an earlier one.
func (t *registration) correct(earlier *tfprotov5.DynamicValue, value **tfprotov5.DynamicValue, fix func(was, now cty.Value) cty.Value) error {
	was, wasErr := t.value(earlier)
	now, nowErr := t.value(*value)
	if err := errors.Join(wasErr, nowErr); err != nil {
		return err
	}
	return encode(value, fix(was, now))
}

// keepNulls leaves unset the arguments that were unset before. The SDK stores ""
// or {} for one that was removed, and for all those of a block. A nil t does nothing.
func (t *registration) keepNulls(before *tfprotov5.DynamicValue, after **tfprotov5.DynamicValue) error {
	if t == nil || verbatim.IsNull(before) || verbatim.IsNull(*after) {
		return nil
	}
	return t.correct(before, after, func(was, now cty.Value) cty.Value { return withNullsOf(was, now, t.Resource) })
}

// copyAsWritten takes the block AsWritten from an earlier value. A nil t does nothing.
func (t *registration) copyAsWritten(from *tfprotov5.DynamicValue, to **tfprotov5.DynamicValue) error {
	if t == nil || t.AsWritten == "" || verbatim.IsNull(from) || verbatim.IsNull(*to) {
		return nil
	}
	return t.correct(from, to, func(was, now cty.Value) cty.Value { return attr.With(now, t.AsWritten, was.GetAttr(t.AsWritten)) })
}

// conceal takes the secrets out of a plan. The SDK's StateFunc would copy them into the private data.
func (t *registration) conceal(ctx context.Context, priorState *tfprotov5.DynamicValue, plannedState **tfprotov5.DynamicValue) error {
	if t.Conceal == nil || verbatim.IsNull(*plannedState) {
		return nil
	}
	prior, priorErr := t.value(priorState)
	planned, plannedErr := t.value(*plannedState)
	if err := errors.Join(priorErr, plannedErr); err != nil {
		return err
	}
	return encode(plannedState, t.Concealed(ctx, prior, planned))
}

// withNullsOf returns object with each empty argument null, if it is null in earlier.
func withNullsOf(earlier, object cty.Value, fields *schema.Resource) cty.Value {
	attributes := object.AsValueMap()
	for name, field := range fields.Schema {
		value, was := attributes[name], attr.At(earlier, name)
		block, isBlock := field.Elem.(*schema.Resource)
		switch {
		case field.Computed || !value.IsKnown():
		case isBlock && len(attr.Elements(value)) == 1:
			attributes[name] = cty.ListVal([]cty.Value{withNullsOf(was, value.AsValueSlice()[0], block)})
		case was.IsNull() && isEmpty(value):
			attributes[name] = cty.NullVal(value.Type())
		}
	}
	return cty.ObjectVal(attributes)
}

func isEmpty(v cty.Value) bool {
	return slices.ContainsFunc([]cty.Value{cty.StringVal(""), cty.MapValEmpty(cty.String), cty.ListValEmpty(cty.String)}, v.RawEquals)
}

// correctUpdate puts in the plan of an update what the SDK cannot.
func (t *registration) correctUpdate(priorState *tfprotov5.DynamicValue, plannedState **tfprotov5.DynamicValue) error {
	if verbatim.IsNull(*plannedState) {
		return nil
	}
	prior, priorErr := t.value(priorState)
	planned, plannedErr := t.value(*plannedState)
	if err := errors.Join(priorErr, plannedErr); err != nil {
		return err
	}
	planned = withNullsOf(prior, planned, t.Resource)
	if t.AfterUpdate != nil {
		name, value := t.AfterUpdate(prior, planned)
		planned = attr.With(planned, name, value)
	}
	planned, err := t.Verbatim.MarkUncertainValuesUnknown(prior, planned)
	return errors.Join(err, encode(plannedState, planned))
}
