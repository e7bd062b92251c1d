package bundle_test

import (
	"strings"
	"testing"
)

// A hook that runs only at destroy is no member, so no entry of changes shows its edit.
func TestAnEditedDeleteHookOfAFolderIsPlanned(t *testing.T) {
	f := setup(t)
	f.write("main.tf", strings.Replace(block("addon"), `content   = file("content.yaml")`, `kustomize = "app"`, 1))
	f.write("app/kustomization.yaml", "resources: [objects.yaml]\n")
	f.write("app/objects.yaml", configMaps("a=1")+
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: applied, annotations: {helm.sh/hook: pre-delete}}}\n")
	f.Apply()
	f.ExpectEmptyPlan()

	f.Edit("app/objects.yaml", "applied", "planned")
	f.ExpectChanges("-out=saved")
	f.Edit("app/objects.yaml", "planned", "unplanned")
	f.ApplyFails("saved").Expect("inconsistent final plan")

	f.Apply()
	f.Destroy().Expect(f.Expand("pre-delete: ConfigMap $NS/unplanned"))
}
