package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

func inNamespace(name, manifest string) string {
	return strings.Replace(manifest, "namespace: $NS", "namespace: "+name, 1)
}

func TestDestroyRemovesANamespaceWithItsContentsButNotWithOthers(t *testing.T) {
	f := setup(t)
	containers := []string{block("whole", namespace("$NS-whole")), block("shared", namespace("$NS-shared")), block("crd", crd("Namespaced")),
		block("forced", namespace("$NS-forced"), `on_destroy = "delete"`), block("imports", namespace("$NS-imports"))}
	f.write(containers...)
	f.Apply()
	f.kubectl("-n", f.ns+"-shared", "create", "configmap", "found")
	f.write(append(containers, // With no depends_on.
		block("widget", inNamespace("$NS-whole", object("$NS.example.com/v1", "Widget", "w"))),
		block("settings", inNamespace("$NS-whole", object("v1", "ConfigMap", "settings"))),
		block("found", inNamespace("$NS-shared", object("v1", "ConfigMap", "found"))))...)
	f.Apply()
	f.cluster.Apply(t, f.ns+"-forced", "---\n{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {helm.sh/resource-policy: keep}}}")
	f.kubectl("-n", f.ns+"-imports", "create", "configmap", "imported")
	f.Write("imported.tf", f.expand(block("imported", inNamespace("$NS-imports", object("v1", "ConfigMap", "imported")), after("imports"))))
	f.Import(resourceType+".imported", f.expand("v1/ConfigMap/$NS-imports/imported"))

	f.Destroy("-parallelism=1").Expect(f.expand(`May stay: ensure_kubernetes_manifest "v1/Namespace/$NS-shared"`), f.expand("Left in place: Namespace $NS-shared"),
		f.expand("ConfigMap $NS-shared/found (")).
		Expect(f.expand("ConfigMap $NS-imports/imported (this run left it in place)"), `Because on_destroy is "delete"`)
	f.ExpectState()
	f.expectLive("namespace/$NS-whole", "{.kind}", "")
	f.expectLive("namespace/$NS-forced", "{.kind}", "")
	f.expectLive("namespace/$NS-imports", "{.status.phase}", "Active")
	f.expectLive("crd/widgets.$NS.example.com", "{.kind}", "")
	f.expectLive("namespace/$NS-shared", "{.status.phase}", "Active")
	f.kubectl("-n", f.ns+"-shared", "get", "configmap/found")
}

func absent(label, apiVersion, kind, name string) string {
	return fmt.Sprintf("resource \"ensure_kubernetes_absent\" %q {\napi_version = %q\nkind = %q\nnamespace = \"$NS\"\nname = %q\n}\n", label, apiVersion, kind, name)
}

func TestAbsent(t *testing.T) {
	f := setup(t)
	daemons := workload("DaemonSet", "kube-proxy")
	f.deploy(daemons, object("v1", "ConfigMap", "other"))
	f.copyExample("resources/ensure_kubernetes_absent", "resource.tf")
	f.Write("resource.tf", strings.Replace(f.Read("resource.tf"), "kube-system", f.ns, 1))
	f.write(absent("unserved", "none.example.com/v1", "Widget", "w"), absent("map", "v1", "ConfigMap", "never-there"))
	f.Apply().Expect(f.expand("Will delete DaemonSet $NS/kube-proxy")).ExpectNot("delete Widget", "delete ConfigMap")
	f.expectLive("daemonset/kube-proxy", "{.kind}", "")
	f.ExpectAttr("ensure_kubernetes_absent.kube_proxy", "id", f.expand("apps/v1/DaemonSet/$NS/kube-proxy"))
	f.ExpectEmptyPlan()

	f.deploy(daemons)
	f.edit("never-there", "other")
	f.Apply().Expect(f.expand("Will delete DaemonSet $NS/kube-proxy"), f.expand("Will delete ConfigMap $NS/other"))
	f.expectLive("daemonset/kube-proxy", "{.kind}", "")
	f.expectLive("configmap/other", "{.kind}", "")

	f.Use(tfcli.Env(f.cluster.User(t, f.ns, kubetest.Rule("", "configmaps", "get")).Env()...))
	f.PlanFails().Expect("Cannot read DaemonSet", "forbidden")
	f.Use(tfcli.Env(f.access.Env()...))
	f.deploy(daemons)
	f.Destroy("-refresh=false")
	f.expectLive("daemonset/kube-proxy", "{.kind}", "DaemonSet")
}

func TestAbsentRefusesWhatIsInUse(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "ConfigMap", "claimed", "  labels: {terraform-provider-ensure/claim: c, terraform-provider-ensure/owner: platform}"),
		object("v1", "ConfigMap", "wanted"))
	f.write(absent("wanted", "v1", "ConfigMap", "wanted"), block("wanted", object("v1", "ConfigMap", "wanted")))
	f.PlanFails().Expect("Remove one of the blocks")

	f.write(absent("claimed", "v1", "ConfigMap", "claimed"), absent("namespace", "v1", "Namespace", "$NS"))
	f.ApplyFails().Expect(f.expand("Apply may refuse to delete Namespace $NS"), f.expand("Cannot delete Namespace $NS"),
		f.expand("ConfigMap $NS/claimed (Terraform manages it"), `of the owner "platform" manages it`)
	f.expectLive("configmap/claimed", "{.kind}", "ConfigMap")
	f.expectLive("namespace/$NS", "{.status.phase}", "Active")
}
