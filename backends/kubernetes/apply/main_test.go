package apply_test

import (
	"cmp"
	"context"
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

	options apply.Spec
	memory  apply.Memory
	record  adopt.Record
	prior   map[string]any

	mu       sync.Mutex
	warnings string
}

func newSubject(t *testing.T) *subject {
	t.Helper()
	t.Parallel()
	s := &subject{t: t, cluster: kubetest.Shared(t), options: apply.Spec{Goal: apply.Goal{Wait: true, Grace: time.Minute}}}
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

func (s *subject) target(content map[string]any) *apply.Backend {
	s.t.Helper()
	it := apply.Item{Spec: s.options, Memory: s.memory}
	it.Spec.Content, it.Memory.Content = content, s.prior
	b, err := bind(s.t.Context(), s.client, it, func(text string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.warnings += text + "\n"
	})
	s.must(err)
	return b
}

func bind(ctx context.Context, client *apply.Client, it apply.Item, warn func(string)) (_ *apply.Backend, err error) {
	it.Live.Ref, err = client.Locate(ctx, object.RefOf(it.Spec.Content))
	return &apply.Backend{Client: client, Item: it, Warn: func(w apply.Warning) { warn(w.Summary + ": " + w.Detail) }}, err
}

// plan observes and plans. An absent object is created, and a refusal is also the error.
func plan(ctx context.Context, b *apply.Backend, action apply.Action) (apply.Change, error) {
	it := b.Item
	var err error
	if it.Live, err = b.Client.Observe(ctx, it.Live.Ref); err != nil {
		return apply.Change{}, err
	}
	if it.Live.Object == nil {
		action = apply.Create
	}
	change, err := b.Client.Plan(ctx, action, it)
	return change, cmp.Or(err, change.Refusal)
}

func (s *subject) resource(content map[string]any) adopt.Resource[apply.Item] {
	return adopt.Resource[apply.Item]{
		Backend: s.target(content), Ledger: &adopt.Ledger{}, Traits: adopt.Traits{RecordUnready: true, Resumable: true},
		Policy: adopt.Policy{IfExists: adopt.Adopt, OnDestroy: adopt.Auto},
	}
}

// try creates, adopts or updates, and records what Terraform would.
func (s *subject) try(w web) error {
	s.t.Helper()
	content := s.content(w)
	var result adopt.Result[apply.Item]
	var err error
	if s.record.Claim == "" {
		result, err = s.resource(content).Create(s.t.Context())
	} else {
		result, err = s.resource(content).Update(s.t.Context(), s.record)
	}
	if result.Keep {
		s.record, s.prior = result.Record, content
		s.memory = apply.Memory{Adjustments: result.Object.Value.Memory.Adjustments, CreateOnly: s.options.CreateOnly}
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
