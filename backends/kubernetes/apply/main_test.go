package apply_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

func TestMain(m *testing.M) { kubetest.Main(m) }

// web is a Deployment. Each part is the inside of a YAML flow mapping.
type web struct{ image, spec, template, pod, container, sidecars string }

func (w web) yaml() string {
	if w.image == "" {
		w.image = "nginx:1"
	}
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}, %s}, spec: {containers: [{name: app, image: %q, %s}, %s], %s}}, %s}}`,
		w.template, w.image, w.container, w.sidecars, w.pod, w.spec)
}

// subject plays one Terraform resource, with its state, in a namespace of its own.
type subject struct {
	t       *testing.T
	cluster *kubetest.Cluster
	ns      string
	proxy   *faults.Proxy
	client  *apply.Client

	options apply.Desired
	record  adopt.Record
	prior   map[string]any

	mu       sync.Mutex
	warnings string
}

func newSubject(t *testing.T) *subject {
	t.Helper()
	t.Parallel()
	s := &subject{t: t, cluster: kubetest.Shared(t), options: apply.Desired{Wait: true, Grace: time.Minute}}
	s.ns = s.cluster.Namespace(t)
	s.connect(s.cluster.Access)
	return s
}

func (s *subject) connect(as kubetest.Access) {
	s.t.Helper()
	s.proxy, as = as.Proxy(s.t)
	var err error
	s.client, err = apply.NewClient(api.Config{Host: as.Host, CACertificate: string(as.CACert), Token: as.Token})
	s.must(err)
}

func (s *subject) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *subject) content(w web) map[string]any {
	s.t.Helper()
	text, err := yaml.YAMLToJSON([]byte(w.yaml()))
	s.must(err)
	o := unstructured.Unstructured{}
	s.must(utiljson.Unmarshal(text, &o.Object))
	o.SetNamespace(s.ns)
	return o.Object
}

func (s *subject) target(content map[string]any) *apply.Target {
	s.t.Helper()
	d := s.options
	d.Content, d.Prior = content, s.prior
	d.Warn = func(summary, detail string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.warnings += summary + ": " + detail + "\n"
	}
	target, err := s.client.Target(s.t.Context(), d)
	s.must(err)
	return target
}

func (s *subject) resource(content map[string]any) adopt.Resource[apply.Live] {
	return adopt.Resource[apply.Live]{
		Backend: s.target(content), Ledger: &adopt.Ledger{}, Traits: adopt.Traits{RecordUnready: true},
		Policy: adopt.Policy{IfExists: adopt.Adopt, OnDestroy: adopt.Auto},
	}
}

// try creates, adopts or updates, and records what Terraform would.
func (s *subject) try(w web) error {
	s.t.Helper()
	content := s.content(w)
	var result adopt.Result[apply.Live]
	var err error
	if s.record.Claim == "" {
		result, err = s.resource(content).Create(s.t.Context())
	} else {
		result, err = s.resource(content).Update(s.t.Context(), s.record)
	}
	if result.Keep {
		s.record, s.prior = result.Record, content
		s.options.Adjustments, s.options.PriorCreateOnly = result.Object.Value.Adjustments(), s.options.CreateOnly
	}
	return err
}

// apply must succeed, and leave no drift.
func (s *subject) apply(w web) {
	s.t.Helper()
	s.must(s.try(w))
	s.expectDrift(false)
}

func (s *subject) expectDrift(want bool) {
	s.t.Helper()
	found, err := s.target(s.prior).Find(s.t.Context())
	s.must(err)
	drift := found.Value.Drift()
	if drift.Changed != want {
		s.t.Errorf("drift is %t, want %t:\ndeclared %v\nrefreshed %v", drift.Changed, want, s.prior, drift.Content)
	}
	s.prior = drift.Content
}

// deploy makes the Deployment by other means.
func (s *subject) deploy(w web, flags ...string) {
	s.t.Helper()
	s.cluster.Apply(s.t, s.ns, w.yaml(), flags...)
	s.cluster.AwaitRollout(s.t, s.ns, "web")
}

func (s *subject) kubectl(args ...string) string {
	s.t.Helper()
	return s.cluster.Kubectl(s.t, append([]string{"-n", s.ns}, args...)...)
}

func (s *subject) live() *unstructured.Unstructured {
	return s.cluster.Get(s.t, kubetest.Deployments, s.ns, "web")
}

func (s *subject) spec() string {
	s.t.Helper()
	text, err := json.Marshal(s.live().Object["spec"])
	s.must(err)
	return string(text)
}

// expect matches the live spec's JSON. A part that starts with ! must be absent.
func (s *subject) expect(parts ...string) {
	s.t.Helper()
	expectText(s.t, s.spec(), parts...)
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if wanted, absent := strings.CutPrefix(part, "!"); absent == strings.Contains(text, wanted) {
			t.Errorf("want %s in:\n%s", part, text)
		}
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	expectText(t, err.Error(), parts...)
}

func (s *subject) expectRollouts(want string) {
	s.t.Helper()
	s.cluster.AwaitRollout(s.t, s.ns, "web")
	if got := s.live().GetAnnotations()["deployment.kubernetes.io/revision"]; got != want {
		s.t.Errorf("the Deployment is at revision %s, want %s", got, want)
	}
}

func (s *subject) createOnly(paths ...string) {
	s.t.Helper()
	s.options.CreateOnly = nil
	for _, text := range paths {
		path, err := object.ParsePath(text)
		s.must(err)
		s.options.CreateOnly = append(s.options.CreateOnly, path)
	}
}
