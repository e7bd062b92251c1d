package protocol_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/protocol"
)

// thing is an object of a fake API. Its name says how it behaves: "slow" never
// gets ready, "full" is kept by Delete, and "job" finishes.
type thing struct {
	name, uid string
	marker    adopt.Marker
	deleting  bool
}

type found = adopt.Object[thing]

// api holds things by name, and lists its writes.
type api struct {
	things                    map[string]thing
	writes                    []string
	markerless, keepsReplaced bool
}

func newAPI(names ...string) *api {
	a := &api{things: map[string]thing{}}
	for _, name := range names {
		a.things[name] = thing{name: name, uid: "old-" + name}
	}
	return a
}

type verbs struct {
	*api
	name string
}

func (v verbs) Key() string    { return "things/" + v.name }
func (v verbs) String() string { return "thing " + v.name }

func (v verbs) Find(context.Context) (found, error) {
	t, ok := v.things[v.name]
	switch {
	case !ok:
		return found{}, wait.ErrNotFound
	case v.markerless:
		return found{Value: t}, nil
	}
	return found{Value: t, UID: t.uid, Marker: t.marker, Deleting: t.deleting}, nil
}

func (v verbs) write(ctx context.Context, verb, uid string, m adopt.Marker) (found, error) {
	v.writes = append(v.writes, verb)
	v.things[v.name] = thing{name: v.name, uid: uid, marker: m}
	return v.Find(ctx)
}

func (v verbs) Create(ctx context.Context, m adopt.Marker) (found, error) {
	return v.write(ctx, "create", fmt.Sprint("uid-", len(v.writes)), m)
}

func (v verbs) Adopt(ctx context.Context, f found, m adopt.Marker) (found, error) {
	return v.write(ctx, "adopt", f.UID, m)
}

func (v verbs) Update(ctx context.Context, f found, m adopt.Marker) (found, error) {
	return v.write(ctx, "update", f.UID, m)
}

func (v verbs) Ready(_ context.Context, f found) (found, error) {
	if v.name == "slow" {
		return f, fmt.Errorf("it is not ready: %w", context.DeadlineExceeded)
	}
	if t, exists := v.things[v.name]; exists {
		t.marker.Unfinished = ""
		v.things[v.name] = t
	}
	return f, nil
}

func (v verbs) Release(ctx context.Context, f found) error {
	_, err := v.write(ctx, "release", f.UID, adopt.Marker{})
	return err
}

func (v verbs) Restore(ctx context.Context, f found) error {
	_, err := v.write(ctx, "restore", f.UID, adopt.Marker{})
	return err
}

func (v verbs) Delete(context.Context, found) error {
	if v.name == "full" {
		return &adopt.KeptError{Reason: "it holds a volume"}
	}
	v.writes = append(v.writes, "delete")
	delete(v.things, v.name)
	return nil
}

const typeName = "ensure_thing"

// resourceType has the arguments name, size, which forces a replacement, and fail,
// which says at which step the resource fails.
func (a *api) resourceType() *lifecycle.ResourceType[thing] {
	failAt := func(step, fail string) error {
		if fail == step {
			return errors.New("it fails to " + step)
		}
		return nil
	}
	rt := &lifecycle.ResourceType[thing]{
		Traits: adopt.Traits{Markerless: a.markerless, RecordUnready: true, Resumable: !a.markerless}, KeepsReplaced: a.keepsReplaced,
		Definition: lifecycle.Definition{
			Name: typeName, Timeout: time.Minute,
			Schema: map[string]*schema.Schema{
				"name": {Type: schema.TypeString, Required: true, ForceNew: true},
				"size": {Type: schema.TypeString, Optional: true, ForceNew: true},
				"fail": {Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateWith(func(s string) error { return failAt("validate", s) })},
			},
			Addressing: lifecycle.Addressing{
				Identity: map[string]*schema.Schema{"name": {Type: schema.TypeString, RequiredForImport: true}},
				Parse: func(id string) (lifecycle.Address, error) {
					return lifecycle.Address{ID: id, Identity: map[string]string{"name": id}, Attributes: map[string]any{"name": id}}, nil
				},
			},
		},
		Bind: func(_ context.Context, _ *lifecycle.Session, d attr.Values, _ lifecycle.Operation) (adopt.Backend[thing], error) {
			return verbs{a, attr.Get[string](d, "name")}, failAt("bind", attr.Get[string](d, "fail"))
		},
		Customize: func(_ context.Context, p lifecycle.Plan) error { return failAt("plan", attr.Get[string](p, "fail")) },
		ID:        func(t thing) string { return t.name },
		Save:      func(context.Context, *lifecycle.Call, thing, lifecycle.Operation) error { return nil },
		Finished:  func(d attr.Values) bool { return d.Id() == "job" },
		PreviewDestroy: func(_ context.Context, p lifecycle.DestroyPlan[thing]) ([]string, error) {
			backend, err := p.Bind()
			if err != nil || !p.Prior.Restores() || p.Id() == "unchanged" {
				return nil, err
			}
			return []string{"The colour of " + backend.String() + " will go back."}, nil
		},
	}
	if !a.markerless {
		rt.Key = func(resource cty.Value) string { return "things/" + attr.StringAt(resource, "name") }
	}
	return rt
}

