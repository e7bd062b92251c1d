// Package bundle_test tests ensure_kubernetes_bundle through the real CLI against a
// real control plane. The variations of each behaviour are tested in the backend.
package bundle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const examples = "../../../examples/"

// newest runs what only recent Terraform has, whichever CLI is under test.
var newest = tfcli.CLI("terraform")

func TestMain(m *testing.M) { kubetest.Main(m) }

// fixture is a workspace and a namespace for one test. In the texts that its methods
// take, $NS is that namespace.
type fixture struct {
	*tfcli.Workspace
	t       *testing.T
	cluster *kubetest.Cluster
	proxy   *faults.Proxy
	ns      string
}

func setup(t *testing.T, options ...tfcli.Option) *fixture {
	t.Helper()
	t.Parallel()
	c := kubetest.Shared(t)
	proxy, access := c.Proxy(t)
	w := tfcli.New(t, append(options, tfcli.Env(access.Env()...))...)
	return &fixture{Workspace: w, t: t, cluster: c, proxy: proxy, ns: c.Namespace(t)}
}

func (f *fixture) expand(text string) string { return strings.ReplaceAll(text, "$NS", f.ns) }

func (f *fixture) write(name, text string) { f.Write(name, f.expand(text)) }

// edit replaces text in a file. Its arguments are old and new in turn.
func (f *fixture) edit(name string, pairs ...string) {
	f.t.Helper()
	text := f.Read(name)
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			f.t.Fatalf("%s has no %q", name, pairs[i])
		}
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	f.write(name, text)
}

// copyExample adds an example's files, with this test's namespace for theirs.
func (f *fixture) copyExample(paths ...string) {
	f.t.Helper()
	for _, path := range paths {
		text, err := os.ReadFile(examples + path)
		if err != nil {
			f.t.Fatal(err)
		}
		f.write(filepath.Base(path), strings.ReplaceAll(string(text), "shop", "$NS"))
	}
}

func (f *fixture) kubectl(args ...string) string {
	f.t.Helper()
	return f.cluster.Kubectl(f.t, append([]string{"-n", f.ns}, args...)...)
}

// expectObjects requires exactly these objects of some kinds, each as "kind/name".
func (f *fixture) expectObjects(kinds string, want ...string) {
	f.t.Helper()
	got := strings.Fields(f.kubectl("get", kinds, "-o", "name"))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		f.t.Errorf("the namespace has %q, want %q", got, want)
	}
}

// pods names the pods of workloads, which a restart changes.
func (f *fixture) pods() string {
	f.t.Helper()
	pods := f.kubectl("get", "pods", "-l", "!job-name", "-o", "jsonpath={.items[*].metadata.uid}")
	if pods == "" {
		f.t.Fatal("no pods are running")
	}
	return pods
}

func (f *fixture) expectSamePods(before string) {
	f.t.Helper()
	if now := f.pods(); now != before {
		f.t.Errorf("the pods were %s, and are now %s", before, now)
	}
}

// block is a bundle in the test's namespace, whose content is the file content.yaml.
func block(label string, lines ...string) string {
	return fmt.Sprintf(`resource "ensure_kubernetes_bundle" %q {
  name      = "addon"
  namespace = "$NS"
  content   = file("content.yaml")
  %s
}
`, label, strings.Join(lines, "\n"))
}

// configMaps returns a content in which each ConfigMap is given as "name" or "name=value".
func configMaps(entries ...string) string {
	var text strings.Builder
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: $NS}\ndata: {key: %q}\n", name, value)
	}
	return text.String()
}

func deployment(image string) string {
	return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: $NS}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "` + image + `"}]}}
`
}
