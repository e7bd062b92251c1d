package manifest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/tfcli"
)

func importBlock(name, id string) string {
	return fmt.Sprintf("import {\nto = %s.%s\nid = %q\n}\n", resourceType, name, id)
}

// unchanged returns a check that objects are as they are now, but for the marker.
func (f *fixture) unchanged(objects ...string) func() {
	f.T.Helper()
	snapshot := func() []string {
		var list unstructured.UnstructuredList
		args := strings.Fields(f.Expand("get -o json " + strings.Join(objects, " ")))
		if err := json.Unmarshal([]byte(f.Kubectl(args...)), &list); err != nil {
			f.T.Fatal(err)
		}
		var texts []string
		for _, o := range list.Items {
			labels := o.GetLabels()
			delete(labels, adopt.ClaimLabel)
			o.SetLabels(nil)
			o.SetResourceVersion("")
			delete(o.Object, "status")
			texts = append(texts, fmt.Sprint(o.Object, labels))
		}
		return texts
	}
	before := snapshot()
	return func() {
		f.T.Helper()
		for i, now := range snapshot() {
			if now != before[i] {
				f.T.Errorf("an object changed:\nbefore: %s\nafter:  %s", before[i], now)
			}
		}
	}
}

func TestGeneratedConfiguration(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		const password = "live-password-1"
		f := newFixture(t, cli)
		f.deployCRD()
		f.deploy(
			object("v1", "ConfigMap", "c", `data: {script: "echo ${HOME} %{x}\n", "on": "yes"}`),
			object("v1", "Secret", "s", `  annotations: {example.com/original: '{"k":"`+encoded(password)+`"}'}`, "stringData: {k: "+password+"}"),
			object("v1", "Service", "web", "spec: {type: NodePort, ports: [{port: 80}]}"),
			object("v1", "Service", "headless", "spec: {clusterIP: None, selector: {app: db}}"),
			workload("StatefulSet", "db", "  replicas: 0",
				"  volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"),
			workload("DaemonSet", "agent"),
			job("migrate", "migrate"),
		)
		f.Kubectl("wait", "--for=condition=Complete", "job/migrate")
		check := f.unchanged("crd/widgets.$NS.example.com", "configmap/c", "secret/s", "service/web", "service/headless",
			"statefulset/db", "daemonset/agent", "job/migrate", "namespace/$NS")
		f.write(`provider "ensure" {}`, // It tells the CLI whose type this is.
			importBlock("crd", "apiextensions.k8s.io/v1/CustomResourceDefinition/widgets.$NS.example.com"),
			importBlock("config", "v1/ConfigMap/$NS/c"),
			importBlock("secret", "apiVersion=v1,kind=Secret,namespace=$NS,name=s"),
			importBlock("web", "v1//Service//web//$NS"),
			importBlock("headless", "v1/Service/$NS/headless"),
			importBlock("db", "apps/v1//StatefulSet//db//$NS"),
			importBlock("agent", "apps/v1/DaemonSet/$NS/agent"),
			importBlock("job", "batch/v1/Job/$NS/migrate"),
			importBlock("namespace", "apiVersion=v1,kind=Namespace,namespace=default,name=$NS"),
		)
		planned := f.Plan("-generate-config-out=generated.tf")
		generated := f.Read("generated.tf")
		for _, noise := range []string{
			"uid", "resourceVersion", "conditions", "phase", "loadBalancer", "creationTimestamp", "last-applied", "finalizers", "kubernetes.io/", "clusterIPs", "ipFamil",
			"nodePort", "targetPort", "TrafficPolicy", "conversion", "listKind", "job-name", "completionMode", "updateStrategy", "RetentionPolicy",
			"terminationMessage", `"10.`, "Opaque",
		} {
			if strings.Contains(generated, noise) {
				t.Errorf("the generated configuration has %q", noise)
			}
		}
		if !strings.Contains(generated, `clusterIP = "None"`) || t.Failed() {
			t.Errorf("the generated configuration is:\n%s", generated)
		}
		f.Apply().Expect("9 imported, 0 added, 9 changed, 0 destroyed")
		f.ExpectEmptyPlan().ExpectNot("Warning")
		check()
		f.expectAttr("namespace", "id", "v1/Namespace/$NS")
		expectHidden(t, []string{password}, map[string]string{
			"the plan": planned.Text, "the configuration": generated, "state": f.Read("terraform.tfstate"),
		})
	})
}

