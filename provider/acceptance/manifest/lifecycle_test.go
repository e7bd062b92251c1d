package manifest_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider"
)

func TestManyKindsInOneApply(t *testing.T) {
	f := setup(t)
	f.write(
		block("crd", crd("Namespaced")),
		block("widget", object("$NS.example.com/v1beta1", "Widget", "w",
			"spec: {size: 1, values: [a, b], template: {spec: {ports: [{port: 22}, {port: 80}]}}}"), after("crd")),
		block("class", "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/none}"),
		block("service", object("v1", "Service", "web", "spec:", "  ports: [{name: http, port: 80}]", "  type: NodePort")),
		block("claim", object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}")),
		block("role", object("rbac.authorization.k8s.io/v1", "Role", "system:reader", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)),
		block("db", workload("StatefulSet", "db", "  volumeClaimTemplates: []")),
		block("job", job("migrate", "migrate")),
		`resource "terraform_data" "dependent" { input = ensure_kubernetes_manifest.widget.id }`,
	)
	f.Apply().Expect("9 added").ExpectNot("Warning")
	f.ExpectEmptyPlan().ExpectNot("Warning")
	f.expectAttr("class", "id", "storage.k8s.io/v1/StorageClass/$NS")
	f.expectAttr("class", "status", "{}")
	f.expectAttr("service", "uid", f.get("service/web", "{.metadata.uid}"))
	for name, want := range map[string]string{"crd": `"type":"Established"`, "db": `"readyReplicas":1`, "job": `"type":"Complete"`} {
		if status := f.Attr(resourceType+"."+name, "status"); !strings.Contains(status, want) {
			t.Errorf("the status of %s lacks %s: %s", name, want, status)
		}
	}

	uid := f.Attr(resourceType+".widget", "uid")
	f.edit("/v1beta1", "/v1", "[a, b]", "[b, a]", "http, port: 80", "http, port: 8080", "  type: NodePort", "")
	f.Apply().Expect("0 added, 3 changed, 0 destroyed")
	f.ExpectEmptyPlan()
	f.expectAttr("widget", "uid", uid)
	f.ExpectAttr("terraform_data.dependent", "output.value", f.Expand("$NS.example.com/v1/Widget/$NS/w"))
	f.expectLive("widgets.$NS.example.com/w", "{.spec.values}", `["b","a"]`)
	f.expectLive("service/web", "{.spec.type} {.spec.ports[*].port}", "ClusterIP 8080")

	f.Kubectl("patch", f.Expand("widgets.$NS.example.com/w"), "--type=merge", "-p", `{"spec":{"values":["a","b"]}}`)
	f.ExpectChanges().Expect("- spec: {size: 1, values: [a, b],", "1 to change")

	f.Destroy().ExpectMatch(`May stay: [^:]*CustomResourceDefinition`)
	if left := f.Kubectl("get", "statefulsets,jobs,pods,services,roles", "-o", "name"); left != "" {
		t.Errorf("destroy left %s", left)
	}
}

const commented = `# The web server.
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: $NS
  name: web
spec:
  replicas: 1 # For now.
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: app
        image: 'web:1'
        resources:
          limits: {cpu: 0.5, memory: 1024Mi}
        env:
        - name: MODE
          value: "on"
        - name: GONE
          value: soon`

var changedLine = regexp.MustCompile(`(?m)^ {10}([+-]) +(.*)$`)

func TestDriftIsALineDiff(t *testing.T) {
	f := setup(t)
	f.write(block("web", commented))
	f.Apply()

	f.edit("# For now.", "", "cpu: 0.5, memory: 1024Mi", `memory: 1Gi, cpu: "500m"`, "'web:1'", "web:1")
	f.ExpectEmptyPlan()

	f.write(block("web", commented))
	f.Kubectl("patch", "deployment/web", "-p", `{"spec":{"replicas":2,"minReadySeconds":1,"template":{"spec":{"containers":[
		{"name":"app","image":"web:2","env":[{"name":"GONE","$patch":"delete"},{"name":"THEIRS","value":"x"}]}]}}}}`)
	planned := f.ExpectChanges()
	var lines []string
	for _, m := range changedLine.FindAllStringSubmatch(planned.Stdout, -1) {
		lines = append(lines, m[1]+" "+m[2])
	}
	want := []string{
		"- replicas: 2 # For now.", "+ replicas: 1 # For now.", "- image: 'web:2'", "+ image: 'web:1'",
		"+ - name: GONE", "+ value: soon",
	}
	if diff := lines[:min(len(lines), len(want))]; !slices.Equal(diff, want) {
		t.Errorf("the diff is %q, want %q:\n%s", lines, want, planned.Stdout)
	}
	planned.ExpectNot("THEIRS", "minReadySeconds")
}

