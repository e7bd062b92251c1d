package deployment

import (
	"testing"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/provider/internal/attr"
)

func TestTheGenerationIsUnknownIfTheRestoreRecordMayChange(t *testing.T) {
	metadata := cty.ObjectVal(map[string]cty.Value{
		"generation": cty.NumberIntVal(1), "resource_version": cty.StringVal("1"), "annotations": cty.NullVal(cty.Map(cty.String)),
	})
	prior := cty.ObjectVal(map[string]cty.Value{
		"metadata": cty.ListVal([]cty.Value{metadata}), "spec": cty.StringVal(""),
		"create_only": cty.NullVal(cty.List(cty.String)), "restore_record": cty.StringVal("old"),
	})
	for _, record := range []cty.Value{cty.StringVal("old"), cty.UnknownVal(cty.String)} {
		_, planned := metadataAfterUpdate(prior, attr.With(prior, "restore_record", record))
		if generation := planned.AsValueSlice()[0].GetAttr("generation"); generation.IsKnown() != record.IsKnown() {
			t.Errorf("with the record %#v, the generation is %#v", record, generation)
		}
	}
}
