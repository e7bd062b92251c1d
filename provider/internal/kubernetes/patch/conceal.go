package patch

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/manifest"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// What a block writes into a Secret is a label in a plan and in the state, as the values of
// a manifest are. The attribute block_hashes says, by each block's path, what those stand for.

const blockHashes = "block_hashes"

// blockType is a block, with the argument that holds what it writes.
type blockType struct{ name, content string }

var blockTypes = []blockType{{"embedded", "set"}, {"text_block", "text"}}

// labelsOf reads a raw state. If the attribute is damaged, each block counts as changed.
func labelsOf(state cty.Value) (labels secret.Labels) {
	_ = json.Unmarshal([]byte(attr.StringAt(state, blockHashes)), &labels)
	return labels
}

// labelFor returns the label of a block's content. It is the earlier one unless that has changed.
func labelFor(earlier secret.Label, content, salt string) secret.Label {
	if content == earlier.String() || secret.Matches(earlier.Digest, content) {
		return earlier
	}
	return secret.Label{Revision: earlier.Revision + 1, Digest: secret.Digest(salt, content)}
}

// sameContent hides the difference between a label and what it stands for.
func sameContent(key, old, edited string, d *schema.ResourceData) bool {
	oldPath, path := d.GetChange(key[:strings.LastIndex(key, ".")] + ".path")
	name, _ := path.(string)
	label := labelsOf(d.GetRawState())[name]
	return oldPath == path && old == label.String() && secret.Matches(label.Digest, edited)
}

// conceal is [lifecycle.Definition.Conceal].
func conceal(prior, planned cty.Value) cty.Value {
	named, earlier := planned.GetAttr("manifest").IsKnown(), labelsOf(prior)
	if named && !manifest.Name(planned).IsSecret() {
		return manifest.Conceal(prior, attr.With(planned, blockHashes, cty.NullVal(cty.String)))
	}
	for _, t := range blockTypes {
		list := planned.GetAttr(t.name)
		if list.RawEquals(attr.At(prior, t.name)) {
			continue
		}
		planned = attr.With(planned, blockHashes, cty.UnknownVal(cty.String))
		if !list.IsKnown() || len(attr.Elements(list)) == 0 {
			continue
		}
		blocks := list.AsValueSlice()
		for i, block := range blocks {
			switch content := attr.StringAt(block, t.content); {
			case content == "":
			case named && block.GetAttr("path").IsKnown():
				blocks[i] = attr.With(block, t.content, cty.StringVal(labelFor(earlier[attr.StringAt(block, "path")], content, "").String()))
			default:
				blocks[i] = attr.With(block, t.content, cty.UnknownVal(cty.String))
			}
		}
		planned = attr.With(planned, t.name, cty.ListVal(blocks))
	}
	return manifest.Conceal(prior, planned)
}

func isHidden(resource cty.Value, t blockType, block cty.Value) bool {
	return manifest.Name(resource).IsSecret() && attr.StringAt(block, t.content) != ""
}

// reveal returns what a block of a Secret is to write, which only the configuration has, and its label.
func reveal(d attr.Values, t blockType, block cty.Value) (content string, label secret.Label, err error) {
	path := attr.StringAt(block, "path")
	earlier := labelsOf(d.GetRawState())[path]
	if list := attr.At(d.GetRawConfig(), t.name); list.IsWhollyKnown() {
		for _, configured := range attr.Elements(list) {
			if attr.StringAt(configured, "path") == path {
				content = attr.StringAt(configured, t.content)
			}
		}
	}
	if attr.StringAt(block, t.content) == earlier.String() && !secret.Matches(earlier.Digest, content) {
		return "", earlier, secret.ErrSealed
	}
	return content, labelFor(earlier, content, rand.Text()), nil
}

// saveLabels stores what the labels of a write stand for.
func saveLabels(call *lifecycle.Call) error {
	labels, planned := secret.Labels{}, call.GetRawPlan()
	for _, t := range blockTypes {
		for _, block := range attr.Elements(attr.At(planned, t.name)) {
			if isHidden(planned, t, block) {
				_, labels[attr.StringAt(block, "path")], _ = reveal(call, t, block) // The write has done that too.
			}
		}
	}
	if len(labels) == 0 && attr.GetPrior[string](call, blockHashes) == "" { // Null stays null.
		return nil
	}
	text, _ := json.Marshal(labels) // It has only strings and numbers.
	return call.Set(blockHashes, string(text))
}