func TestWhatReplaces(t *testing.T) {
	f := setup(t)
	f.write(
		block("implicit", "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS-a}}"),
		block("explicit", "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS-b, namespace: default}, data: {k: a}}"),
		block("global", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, namespace: one}}"),
		block("renamed", object("v1", "ConfigMap", "before")),
		block("moved", "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS-c}}"),
		block("retyped", object("v1", "ServiceAccount", "same")),
		block("namespace", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-old}}"),
	)
	f.Apply()
	f.expectAttr("implicit", "id", "v1/ConfigMap/default/$NS-a")
	f.expectAttr("global", "id", "rbac.authorization.k8s.io/v1/ClusterRole/$NS")

	f.edit("$NS-a}", "$NS-a, namespace: default}", ", namespace: default}, data: {k: a}", "}, data: {k: b}", "namespace: one", "namespace: two",
		"name: before", "name: after", "$NS-c}", "$NS-c, namespace: $NS}", "ServiceAccount", "Secret", "$NS-old", "$NS-new")
	f.Plan().Expect("4 to add, 1 to change, 4 to destroy", "explicit will be updated in-place",
		"renamed must be replaced", "moved must be replaced", "retyped must be replaced").ExpectNot("implicit will", "global will")
}

func TestUnknownManifest(t *testing.T) {
	f := setup(t)
	f.write(`resource "terraform_data" "text" { input = "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: a, namespace: $NS}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}" }
resource "ensure_kubernetes_manifest" "x" { manifest = terraform_data.text.output }
resource "terraform_data" "dependent" { input = ensure_kubernetes_manifest.x.id }`)
	f.Apply()
	uid := f.Attr(resourceType+".x", "uid")

	f.edit("autoscaling/v1", "autoscaling/v2", "maxReplicas: 2", "maxReplicas: 3")
	f.Apply().Expect("x will be updated in-place", "0 destroyed")
	f.ExpectAttr("terraform_data.dependent", "output.value", f.Expand("autoscaling/v2/HorizontalPodAutoscaler/$NS/a"))

	f.edit("name: a", "name: b", "maxReplicas: 3", "maxReplicas: 4")
	f.ApplyFails().Expect("x will be updated in-place", "The manifest no longer names", "writes nothing")
	f.expectLive("hpa", "{.items[*].metadata.uid} {.items[*].spec.maxReplicas}", uid+" 3")

	f.Apply().Expect("x must be replaced")
	f.expectLive("hpa", "{.items[*].metadata.name}", "b")
}

func TestImmutableFields(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "ConfigMap", "theirs", "immutable: true", "data: {k: a}"))
	f.write(block("job", job("migrate", "one")), block("theirs", object("v1", "ConfigMap", "theirs", "data: {k: b}")))
	f.ApplyFails().Expect("Apply will refuse", "data is immutable, and the configuration changes data.k.")
	f.ExpectState(resourceType + ".job")

	f.write(block("job", job("migrate", "two")))
	f.ApplyFails().Expect("spec.template is immutable", "-replace")
	f.Apply("-replace=" + resourceType + ".job")
	f.expectLive("job/migrate", "{.spec.template.spec.containers[0].image} {.status.succeeded}", "two 1")
}

func TestWaits(t *testing.T) {
	f := setup(t)
	f.deployCRD()
	widget := func(name string, lines ...string) string {
		return object("$NS.example.com/v1", "Widget", name, lines...)
	}
	f.deploy(
		widget("behind", "status: {observedGeneration: 0}"),
		widget("unready", `status: {conditions: [{type: Ready, status: "False", message: warming up}]}`),
		widget("stalled", `status: {conditions: [{type: Stalled, status: "True", message: out of parts}]}`),
		widget("fine", `status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`),
	)
	const soon = `timeouts { create = "10s" }`
	f.write(
		block("behind", widget("behind"), soon), block("unready", widget("unready"), soon),
		block("stalled", widget("stalled")), block("fine", widget("fine")),
		block("fleeting", job("fleeting", "migrate")+"\n  ttlSecondsAfterFinished: 0"),
		block("job", job("migrate", "crash")),
		block("db", workload("StatefulSet", "invalid")),
		block("never", object("v1", "ConfigMap", "c"), `wait_for = "Ready"`, soon),
	)
	f.ApplyFails().Expect(f.Expand("Job failed: Job $NS/migrate"), "BackoffLimitExceeded", "exit code 1", "InvalidImageName", "it has no Ready condition yet",
		"has not yet seen the change", "warming up", "out of parts", "fine: Creation complete", "fleeting: Creation complete")
}

