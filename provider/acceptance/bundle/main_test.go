// Package bundle_test tests ensure_kubernetes_bundle through the real CLI against a
// real control plane. The variations of each behaviour are tested in the backend.
package bundle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider/acceptance/internal/kubefixture"
)

const examples = "../../../examples/"

// newest runs what only recent Terraform has, whichever CLI is under test.
var newest = tfcli.CLI("terraform")

func TestMain(m *testing.M) { kubetest.Main(m) }

// fixture is a workspace and a namespace for one test. In the texts that its methods
// take, $NS is that namespace.
type fixture struct{ *kubefixture.Fixture }

func setup(t *testing.T, options ...tfcli.Option) *fixture {
	t.Helper()
	t.Parallel()
	return &fixture{kubefixture.New(t, options...)}
}

func (f *fixture) write(name, text string) { f.Write(name, f.Expand(text)) }

// copyExample adds an example's files, with this test's namespace for theirs.
func (f *fixture) copyExample(paths ...string) {
	f.T.Helper()
	for _, path := range paths {
		text, err := os.ReadFile(examples + path)
		if err != nil {
			f.T.Fatal(err)
		}
		f.write(filepath.Base(path), strings.ReplaceAll(string(text), "shop", "$NS"))
	}
}

func (f *fixture) expectSamePods(before string) {
	f.T.Helper()
	if now := f.Pods(); now != before {
		f.T.Errorf("the pods were %s, and are now %s", before, now)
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
