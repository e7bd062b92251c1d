package common

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// Changes returns the attribute that says what a plan does, even a saved one, which has
// no warnings. Apply must store it empty, so that no entry shows again.
func Changes() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeMap, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
		Description: "In a plan, an entry for each object that it changes, by `group/kind/namespace/name`. The first line is " +
			"`create or adopt`, `change`, `replace`, `delete`, `release` or `restore`. The others name fields, drift and restarts. " +
			"It is empty after apply, so other resources must not refer to it.",
	}
}

// PlanChanges plans the attribute of [Changes].
func PlanChanges(p lifecycle.Plan, forecasts map[string]apply.Forecast) error {
	if len(forecasts) == 0 {
		return p.Clear("changes") // The SDK plans a computed map that is null as unknown.
	}
	entries := make(map[string]string, len(forecasts))
	for key, f := range forecasts {
		entries[key] = describeForecast(f)
	}
	return p.SetNew("changes", entries)
}
