package protocol

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/terraform"
)

// The SDK knows nothing of ephemeral resources, actions and lists. These functions
// make it describe, read and check their blocks.

func blockSchema(ctx context.Context, description string, attributes map[string]*schema.Schema) *tfprotov5.Schema {
	out := (&schema.Resource{Description: description, Schema: attributes}).ProtoSchema(ctx)()
	out.Block.Attributes = slices.DeleteFunc(out.Block.Attributes, func(a *tfprotov5.SchemaAttribute) bool {
		return a.Name == "id" // The SDK gives every resource one.
	})
	return out
}

func blockValue(attributes map[string]*schema.Schema, config *tfprotov5.DynamicValue) (cty.Value, error) {
	return msgpack.Unmarshal(config.MsgPack, schema.InternalMap(attributes).CoreConfigSchema().ImpliedType())
}

func validateBlock(attributes schema.InternalMap, config cty.Value) diag.Diagnostics {
	return attributes.Validate(terraform.NewResourceConfigShimmed(config, attributes.CoreConfigSchema()))
}
