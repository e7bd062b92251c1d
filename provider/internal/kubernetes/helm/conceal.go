package helm

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/release"
	"terraform-provider-ensure/provider/internal/attr"
)

// neverStored are the arguments that are null in a plan and in the state. Of set_sensitive
// only the values are left out, so that ignore_changes does not remove them from the release.
var neverStored = []string{"set_wo", "repository_password"}

func neverDiffers(_, _, _ string, _ *schema.ResourceData) bool { return true }

// sameSets compares the argument by its meaning, since the SDK cannot store a null in a map.
// An edit of a sensitive value shows in the attribute revision instead.
func sameSets(argument string) schema.SchemaDiffSuppressFunc {
	return func(_, _, _ string, d *schema.ResourceData) bool {
		state, config := d.GetRawState(), d.GetRawConfig()
		if state.IsNull() || config.IsNull() || !config.GetAttr(argument).IsWhollyKnown() {
			return false
		}
		stored, _ := setsAt(state, argument)
		configured, err := setsAt(conceal(state, config), argument)
		return err == nil && slices.Equal(stored, configured)
	}
}

func conceal(_, planned cty.Value) cty.Value {
	for _, name := range neverStored {
		planned = attr.With(planned, name, cty.NullVal(planned.GetAttr(name).Type()))
	}
	sets, _ := cty.Transform(planned.GetAttr("set_sensitive"), func(path cty.Path, v cty.Value) (cty.Value, error) {
		if len(path) == 2 && attr.KnownString(v) != "" && !isNameOrType(path[1]) {
			return cty.StringVal(release.AsApplied), nil
		}
		return v, nil
	})
	return attr.With(planned, "set_sensitive", sets)
}

func isNameOrType(step cty.PathStep) bool {
	index, _ := step.(cty.IndexStep)
	return index.Key.RawEquals(cty.StringVal("name")) || index.Key.RawEquals(cty.StringVal("type"))
}
