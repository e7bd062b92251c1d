// Package kubefixture is what the acceptance tests of the Kubernetes resources have in
// common: a workspace, and a namespace of the shared cluster.
package kubefixture

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// Fixture serves one test. The provider reaches the cluster through Proxy, with Access.
type Fixture struct {
	*tfcli.Workspace
	T       *testing.T
	Cluster *kubetest.Cluster
	Proxy   *faults.Proxy
	Access  kubetest.Access
	NS      string
}

// New makes an empty workspace and a new namespace.
func New(t *testing.T, options ...tfcli.Option) *Fixture {
	t.Helper()
	c := kubetest.Shared(t)
	proxy, access := c.Proxy(t)
	w := tfcli.New(t, append([]tfcli.Option{tfcli.Env(access.Env()...)}, options...)...)
	return &Fixture{Workspace: w, T: t, Cluster: c, Proxy: proxy, Access: access, NS: c.Namespace(t)}
}

// Expand puts the namespace in place of $NS.
func (f *Fixture) Expand(text string) string { return strings.ReplaceAll(text, "$NS", f.NS) }

// Edit replaces text in a file. Its arguments are old and new in turn, and may use $NS.
func (f *Fixture) Edit(name string, pairs ...string) {
	f.T.Helper()
	text := f.Read(name)
	for pair := range slices.Chunk(pairs, 2) {
		old := f.Expand(pair[0])
		if !strings.Contains(text, old) {
			f.T.Fatalf("%s has no %q", name, old)
		}
		text = strings.ReplaceAll(text, old, f.Expand(pair[1]))
	}
	f.Write(name, text)
}

// Kubectl runs kubectl in the namespace. It must succeed.
func (f *Fixture) Kubectl(args ...string) string {
	f.T.Helper()
	return f.Cluster.Kubectl(f.T, append([]string{"-n", f.NS}, args...)...)
}

// ExpectObjects requires exactly these objects of some kinds, each as "kind/name".
func (f *Fixture) ExpectObjects(kinds string, want ...string) {
	f.T.Helper()
	got := strings.Fields(f.Kubectl("get", kinds, "-o", "name"))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		f.T.Errorf("the namespace has %q, want %q", got, want)
	}
}

// Pods names the pods of workloads, which a restart changes.
func (f *Fixture) Pods() string {
	f.T.Helper()
	pods := f.Kubectl("get", "pods", "-l", "!job-name", "-o", "jsonpath={.items[*].metadata.uid}")
	if pods == "" {
		f.T.Fatal("no pods are running")
	}
	return pods
}
