package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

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
		block("forced", namespace("$NS-forced"), `on_destroy = "delete"`), block("imports", namespace("$NS-imports")), block("foreign", namespace("$NS-foreign"))}
	f.write(containers...)
	f.Apply()
	f.Kubectl("-n", f.NS+"-shared", "create", "configmap", "found")
	f.write(append(containers, // With no depends_on.
		block("widget", inNamespace("$NS-whole", object("$NS.example.com/v1", "Widget", "w"))),
		block("settings", inNamespace("$NS-whole", object("v1", "ConfigMap", "settings"))),
		block("found", inNamespace("$NS-shared", object("v1", "ConfigMap", "found"))))...)
	f.Apply()
	f.Cluster.Apply(t, f.NS+"-forced", "---\n{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {helm.sh/resource-policy: keep}}}")
	f.Kubectl("-n", f.NS+"-foreign", "create", "secret", "generic", "theirs")
	f.Kubectl("-n", f.NS+"-imports", "create", "configmap", "imported")
	f.Write("imported.tf", f.Expand(block("imported", inNamespace("$NS-imports", object("v1", "ConfigMap", "imported")), after("imports"))))
	f.Import(resourceType+".imported", f.Expand("v1/ConfigMap/$NS-imports/imported"))

	f.Destroy("-parallelism=1").Expect(f.Expand(`May stay: ensure_kubernetes_manifest "v1/Namespace/$NS-shared"`), f.Expand("Left in place: Namespace $NS-shared"),
		f.Expand("ConfigMap $NS-shared/found (")).
		Expect(f.Expand("ConfigMap $NS-imports/imported"), f.Expand("Secret $NS-foreign/theirs"), "with everything in it").
		ExpectMatch(`Will stay: [^:]*-foreign`)
	f.ExpectState()
	f.expectLive("namespace/$NS-whole", "{.kind}", "")
	f.expectLive("namespace/$NS-forced", "{.kind}", "")
	f.expectLive("namespace/$NS-imports", "{.status.phase}", "Active")
	f.expectLive("namespace/$NS-foreign", "{.status.phase}", "Active")
	f.expectLive("crd/widgets.$NS.example.com", "{.kind}", "")
	f.expectLive("namespace/$NS-shared", "{.status.phase}", "Active")
	f.Kubectl("-n", f.NS+"-shared", "get", "configmap/found")
}

func absent(label, apiVersion, kind, name string) string {
	return fmt.Sprintf("resource \"ensure_kubernetes_absent\" %q {\napi_version = %q\nkind = %q\nnamespace = \"$NS\"\nname = %q\n}\n", label, apiVersion, kind, name)
}

func TestAbsent(t *testing.T) {
	f := setup(t)
	daemons := workload("DaemonSet", "kube-proxy")
	f.deploy(daemons, object("v1", "ConfigMap", "other"))
	f.copyExample("resources/ensure_kubernetes_absent", "resource.tf")
	f.Write("resource.tf", strings.Replace(f.Read("resource.tf"), "kube-system", f.NS, 1))
	f.write(absent("unserved", "none.example.com/v1", "Widget", "w"), absent("map", "v1", "ConfigMap", "never-there"))
	f.Apply().Expect(f.Expand("Will delete DaemonSet $NS/kube-proxy")).ExpectNot("delete Widget", "delete ConfigMap")
	f.expectLive("daemonset/kube-proxy", "{.kind}", "")
	f.ExpectAttr("ensure_kubernetes_absent.kube_proxy", "id", f.Expand("apps/v1/DaemonSet/$NS/kube-proxy"))
	f.ExpectEmptyPlan()

	f.deploy(daemons)
	f.edit("never-there", "other")
	f.Apply().Expect(f.Expand("Will delete DaemonSet $NS/kube-proxy"), f.Expand("Will delete ConfigMap $NS/other"))
	f.expectLive("daemonset/kube-proxy", "{.kind}", "")
	f.expectLive("configmap/other", "{.kind}", "")

	f.Use(tfcli.Env(f.Cluster.User(t, f.NS, kubetest.Rule("", "configmaps", "get")).Env()...))
	f.PlanFails().Expect("Cannot read DaemonSet", "forbidden")
	f.Use(tfcli.Env(f.Access.Env()...))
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
	f.ApplyFails().Expect(f.Expand("Apply may refuse to delete Namespace $NS"), f.Expand("Cannot delete Namespace $NS"),
		f.Expand("ConfigMap $NS/claimed (Terraform manages it"), `of the owner "platform" manages it`)
	f.expectLive("configmap/claimed", "{.kind}", "ConfigMap")
	f.expectLive("namespace/$NS", "{.status.phase}", "Active")
}

