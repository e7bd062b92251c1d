package bundle_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

// samples holds install files of other projects. They are not part of this one.
const samples = "../../../../shared/samples/"

func sample(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv("ENSURE_TEST_REPEATS") != "" {
		t.Skip("make test-matrix installs the real add-ons in a step of their own")
	}
	text, err := os.ReadFile(samples + name)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("needs the install file " + name)
	}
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
	f := &fixture{Workspace: tfcli.New(t, newest, tfcli.Env(c.Env()...)), t: t, cluster: c, ns: namespace}
	f.write("main.tf", block("addon", lines...))
	return f
}

func (f *fixture) expectNothingNamed(name string) {
	f.t.Helper()
	const kinds = "namespaces,crds,clusterroles,clusterrolebindings,ingressclasses,validatingwebhookconfigurations," +
		"configmaps,secrets,serviceaccounts,services,deployments,statefulsets,jobs,pods,roles,rolebindings,networkpolicies"
	if all := f.kubectl("get", kinds, "--all-namespaces", "-o", "name"); strings.Contains(all, name) {
		f.t.Errorf("something of %s is left in:\n%s", name, all)
	}
}

func TestSampleIngressNginx(t *testing.T) {
	before, after := sample(t, "ingress-nginx-1.11.3.yaml"), sample(t, "ingress-nginx-1.12.1.yaml")
	f := alone(t, "ingress-nginx")
	f.Write("content.yaml", before)
	f.Apply()
	f.ExpectEmptyPlan()
	f.Write("content.yaml", after)
	f.Apply().Expect("Replace (delete, then create) (2)", "will restart")
	f.ExpectEmptyPlan()
	f.Destroy()
	f.expectNothingNamed("nginx")

	// The same add-on, installed by kubectl.
	f.cluster.Apply(t, f.ns, before)
	f.cluster.AwaitRollout(t, f.ns, "ingress-nginx-controller")
	pods := f.pods()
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
	f.kubectl("create", "namespace", f.ns)
	f.Write("content.yaml", before)
	f.Apply()
	f.kubectl("get", "deployment/argocd-server")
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