func TestImportExamples(t *testing.T) {
	f := setup(t, newest)
	f.deploy(object("v1", "ConfigMap", "settings", "data: {currency: EUR, theirs: x}"), workload("Deployment", "web"))
	f.copyExample("resources/"+resourceType, "resource.tf", "import.sh", "import-by-string-id.tf", "import-by-identity.tf")
	f.write(block("web", workload("Deployment", "web")), `import {
  to       = ensure_kubernetes_manifest.web
  identity = { group = "apps", kind = "Deployment", namespace = "$NS", name = "web" }
}`)
	f.Run(strings.Fields(f.Read("import.sh"))[1:]...)
	f.Apply().Expect("3 imported, 0 added, 4 changed, 0 destroyed")
	f.ExpectEmptyPlan()
	f.expectLive("configmap/settings", "{.data.theirs}", "x")
	f.expectLive("deployment/web", "{.metadata.generation}", "1")
	f.expectAttr("web", "id", "apps/v1/Deployment/$NS/web")
	f.expectAttr("web", "manifest", workload("Deployment", "web")+"\n")
}

func TestImportRefusals(t *testing.T) {
	f := setup(t, newest)
	f.write(
		block("short", object("v1", "ConfigMap", "a")), importBlock("short", "$NS/a"),
		block("absent", object("v1", "ConfigMap", "b")), importBlock("absent", "v1/ConfigMap/$NS/b"),
		block("kind", object("v1", "ConfigMap", "c")), "import {\nto = ensure_kubernetes_manifest.kind\nidentity = { kind = \"Deployment\", name = \"c\" }\n}",
	)
	f.PlanFails().Expect("is not of the form apiVersion/kind/namespace/name", "Cannot import non-existent remote object",
		`kind Deployment in the API group ""`)
}

func TestQuery(t *testing.T) {
	f := setup(t, newest)
	const password = "live-password-1"
	f.deploy(
		object("v1", "Secret", "listed", "  labels: {app: web}", "stringData: {k: "+password+"}"),
		object("v1", "Secret", "unlabelled"),
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, labels: {test: $NS}}}",
	)
	check := f.unchanged("secret/listed", "clusterrole/$NS")
	f.write(`provider "ensure" {}`)
	f.copyExample("list-resources/"+resourceType, "list-resource.tfquery.hcl")
	f.Write("roles.tfquery.hcl", f.Expand(`list "ensure_kubernetes_manifest" "roles" {
  provider = ensure
  config {
    api_version    = "rbac.authorization.k8s.io/v1"
    kind           = "ClusterRole"
    label_selector = "test in ($NS)"
  }
}`))
	listed := f.Run("query", "-generate-config-out=generated.tf").
		Expect(f.Expand("v1/Secret/$NS/listed"), f.Expand("rbac.authorization.k8s.io/v1/ClusterRole/$NS")).ExpectNot("unlabelled")
	f.Apply().Expect("2 imported, 0 added")
	f.ExpectEmptyPlan()
	check()
	expectHidden(t, []string{password}, map[string]string{"the list": listed.Text, "the configuration": f.Read("generated.tf")})
}

// testdata/v0.tfstate was written by the first release, for testdata/v0.tf. Never
// regenerate it: add a file for each new schema version. The objects are put back
// with the state's claims, and only the UIDs, which a server chooses, are replaced.
func TestFrozenState(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		f := newFixture(t, cli)
		for from, to := range map[string]string{"testdata/v0.tf": "main.tf", "testdata/v0.tfstate": "terraform.tfstate"} {
			text, err := os.ReadFile(from)
			if err != nil {
				t.Fatal(err)
			}
			f.Write(to, strings.ReplaceAll(string(text), "frozen", f.NS))
		}
		state := f.Read("terraform.tfstate")
		for _, instance := range f.State().Instances {
			was := instance.Attributes
			f.deploy(was["manifest"])
			name := instance.Identity["kind"] + "/" + instance.Identity["name"]
			uid := f.Kubectl("label", name, adopt.ClaimLabel+"="+was["claim"], "-o", "jsonpath={.metadata.uid}")
			state = strings.ReplaceAll(state, was["uid"], strings.TrimSpace(uid))
		}
		f.Write("terraform.tfstate", state)
		f.ExpectEmptyPlan().ExpectNot("Warning")
		f.Destroy().Expect("4 destroyed")
		f.expectLive("secret/database", "{.metadata.name}", "database") // It was adopted.
		f.expectLive("configmap/settings", "{.metadata.name}", "")
	})
}
