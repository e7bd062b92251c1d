// Package deployment_test tests ensure_kubernetes_deployment through the real CLI
// against a real control plane.
package deployment_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider/acceptance/internal/kubefixture"
)

const address = "ensure_kubernetes_deployment.web"

func TestMain(m *testing.M) {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		serveCoder()
		return
	}
	cleanup, err := tfcli.IsolateProcess()
	if err != nil {
		log.Fatal(err)
	}
	defer cleanup()
	kubetest.Main(m)
}

// fixture is a workspace and a namespace for one parallel test, whose Deployment
// is named web.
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

// web is the parts of a configuration that tests vary.
type web struct {
	image                          string
	resource, metadata, spec       string
	template, pod, container, head string
}

func (w web) hcl(namespace string) string {
	if w.image == "" {
		w.image = "nginx:1"
	}
	return fmt.Sprintf(`%s
resource "ensure_kubernetes_deployment" "web" {
  metadata {
    name      = "web"
    namespace = %q
    %s
  }
  spec {
    %s
    selector { match_labels = { app = "web" } }
    template {
      metadata {
        labels = { app = "web" }
        %s
      }
      spec {
        %s
        container {
          name  = "app"
          image = "%s"
          %s
        }
      }
    }
  }
  %s
}
`, w.head, namespace, w.metadata, w.spec, w.template, w.pod, w.image, w.container, w.resource)
}

func (f *fixture) write(w web) { f.Config(w.hcl(f.NS)) }

// converge applies a configuration, after which the plan must be empty.
func (f *fixture) converge(w web) tfcli.Result {
	f.T.Helper()
	f.write(w)
	result := f.Apply()
	f.ExpectEmptyPlan()
	return result
}

// existing is a Deployment that matches web{}, with lines added to its spec, its
// pod and its container. Each is the inside of a YAML flow mapping.
func existing(spec, pod, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {
  selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "nginx:1", %s}], %s}}, %s}}`,
		container, pod, spec)
}

// deploy makes a Deployment by other means, and waits for it.
func (f *fixture) deploy(manifest string, flags ...string) {
	f.T.Helper()
	f.Cluster.Apply(f.T, f.NS, "---\n"+manifest, flags...)
	f.Cluster.AwaitRollout(f.T, f.NS, "web")
}

func (f *fixture) exists() bool { return f.Cluster.Get(f.T, kubetest.Deployments, f.NS, "web") != nil }

func (f *fixture) live() *appsv1.Deployment { return f.named("web") }

func (f *fixture) named(name string) *appsv1.Deployment {
	f.T.Helper()
	object := f.Cluster.Get(f.T, kubetest.Deployments, f.NS, name)
	if object == nil {
		f.T.Fatalf("the Deployment %s is absent", name)
	}
	var d appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &d); err != nil {
		f.T.Fatal(err)
	}
	return &d
}

// specJSON is the live spec, for matching.
func (f *fixture) specJSON() string {
	f.T.Helper()
	text, err := json.Marshal(f.live().Spec)
	if err != nil {
		f.T.Fatal(err)
	}
	return string(text)
}

func (f *fixture) expectLive(parts ...string) {
	f.T.Helper()
	spec := f.specJSON()
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); ok == strings.Contains(spec, absent) {
			f.T.Errorf("want %s in the live spec:\n%s", part, spec)
		}
	}
}

// undisturbed returns a check that every Deployment and pod of the namespace is
// still the one that is there now, with the same spec.
func (f *fixture) undisturbed() func() {
	f.T.Helper()
	snapshot := func() []string {
		seen := strings.Fields(f.Kubectl("get", "deployments", "-o", "jsonpath={range .items[*]}{.metadata.uid} {.spec} {end}"))
		for _, pod := range f.Cluster.Pods(f.T, f.NS) {
			seen = append(seen, string(pod.UID))
		}
		return seen
	}
	before := snapshot()
	return func() {
		f.T.Helper()
		if after := snapshot(); !slices.Equal(before, after) {
			f.T.Errorf("the Deployment or its pods changed:\nbefore: %v\nafter:  %v", before, after)
		}
	}
}
