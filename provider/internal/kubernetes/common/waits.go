package common

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/provider/internal/attr"
)

// WaitFor returns the schema of wait_for.
func WaitFor(description string) *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeString, Optional: true, Description: description,
		ValidateFunc: validation.All(validation.StringIsNotWhiteSpace, attr.ValidateWith(readiness.CheckCondition)),
	}
}

// WaitForFields returns the schema of wait_for_fields.
func WaitForFields() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeMap, Optional: true, Elem: &schema.Schema{Type: schema.TypeString}, ValidateFunc: validateFields,
		Description: "Fields to wait for. Each key is a path, such as `status.loadBalancer.ingress[0].ip`. Each value is a " +
			"regular expression that the field must match; `.+` accepts any value that is not empty.",
	}
}

// Fields returns the schema of fields.
func Fields() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeMap, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
		Description: "The value at each path of `wait_for_fields`. A list or map is given as JSON. It is empty for a Secret.",
	}
}

func validateFields(value any, key string) (_ []string, errs []error) {
	entries, _ := value.(map[string]any)
	patterns := attr.StringMap(entries)
	for _, path := range slices.Sorted(maps.Keys(patterns)) {
		if _, err := readiness.ParseGoal("", map[string]string{path: patterns[path]}); err != nil {
			errs = append(errs, fmt.Errorf("invalid %s: %w", key, err))
		}
	}
	return nil, errs
}

// FieldsToWaitFor reads wait_for_fields from a raw value. It leaves out what is unknown.
func FieldsToWaitFor(resource cty.Value) map[string]string {
	patterns, fields := map[string]string{}, attr.At(resource, "wait_for_fields")
	if !fields.IsKnown() || fields.IsNull() {
		return patterns
	}
	for path, pattern := range fields.AsValueMap() {
		if pattern.IsKnown() && !pattern.IsNull() {
			patterns[path] = pattern.AsString()
		}
	}
	return patterns
}