// giveVolume gives a Widget a volume claim, as its operator would.
func (f *fixture) giveVolume(widget string) {
	f.T.Helper()
	f.deploy(object("v1", "PersistentVolumeClaim", widget,
		"  ownerReferences: [{apiVersion: $NS.example.com/v1, kind: Widget, name: "+widget+", uid: "+f.get(widgets+"/"+widget, "{.metadata.uid}")+"}]",
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"))
}

const widgets = "widgets.$NS.example.com"

func widget(name string) string { return object("$NS.example.com/v1", "Widget", name) }

func TestANamespaceAdminDeletesAllButTheOwnerOfAVolume(t *testing.T) {
	f := setup(t)
	f.deployCRD()
	var admin rbacv1.ClusterRole
	if err := json.Unmarshal([]byte(f.Kubectl("get", "clusterrole/admin", "-o", "json")), &admin); err != nil {
		t.Fatal(err)
	}
	f.Use(tfcli.Env(f.Cluster.User(t, f.NS, append(admin.Rules, kubetest.Rule(f.NS+".example.com", "widgets", "*"))...).Env()...))
	f.deploy(widget("theirs"))
	f.giveVolume("theirs")
	blocks := []string{block("used", widget("used")), block("unused", widget("unused")), block("settings", object("v1", "ConfigMap", "settings"))}
	f.write(append(blocks, absent("theirs", "$NS.example.com/v1", "Widget", "theirs"))...)
	f.ApplyFails().Expect("Apply may refuse to delete Widget", "Cannot delete Widget", f.Expand("PersistentVolumeClaim $NS/theirs (it holds data)"))
	f.write(blocks...)
	f.giveVolume("used")

	f.Plan("-destroy").ExpectMatch(`Will stay: [^:]*used`).Expect(f.Expand("PersistentVolumeClaim $NS/used (it holds data)")).ExpectNot("permission")
	f.Destroy()
	f.expectLive(widgets, "{.items[*].metadata.name}", "theirs used")
	f.expectLive("pvc", "{.items[*].metadata.name}", "theirs used")
	f.expectLive("configmap/settings", "{.kind}", "")
}

func TestWithoutListOnlyWhatHoldsNothingIsDeleted(t *testing.T) {
	f := setup(t)
	f.Use(tfcli.Env(f.Cluster.User(t, "", kubetest.Rule("*", "*", "get", "create", "patch", "delete")).Env()...))
	f.write(block("namespace", namespace("$NS-apps")), block("crd", crd("Namespaced")), block("widget", widget("w"), after("crd")),
		block("settings", object("v1", "ConfigMap", "settings")), absent("namespace", "v1", "Namespace", "$NS"))
	f.ApplyFails().Expect(f.Expand("Cannot delete Namespace $NS"), "it needs permission to list")

	f.Plan("-destroy").ExpectMatch(`Will stay: [^:]*Namespace`).ExpectMatch(`Will stay: [^:]*CustomResourceDefinition`).ExpectMatch(`Will stay: [^:]*Widget`).
		Expect(f.Expand("permission to list configmaps in the namespace $NS-apps"), f.Expand("permission to list "+widgets+" in all namespaces"),
			f.Expand("permission to list persistentvolumeclaims in the namespace $NS"))
	f.Destroy()
	f.expectLive("namespace/$NS", "{.status.phase}", "Active")
	f.expectLive("namespace/$NS-apps", "{.status.phase}", "Active")
	f.expectLive(widgets+"/w", "{.kind}", "Widget")
	f.expectLive("configmap/settings", "{.kind}", "")
}
