package deployment_test

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider"
)

func inProcess() map[string]func() (tfprotov5.ProviderServer, error) {
	return map[string]func() (tfprotov5.ProviderServer, error){
		"ensure": func() (tfprotov5.ProviderServer, error) { return provider.New("test"), nil },
	}
}

func providerBlock(t *testing.T, c *kubetest.Cluster) string {
	t.Helper()
	return tfcli.RequiredProviders + `provider "ensure" {
  kubernetes { config_path = "` + c.Kubeconfig + `" }
}`
}

func TestLifecycleUnderResourceTest(t *testing.T) {
	f := setup(t)
	head := providerBlock(t, f.Cluster)
	resource.UnitTest(t, resource.TestCase{
		ProtoV5ProviderFactories: inProcess(),
		Steps: []resource.TestStep{
			{
				Config: web{head: head}.hcl(f.NS),
				Check: resource.ComposeAggregateTestCheckFunc(
					resource.TestCheckResourceAttr(address, "id", f.NS+"/web"),
					resource.TestCheckResourceAttr(address, "origin", "created"),
					resource.TestCheckResourceAttr(address, "ready", "true"),
					resource.TestCheckResourceAttrPair(address, "uid", address, "metadata.0.uid"),
				),
			},
			{
				Config: web{head: head, image: "nginx:2"}.hcl(f.NS),
				Check:  resource.TestCheckResourceAttr(address, "metadata.0.generation", "2"),
			},
		},
		CheckDestroy: func(*terraform.State) error {
			if f.exists() || len(f.Cluster.Pods(t, f.NS)) > 0 {
				t.Error("destroy left the Deployment or its pods")
			}
			return nil
		},
	})
}

func peerConfig(t *testing.T, namespace, typeName string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/peer.tf")
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer("kubernetes_deployment_v1", typeName, `"default"`, `"`+namespace+`"`).Replace(string(text))
}

func TestPeerConfigurationAppliesWithOnlyTheTypeChanged(t *testing.T) {
	f := setup(t)
	f.Kubectl("create", "serviceaccount", "rich")
	f.Config(peerConfig(t, f.NS, "ensure_kubernetes_deployment"))
	f.Apply().ExpectNot("Warning")
	f.ExpectEmptyPlan()
	pod := f.named("rich").Spec.Template.Spec
	if mode := pod.Volumes[0].ConfigMap.DefaultMode; *mode != 0o440 || pod.EnableServiceLinks != nil {
		t.Errorf("mode %o, enableServiceLinks %v", *mode, pod.EnableServiceLinks)
	}
}

func TestAdoptingAMatchRestartsNothing(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		t.Helper()
		f := newFixture(t, cli)
		f.deploy(existing("replicas: 2", "hostUsers: false", `resources: {limits: {memory: 1Gi}}`))
		check := f.undisturbed()
		f.converge(web{container: `resources { limits = { memory = "1024Mi" } }`}).
			Expect("Will adopt Deployment "+f.NS+"/web", "No field will change", "Its pods will not restart")
		f.ExpectAttr(address, "origin", "adopted")
		f.Destroy().Expect("Will stay", "Left in place")
		check()
		if labels := f.live().Labels; len(labels) > 0 {
			t.Errorf("release left %v", labels)
		}
	})
}

func TestAdoptingWhatDiffersConvergesAndKeepsTheRest(t *testing.T) {
	f := setup(t)
	f.deploy(strings.Replace(existing("replicas: 3", "volumes: [{name: old, emptyDir: {}}]", "env: [{name: OLD, value: kept-secret}]"),
		"name: web}", `name: web, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: shop}}`, 1))
	f.converge(web{image: "nginx:2"}).
		Expect(`Helm (release "shop")`, "These fields will change: spec.template.spec.containers[name=app].image Its pods will restart",
			"spec.template.spec.containers[name=app].env[name=OLD]", "spec.template.spec.volumes[name=old]").
		ExpectNot("kept-secret")
	f.expectLive(`"nginx:2"`, `"replicas":3`, `"OLD"`, `"old"`)
}

func TestPartialConfiguration(t *testing.T) {
	f := setup(t)
	partial := func(spec string) {
		f.Config(`resource "ensure_kubernetes_deployment" "web" {
  metadata {
    name      = "web"
    namespace = "` + f.NS + `"
  }
  ` + spec + `
}`)
	}
	partial("spec { replicas = 3 }")
	f.ApplyFails().Expect("Apply will fail, unless it exists by then", "spec.selector is missing", "spec.template.spec.containers is missing")
	f.ExpectState()

	f.deploy(existing("", "", "args: [a]"))
	f.Apply()
	f.expectLive(`"replicas":3`, `"args":["a"]`)
	f.ExpectEmptyPlan()

	check := f.undisturbed()
	partial("")
	f.Apply()
	f.Destroy()
	check()
}

func TestGenerateNameNeverAdopts(t *testing.T) {
	f := setup(t)
	f.Config(strings.Replace(web{resource: "count = 2"}.hcl(f.NS), `name      = "web"`, `generate_name = "web-"`, 1))
	f.Proxy.Once(faults.All(faults.Writes, faults.Method("POST")), faults.LoseReply())
	f.Apply()
	f.ExpectEmptyPlan()
	if names := strings.Fields(f.Kubectl("get", "deployments", "-o", "name")); len(names) != 2 {
		t.Fatalf("Deployments: %v", names)
	}
	for _, instance := range f.Addresses() {
		f.ExpectAttr(instance, "origin", "created")
		f.named(f.Attr(instance, "metadata.0.name"))
	}
}

// The budget is what hashicorp/kubernetes needs: 5, 2, 7 and 4.
func TestRequestCounts(t *testing.T) {
	f := setup(t)
	expect := func(what string, most int, run func(...string) tfcli.Result) {
		f.Proxy.ClearLog()
		run()
		diagnosis := func(r faults.Request) bool { return r.Query.Has("labelSelector") } // Only on a slow machine.
		identity := faults.PathContains("/namespaces/kube-system")                       // Once for each run, however many objects it has.
		if n := f.Proxy.Count(identity); n > 2 {
			t.Errorf("%s asked %d times which cluster this is", what, n)
		}
		search := func(r faults.Request) bool { // Also once for each run.
			return slices.Contains([]string{"persistentvolumeclaims", "configmaps", "secrets"}, path.Base(r.Path))
		}
		if n := f.Proxy.Count(search); n > 3 {
			t.Errorf("%s took %d requests to search for what it owns", what, n)
		}
		if requests := f.Proxy.Requests(faults.All(faults.Not(diagnosis), faults.Not(identity), faults.Not(search))); len(requests) > most {
			t.Errorf("%s took more than %d requests: %v", what, most, requests)
		}
	}
	f.write(web{})
	expect("create", 5, f.Apply)
	expect("plan", 1, f.ExpectEmptyPlan)
	f.write(web{image: "nginx:2"})
	expect("update", 6, f.Apply)
	expect("destroy", 4, f.Destroy)
}
