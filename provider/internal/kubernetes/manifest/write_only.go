package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// A Secret's write-only keys join its declared data for a write. State holds only
// their names, which is enough to see that one is missing, or no longer wanted.

func writeOnlyAttributes() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		// No Elem, which means strings: the SDK accepts a write-only map only so.
		"data_wo": {
			Type: schema.TypeMap, Optional: true, WriteOnly: true, Sensitive: true,
			DiffSuppressFunc: func(_, _, _ string, _ *schema.ResourceData) bool { return true },
			Description: "For a Secret: keys and their plain values, which Terraform never stores in a state or a plan. " +
				"They are written when the Secret is created or adopted, and when `data_wo_revision` changes. " +
				"Otherwise only a missing key is written. It needs Terraform or OpenTofu 1.11.",
		},
		"data_wo_revision": {
			Type: schema.TypeString, Optional: true,
			Description: "Any number or text. Change it to write the values in `data_wo` again. Keys in `create_only` keep their values.",
		},
		"data_wo_keys": {
			Type: schema.TypeList, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "The keys of `data_wo` that the Secret has.",
		},
	}
}

// writeOnlyData returns data_wo as a Secret's data.
func writeOnlyData(config cty.Value) (map[string]any, error) {
	entries := common.StringEntries(attr.At(config, "data_wo"))
	if _, unknown := entries.(object.Unknown); unknown {
		return nil, fmt.Errorf("data_wo is %w", lifecycle.ErrUnknown)
	}
	data, _ := entries.(map[string]any)
	for key, value := range data {
		if plain, known := value.(string); known {
			data[key] = base64.StdEncoding.EncodeToString([]byte(plain))
		}
	}
	return data, nil
}

func priorWriteOnlyKeys(d attr.Values) []string {
	return attr.StringList(attr.GetPrior[[]any](d, "data_wo_keys"))
}

// addWriteOnlyData puts data_wo in what a resource wants.
func addWriteOnlyData(d attr.Values, op lifecycle.Operation, it *apply.Item) error {
	if !op.Writes() { // There is no configuration.
		return keepLiveValues(it, priorWriteOnlyKeys(d))
	}
	data, err := writeOnlyData(d.GetRawConfig())
	if err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(data))
	if err := checkWriteOnlyKeys(it.Spec.Content, keys); err != nil {
		return &report.ConfigError{Err: err, Advice: report.Advice{Text: "Nothing was changed.", Path: cty.GetAttrPath("data_wo")}}
	}
	it.Spec.Content = withData(it.Spec.Content, data)

	dropped := map[string]any{}
	for _, key := range priorWriteOnlyKeys(d) {
		if data[key] == nil {
			dropped[key] = "" // What the memory has and the spec lacks is removed, whatever its value.
		}
	}
	it.Memory.Content = withData(it.Memory.Content, dropped)

	const revision = "data_wo_revision"
	if d.Id() == "" || !attr.At(d.GetRawState(), revision).RawEquals(attr.At(d.GetRawConfig(), revision)) {
		return nil
	}
	return keepLiveValues(it, keys)
}

func checkWriteOnlyKeys(content map[string]any, keys []string) error {
	if ref := object.RefOf(content); len(keys) > 0 && !ref.IsSecret() {
		return fmt.Errorf("data_wo works only for a Secret, and the manifest is a %s. Move the values to a Secret", ref.Kind)
	}
	for _, key := range keys {
		for _, section := range []string{"data", "stringData"} {
			if declared, _ := content[section].(map[string]any); declared[key] != nil {
				return fmt.Errorf("the key %q is in data_wo and in the manifest's %s. Remove it from one of them", key, section)
			}
		}
	}
	return nil
}

// keepLiveValues has the keys written only where the Secret has no value.
func keepLiveValues(it *apply.Item, keys []string) error {
	for _, key := range keys {
		path, err := object.ParsePath(fmt.Sprintf("data[%q]", key))
		if err != nil {
			return err
		}
		it.Spec.CreateOnly = append(it.Spec.CreateOnly, path)
	}
	return nil
}

// withData returns a copy of a Secret with more keys.
func withData(secret, more map[string]any) map[string]any {
	if secret == nil || len(more) == 0 {
		return secret
	}
	declared, _ := secret["data"].(map[string]any)
	secret, data := maps.Clone(secret), maps.Clone(more)
	maps.Copy(data, declared)
	secret["data"] = data
	return secret
}

// planWriteOnlyKeys plans an update if the Secret's keys are not those of data_wo.
func planWriteOnlyKeys(p lifecycle.Plan) error {
	data, err := writeOnlyData(p.GetRawConfig())
	if errors.Is(err, lifecycle.ErrUnknown) {
		return p.SetNewComputed("data_wo_keys")
	}
	if keys := slices.Sorted(maps.Keys(data)); !slices.Equal(keys, priorWriteOnlyKeys(p)) {
		return p.SetNew("data_wo_keys", keys)
	}
	return p.Clear("data_wo_keys")
}

func saveWriteOnlyKeys(d *schema.ResourceData, live apply.Live, op lifecycle.Operation) error {
	prior := priorWriteOnlyKeys(d)
	if op == lifecycle.OpRead {
		data, _ := live.Content()["data"].(map[string]any)
		present := slices.DeleteFunc(slices.Clone(prior), func(key string) bool { return data[key] == nil })
		if len(present) == len(prior) {
			return nil
		}
		return d.Set("data_wo_keys", present)
	}
	data, err := writeOnlyData(d.GetRawConfig())
	if err != nil || len(data)+len(prior) == 0 {
		return err
	}
	return d.Set("data_wo_keys", slices.Sorted(maps.Keys(data)))
}
