package manifest_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
)

func TestDocumentsExample(t *testing.T) {
	f := setup(t)
	f.copyExample("data-sources/ensure_kubernetes_documents", "data-source.tf", "web.yaml")
	f.Apply()
	const service, account = `web["core/Service/$NS/web"]`, `web["core/ServiceAccount/$NS/web"]`
	f.ExpectState("data.ensure_kubernetes_documents.web", f.Expand(resourceType+"."+service), f.Expand(resourceType+"."+account))
	f.expectAttr(f.Expand(service), "id", "v1/Service/$NS/web")

	// Now the text names the namespace itself.
	f.Write("web.yaml", f.Kubectl("get", "service/web", "serviceaccount/web", "-o", "yaml"))
	f.Apply().Expect("0 added").Expect("0 destroyed")
}

func TestMatrixKustomizationExample(t *testing.T) {
	f := setup(t)
	f.copyExample("data-sources/ensure_kubernetes_kustomization",
		"data-source.tf", "base/kustomization.yaml", "base/account.yaml", "live/kustomization.yaml")
	if !f.AtLeast("0.15") { // It has no sensitive function.
		f.Write("data-source.tf", strings.ReplaceAll(f.Read("data-source.tf"), "sensitive(each.value)", "each.value"))
	}
	applied := f.Apply().Expect("2 added")
	if f.AtLeast("0.15") {
		applied.ExpectNot(encoded("not-a-real-one"))
	}
	f.expectLive("secret/login", "{.data.password}", encoded("not-a-real-one"))
	f.ExpectEmptyPlan()
}

func TestDocumentsNeedNoProviderConfiguration(t *testing.T) {
	t.Parallel()
	w := tfcli.New(t)
	const text = `{apiVersion: v1, kind: Namespace, metadata: {name: a}}`
	w.Config(`data "ensure_kubernetes_documents" "one" { content = "` + text + `" }
data "ensure_kubernetes_documents" "none" { content = "# Nothing yet." }
data "ensure_kubernetes_documents" "twice" { content = "` + text + `\n---\n` + text + `" }
data "ensure_kubernetes_kustomization" "absent" { path = "absent" }
output "ids" { value = keys(merge(data.ensure_kubernetes_documents.one.manifests, data.ensure_kubernetes_documents.none.manifests)) }`)
	w.PlanFails().Expect("Line 3: Namespace a is a duplicate of the object on line 1", `"v1/Namespace/a"`,
		"Cannot build the kustomization in absent", "absent does not exist")
}
