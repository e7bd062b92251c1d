package bundle_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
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
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestMain(m *testing.M) { kubetest.Main(m) }

// subject plays Terraform for one bundle. In the texts that it takes, $NS is its namespace.
type subject struct {
	t       *testing.T
	cluster *kubetest.Cluster
	proxy   *faults.Proxy
	access  kubetest.Access
	name    string
	ns      string

	config, applied bundle.Config
	state           bundle.State
	notDeleted      []apply.Change
	timeout         time.Duration

	mu  sync.Mutex
	log []string
}

func newSubject(t *testing.T) *subject {
	t.Helper()
	t.Parallel()
	c := kubetest.Shared(t)
	s := &subject{t: t, cluster: c, name: "addon", ns: c.Namespace(t), timeout: 3 * time.Minute, config: defaults()}
	s.proxy, s.access = c.Proxy(t)
	return s
}

func defaults() bundle.Config {
	return bundle.Config{Policy: adopt.Policy{IfExists: adopt.Adopt, OnDestroy: adopt.Auto}, Prune: bundle.PruneCreated, Wait: true}
}

// another returns a second resource with no state, in the same namespace.
func (s *subject) another(name string) *subject {
	return &subject{t: s.t, cluster: s.cluster, proxy: s.proxy, access: s.access, name: name, ns: s.ns, timeout: s.timeout, config: defaults()}
}

func (s *subject) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *subject) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.ns) }

// declare gives each document its position as its line.
func (s *subject) declare(documents ...string) {
	s.t.Helper()
	s.config.Documents = nil
	for i, text := range documents {
		encoded, err := yaml.YAMLToJSON([]byte(s.expand(text)))
		s.must(err)
		d := bundle.Document{Line: i + 1}
		s.must(utiljson.Unmarshal(encoded, &d.Content))
		s.config.Documents = append(s.config.Documents, d)
	}
}

// bundle returns the bundle in a run of its own.
func (s *subject) bundle(config bundle.Config) bundle.Bundle {
	s.t.Helper()
	client, err := apply.NewClient(api.Config{Host: s.access.Host, CACertificate: string(s.access.CACert), Token: s.access.Token})
	s.must(err)
	return bundle.Bundle{
		Client: client, Ledger: &adopt.Ledger{}, Name: s.name, Namespace: s.ns, Config: config, Applied: s.applied, State: s.state,
		Log: func(line string) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.log = append(s.log, line)
		},
	}
}

// store passes the state through JSON, as Terraform's does.
func (s *subject) store(state bundle.State) {
	s.t.Helper()
	text, err := json.Marshal(state)
	s.must(err)
	s.state = bundle.State{}
	s.must(utiljson.Unmarshal(text, &s.state))
}

func (s *subject) forget() { s.state, s.applied = bundle.State{}, bundle.Config{} }

func (s *subject) importIt() {
	s.t.Helper()
	s.state, s.applied = bundle.State{Imported: true}, defaults()
	s.refresh()
}

func (s *subject) refresh() {
	s.t.Helper()
	if s.state.Claim == "" && !s.state.Imported {
		return
	}
	state, err := s.bundle(s.applied).Refresh(s.t.Context())
	if errors.Is(err, wait.ErrNotFound) {
		s.forget()
		return
	}
	s.must(err)
	s.store(state)
}

func (s *subject) plan(documents ...string) bundle.Plan {
	s.t.Helper()
	s.declare(documents...)
	s.refresh()
	writes := s.proxy.Count(faults.Writes)
	p, err := s.bundle(s.config).Plan(s.t.Context())
	s.must(err)
	if s.proxy.Count(faults.Writes) != writes {
		s.t.Error("a plan wrote something")
	}
	return p
}

func (s *subject) tryIn(ctx context.Context, documents ...string) error {
	s.t.Helper()
	s.declare(documents...)
	s.refresh()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	b := s.bundle(s.config)
	result, err := b.Apply(ctx, bundle.Plan{})
	if err != nil {
		return err
	}
	diff, err := b.Diff(s.t.Context())
	s.must(err)
	for key, m := range result.State.Members {
		if diff.Revisions[key] != m.Revision || len(diff.Revisions) != len(result.State.Members) {
			s.t.Errorf("the plan has the revisions %v, and the apply gave %+v", diff.Revisions, result.State.Members)
		}
	}
	s.applied, s.notDeleted = s.config, result.NotDeleted
	s.store(result.State)
	return nil
}

func (s *subject) try(documents ...string) error {
	s.t.Helper()
	return s.tryIn(s.t.Context(), documents...)
}

// apply must succeed, and leave nothing to do.
func (s *subject) apply(documents ...string) {
	s.t.Helper()
	s.must(s.try(documents...))
	s.expectNothingToDo()
}

func (s *subject) expectNothingToDo() {
	s.t.Helper()
	s.refresh()
	diff, err := s.bundle(s.config).Diff(s.t.Context())
	s.must(err)
	if diff.Changed+diff.Pruned > 0 || s.state.Pending != "" {
		s.t.Errorf("there is more to do: %+v, with the state %+v", diff, s.state)
	}
}

// refuse requires an apply to fail before it writes.
func (s *subject) refuse(documents []string, parts ...string) {
	s.t.Helper()
	s.proxy.ClearLog()
	expectError(s.t, s.try(documents...), parts...)
	if writes := s.writes(); len(writes) > 0 {
		s.t.Errorf("a refused apply wrote %q", writes)
	}
}

