package bundle_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider/acceptance/internal/kubefixture"
)

// samples holds install files of other projects. They are not part of this one, so a
// clone lacks them, and make then says that they were not tested.
const samples = "../../../../shared/samples/"

func sample(t *testing.T, name string) string {
	t.Helper()
	if _, err := os.Stat(samples); errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no folder " + samples)
	}
	return installFile(t, samples+name)
}

func installFile(t *testing.T, path string) string {
	t.Helper()
	if os.Getenv("ENSURE_TEST_REPEATS") != "" {
		t.Skip("make test-add-ons runs this")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// alone returns a fixture with a cluster of its own, for an add-on's cluster-wide objects.
func alone(t *testing.T, namespace string, lines ...string) *fixture {
	t.Helper()
	t.Parallel()
	c := kubetest.New(t, kubetest.Options{})
	f := &fixture{&kubefixture.Fixture{Workspace: tfcli.New(t, newest, tfcli.Env(c.Env()...)), T: t, Cluster: c, NS: namespace}}
	f.write("main.tf", block("addon", lines...))
	return f
}

func (f *fixture) expectNothingNamed(name string) {
	f.T.Helper()
	const kinds = "namespaces,crds,clusterroles,clusterrolebindings,ingressclasses,validatingwebhookconfigurations," +
		"configmaps,secrets,serviceaccounts,services,deployments,daemonsets,statefulsets,jobs,pods,roles,rolebindings,networkpolicies"
	if all := f.Kubectl("get", kinds, "--all-namespaces", "-o", "name"); strings.Contains(all, name) {
		f.T.Errorf("something of %s is left in:\n%s", name, all)
	}
}

// applyWith applies a plan whose changes have each of these lines so often.
func (f *fixture) applyWith(want map[string]int) {
	f.T.Helper()
	changes, counts := f.save(), map[string]int{}
	for _, entry := range changes {
		for line := range strings.SplitSeq(entry, "\n") {
			counts[line]++
		}
	}
	for line, n := range want {
		if counts[line] != n {
			f.T.Errorf("%q is %d times in changes, want %d: %q", line, counts[line], n, changes)
		}
	}
	f.Apply("saved")
}

// Unlike the real add-ons, this one has a webhook that answers and a controller that works.
func TestSampleOfOurOwn(t *testing.T) {
	before, after := installFile(t, "testdata/courier-1.yaml"), installFile(t, "testdata/courier-2.yaml")
	f := alone(t, "courier")
	var sawNewField atomic.Bool
	webhook := f.Cluster.ValidatingWebhook(t, func(r kubetest.Request) error {
		if _, has, _ := unstructured.NestedString(r.Object.Object, "spec", "policy"); has {
			sawNewField.Store(true)
		}
		return nil
	})
	before, after = strings.Replace(before, "$WEBHOOK", webhook.ClientConfig(), 1), strings.Replace(after, "$WEBHOOK", webhook.ClientConfig(), 1)
	f.Cluster.Operate(t, kubetest.Operator{
		Resource:  schema.GroupVersionResource{Group: "courier.example.com", Version: "v1", Resource: "routes"},
		Namespace: f.NS, Deployment: "courier", Finalizer: "courier.example.com/routes",
		Status: func(route *unstructured.Unstructured) map[string]any {
			return kubetest.Condition(route, "Ready", "True", "")
		},
	})
	expect := func(object, path, want string) {
		t.Helper()
		if got := f.Kubectl("get", object, "-o", "jsonpath="+path); got != want {
			t.Errorf("%s has %q at %s, want %q", object, got, path, want)
		}
	}
	expectUpgraded := func() {
		t.Helper()
		expect("deployment/courier", "{.status.updatedReplicas} {..image}", "2 courier:2.0")
		expect("job/courier-setup", "{.status.succeeded} {..image}", "1 courier:2.0")
		expect("route/courier-default", "{.status.observedGeneration} {.spec.policy}", "2 courier-strict")
		expect("rolebinding/courier", "{.roleRef.name}", "courier-election")
		expect("secret/courier-certificate", "{.data.key}", "aXRzLW93bg==")
		f.ExpectObjects("roles,policies", "role.rbac.authorization.k8s.io/courier-election", "policy.courier.example.com/courier-strict")
		f.ExpectEmptyPlan()
	}
	fillInSecret := func() { f.Kubectl("patch", "secret/courier-certificate", "-p", `{"stringData": {"key": "its-own"}}`) }

	f.Write("content.yaml", before)
	f.Apply()
	expect("deployment/courier", "{.status.availableReplicas}", "2")
	fillInSecret()
	f.ExpectEmptyPlan()
	agent := f.Kubectl("get", "pods", "-l", "app.kubernetes.io/name=courier-agent", "-o", "name")

	f.Write("content.yaml", after)
	f.applyWith(map[string]int{"create or adopt": 4, "replace": 2, "delete": 2, "pods restart": 1})
	expectUpgraded()
	expect("deployment/courier", "{..env[*].name}", "POD_NAMESPACE")
	expect(strings.TrimSpace(agent), "{.status.phase}", "Running")
	if !sawNewField.Load() {
		t.Error("the webhook never saw the upgraded Route")
	}
	// The Route's finalizer goes only while the controller runs.
	f.Destroy()
	f.expectNothingNamed("courier")

	// The same add-on, installed by kubectl, which needs a try for each thing that must come first.
	kubetest.Eventually(t, "kubectl to install it", func() bool {
		_, err := f.Cluster.RunKubectl(t.Context(), before, "apply", "-n", f.NS, "-f", "-")
		return err == nil
	})
	f.Cluster.AwaitRollout(t, f.NS, "courier")
	fillInSecret()
	pods := f.Pods()
	f.write("main.tf", block("addon", "prevent_restart = true"))
	f.Write("content.yaml", before)
	f.Apply().Expect("Adopt (15)", "No pods will restart")
	f.expectSamePods(pods)
	f.write("main.tf", block("addon", `prune = "all"`))
	f.Write("content.yaml", after)
	f.Apply()
	expectUpgraded()
}

func TestSampleIngressNginx(t *testing.T) {
	before, after := sample(t, "ingress-nginx-1.11.3.yaml"), sample(t, "ingress-nginx-1.12.1.yaml")
	f := alone(t, "ingress-nginx")
	f.Write("content.yaml", before)
	f.Apply()
	f.ExpectEmptyPlan()
	f.Write("content.yaml", after)
	f.applyWith(map[string]int{"replace": 2, "pods restart": 1})
	f.ExpectEmptyPlan()
	f.Destroy()
	f.expectNothingNamed("nginx")

	// The same add-on, installed by kubectl.
	f.Cluster.Apply(t, f.NS, before)
	f.Cluster.AwaitRollout(t, f.NS, "ingress-nginx-controller")
	pods := f.Pods()
	f.write("main.tf", block("addon", "prevent_restart = true"))
	f.Write("content.yaml", before)
	f.Apply().Expect("Adopt (19)", "No pods will restart")
	f.expectSamePods(pods)
	f.write("main.tf", block("addon", `prune = "all"`))
	f.Write("content.yaml", after)
	f.Apply()
	f.ExpectEmptyPlan()
}

func TestSampleArgoCD(t *testing.T) {
	before, after := sample(t, "argo-cd-2.14.0.yaml"), sample(t, "argo-cd-3.1.0.yaml")
	f := alone(t, "delivery")
	f.Kubectl("create", "namespace", f.NS)
	f.Write("content.yaml", before)
	f.Apply()
	f.Kubectl("get", "deployment/argocd-server")
	ratio := float64(len(f.Read("terraform.tfstate"))) / float64(len(before))
	t.Logf("the state is %.3f times the content", ratio)
	if ratio > 0.25 {
		t.Error("that is too large")
	}
	f.ExpectEmptyPlan()

	f.Write("content.yaml", after)
	lines := strings.Count(f.Plan("-out=saved").Stdout, "\n")
	t.Logf("the plan has %d lines", lines)
	if lines >= 400 {
		t.Error("that is too many")
	}
	f.Apply("saved")
	f.ExpectEmptyPlan()
	f.Destroy()
	f.expectNothingNamed("argo")
}
