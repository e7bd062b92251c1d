package bundle_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
)

func TestForecastsNeedNoCluster(t *testing.T) {
	const (
		web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: ns}, spec: {replicas: 1, " +
			"template: {spec: {containers: [{name: app, image: one, resources: {limits: {cpu: 1000m}}}]}}}}"
		binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a, namespace: ns}, " +
			"roleRef: {kind: Role, name: one}, subjects: [{kind: User, name: ann}]}"
		claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, namespace: ns}}"
		image = "spec.template.spec.containers[name=app].image"
	)
	for name, c := range map[string]struct {
		applied string
		edits   []string // Old and new in turn. With none, the member leaves.
		drift   map[string]any
		choose  func(*bundle.Config)
		want    apply.Forecast
	}{
		"another spelling is no field": {
			applied: web, edits: []string{"1000m", `"1"`, "image: one", "image: one, terminationMessagePolicy: File", "replicas: 1", "replicas: 2"},
			want: apply.Forecast{Action: apply.Update, Fields: []string{"spec.replicas"}},
		},
		"values, and drift beside an edit": {
			applied: web, edits: []string{"one", "two"}, drift: map[string]any{"spec": map[string]any{"replicas": int64(5)}},
			choose: func(c *bundle.Config) { c.ShowValues = true },
			want:   apply.Forecast{Action: apply.Update, Fields: []string{"spec.replicas: 5 -> 1 (drift)", image + `: "one" -> "two"`}, Restarts: true},
		},
		"a paused workload keeps its pods": {
			applied: strings.Replace(web, "replicas: 1", "paused: true", 1), edits: []string{"one", "two"},
			want: apply.Forecast{Action: apply.Update, Fields: []string{image}},
		},
		"a member that may be replaced": {
			applied: web, edits: []string{"replicas: 1", "replicas: 2"},
			choose: func(c *bundle.Config) {
				c.Members = []bundle.Settings{{Kind: "Deployment", Name: "a", IfImmutable: bundle.Replace}}
			},
			want: apply.Forecast{Action: apply.Replace, OnlyIfNeeded: true, Fields: []string{"spec.replicas"}},
		},
		"a binding's role": {
			applied: binding, edits: []string{"one", "two"},
			want: apply.Forecast{Action: apply.Replace, Reason: "roleRef cannot be changed", Fields: []string{"roleRef.name"}},
		},
		"a binding's subjects": {
			applied: binding, edits: []string{"ann", "bob"}, want: apply.Forecast{Action: apply.Update, Fields: []string{"subjects"}},
		},
		"data stays": {applied: claim, want: apply.Forecast{Action: apply.Release, Reason: "it holds data"}},
		"no pruning": {
			applied: web, choose: func(c *bundle.Config) { c.Prune = bundle.PruneNone },
			want: apply.Forecast{Action: apply.Release, Reason: `prune is "none"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{t: t, config: defaults()}
			s.declare(c.applied)
			key := object.RefOf(s.config.Documents[0].Content).Key()
			member := bundle.MemberState{UID: "1", Origin: adopt.Created, OnDestroy: adopt.Auto, Refreshed: c.drift}
			state := bundle.State{Claim: "claim", Documents: s.config.Documents, Members: map[string]bundle.MemberState{key: member}}
			s.config.Documents, s.config.AllowEmpty = nil, true
			if c.edits != nil {
				s.declare(strings.NewReplacer(c.edits...).Replace(c.applied))
			}
			if c.choose != nil {
				c.choose(&s.config)
			}
			diff, err := bundle.Bundle{Name: "addon", Namespace: "ns", Config: s.config, Applied: defaults(), State: state}.Diff(t.Context())
			s.must(err)
			if d := cmp.Diff(map[string]apply.Forecast{key: c.want}, diff.Forecasts, cmpopts.EquateEmpty()); d != "" {
				t.Error(d)
			}
		})
	}
}
