package helm_test

import "testing"

// The plan finds a change, which is gone once the other resource is applied.
func TestAnUpdateMayTurnOutToChangeNothing(t *testing.T) {
	f := setup(t)
	files := small("1.0.0")
	files["templates/copy.yaml"] = configMap("copy", `{{ ((lookup "v1" "ConfigMap" .Release.Namespace "source").data).key }}`)
	f.Write("source.tf", f.Expand(`resource "ensure_kubernetes_manifest" "source" {
  manifest = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "source", namespace = "$NS" }, data = { key = "found" } })
}`))
	f.release(at(files.Folder(t)), `set_sensitive = [{ name = "extra", value = "-secret" }]`, "depends_on = [ensure_kubernetes_manifest.source]")
	f.Apply()

	f.Kubectl("patch", "configmap/source", "-p", `{"data":{"key":"edited"}}`)
	f.Apply()
	f.expect("the copy", f.get("configmap/copy", ".data.key"), "found")
}
