package bundle_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

const (
	otherNamespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: $NS-apps}}\n"
	databaseCRD    = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
)

func database(name string) string {
	return "---\n{apiVersion: $NS.example.com/v1, kind: Database, metadata: {name: " + name + "}}\n"
}

func volumeClaim(metadata string) string {
	return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, " + metadata + "}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"
}

// expectPlanned requires each text under a heading of a bundle's plan.
func (f *fixture) expectPlanned(plan tfcli.Result, heading string, texts ...string) {
	f.T.Helper()
	_, list, _ := strings.Cut(plan.Text, heading+" (")
	for _, next := range []string{"Delete (", "Warning:"} {
		list, _, _ = strings.Cut(list, next)
	}
	for _, text := range texts {
		if !strings.Contains(list, f.Expand(text)) {
			f.T.Errorf("the plan has no %q under %q:\n%s", f.Expand(text), heading, plan)
		}
	}
}

const released = "Release (not deleted)"

func TestPruningKeepsWhatHoldsOtherObjects(t *testing.T) {
	f := setup(t)
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("stays")+otherNamespace+databaseCRD+database("used")+database("unused"))
	f.Apply()
	f.Kubectl("-n", f.NS+"-apps", "create", "secret", "generic", "theirs")
	uid := f.Kubectl("get", f.Expand("databases.$NS.example.com/used"), "-o", "jsonpath={.metadata.uid}")
	f.Cluster.Apply(t, f.NS, f.Expand(volumeClaim("ownerReferences: [{apiVersion: $NS.example.com/v1, kind: Database, name: used, uid: "+uid+"}]")))

	f.write("content.yaml", configMaps("stays"))
	plan := f.Plan()
	f.expectPlanned(plan, released, "Secret $NS-apps/theirs", "PersistentVolumeClaim $NS/data (it holds data)", "CustomResourceDefinition databases")
	plan.Expect(f.Expand(`/Database/$NS/unused" = "delete"`))
	f.Apply()
	f.ExpectEmptyPlan()
	f.ExpectObjects(f.Expand("pvc,databases.$NS.example.com"), "persistentvolumeclaim/data", f.Expand("database.$NS.example.com/used"))
	f.expectActive("$NS-apps")
}

func (f *fixture) expectActive(namespace string) {
	f.T.Helper()
	if phase := f.Kubectl("get", "namespace", f.Expand(namespace), "-o", "jsonpath={.status.phase}"); phase != "Active" {
		f.T.Errorf("the Namespace %s is %s", f.Expand(namespace), phase)
	}
}

func TestDestroyWithoutListKeepsWhatItCannotCheck(t *testing.T) {
	f := setup(t)
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("plain")+otherNamespace+volumeClaim("namespace: $NS-apps")+databaseCRD+database("mine"))
	f.Apply()

	f.Use(tfcli.Env(f.Cluster.User(t, "", kubetest.Rule("*", "*", "get", "create", "patch", "delete")).Env()...))
	plan := f.Plan("-destroy")
	f.expectPlanned(plan, released, "Namespace $NS-apps", "permission to list configmaps in the namespace $NS-apps",
		"permission to list databases.$NS.example.com in all namespaces", "permission to list persistentvolumeclaims in the namespace $NS")
	f.expectPlanned(plan, "Delete", "ConfigMap $NS/plain")
	f.Destroy()
	f.ExpectObjects(f.Expand("configmaps,databases.$NS.example.com"), f.Expand("database.$NS.example.com/mine"))
	f.expectActive("$NS-apps")
}

// Destroy reaches one Namespace before its bundle, and the other after.
func TestDestroyRemovesANamespaceWithABundleInside(t *testing.T) {
	f := setup(t)
	f.write("content.yaml", strings.ReplaceAll(configMaps("settings")+deployment("nginx"), ", namespace: $NS", ""))
	const namespaces = `resource "ensure_kubernetes_manifest" "first" {
  manifest = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-first}}"
  #after
}
resource "ensure_kubernetes_manifest" "last" {
  manifest = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-last}}"
}
`
	f.write("namespaces.tf", namespaces)
	f.Apply()
	f.Edit("namespaces.tf", "#after", "depends_on = [ensure_kubernetes_bundle.first]")
	f.write("main.tf", strings.Replace(block("first"), "$NS", "$NS-first", 1)+
		strings.Replace(block("last", "depends_on = [ensure_kubernetes_manifest.last]"), "$NS", "$NS-last", 1))
	f.Apply()

	f.Destroy("-parallelism=1").Expect(f.Expand("Deleted Namespace $NS-first")).ExpectNot("Will stay")
	if left := f.Kubectl("get", "namespace", f.NS+"-first", f.NS+"-last", "--ignore-not-found", "-o", "name"); left != "" {
		t.Errorf("these are left: %s", left)
	}
}