// run plays Terraform for one provider process. It collects what a user would read.
type run struct {
	*testing.T
	server    tfprotov5.ProviderServer
	valueType cty.Type
	said      []*tfprotov5.Diagnostic
}

// instance is a state or a plan, with its private data.
type instance struct {
	value   *tfprotov5.DynamicValue
	private []byte
}

var none = instance{value: &tfprotov5.DynamicValue{MsgPack: []byte{0xc0}}}

func (a *api) run(t *testing.T) *run {
	registration := a.resourceType().Register()
	provider := &schema.Provider{ResourcesMap: map[string]*schema.Resource{typeName: registration.Resource}}
	provider.SetMeta(&lifecycle.Session{
		Config: cty.NullVal(cty.DynamicPseudoType), Defaults: adopt.Policy{IfExists: adopt.Adopt, OnDestroy: adopt.Auto},
	})
	return &run{
		T: t, server: protocol.New(provider, []lifecycle.Backend{{Resources: []*lifecycle.Registration{registration}}}),
		valueType: registration.Resource.CoreConfigSchema().ImpliedType(),
	}
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// config reads a block written as "name key=value ...". The rest comes from prior.
func (r *run) config(block string, prior instance) *tfprotov5.DynamicValue {
	if block == "" {
		return none.value
	}
	before, err := msgpack.Unmarshal(prior.value.MsgPack, r.valueType)
	r.must(err)
	attributes := map[string]cty.Value{}
	for name, valueType := range r.valueType.AttributeTypes() {
		attributes[name] = cty.NullVal(valueType)
		if !before.IsNull() {
			attributes[name] = before.GetAttr(name)
		}
	}
	for _, argument := range strings.Fields("name=" + block) {
		key, value, _ := strings.Cut(argument, "=")
		attributes[key] = cty.StringVal(value)
	}
	wire, err := msgpack.Marshal(cty.ObjectVal(attributes), r.valueType)
	r.must(err)
	return &tfprotov5.DynamicValue{MsgPack: wire}
}

// plan plans a block, or with "" a destroy. Like Terraform, it plans the create
// half of a replacement in a second call, and drops that call's warnings.
func (r *run) plan(prior instance, block string) instance {
	resp, err := r.server.PlanResourceChange(r.Context(), &tfprotov5.PlanResourceChangeRequest{
		TypeName: typeName, PriorState: prior.value, PriorPrivate: prior.private,
		Config: r.config(block, none), ProposedNewState: r.config(block, prior),
	})
	r.must(err)
	r.said = append(r.said, resp.Diagnostics...)
	planned := instance{resp.PlannedState, resp.PlannedPrivate}
	if prior.value == none.value || len(resp.RequiresReplace) == 0 || strings.Contains(r.summaries(), "!") {
		return planned
	}
	second := *r
	second.said = nil
	planned = second.plan(instance{none.value, resp.PlannedPrivate}, block)
	for _, d := range second.said {
		if d.Severity == tfprotov5.DiagnosticSeverityError {
			r.said = append(r.said, d)
		}
	}
	return planned
}

func (r *run) apply(prior, planned instance, block string) instance {
	resp, err := r.server.ApplyResourceChange(r.Context(), &tfprotov5.ApplyResourceChangeRequest{
		TypeName: typeName, PriorState: prior.value, Config: r.config(block, none),
		PlannedState: planned.value, PlannedPrivate: planned.private,
	})
	r.must(err)
	r.said = append(r.said, resp.Diagnostics...)
	return instance{resp.NewState, resp.Private}
}

// claimStatus refreshes a state. It returns "" for one that is dropped.
func (r *run) claimStatus(state instance) string {
	resp, err := r.server.ReadResource(r.Context(), &tfprotov5.ReadResourceRequest{TypeName: typeName, CurrentState: state.value})
	r.must(err)
	r.said = append(r.said, resp.Diagnostics...)
	refreshed, err := msgpack.Unmarshal(resp.NewState.MsgPack, r.valueType)
	r.must(err)
	return attr.StringAt(refreshed, "claim_status")
}

func (r *run) create(block string) instance { return r.apply(none, r.plan(none, block), block) }

// summaries returns the summary of each message, errors marked with "!".
func (r *run) summaries() string {
	var lines []string
	for _, d := range r.said {
		mark := map[bool]string{true: "!"}[d.Severity == tfprotov5.DiagnosticSeverityError]
		lines = append(lines, mark+d.Summary)
	}
	return strings.Join(lines, "; ")
}

// expect checks the messages since the last call, and that the last has each detail.
func (r *run) expect(summaries string, details ...string) {
	r.Helper()
	if got := r.summaries(); got != summaries {
		r.Fatalf("got the messages %q, want %q", got, summaries)
	}
	for _, want := range details {
		if want == "" {
			continue
		}
		if got := r.said[len(r.said)-1].Detail; !strings.Contains(got, want) {
			r.Errorf("want %q in:\n%s", want, got)
		}
	}
	r.said = nil
}

func (a *api) expectWrites(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(a.writes, " "); got != want {
		t.Errorf("got the writes %q, want %q", got, want)
	}
}
