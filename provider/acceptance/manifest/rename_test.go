package manifest_test

import "testing"

func TestAChangedKeyDoesNotDeleteData(t *testing.T) {
	f := setup(t)
	f.deployCRD()
	const config = `
data "ensure_kubernetes_documents" "all" {
  content = <<YAML
{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS}}
---
{apiVersion: $NS.example.com/v1beta1, kind: Widget, metadata: {name: db, namespace: $NS}}
YAML
}
resource "ensure_kubernetes_manifest" "all" {
  for_each = data.ensure_kubernetes_documents.all.manifests
  manifest = each.value
}`
	f.write(config)
	f.Apply()

	f.edit("{name: $NS}", "{name: $NS, namespace: default}", "/v1beta1", "/v1")
	f.ApplyFails().Expect(
		f.Expand(`This plan would delete and recreate ensure_kubernetes_manifest "v1/ConfigMap/default/$NS"`),
		f.Expand(`This plan would delete and recreate ensure_kubernetes_manifest "$NS.example.com/v1beta1/Widget/$NS/db"`),
		"moved {").ExpectNot("Destroying...")

	f.Destroy("-refresh=false") // Its refresh would plan the configuration too.
	f.expectLive("widgets.$NS.example.com/db", "{.metadata.name}", "")
}
