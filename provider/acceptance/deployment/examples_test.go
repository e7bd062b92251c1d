package deployment_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

const examples = "../../../examples/"

func exampleText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(examples + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// example returns an example's file, set in the test's namespace.
func (f *fixture) example(name string) string {
	f.T.Helper()
	return strings.ReplaceAll(exampleText(f.T, name), `"shop`, `"`+f.NS)
}

func TestTheREADMEShowsWhatPlanPrints(t *testing.T) {
	t.Parallel()
	c, w := kubetest.Shared(t), tfcli.New(t)
	if err := os.CopyFS(filepath.Join(w.Home(), ".kube"), fstest.MapFS{"config": {Data: []byte(c.KubeconfigText())}}); err != nil {
		t.Fatal(err)
	}
	w.Copy(examples + "readme")
	w.Write("provider.tf", exampleText(t, "kubernetes/credentials/main.tf"))
	c.Apply(t, "default", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "monitoring",
		"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": "prometheus"}}}`)

	_, after, found := strings.Cut(exampleText(t, "../README.md"), "```text\nWarning: ")
	shown, _, _ := strings.Cut(after, "```")
	if !found {
		t.Fatal("the README shows no warning")
	}
	w.Apply().Expect(strings.Split(strings.TrimSpace(shown), "\n\n")...)
}

func TestPartialExample(t *testing.T) {
	f := setup(t)
	f.Cluster.Apply(t, "kube-system", "---\n"+strings.Replace(existing("", "", ""), "name: web", "name: coredns", 1))
	f.Copy(examples + "kubernetes/partial")
	f.Apply()
	f.Destroy()
	if got := f.Cluster.Kubectl(t, "-n", "kube-system", "get", "deployment/coredns", "-o", "jsonpath={.spec.replicas}"); got != "3" {
		t.Errorf("coredns has %s replicas", got)
	}
}

func TestCreateOnlyExampleWithLeastPrivilege(t *testing.T) {
	f := setup(t)
	var role rbacv1.Role
	first, _, _ := strings.Cut(f.example("kubernetes/least-privilege/roles.yaml"), "---")
	if err := yaml.Unmarshal([]byte(first), &role); err != nil {
		t.Fatal(err)
	}
	f.Use(tfcli.Env(f.Cluster.User(t, f.NS, role.Rules...).Env()...))
	config := f.example("kubernetes/create-only/main.tf")
	f.Config(config)
	f.Apply()
	f.Kubectl("set", "image", "deployment/web", "app=invalid")
	f.Config(strings.Replace(config, "replicas = 1", "replicas = 1\nmin_ready_seconds = 1", 1))
	f.ApplyFails().Expect("container app: InvalidImageName")
	if f.Destroy(); f.exists() {
		t.Error("destroy left it")
	}
}
