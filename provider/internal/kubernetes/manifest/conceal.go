package manifest

import (
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/kubernetes/text"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// In a plan and in the state, the manifest of a Secret has a label in place of each value.
// The attribute secret_hashes says what the labels stand for. Apply gets the values from
// the configuration.

const hashes = "secret_hashes"

// labelsOf reads a raw state. If the attribute is damaged, each value counts as changed.
func labelsOf(state cty.Value) (labels secret.Labels) {
	_ = json.Unmarshal([]byte(attr.StringAt(state, hashes)), &labels)
	return labels
}

// hide returns a manifest as it is planned and stored. A Secret's is written anew, since
// its comments and anchors may hold values too.
func hide(manifest string, earlier secret.Labels, salt string) (string, secret.Labels) {
	content, _ := text.Parse(manifest) // Validation has refused what does not parse.
	hidden, labels := earlier.Hide(content, salt)
	if len(labels) == 0 {
		return manifest, nil
	}
	return text.Render(hidden), labels
}

// Conceal is [lifecycle.Definition.Conceal] for the arguments of [Attributes].
func Conceal(prior, planned cty.Value) cty.Value {
	manifest, earlier := planned.GetAttr("manifest"), labelsOf(prior)
	if manifest.RawEquals(attr.At(prior, "manifest")) {
		return planned
	}
	if manifest.IsKnown() {
		hidden, labels := hide(attr.KnownString(manifest), earlier, "")
		if len(labels) == 0 {
			return attr.With(planned, hashes, cty.NullVal(cty.String))
		}
		planned = attr.With(planned, "manifest", cty.StringVal(hidden))
	}
	return attr.With(planned, hashes, cty.UnknownVal(cty.String))
}

// current returns the raw value whose manifest an operation goes by. That is the state,
// unless the plan changes the manifest. Under ignore_changes it does not, though apply
// gets the edited configuration.
func current(d attr.Values, op lifecycle.Operation) cty.Value {
	if state := d.GetRawState(); !op.Writes() || attr.At(state, "manifest").RawEquals(attr.At(d.GetRawPlan(), "manifest")) {
		return state
	}
	return d.GetRawConfig()
}

// reveal puts back the values of a Secret that the configuration has. The others become
// seals for a refresh, and masks for a write, which then leaves the live values alone.
func reveal(d attr.Values, op lifecycle.Operation, it *apply.Item) {
	if !object.RefOf(it.Spec.Content).IsSecret() {
		return
	}
	labels := labelsOf(d.GetRawState())
	content, _ := Content(current(d, op), op) // The same text has been read before.
	it.Spec.Content, it.Memory.Content = labels.Seal(content), labels.Seal(it.Memory.Content)
	if op.Writes() {
		configured, _ := Content(d.GetRawConfig(), op) // One that is ignored may be anything.
		it.Spec.Content = secret.MaskSeals(secret.Unseal(it.Spec.Content, configured))
	}
}

// saveManifest stores a manifest without a Secret's values.
func saveManifest(call *lifecycle.Call, manifest string) error {
	manifest, labels := hide(manifest, labelsOf(call.GetRawState()), rand.Text())
	err := call.Set("manifest", manifest)
	if len(labels) == 0 && attr.GetPrior[string](call, hashes) == "" { // Null stays null.
		return err
	}
	encoded, encodeErr := json.Marshal(labels)
	if len(labels) == 0 {
		encoded = nil
	}
	return errors.Join(err, encodeErr, call.Set(hashes, string(encoded)))
}
