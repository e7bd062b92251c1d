package deployment_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const danglingMount = "volume_mount {\nname = \"nope\"\nmount_path = \"/x\"\n}"

// later makes terraform_data.later.output a value that is unknown until apply.
func later(value string) string {
	return `resource "terraform_data" "later" { input = "` + value + `" }`
}

const laterValue = "${terraform_data.later.output}"

func (f *fixture) expectNoWrites() {
	f.T.Helper()
	if writes := f.Proxy.Requests(faults.Writes); len(writes) > 0 {
		f.T.Errorf("unexpected writes: %v", writes)
	}
}

func TestAnInvalidSpecFailsAtPlan(t *testing.T) {
	f := setup(t)
	f.write(web{container: danglingMount})
	f.PlanFails().Expect(`volumeMounts[0].name: Not found: "nope"`)
	f.write(web{resource: `create_only = ["spec.template.spec.container[name=app].image"]`})
	f.PlanFails().Expect("matches nothing in the configuration", "containers, not container")
	f.expectNoWrites()

	f.write(web{})
	f.Apply()
	f.write(web{container: danglingMount})
	f.PlanFails().Expect(`containers[name=app].volumeMounts[mountPath=/x].name: Not found: "nope"`)
}

func TestPlanToleratesUnknownValues(t *testing.T) {
	f := setup(t)
	unknown := func(value string) web {
		return web{
			head: later(value), image: "nginx:" + laterValue, metadata: `labels = { v = "v` + laterValue + `" }`,
			container: `dynamic "env" {
  for_each = split(",", terraform_data.later.output)
  content { name = "V${env.value}" }
}`,
		}
	}
	f.deploy(existing("", "", ""))
	f.converge(unknown("1")).Expect("Will adopt", "Values that are not yet known may change it further")
	f.converge(unknown("2")).Expect("updated in-place")
	f.expectLive("nginx:2", `"V2"`, `!"V1"`)
}

func TestPlanToleratesUnknownBlocks(t *testing.T) {
	f := setup(t)
	f.deploy(existing("", "", ""))
	uid := f.live().UID
	for _, n := range []string{"2", "3"} {
		f.Config(later(n), `resource "ensure_kubernetes_deployment" "web" {
  dynamic "metadata" {
    for_each = split(",", terraform_data.later.output)
    content {
      name      = "web"
      namespace = "`+f.NS+`"
      labels    = { size = metadata.value }
    }
  }
  dynamic "spec" {
    for_each = split(",", terraform_data.later.output)
    content { replicas = spec.value }
  }
}`)
		f.Apply().Expect("0 destroyed")
		f.ExpectEmptyPlan()
		if live := f.live(); live.UID != uid || live.Labels["size"] != n || fmt.Sprint(*live.Spec.Replicas) != n {
			t.Fatalf("want the same Deployment with size %s, got %v", n, live)
		}
	}
}

func TestWhatDependsOnTheGenerationFollowsInTheSameRun(t *testing.T) {
	f := setup(t)
	const hook = `resource "terraform_data" "hook" { triggers_replace = ` + address + `.metadata[0].generation }`
	f.converge(web{head: hook})
	f.converge(web{head: hook, metadata: `labels = { a = "b" }`}).Expect("0 added, 1 changed, 0 destroyed")
	f.converge(web{head: hook, image: "nginx:2"}).Expect("1 added, 1 changed, 1 destroyed")
	f.converge(web{head: hook, image: "nginx:2", metadata: `annotations = { a = "b" }`}).Expect("1 added, 1 changed, 1 destroyed")
}

func TestPlanToleratesAMissingNamespace(t *testing.T) {
	f := setup(t)
	f.NS += "-later"
	f.write(web{})
	f.Plan("-out=plan").ExpectNot("Warning")
	f.ApplyFails().Expect("Create the namespace first")
	f.Cluster.Kubectl(t, "create", "namespace", f.NS)
	f.Apply()
}

func TestPlanWithReadOnlyCredentials(t *testing.T) {
	f := setup(t)
	reader := tfcli.Env(f.Cluster.User(t, f.NS, kubetest.Rule("apps", "deployments", "get")).Env()...)
	f.Use(reader)
	f.write(web{image: "nginx:2"})
	f.Plan().ExpectNot("Warning")
	f.deploy(existing("", "", ""))
	f.Plan().Expect("These fields will change: spec.template.spec.containers[name=app].image Its pods will restart")

	f.Use(tfcli.Env(f.Cluster.Env()...))
	f.Apply()
	f.Use(reader)
	f.write(web{image: "nginx:3", resource: "prevent_restart = true"})
	f.PlanFails().Expect("would restart running pods: spec.template.spec.containers[name=app].image")
}

func newSelector(w web, namespace string) string {
	return strings.ReplaceAll(w.hcl(namespace), `app = "web"`, `app = "other"`)
}

func TestANewSelectorReplacesWhatWasCreated(t *testing.T) {
	f := setup(t)
	f.write(web{})
	f.Apply()
	uid := f.live().UID
	f.Config(newSelector(web{}, f.NS))
	f.Apply().ExpectMatch(`selector \{ # forces replacement`).ExpectNot("Warning")
	if f.live().UID == uid {
		t.Error("it was not replaced")
	}
	f.ExpectAttr(address, "origin", "created")
}

func TestPreventRestart(t *testing.T) {
	f := setup(t)
	const guard = "prevent_restart = true"
	f.deploy(existing("", "", ""))
	check := f.undisturbed()
	f.write(web{image: "nginx:2", resource: guard})
	f.PlanFails().Expect("prevent_restart is set", "containers[name=app].image")
	f.write(web{head: later("2"), image: "nginx:" + laterValue, resource: guard})
	f.ApplyFails().Expect("Plan: 2 to add", "prevent_restart is set", "containers[name=app].image")
	f.expectNoWrites()

	kept := web{resource: guard + "\non_destroy = \"delete\""}
	f.write(kept)
	f.Apply()
	const refusal = "replacing the object would stop its pods"
	f.PlanFails("-replace=" + address).Expect(refusal)
	f.Config(newSelector(kept, f.NS))
	f.PlanFails().Expect(refusal)
	f.Config(strings.Replace(kept.hcl(f.NS), `name      = "web"`, `name = "renamed"`, 1))
	f.PlanFails().Expect(refusal)
	check()
}

func TestAnUnknownValueThatTurnsOutUnchanged(t *testing.T) {
	f := setup(t)
	edition := func(n, cpu string) web {
		return web{
			head: "resource \"terraform_data\" \"later\" {\ninput = \"x\"\ntriggers_replace = " + n + "\n}", image: "nginx:" + n,
			resource: `create_only = ["spec.template.spec.containers[name=app].image"]`,
			container: `working_dir = "/` + laterValue + `"
resources { limits = { cpu = "` + cpu + `" } }`,
		}
	}
	f.write(edition("1", "0.5"))
	f.Apply()
	f.converge(edition("2", "500m"))
	f.expectLive("nginx:1", `"/x"`)
}

func TestAnEmptyNamespaceIsNoMove(t *testing.T) {
	f := setup(t)
	for _, replicas := range []string{"0", "1"} {
		config := web{spec: "replicas = " + replicas, resource: "prevent_restart = true\nwait_for_rollout = false"}.hcl("")
		f.Config(strings.Replace(config, `name      = "web"`, `name = "`+f.NS+`"`, 1))
		f.Apply()
	}
}