func TestCRDAndItsObjectsChangeInOneApply(t *testing.T) {
	f := setup(t)
	f.write(block("crd", crd("Namespaced")),
		block("grown", object("$NS.example.com/v1", "Widget", "grown", "spec: {size: 1}"), after("crd")),
		block("promoted", object("$NS.example.com/v1beta1", "Widget", "promoted", "spec: {size: 9}"), after("crd")))
	f.Apply()
	f.edit("size: {", "weight: {type: integer}, size: {", "size: 1", "size: 1, weight: 2", "v1beta1", "v2", "size: 9", "")
	f.Write("new.tf", f.Expand(block("new", object("$NS.example.com/v1", "Widget", "new", "spec: {weight: 3}"), after("grown"))))
	f.Apply().Expect("1 added, 3 changed, 0 destroyed", "unless its CRD has changed by then")
	f.ExpectEmptyPlan()
	f.expectLive("widgets.$NS.example.com", "{.items[*].spec.weight} {.items[*].spec.size}", "2 3 1")
}

func TestPruneAndPreventRestart(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "ConfigMap", "c", "data: {kept: a, old: b}"), workload("StatefulSet", "db"))
	f.Kubectl("rollout", "status", "statefulset/db")
	f.write(block("c", object("v1", "ConfigMap", "c", "data: {kept: a}"), "prune_on_adopt = true"),
		block("db", workload("StatefulSet", "db"), "prevent_restart = true"))
	f.Apply().Expect("data.old (removed)", "Its pods will not restart")
	f.expectLive("configmap/c", "{.data}", `{"kept":"a"}`)
	f.edit(`image: "db"`, `image: "db:2"`)
	f.PlanFails().Expect("would restart running pods: spec.template.spec.containers[name=app].image")
}

func TestCustomResourceExample(t *testing.T) {
	f := setup(t)
	f.copyExample("manifest/custom-resource", "main.tf", "crd.yaml")
	apply := f.StartApply()
	apply.AwaitOutput("orders: Creating")
	apply.Until(func() bool {
		_, err := f.Cluster.RunKubectl(t.Context(), "", "patch", "queues.example.com/orders", "--subresource=status", "--type=merge", "-p",
			`{"status":{"address":"orders.local","conditions":[{"type":"Ready","status":"True"}]}}`)
		return err == nil
	})
	apply.Wait().ExpectSuccess().Expect(`address = "orders.local"`)
}

func TestExampleInANewNamespace(t *testing.T) {
	f := setup(t)
	f.NS += "-new"
	f.copyExample("resources/"+resourceType, "resource.tf")
	f.Apply()
	f.ExpectEmptyPlan()
	f.expectLive("serviceaccount/default", "{.automountServiceAccountToken}", "false")
}

func TestWithPluginTesting(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	ns := c.Namespace(t)
	const address = resourceType + ".x"
	config := func(value string) string {
		return tfcli.RequiredProviders + `provider "ensure" {
  kubernetes { config_path = "` + c.Kubeconfig + `" }
}
` + strings.ReplaceAll(block("x", object("v1", "ConfigMap", "c", "data: {k: "+value+"}")), "$NS", ns)
	}
	resource.UnitTest(t, resource.TestCase{
		ProtoV5ProviderFactories: map[string]func() (tfprotov5.ProviderServer, error){
			"ensure": func() (tfprotov5.ProviderServer, error) { return provider.New("test"), nil },
		},
		Steps: []resource.TestStep{
			{Config: config("a"), Check: resource.TestCheckResourceAttr(address, "id", "v1/ConfigMap/"+ns+"/c")},
			{Config: config("b"), ConfigPlanChecks: resource.ConfigPlanChecks{
				PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate)},
			}},
		},
	})
	if got := c.Kubectl(t, "get", "-n", ns, "configmap/c", "--ignore-not-found"); got != "" {
		t.Errorf("destroy left %s", got)
	}
}
