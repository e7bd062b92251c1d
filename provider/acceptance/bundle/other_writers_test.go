package bundle_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

func password(value string) string {
	return "---\n{apiVersion: v1, kind: Secret, metadata: {name: password, namespace: $NS}, stringData: {key: " + value + "}}\n"
}

// secondState is another workspace for the same namespace.
func (f *fixture) secondState() *fixture {
	other := *f.Fixture
	other.Workspace = tfcli.New(f.T, tfcli.Env(f.Access.Env()...))
	return &fixture{&other}
}

func TestASavedPlanLeavesASecretThatWasRecreated(t *testing.T) {
	f := setup(t)
	f.write("main.tf", block("addon"))
	f.write("content.yaml", password("first")+configMaps("settings=first"))
	f.Apply()
	f.write("content.yaml", password("second")+configMaps("settings=second"))
	f.Plan("-out=saved")

	f.Kubectl("delete", "secret/password")
	f.Kubectl("create", "secret", "generic", "password", "--from-literal=key=theirs")
	f.Proxy.ClearLog()
	f.ApplyFails("saved").Expect(f.Expand("Secret $NS/password"), "deleted or replaced")
	if writes := f.Proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("apply sent %v", writes)
	}
	f.Plan().Expect(f.Expand("Adopt (1): Secret $NS/password"))
}

func TestAnAutoscalerKeepsItsReplicas(t *testing.T) {
	f := setup(t)
	const autoscaler = "---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
		"spec: {maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}\n"
	f.write("main.tf", block("addon"))
	f.write("content.yaml", autoscaler+deployment("nginx:1")+"  replicas: 1\n")
	f.Apply()
	f.Kubectl("scale", "deployment/web", "--replicas=4") // The test cluster runs no autoscaler.
	f.ExpectEmptyPlan()

	f.Edit("content.yaml", "nginx:1", "nginx:2")
	f.Apply().ExpectNot("spec.replicas")
	if got := f.Kubectl("get", "deployment/web", "-o", "jsonpath={.spec.replicas} {..image}"); got != "4 nginx:2" {
		t.Errorf("the replicas and the image are %s", got)
	}
}

func TestASecretThatItsOldBundleDeletesIsCreatedByTheNewOne(t *testing.T) {
	f := setup(t)
	f.write("main.tf", named("old"))
	f.write("old.yaml", configMaps("stays")+password("same"))
	f.Apply()

	f.write("old.yaml", configMaps("stays"))
	f.write("new.yaml", password("same"))
	f.write("main.tf", named("old")+strings.Replace(named("new"), `file("new.yaml")`, `"# ${timestamp()}\n${file("new.yaml")}"`, 1))
	// The new bundle sees the Secret, and the old one deletes it before the new one writes.
	deletion := faults.NewGate()
	defer deletion.Release()
	f.Proxy.Once(faults.On("DELETE", "/secrets/password"), deletion.Hold())
	f.Proxy.Once(faults.On("PATCH", "/secrets/password"), faults.Before(func() {
		deletion.Release()
		kubetest.Eventually(t, "the delete", func() bool { return f.Kubectl("get", "secrets", "-o", "name") == "" })
	}))
	f.Apply()
	f.ExpectObjects("secrets", "secret/password")
	f.Destroy()
	f.ExpectObjects("secrets")
}

func TestOfTwoStatesThatInstallAtOnceOnlyOneIsTheCreator(t *testing.T) {
	f := setup(t)
	second := f.secondState()
	for state, image := range map[*fixture]string{f: "never", second: "nginx"} {
		state.write("main.tf", block("addon"))
		state.write("content.yaml", configMaps("settings")+deployment(image))
	}
	job := f.StartApply()
	job.Until(func() bool { return f.Kubectl("get", "deployments", "-o", "name") != "" })
	second.Apply()
	job.Wait().ExpectFailure()

	f.Destroy()
	second.ExpectEmptyPlan()
	second.Destroy()
	f.ExpectObjects("configmaps,deployments")
}

func TestAMemberThatIsTakenBackFromAnotherStateIsNotDeleted(t *testing.T) {
	f := setup(t)
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("own", "shared=first"))
	f.Apply()
	second := f.secondState()
	second.write("main.tf", named("other"))
	second.write("other.yaml", configMaps("shared=first"))
	second.Apply()

	f.Edit("content.yaml", "first", "later")
	f.Apply()
	f.Destroy()
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-other", "configmap/shared")
}
