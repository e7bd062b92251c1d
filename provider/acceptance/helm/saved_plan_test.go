package helm_test

import (
	"os"
	"path/filepath"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
)

func TestASavedPlanFailsOnceTheChartIsEdited(t *testing.T) {
	f := setup(t)
	folder := small("1.0.0").Folder(t)
	edit := func(value string) {
		f.must(os.WriteFile(filepath.Join(folder, "templates", "other.yaml"), []byte(configMap("other", value)), 0o600))
	}
	edit("applied")
	f.release(at(folder))
	f.Apply()

	edit("planned")
	f.Plan("-out=saved")
	edit("unplanned")
	f.ApplyFails("saved").Expect("inconsistent final plan")
	f.expect("the value", f.get("configmap/other", ".data.key"), "applied")
}

// OpenTofu reads file() again at apply, and does not compare the results.
func TestASavedPlanFailsOnceASensitiveValueIsEdited(t *testing.T) {
	f := setup(t, tfcli.CLI("tofu"))
	f.release(at(small("1.0.0").Folder(t)), `set_sensitive = [{ name = "extra", value = file("extra") }]`)
	for _, plan := range []string{"first", "second"} {
		f.Write("extra", "-"+plan)
		f.Plan("-out=saved")
		f.Write("extra", "-unplanned")
		f.ApplyFails("saved").Expect("inconsistent final plan").ExpectNot("unplanned")

		f.Write("extra", "-"+plan)
		f.Apply()
		f.ExpectAttr(address, "plan_digest", "")
		f.expect("the value", f.get("configmap/web", ".data.key"), "1.0.0-"+plan)
	}
	f.ExpectEmptyPlan()
}
