package common

import (
	"context"
	"maps"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

func attributes(style Style) map[string]*schema.Schema {
	all := map[string]*schema.Schema{
		"create_only": Paths("Paths of fields that are written only where the object has no value yet, such as " +
			"`spec.template.spec.containers[name=app].image`. Unlike `ignore_changes`, this also applies when the object is adopted."),
		"prune_on_adopt": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to remove the fields that the previous deployer set and the configuration does not. " +
				"This happens at adoption, and in the first apply after an import. By default, those fields stay.",
		},
		"prevent_restart": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to refuse an adoption, update or replacement that would restart running pods.",
		},
		"show_values": ShowValues(),
		"wait_for_rollout": {
			Type: schema.TypeBool, Optional: true, Default: true,
			Description: "Whether apply waits until the object is ready. Defaults to `true`.",
		},
		"backoff_grace": BackoffGrace(),
		"ready": {
			Type: schema.TypeBool, Computed: true,
			Description: "Whether the object has been ready since its last change. While this is `false`, each apply waits again.",
		},
		"restore_record": {
			Type: schema.TypeString, Computed: true, Sensitive: true,
			Description: "The old values that `on_destroy = \"restore\"` puts back. It never holds a Secret's values.",
		},
		"server_adjustments": {
			Type: schema.TypeMap, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "The fields that the server did not store exactly as configured. They do not count as drift. " +
				"Each value is `absent`, or a digest of what the server stored.",
		},
	}
	if style == Patch {
		delete(all, "prune_on_adopt")
		all["prevent_restart"].Description = "Whether to refuse a change that would restart running pods. It does not stop a destroy."
	}
	return all
}

// Paths returns the schema of a list of paths.
func Paths(description string) *schema.Schema {
	check := func(text string) error {
		_, err := object.ParsePath(text)
		return err
	}
	return &schema.Schema{
		Type: schema.TypeList, Optional: true, Description: description,
		Elem: &schema.Schema{Type: schema.TypeString, ValidateFunc: attr.ValidateWith(check)},
	}
}

// ShowValues returns the schema of show_values.
func ShowValues() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeBool, Optional: true,
		Description: "Whether plans and errors show the old and new value of each field that changes. A Secret's values " +
			"are never shown, but other values marked `sensitive()` are. Defaults to the provider's setting.",
	}
}

// ShowsValues reads show_values from a raw plan or state, or else from the provider.
func ShowsValues(s *lifecycle.Session, resource cty.Value) bool {
	own := attr.At(resource, "show_values")
	return own.IsNull() && s.ShowValues || own.RawEquals(cty.True)
}

// Upgraders returns those of the Deployment and the manifest. Version 0 has the same
// attributes, but its server_adjustments are incomplete. The next refresh completes them.
func Upgraders() []schema.StateUpgrader {
	return []schema.StateUpgrader{{
		Version: 0, Type: cty.EmptyObject, // Only a flatmap state needs the type, and no release wrote one.
		Upgrade: func(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
			adjustments := map[string]any{apply.IncompleteAdjustments: "incomplete"}
			stored, _ := state["server_adjustments"].(map[string]any)
			maps.Copy(adjustments, stored)
			state["server_adjustments"] = adjustments
			return state, nil
		},
	}}
}

// BackoffGrace is the argument backoff_grace.
func BackoffGrace() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateDuration,
		Description: "How long a pod may keep failing before the wait fails, for example after a failed image pull, " +
			"a crash or a full quota. Defaults to `60s`.",
	}
}
