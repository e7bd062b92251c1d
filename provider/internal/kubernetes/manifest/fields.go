package manifest

import (
	"maps"
	"reflect"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// waitsForFields reports whether a raw value has wait_for_fields, known or not.
func waitsForFields(resource cty.Value) bool {
	fields := attr.At(resource, "wait_for_fields")
	return !fields.IsKnown() || !fields.IsNull() && fields.LengthInt() > 0
}

// fieldsMayChange reports whether a planned update may give fields other values.
func fieldsMayChange(p lifecycle.Plan) bool {
	state, config := p.GetRawState(), p.GetRawConfig()
	if !waitsForFields(state) && !waitsForFields(config) {
		return false
	}
	for _, name := range []string{"wait_for_fields", "wait_for", "create_only"} {
		if !attr.At(state, name).RawEquals(attr.At(config, name)) {
			return true
		}
	}
	prior, priorErr := Content(state, lifecycle.OpRead)
	planned, plannedErr := Content(config, lifecycle.OpPlan)
	if priorErr != nil || plannedErr != nil || !attr.GetPrior[bool](p, "ready") {
		return true
	}
	for path := range common.FieldsToWaitFor(config) {
		if strings.Contains(path, "metadata") {
			return true
		}
	}
	prior, planned = maps.Clone(prior), maps.Clone(planned) // Parsed content is shared.
	delete(prior, "metadata")
	delete(planned, "metadata")
	return !reflect.DeepEqual(prior, planned)
}

func saveFields(d *schema.ResourceData, it apply.Item, op lifecycle.Operation) error {
	// Other resources were planned with known values, so those stay until a refresh.
	planned := op == lifecycle.OpUpdate && attr.At(d.GetRawPlan(), "fields").IsKnown()
	if planned || !waitsForFields(d.GetRawState()) && !waitsForFields(d.GetRawConfig()) {
		return nil
	}
	return d.Set("fields", it.Values())
}
