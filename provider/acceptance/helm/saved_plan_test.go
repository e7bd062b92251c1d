package helm_test

import (
	"os"
	"path/filepath"
	"testing"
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
