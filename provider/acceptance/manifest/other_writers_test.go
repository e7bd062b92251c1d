package manifest_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

// Cases in which a vendor, a backup tool or another resource writes the same object.

func patchPod(name, deployment, fields string, lines ...string) string {
	return patch(name, name, object("apps/v1", "Deployment", deployment, "spec: {template: {spec: {"+fields+"}}}"), lines...)
}

func TestDestroyGivesTheVendorsLatestImage(t *testing.T) {
	f := setup(t)
	f.deploy(workload("Deployment", "web"))
	f.write(patchPod("p", "web", "containers: [{name: app, image: fixed}]"))
	f.Apply()
	f.Kubectl("set", "image", "deployment/web", "app=web:2")
	f.Apply()
	f.Destroy().ExpectNot("Not restored")
	f.expectLive("deployment/web", "{..image}", "web:2")
}

func TestAPatchIsRestoredAfterItsObjectCameFromABackup(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "ConfigMap", "settings", "data: {a: theirs}"))
	f.write(patch("p", "p", object("v1", "ConfigMap", "settings", "data: {a: ours}")))
	recreate := func() {
		backup := f.Write("backup.json", f.Kubectl("get", "configmap/settings", "-o", "json"))
		f.Kubectl("replace", "--force", "-f", backup)
	}
	unlabel := func() { f.Kubectl("patch", "configmap/settings", "-p", `{"metadata":{"labels":null}}`) }
	for _, event := range []func(){func() { recreate(); f.Apply() }, recreate, unlabel} {
		f.Apply()
		event()
		f.Destroy().ExpectNot("Not restored")
		f.expectLive("configmap/settings", "{.data.a}{.metadata.labels}", "theirs")
	}
}

func TestASidecarGoesWithItsLastPatch(t *testing.T) {
	f := setup(t)
	f.deploy(workload("Deployment", "web"))
	f.Cluster.AwaitRollout(t, f.NS, "web")
	found := f.snapshot("deployment/web")
	sidecar := patchPod("sidecar", "web", "containers: [{name: log, image: logger}]")
	const env = "containers: [{name: log, env: [{name: X, value: x}]}]"
	f.write(sidecar, patchPod("env", "web", env, "depends_on = ["+patchType+".sidecar]"))
	f.Apply()
	f.write(patchPod("env", "web", env))
	f.Apply()
	f.expectLive("deployment/web", "{..image} {..env[0].name}", "web logger X")
	f.ExpectEmptyPlan()
	f.Destroy().ExpectNot("Not restored")
	f.expectAsFound(found, "deployment/web")
}

func TestTwoPatchesAppendToOneListInOneApply(t *testing.T) {
	f := setup(t)
	f.deploy(workload("Deployment", "web"))
	f.Cluster.AwaitRollout(t, f.NS, "web")
	f.Cluster.Kubelet.Treat(f.NS, "web", "never") // So that each is written during the other's wait.
	const appends = `append = ["spec.template.spec.tolerations"]`
	f.write(patchPod("a", "web", "tolerations: [{key: a}]", appends), patchPod("b", "web", "tolerations: [{key: b}]", appends))
	job := f.StartApply()
	job.Until(func() bool { return len(strings.Fields(f.get("deployment/web", "{..tolerations[*].key}"))) == 2 })
	f.Cluster.Kubelet.Heal(f.NS, "web")
	job.Wait().ExpectSuccess()
	f.ExpectEmptyPlan()
}

func TestARestoreWaitsForItsRollout(t *testing.T) {
	f := setup(t)
	f.deploy(workload("Deployment", "web"))
	f.write(patchPod("p", "web", "containers: [{name: app, image: fixed}]"))
	f.Cluster.Kubelet.Treat(f.NS, "web", "slow:2s")
	f.Apply()
	f.Destroy().ExpectNot("not ready")
	f.expectLive("deployment/web", "{.status.replicas} {.status.updatedReplicas} {.status.availableReplicas}", "1 1 1")

	f.Apply()
	f.Cluster.Kubelet.Treat(f.NS, "web", "invalid")
	const revision = `{.metadata.annotations.deployment\.kubernetes\.io/revision}`
	before := f.get("deployment/web", revision)
	f.Apply("-replace="+patchType+".p").ExpectNot("Will restore", "not ready")
	f.expectLive("deployment/web", revision, before)
	f.Destroy().Expect("Restored, but not ready: Deployment", "InvalidImageName")
	f.ExpectState()
	f.expectLive("deployment/web", "{..image}{.metadata.labels}", "web")
}

