package manifest_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

func TestWhatAKilledCreateWaitedForIsDestroyed(t *testing.T) {
	f := setup(t)
	f.write(block("web", workload("Deployment", "never")))
	job := f.StartApply()
	job.Until(func() bool { return f.get("deployment/never", "{.kind}") != "" })
	job.Kill()

	f.edit(`image: "never"`, `image: "nginx"`)
	f.Apply()
	f.Destroy()
	f.expectLive("deployment/never", "{.kind}", "")
}

func TestAnAggregatedRoleThatItsControllerBringsBackIsDeleted(t *testing.T) {
	f := setup(t)
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-"
	const rules = `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`
	f.write(block("all", role+"all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $NS}}]}}"),
		block("part", role+"part, labels: {part-of: $NS}}, "+rules))
	f.Apply()

	// The controller loses this race only now and then, so the test sends its write.
	f.Proxy.Once(faults.On("DELETE", f.NS+"-all"), faults.After(func() {
		f.Cluster.Apply(t, f.NS, f.Expand("---\n"+role+"all}, "+rules), "--server-side", "--field-manager=clusterrole-aggregation-controller")
	}))
	f.Destroy()
	f.expectLive("clusterrole/$NS-all", "{.kind}", "")
	f.expectLive("clusterrole/$NS-part", "{.kind}", "")
}

func TestARebuiltClusterIsOneWarningAndNoExtraStep(t *testing.T) {
	f := setup(t)
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: $NS-"
	f.write(block("one", settings+"one}}"), block("two", settings+"two}}"))
	f.Apply()

	rebuilt := kubetest.New(t, kubetest.Options{})
	f.Use(tfcli.Env(rebuilt.Env()...))
	f.Apply().Expect("Warning: The cluster was rebuilt", "2 added").ExpectNot("similar warning")
	rebuilt.Kubectl(t, "get", "configmap", "-n", "default", f.NS+"-one", f.NS+"-two")
	f.ExpectEmptyPlan().ExpectNot("rebuilt")
}
