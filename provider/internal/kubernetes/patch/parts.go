package patch

import (
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

const driftedParts = "drifted_parts"

// partAttributes returns those with which a patch owns a part of a string.
func partAttributes() map[string]*schema.Schema {
	validatePath := func(parse func(string) (object.Path, error)) schema.SchemaValidateFunc { //nolint:staticcheck // It gets the key.
		return attr.ValidateWith(func(text string) error {
			_, err := parse(text)
			return err
		})
	}
	path := func(example string) *schema.Schema {
		return &schema.Schema{
			Type: schema.TypeString, Required: true, ValidateFunc: validatePath(object.ParsePath),
			Description: "The path of the string, such as `" + example + "`. A key that is missing is added.",
		}
	}
	optional := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Optional: true, Description: description}
	}
	return map[string]*schema.Schema{
		"embedded": {
			Type: schema.TypeList, Optional: true,
			Description: "Sets or removes values of the YAML or JSON inside a string. The rest of the string stays as it is.",
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				"path": path("data.mapRoles"),
				"set":  optional("A map or a list to merge into the text, as YAML or JSON."),
				"key":  optional("The field by which list items in `set` are matched, such as `rolearn`. Without it, the whole item must match."),
				"remove": {
					Type: schema.TypeList, Optional: true,
					Elem:        &schema.Schema{Type: schema.TypeString, ValidateFunc: validatePath(object.ParseInnerPath)},
					Description: "Paths of fields or list items that the text must not have, such as `server.debug` or `[username=old]`.",
				},
			}},
		},
		"text_block": {
			Type: schema.TypeList, Optional: true,
			Description: "Adds lines to a string, between two comments that carry the patch's name. The other lines stay as they are.",
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				"path":    path("data.Corefile"),
				"text":    {Type: schema.TypeString, Required: true, Description: "The lines, with their indentation."},
				"before":  optional("The block goes above the first line that contains this text. Defaults to the end of the string."),
				"comment": optional("What starts a comment in that text. Defaults to `#`."),
			}},
		},
		driftedParts: {
			Type: schema.TypeList, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "The paths at which a refresh found a string not to be as `embedded` or `text_block` says. The next apply writes them again.",
		},
	}
}

// partsOf reads the blocks of a raw plan or state.
func partsOf(resource cty.Value) ([]apply.StringPart, error) {
	var parts []apply.StringPart
	for _, name := range []string{"embedded", "text_block"} {
		blocks := attr.At(resource, name)
		if !blocks.IsWhollyKnown() {
			return nil, fmt.Errorf("%s is %w", name, lifecycle.ErrUnknown)
		}
		for i, block := range attr.Elements(blocks) {
			path, pathErr := object.ParsePath(stringIn(block, "path"))
			part, err := partOf(name, block, stringIn(resource, "name"))
			if err := errors.Join(pathErr, err); err != nil {
				return nil, &report.ConfigError{Err: err, Advice: report.Advice{Text: "Fix the block.", Path: cty.GetAttrPath(name).IndexInt(i)}}
			}
			parts = append(parts, apply.StringPart{Path: path, Part: part})
		}
	}
	return parts, nil
}

func stringIn(block cty.Value, name string) string { return attr.KnownString(attr.At(block, name)) }

func partOf(blockType string, block cty.Value, patch string) (embedded.Part, error) {
	if blockType == "text_block" {
		return embedded.Block{Name: patch, Text: stringIn(block, "text"), Before: stringIn(block, "before"), Comment: stringIn(block, "comment")}, nil
	}
	values := embedded.Values{Set: stringIn(block, "set"), Key: stringIn(block, "key")}
	for _, element := range attr.Elements(attr.At(block, "remove")) {
		path, err := object.ParseInnerPath(attr.KnownString(element))
		if err != nil {
			return values, err
		}
		values.Remove = append(values.Remove, path)
	}
	return values, nil
}

// checkBlocksAsk refuses a block with neither argument. Only the configuration tells that from empty ones.
func checkBlocksAsk(config cty.Value) error {
	blocks := attr.At(config, "embedded")
	if !blocks.IsKnown() {
		return nil
	}
	for i, block := range attr.Elements(blocks) {
		if block.IsKnown() && block.GetAttr("set").IsNull() && block.GetAttr("remove").IsNull() {
			return &report.ConfigError{
				Err:    errors.New("an embedded block needs set or remove"),
				Advice: report.Advice{Text: "Add one of them.", Path: cty.GetAttrPath("embedded").IndexInt(i)},
			}
		}
	}
	return nil
}

func hasDriftedParts(d attr.Values) bool { return len(attr.GetPrior[[]any](d, driftedParts)) > 0 }

// planParts plans an update if a refresh has found drift inside a string.
func planParts(p lifecycle.Plan) error {
	if hasDriftedParts(p) {
		return p.SetNew(driftedParts, []string{})
	}
	return p.Clear(driftedParts) // The SDK plans a computed list that is null as unknown.
}

// planRecord is for a patch with blocks, which has a record even if it restores nothing.
func planRecord(p lifecycle.Plan) error {
	if parts, unknown := partsOf(p.GetRawPlan()); p.Changes() && (len(parts) > 0 || unknown != nil) {
		return p.SetNewComputed("restore_record")
	}
	return nil
}

func saveParts(call *lifecycle.Call, it apply.Item, op lifecycle.Operation) error {
	var drifted []string
	if op == lifecycle.OpRead {
		drifted = it.DriftedParts()
	}
	return call.Set(driftedParts, drifted)
}