func (s *subject) destroyIn(ctx context.Context) error {
	s.t.Helper()
	s.refresh()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	stayed, err := s.bundle(s.applied).Destroy(ctx)
	s.notDeleted = stayed
	if err == nil {
		s.forget()
	}
	return err
}

func (s *subject) destroy() {
	s.t.Helper()
	s.must(s.destroyIn(s.t.Context()))
}

func (s *subject) planDestroy() bundle.Plan {
	s.t.Helper()
	s.refresh()
	p, err := s.bundle(s.applied).PlanDestroy(s.t.Context())
	s.must(err)
	return p
}

// expectSteps takes each step as "action name", in any order, with "!" after a refused one.
func (s *subject) expectSteps(p bundle.Plan, want ...string) {
	s.t.Helper()
	var got []string
	for _, step := range p.Changes {
		got = append(got, fmt.Sprintf("%s %s%s", step.Action, step.Live.Ref.Name, map[bool]string{true: "!"}[step.Refusal != nil]))
	}
	want = strings.Split(s.expand(strings.Join(want, "\n")), "\n")
	slices.Sort(got)
	slices.Sort(want)
	if strings.Join(got, ", ") != strings.Join(want, ", ") {
		s.t.Errorf("the steps are %q, want %q\n%+v", got, want, p.Changes)
	}
}

// writes returns each logged write as "METHOD name", or "CREATE name".
func (s *subject) writes() []string {
	var all []string
	for _, r := range s.proxy.Requests(faults.Writes) {
		if r.Method == http.MethodPost || strings.Contains(string(r.Body), `"resourceVersion":"1"`) {
			all = append(all, "CREATE "+nameIn(r))
		} else {
			all = append(all, r.Method+" "+nameIn(r))
		}
	}
	return all
}

func nameIn(r faults.Request) string {
	var body struct{ Metadata struct{ Name string } }
	if r.Method == http.MethodPost && json.Unmarshal(r.Body, &body) == nil {
		return body.Metadata.Name
	}
	return path.Base(r.Path)
}

func writeOf(name string) faults.Match {
	return func(r faults.Request) bool { return faults.Writes(r) && nameIn(r) == name }
}

// expectOrder requires the first of each write to come in this order.
func (s *subject) expectOrder(writes ...string) {
	s.t.Helper()
	all, last := s.writes(), -1
	for _, write := range writes {
		at := slices.Index(all, s.expand(write))
		if at <= last {
			s.t.Fatalf("want %q in this order, in %q", writes, all)
		}
		last = at
	}
}

func (s *subject) expectWrites(want int, write string) {
	s.t.Helper()
	all := s.writes()
	if got := len(slices.DeleteFunc(slices.Clone(all), func(w string) bool { return w != write })); got != want {
		s.t.Errorf("got %d of %q, want %d, in %q", got, write, want, all)
	}
}

func (s *subject) kubectl(args ...string) string {
	s.t.Helper()
	return s.cluster.Kubectl(s.t, append([]string{"-n", s.ns}, strings.Split(s.expand(strings.Join(args, "\x00")), "\x00")...)...)
}

// deploy makes objects by other means.
func (s *subject) deploy(documents ...string) {
	s.t.Helper()
	s.cluster.Apply(s.t, s.ns, s.expand("---\n"+strings.Join(documents, "\n---\n")))
}

// live returns the object that a document names, or nil.
func (s *subject) live(document string) *unstructured.Unstructured {
	s.t.Helper()
	var content map[string]any
	s.must(yaml.Unmarshal([]byte(s.expand(document)), &content))
	ref := object.RefOf(content)
	ref.Namespace = s.ns
	admin, err := apply.NewClient(api.Config{Host: s.cluster.Host, CACertificate: string(s.cluster.CACert), Token: s.cluster.Token})
	s.must(err)
	o, err := admin.API.Get(s.t.Context(), ref)
	if !errors.Is(err, wait.ErrNotFound) {
		s.must(err)
	}
	return o
}

func (s *subject) expectStatus(want string, documents []string) {
	s.t.Helper()
	for _, document := range documents {
		got := "gone"
		if o := s.live(document); o != nil {
			got = map[bool]string{true: "unclaimed", false: "claimed"}[o.GetLabels()[adopt.ClaimLabel] == ""]
		}
		if got != want {
			s.t.Errorf("%s, want %s: %s", got, want, document)
		}
	}
}

func (s *subject) expectGone(documents ...string) { s.t.Helper(); s.expectStatus("gone", documents) }

func (s *subject) expectClaimed(documents ...string) {
	s.t.Helper()
	s.expectStatus("claimed", documents)
}

func (s *subject) expectUnclaimed(documents ...string) {
	s.t.Helper()
	s.expectStatus("unclaimed", documents)
}

func (s *subject) expectField(document, want string, fields ...string) {
	s.t.Helper()
	got, _, _ := unstructured.NestedFieldNoCopy(s.live(document).Object, fields...)
	if fmt.Sprint(got) != want {
		s.t.Errorf("%s is %v, want %s", strings.Join(fields, "."), got, want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("want %q in: %v", part, err)
		}
	}
}
