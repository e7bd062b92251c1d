package provider

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	ctymsgpack "github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// verbatimBlock is a nested block that the SDK carries as one opaque string.
//
// Left to itself, the SDK stores every unset nested value as false, 0 or "", so
// that neither a plan nor a later Read can tell them apart, and its conversions
// take time in proportion to the whole schema. So the server packs the block's
// wire encoding into a string attribute of the same name, and the resource gets
// exactly the cty value that Terraform sent, nulls and unknowns included.
//
// The methods that the server calls do nothing on a nil receiver.
type verbatimBlock struct {
	name      string
	schema    func() *tfprotov5.SchemaNestedBlock
	valueType func() cty.Type
	// fromStored reads the block from a state file's JSON.
	fromStored func(stored any) (cty.Value, error)
	// same reports whether the edit of a block is suppressed in the planned resource.
	same func(prior, planned, resource cty.Value) bool
	// replaceAt is where in the block a replacement is forced.
	replaceAt cty.Path
}

// open returns the block that a packed attribute holds.
func (v *verbatimBlock) open(packed string) (cty.Value, error) {
	if packed == "" {
		return cty.ListValEmpty(v.valueType().ElementType()), nil
	}
	wire, err := base64.StdEncoding.DecodeString(packed)
	if err != nil {
		return cty.NilVal, fmt.Errorf("opening the %s block: %w", v.name, err)
	}
	return ctymsgpack.Unmarshal(wire, v.valueType())
}

// seal is the inverse of open.
func (v *verbatimBlock) seal(block cty.Value) (string, error) {
	wire, err := ctymsgpack.Marshal(block, v.valueType())
	return base64.StdEncoding.EncodeToString(wire), err
}

func (v *verbatimBlock) packStored(stored any) (string, error) {
	block, err := v.fromStored(stored)
	if err != nil {
		return "", err
	}
	return v.seal(block)
}

// describe puts the block in place of its attribute in a resource's schema.
func (v *verbatimBlock) describe(resource *tfprotov5.SchemaBlock) {
	if v == nil {
		return
	}
	resource.Attributes = slices.DeleteFunc(resource.Attributes, func(a *tfprotov5.SchemaAttribute) bool { return a.Name == v.name })
	resource.BlockTypes = append(resource.BlockTypes, v.schema())
}

func (v *verbatimBlock) refineReplace(paths []*tftypes.AttributePath) {
	for i, path := range paths {
		if v != nil && path.Equal(tftypes.NewAttributePath().WithAttributeName(v.name)) {
			paths[i] = protoPath(v.replaceAt)
		}
	}
}

// pack turns resource objects from Terraform's form into the SDK's.
func (v *verbatimBlock) pack(objects ...**tfprotov5.DynamicValue) error {
	return v.rewrite(objects, func(block msgpack.RawMessage) ([]byte, error) {
		return msgpack.Marshal(base64.StdEncoding.EncodeToString(block))
	})
}

// unpack is the inverse of pack.
func (v *verbatimBlock) unpack(objects ...**tfprotov5.DynamicValue) error {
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
func (v *verbatimBlock) rewrite(objects []**tfprotov5.DynamicValue, convert func(msgpack.RawMessage) ([]byte, error)) error {
	for _, object := range objects {
		if v == nil || isNull(*object) {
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
		if members[v.name], err = convert(members[v.name]); err != nil {
			return fmt.Errorf("converting the %s block: %w", v.name, err)
		}
		wire, err := msgpack.Marshal(members)
		if err != nil {
			return fmt.Errorf("encoding a resource: %w", err)
		}
		*object = &tfprotov5.DynamicValue{MsgPack: wire}
	}
	return nil
}

// decodeJSONObject keeps numbers exact.
func decodeJSONObject(text []byte) (map[string]any, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&object)
	return object, err
}
