// Package manifest_test tests ensure_kubernetes_manifest and
// ensure_kubernetes_documents through the real CLI against a real control plane.
// What holds for every resource is in the conformance suite.
package manifest_test

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider/acceptance/internal/kubefixture"
)

const (
	resourceType = "ensure_kubernetes_manifest"
	examples     = "../../../examples/"
)

// newest runs what only recent Terraform has, whichever CLI is under test.
var newest = tfcli.CLI("terraform")

func TestMain(m *testing.M) {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		serveKubectlProvider()
		return
	}
	cleanup, err := tfcli.IsolateProcess()
	if err != nil {
		log.Fatal(err)
	}
	defer cleanup()
	kubetest.Main(m)
}

// fixture is a workspace and a namespace for one test. In the texts that its
// methods take, $NS is that namespace.
type fixture struct{ *kubefixture.Fixture }

func setup(t *testing.T, options ...tfcli.Option) *fixture {
	t.Helper()
	t.Parallel()
	return newFixture(t, options...)
}

func newFixture(t *testing.T, options ...tfcli.Option) *fixture {
	t.Helper()
	return &fixture{kubefixture.New(t, options...)}
}

func (f *fixture) write(blocks ...string) { f.Config(f.Expand(strings.Join(blocks, "\n"))) }

// edit is Edit for main.tf.
func (f *fixture) edit(pairs ...string) {
	f.T.Helper()
	f.Edit("main.tf", pairs...)
}

// copyExample adds an example's files, with this test's namespace for theirs.
func (f *fixture) copyExample(dir string, names ...string) {
	f.T.Helper()
	own := strings.NewReplacer(`namespace = "shop"`, `namespace = "$NS"`, `namespace   = "shop"`, `namespace = "$NS"`,
		": shop\n", ": $NS\n", "/shop", "/$NS")
	for _, name := range names {
		text, err := fs.ReadFile(os.DirFS(examples+dir), name)
		if err != nil {
			f.T.Fatal(err)
		}
		f.Write(name, f.Expand(own.Replace(string(text))))
	}
}

// deploy makes objects by other means.
func (f *fixture) deploy(objects ...string) {
	f.T.Helper()
	f.Cluster.Apply(f.T, f.NS, "---\n"+f.Expand(strings.Join(objects, "\n---\n")))
}

func (f *fixture) deployCRD() {
	f.T.Helper()
	f.deploy(crd("Namespaced"))
	f.Kubectl("wait", "--for=condition=Established", f.Expand("crd/widgets.$NS.example.com"))
}

func (f *fixture) get(object, jsonPath string) string {
	f.T.Helper()
	return strings.TrimSpace(f.Kubectl("get", f.Expand(object), "--ignore-not-found", "-o", "jsonpath="+jsonPath))
}

func (f *fixture) expectLive(object, jsonPath, want string) {
	f.T.Helper()
	if got := f.get(object, jsonPath); got != want {
		f.T.Errorf("%s of %s is %q, want %q", jsonPath, object, got, want)
	}
}

func (f *fixture) expectAttr(name, attribute, want string) {
	f.T.Helper()
	f.ExpectAttr(resourceType+"."+name, attribute, f.Expand(want))
}

// block is a resource whose manifest is a heredoc.
func block(name, manifest string, lines ...string) string {
	return fmt.Sprintf("resource %q %q {\nmanifest = <<YAML\n%s\nYAML\n%s\n}\n", resourceType, name, manifest, strings.Join(lines, "\n"))
}

func after(name string) string { return "depends_on = [" + resourceType + "." + name + "]" }

// object is a manifest in the test's namespace.
func object(apiVersion, kind, name string, lines ...string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: $NS\n%s", apiVersion, kind, name, strings.Join(lines, "\n"))
}

func pod(image, more string) string {
	return fmt.Sprintf("  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %[1]q}], %s}}", image, more)
}

func workload(kind, name string, lines ...string) string {
	return object("apps/v1", kind, name, append([]string{"spec:", "  selector: {matchLabels: {app: " + name + "}}", pod(name, "")}, lines...)...)
}

func job(name, image string) string {
	return object("batch/v1", "Job", name, "spec:", "  backoffLimit: 0", pod(image, "restartPolicy: Never"))
}

// crd defines the kind Widget, in two versions, in a group of the test's own.
func crd(scope string) string {
	const version = `served: true, schema: {openAPIV3Schema: {type: object, properties: {
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: {type: object, properties: {
      size: {type: integer}, colour: {type: string, default: red}, values: {type: array, items: {type: string}},
      template: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}`
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: ` + scope + `
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1beta1, storage: false, ` + version + `}
  - {name: v1, storage: true, ` + version + `}`
}