func TestAConflictNeverBlocksThePlanThatRemovesIt(t *testing.T) {
	f := setup(t)
	scale := patch("p", "p", object("apps/v1", "Deployment", "web", "spec: {replicas: 3}"))
	one := block("web", workload("Deployment", "web", "  replicas: 1"))
	f.write(one)
	f.Apply()
	f.write(one, scale)
	f.ApplyFails().Expect("spec.replicas is already set by the ensure_kubernetes_manifest")

	f.write(block("web", workload("Deployment", "web")))
	f.Apply()
	f.write(block("web", workload("Deployment", "web")), scale)
	f.Apply()
	two := block("web", workload("Deployment", "web", "  replicas: 2"))
	f.write(two, scale)
	f.Plan("-destroy")
	f.Plan().Expect(`spec.replicas is already set by the ensure_kubernetes_patch named "p"`)

	// The field moves from the patch to the manifest in one apply, whose update comes first.
	f.write(two)
	f.Plan("-out=saved")
	gate := faults.NewGate()
	f.Proxy.Once(func(r faults.Request) bool {
		return faults.Writes(r) && strings.Contains(r.Query.Get("fieldManager"), "/patch/")
	}, gate.Hold())
	reads := f.Proxy.Count(faults.On("GET", "/deployments/web"))
	job := f.Start("apply", "saved")
	job.Until(func() bool { return f.Proxy.Count(faults.On("GET", "/deployments/web")) > reads+5 })
	gate.Release()
	job.Wait().ExpectSuccess()
	f.expectLive("deployment/web", "{.spec.replicas}", "2")
	f.ExpectEmptyPlan()
}

func TestABundleRefusesAPatchOfADefaultThatItDeclares(t *testing.T) {
	f := setup(t)
	scale := patch("p", "p", object("apps/v1", "Deployment", "web", "spec: {replicas: 3}"))
	one, none := bundle(workload("Deployment", "web", "  replicas: 1")), bundle(workload("Deployment", "web"))
	f.write(one)
	f.Apply()
	f.write(one, scale)
	f.ApplyFails().Expect("spec.replicas is already set by")

	// The field moves to the patch in one apply, and then back.
	f.write(none, scale)
	f.Apply()
	f.expectLive("deployment/web", "{.spec.replicas}", "3")
	f.write(one)
	f.Apply()
	f.expectLive("deployment/web", "{.spec.replicas}", "1")
	f.ExpectEmptyPlan()
}

func TestABundlesRestoreWarnsOfARolloutThatFails(t *testing.T) {
	f := setup(t)
	f.deploy(workload("Deployment", "web"))
	f.write(`provider "ensure" { on_destroy = "restore" }`, bundle(strings.Replace(workload("Deployment", "web"), `image: "web"`, "image: ours", 1)))
	f.Apply()
	f.Cluster.Kubelet.Treat(f.NS, "web", "invalid")
	// The rollout writes the status between the restore's two writes.
	f.Proxy.Once(faults.Skip(1, faults.All(faults.Writes, faults.PathContains("/deployments/web"))),
		faults.Before(func() { f.Kubectl("annotate", "deployment/web", "by=another") }))
	f.Destroy().Expect("Restored, but not ready: Deployment", "InvalidImageName")
	f.expectLive("deployment/web", "{..image}{.metadata.labels}", "web")
}

func TestGeneratedConfigurationLeavesReplicasToTheAutoscaler(t *testing.T) {
	f := setup(t, newest)
	f.deploy(workload("Deployment", "a"), workload("Deployment", "b"))
	scale := func(replicas string) {
		for _, name := range []string{"deployment/a", "deployment/b"} {
			f.Kubectl("patch", name, "--subresource=scale", "--field-manager=kube-controller-manager", "--type=merge", "-p", "spec: {replicas: "+replicas+"}")
		}
	}
	scale("2")
	f.write(`import {
  to = ensure_kubernetes_manifest.a
  id = "apps/v1/Deployment/$NS/a"
}
import {
  to = ensure_kubernetes_deployment.b
  id = "$NS/b"
}`)
	f.Plan("-generate-config-out=generated.tf")
	scale("3")
	f.Apply()
	f.expectLive("deployments", "{.items[*].spec.replicas}", "3 3")
}
