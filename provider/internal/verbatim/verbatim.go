// Package verbatim carries a nested block past the SDK, unchanged.
package verbatim

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	ctymsgpack "github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Block is a nested block that the SDK carries as one opaque string.
//
// Left to itself, the SDK stores every unset nested value as false, 0 or "", so
// that neither a plan nor a later Read can tell them apart, and its conversions
// take time in proportion to the whole schema. So the server packs the block's
// wire encoding into a string attribute of the same name, and the resource gets
// exactly the cty value that Terraform sent, nulls and unknowns included.
//
// The methods that the server calls do nothing on a nil receiver.
type Block struct {
	Name   string
	Schema func() *tfprotov5.SchemaNestedBlock
	Type   func() cty.Type
	// FromStored reads the block from a state file's JSON.
	FromStored func(stored any) (cty.Value, error)
	// Same reports whether the edit of a block is suppressed in the planned resource.
	Same func(prior, planned, resource cty.Value) bool
	// ReplaceAt is where in the block a replacement is forced.
	ReplaceAt cty.Path
}

// Decode returns the block that a packed attribute holds.
func (v *Block) Decode(packed string) (cty.Value, error) {
	if packed == "" {
		return cty.ListValEmpty(v.Type().ElementType()), nil
	}
	wire, err := base64.StdEncoding.DecodeString(packed)
	if err != nil {
		return cty.NilVal, fmt.Errorf("opening the %s block: %w", v.Name, err)
	}
	return ctymsgpack.Unmarshal(wire, v.Type())
}

// Encode is the inverse of Decode.
func (v *Block) Encode(block cty.Value) (string, error) {
	wire, err := ctymsgpack.Marshal(block, v.Type())
	return base64.StdEncoding.EncodeToString(wire), err
}

// PackStored packs the block as a state file holds it.
func (v *Block) PackStored(stored any) (string, error) {
	block, err := v.FromStored(stored)
	if err != nil {
		return "", err
	}
	return v.Encode(block)
}

// Describe puts the block in place of its attribute in a resource's schema.
func (v *Block) Describe(resource *tfprotov5.SchemaBlock) {
	if v == nil {
		return
	}
	resource.Attributes = slices.DeleteFunc(resource.Attributes, func(a *tfprotov5.SchemaAttribute) bool { return a.Name == v.Name })
	resource.BlockTypes = append(resource.BlockTypes, v.Schema())
}

// Pack turns resource objects from Terraform's form into the SDK's.
func (v *Block) Pack(objects ...**tfprotov5.DynamicValue) error {
	return v.rewrite(objects, func(block msgpack.RawMessage) ([]byte, error) {
		return msgpack.Marshal(base64.StdEncoding.EncodeToString(block))
	})
}

// Unpack is the inverse of Pack.
func (v *Block) Unpack(objects ...**tfprotov5.DynamicValue) error {
	return v.rewrite(objects, func(attribute msgpack.RawMessage) ([]byte, error) {
		var packed string
		if err := msgpack.Unmarshal(attribute, &packed); err != nil {
			return nil, err
		}
		if packed == "" {
			return []byte{msgpcode.FixedArrayLow}, nil // No blocks.
		}
		return base64.StdEncoding.DecodeString(packed)
	})
}

// rewrite replaces one member of each object without decoding the others.
func (v *Block) rewrite(objects []**tfprotov5.DynamicValue, convert func(msgpack.RawMessage) ([]byte, error)) error {
	for _, object := range objects {
		if v == nil || IsNull(*object) {
			continue
		}
		var members map[string]msgpack.RawMessage
		if err := msgpack.Unmarshal((*object).MsgPack, &members); err != nil {
			return fmt.Errorf("decoding a resource: %w", err)
		}
		for name, member := range members {
			if len(member) == 0 { // How the decoder gives a null.
				members[name] = []byte{msgpcode.Nil}
			}
		}
		var err error
		members[v.Name], err = convert(members[v.Name])
		if err != nil {
			return fmt.Errorf("converting the %s block: %w", v.Name, err)
		}
		wire, err := msgpack.Marshal(members)
		if err != nil {
			return fmt.Errorf("encoding a resource: %w", err)
		}
		*object = &tfprotov5.DynamicValue{MsgPack: wire}
	}
	return nil
}

// IsNull reports whether a resource object on the wire is absent.
func IsNull(v *tfprotov5.DynamicValue) bool {
	if v == nil {
		return true
	}
	null, err := v.IsNull()
	return null || err != nil
}
