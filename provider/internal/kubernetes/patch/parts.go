package patch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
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
				"set": {
					Type: schema.TypeString, Optional: true, DiffSuppressFunc: sameContent,
					Description: "A map or a list to merge into the text, as YAML or JSON.",
				},
				"key": optional("The field by which list items in `set` are matched, such as `rolearn`. Without it, the whole item must match."),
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
				"text":    {Type: schema.TypeString, Required: true, DiffSuppressFunc: sameContent, Description: "The lines, with their indentation."},
				"before":  optional("The block goes above the first line that contains this text. Defaults to the end of the string."),
				"comment": optional("What starts a comment in that text. Defaults to `#`."),
			}},
		},
		blockHashes: {
			Type: schema.TypeString, Computed: true, Sensitive: true,
			Description: "For a Secret, a salted hash of each `set` and `text`, by which a plan sees an edit. Its format may change.",
		},
		driftedParts: {
			Type: schema.TypeList, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "The paths at which a refresh found a string not to be as `embedded` or `text_block` says. The next apply writes them again.",
		},
	}
}

// partsOf reads the blocks that an operation goes by.
func partsOf(d attr.Values, op lifecycle.Operation) ([]apply.StringPart, error) {
	var parts []apply.StringPart
	for _, t := range blockTypes {
		blocks := attr.At(common.Wanted(d, op), t.name)
		if !blocks.IsWhollyKnown() {
			return nil, fmt.Errorf("%s is %w", t.name, lifecycle.ErrUnknown)
		}
		for i, block := range attr.Elements(blocks) {
			part, err := stringPartOf(d, op, t, block)
			if errors.Is(err, secret.ErrSealed) && op == lifecycle.OpPlan { // Only apply gets what ignore_changes hides.
				return nil, fmt.Errorf("%s is %w", t.name, lifecycle.ErrUnknown)
			}
			if err != nil {
				return nil, &report.ConfigError{Err: err, Advice: report.Advice{Text: "Fix the block.", Path: cty.GetAttrPath(t.name).IndexInt(i)}}
			}
			parts = append(parts, part)
		}
	}
	return parts, nil
}

func stringPartOf(d attr.Values, op lifecycle.Operation, t blockType, block cty.Value) (part apply.StringPart, err error) {
	resource := common.Wanted(d, op)
	patch := attr.StringAt(resource, "name")
	if op.Writes() && isHidden(resource, t, block) {
		content, label, err := reveal(d, t, block)
		if err != nil {
			return part, err
		}
		part.Stored, _ = partOf(t.name, attr.With(block, t.content, cty.StringVal(label.String())), patch) // It fails as the next does.
		block = attr.With(block, t.content, cty.StringVal(content))
	}
	if part.Path, err = object.ParsePath(attr.StringAt(block, "path")); err == nil {
		part.Part, err = partOf(t.name, block, patch)
	}
	return part, err
}

// rewritesParts reports whether the plan shows an edit of a block, or drift.
func rewritesParts(d attr.Values) bool {
	return hasDriftedParts(d) || slices.ContainsFunc(blockTypes, func(t blockType) bool {
		return !attr.At(d.GetRawPlan(), t.name).RawEquals(attr.At(d.GetRawState(), t.name))
	})
}

func partOf(blockType string, block cty.Value, patch string) (embedded.Part, error) {
	if blockType == "text_block" {
		return embedded.Block{Name: patch, Text: attr.StringAt(block, "text"), Before: attr.StringAt(block, "before"), Comment: attr.StringAt(block, "comment")}, nil
	}
	values := embedded.Values{Set: attr.StringAt(block, "set"), Key: attr.StringAt(block, "key")}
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
	if err := p.Clear(blockHashes); err != nil { // Planning it is left to conceal.
		return err
	}
	if hasDriftedParts(p) {
		return p.SetNew(driftedParts, []string{})
	}
	return p.Clear(driftedParts) // The SDK plans a computed list that is null as unknown.
}

// planRecord is for a patch with blocks, which has a record even if it restores nothing.
func planRecord(p lifecycle.Plan) error {
	if parts, unknown := partsOf(p, lifecycle.OpPlan); p.Changes() && (len(parts) > 0 || unknown != nil) {
		return p.SetNewComputed("restore_record")
	}
	return nil
}

func saveParts(call *lifecycle.Call, it apply.Item, op lifecycle.Operation) error {
	if op == lifecycle.OpRead {
		return call.Set(driftedParts, it.DriftedParts())
	}
	return errors.Join(call.Set(driftedParts, []string{}), saveLabels(call))
}
