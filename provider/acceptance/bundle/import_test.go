package bundle_test

import (
	"strings"
	"testing"
)

func TestWhatLeftBeforeAnImportWithUnknownContentIsPrunedNext(t *testing.T) {
	f := setup(t)
	f.Cluster.Apply(t, f.NS, f.Expand(configMaps("theirs")))
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("stays", "goes", "theirs"))
	f.Apply()

	f.Remove("terraform.tfstate")
	f.Import("ensure_kubernetes_bundle.addon", f.Expand("$NS/addon"))
	f.write("main.tf", strings.Replace(block("addon"), `file("content.yaml")`, `"# ${timestamp()}\n${file("content.yaml")}"`, 1))
	f.write("content.yaml", configMaps("stays"))
	f.Apply()
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/stays", "configmap/goes", "configmap/theirs")
	f.Apply().Expect(f.Expand("$NS/goes"))
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/stays", "configmap/theirs")
	if labels := f.Kubectl("get", "configmap/theirs", "--show-labels"); strings.Contains(labels, "claim") {
		t.Errorf("a claim is left:\n%s", labels)
	}
}
