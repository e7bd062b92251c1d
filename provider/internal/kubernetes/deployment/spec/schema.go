package spec

import (
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Schema returns the spec block's schema. Everything in it is optional, since a
// configuration may manage a part of a Deployment, and nothing has a default.
func Schema() *tfprotov5.SchemaNestedBlock {
	block := spec().blockSchema()
	block.Block.Description = "The Deployment's spec, or the part of it that this resource manages."
	return block
}

func (f *field) blockSchema() *tfprotov5.SchemaNestedBlock {
	block := &tfprotov5.SchemaBlock{Description: f.description(), DescriptionKind: tfprotov5.StringKindMarkdown}
	for _, below := range f.fields {
		if below.isBlock() {
			block.BlockTypes = append(block.BlockTypes, below.blockSchema())
			continue
		}
		computed := below.holder == nil && below.refusal == ""
		block.Attributes = append(block.Attributes, &tfprotov5.SchemaAttribute{
			Name: below.name, Type: protoType(below.ty), Optional: !computed, Computed: computed,
			Description: below.description(), DescriptionKind: tfprotov5.StringKindMarkdown,
		})
	}
	nested := &tfprotov5.SchemaNestedBlock{TypeName: f.name, Nesting: tfprotov5.SchemaNestedBlockNestingModeList, Block: block}
	if !f.isList && !f.repeats {
		nested.MaxItems = 1
	}
	return nested
}

func protoType(t cty.Type) tftypes.Type {
	switch {
	case t.IsListType():
		return tftypes.List{ElementType: protoType(t.ElementType())}
	case t.IsSetType():
		return tftypes.Set{ElementType: protoType(t.ElementType())}
	case t.IsMapType():
		return tftypes.Map{ElementType: protoType(t.ElementType())}
	case t == cty.Number:
		return tftypes.Number
	case t == cty.Bool:
		return tftypes.Bool
	}
	return tftypes.String
}

// description points to the field in the API's reference, and adds what is ours.
func (f *field) description() string {
	switch {
	case f.refusal != "":
		return "Cannot be set: " + f.refusal + "."
	case f.holder == nil:
		return "Always null in a template."
	}
	parts := []string{"`" + f.key() + "`."}
	if f.scalar != nil && f.scalar.hint != "" {
		parts = append(parts, f.scalar.hint)
	}
	if f.fallback != nil {
		parts = append(parts, fmt.Sprintf("Defaults to `%v`.", f.fallback))
	}
	return strings.Join(parts, " ")
}
