// Package common is what the Kubernetes resources share: the connection, the
// arguments, and how a write is previewed.
package common

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

const defaultGrace = 60 * time.Second

// Resource is how one of the Kubernetes resources describes an object. All
// else that they do is the same, and is here.
type Resource struct {
	// Attribute holds the content, and is where errors in it point.
	Attribute string
	// Content returns the object that a raw state or plan declares, with
	// object.Unknown for what is unknown, or ErrUnknown if its name is.
	Content func(resource cty.Value, op lifecycle.Operation) (map[string]any, error)
	// SetContent puts content that was found on the server in the resource's attributes.
	SetContent func(d *schema.ResourceData, content map[string]any) error
	// NoteDrift, if set, puts drift in any other arguments.
	NoteDrift func(d *schema.ResourceData, drift apply.Drift) error
	// Outputs sets the resource's own computed attributes.
	Outputs func(d *schema.ResourceData, live apply.Live) error
	// Customize adjusts the plan of an existing resource. It says whether that is
	// now a replacement under another name.
	Customize func(ctx context.Context, p lifecycle.Plan) (renamed bool, err error)
	// Line, if set, returns the line on which a raw plan declares a field, or 0.
	Line func(resource cty.Value, path string) int
	// Amend, if set, adds what the resource's own arguments ask for.
	Amend func(d attr.Values, op lifecycle.Operation, want *apply.Desired) error
	// Replace plans if_immutable = "replace", for a resource that has that argument.
	Replace func(context.Context, lifecycle.Plan, *apply.Target, *object.ImmutableError) error
	// ShowSelector says that messages may always quote a selector.
	ShowSelector bool
	// Writers names, for the moved block in a warning, other providers' types.
	Writers map[apply.Writer]string

	patches bool
}

// Build adds to a resource type what the Kubernetes resources share.
func (f Resource) Build(rt lifecycle.ResourceType[apply.Live]) *lifecycle.ResourceType[apply.Live] {
	f.patches = rt.Patches
	maps.Copy(rt.Schema, attributes())
	rt.Timeout, rt.Traits = 10*time.Minute, adopt.Traits{RecordUnready: true, RecordUnreadyAdoption: rt.Patches}
	rt.Bind, rt.Save, rt.Advise = f.bind, f.save, f.advise
	rt.ObjectName = f.objectName
	plan := planner{Resource: f, typeName: rt.Name, id: rt.ID}
	rt.Customize, rt.PreviewCreate = plan.adjust, plan.previewCreate
	rt.PreviewDestroy = previewRestore
	return &rt
}

func (f Resource) objectName(resource cty.Value) string {
	content, _ := f.Content(resource, lifecycle.OpPlan) // An error elsewhere in the content leaves the name.
	return ObjectName(object.RefOf(content))
}

// CreateOnlyPaths reads create_only from a raw state or plan.
func CreateOnlyPaths(resource cty.Value) ([]object.Path, error) {
	return PathsAt(resource, "create_only")
}

// PathsAt reads a list of paths from a raw state or plan.
func PathsAt(resource cty.Value, name string) ([]object.Path, error) {
	list := attr.At(resource, name)
	if !list.IsWhollyKnown() {
		return nil, fmt.Errorf("%s is %w", name, lifecycle.ErrUnknown)
	}
	var paths []object.Path
	for _, element := range attr.Elements(list) {
		path, err := object.ParsePath(attr.KnownString(element))
		if err != nil {
			return nil, &report.ConfigError{Err: err, Advice: report.Advice{Text: "Fix the path.", Path: cty.GetAttrPath(name)}}
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// desired reads what a resource wants: its plan or, where there is none, its state.
func (f Resource) desired(ctx context.Context, s *lifecycle.Session, d attr.Values, op lifecycle.Operation) (apply.Desired, error) {
	resource := d.GetRawPlan()
	if op == lifecycle.OpRead || op == lifecycle.OpDelete {
		resource = d.GetRawState()
	}
	want := apply.Desired{
		Adjustments:    attr.StringMap(attr.GetPrior[map[string]any](d, "server_adjustments")),
		Claim:          lifecycle.PriorOf(d).Record.Claim,
		ShowValues:     ShowsValues(s, resource),
		ShowSelector:   f.ShowSelector,
		DeleteContents: lifecycle.PriorOf(d).OnDestroy == adopt.Delete,
		Restore:        recordsOldValues(d),
		RestoreRecord:  attr.GetPrior[string](d, "restore_record"),
		Prune:          attr.Get[bool](d, "prune_on_adopt"),
		PreventRestart: attr.Get[bool](d, "prevent_restart"),
		Wait:           attr.Get[bool](d, "wait_for_rollout"),
		WaitFor:        attr.Get[string](d, "wait_for"),
		Grace:          defaultGrace,
		Hurried:        op != lifecycle.OpRead && op != lifecycle.OpDelete,
		Warn:           func(summary, detail string) { report.Warn(ctx, summary, detail) },
	}
	if f.Line != nil {
		want.Line = func(path string) int { return f.Line(resource, path) }
	}
	want.WasReady = attr.GetPrior[bool](d, "ready") && attr.GetPrior[string](d, "wait_for") == want.WaitFor
	if grace, err := time.ParseDuration(attr.Get[string](d, "backoff_grace")); err == nil {
		want.Grace = grace
	}
	var err error
	want.Content, err = f.Content(resource, op)
	if err != nil {
		return want, err
	}
	want.CreateOnly, err = CreateOnlyPaths(resource)
	if err != nil {
		return want, err
	}
	writes := op != lifecycle.OpRead && op != lifecycle.OpDelete
	// Until its first apply, an import's state is the whole object, not a declaration.
	if writes && lifecycle.PriorOf(d).Record.Claim != "" {
		want.Prior, err = f.Content(d.GetRawState(), lifecycle.OpRead)
		if err == nil {
			want.PriorCreateOnly, err = CreateOnlyPaths(d.GetRawState())
		}
	}
	if err == nil && f.Amend != nil {
		err = f.Amend(d, op, &want)
	}
	if err != nil || !writes {
		return want, err
	}
	if err := apply.CheckCreateOnly(want.Content, want.CreateOnly); err != nil {
		return want, &report.ConfigError{Err: err, Advice: report.Advice{
			Text: "Use the API's field names (containers, not container), and set a value at that path.", Path: cty.GetAttrPath("create_only"),
		}}
	}
	return want, nil
}

func (f Resource) bind(ctx context.Context, s *lifecycle.Session, d attr.Values, op lifecycle.Operation) (adopt.Backend[apply.Live], error) {
	want, err := f.desired(ctx, s, d, op)
	if err != nil {
		return nil, err
	}
	return Target(ctx, s, want, op)
}

// Target binds a desired object to the cluster.
func Target(ctx context.Context, s *lifecycle.Session, want apply.Desired, op lifecycle.Operation) (*apply.Target, error) {
	if err := object.RefOf(want.Content).Validate(); err != nil {
		return nil, &report.ConfigError{Err: err, Advice: report.Advice{Text: "Fix the name."}}
	}
	client, err := Client(s)
	if err != nil {
		return nil, err
	}
	retryLimit := time.Minute
	if op == lifecycle.OpPlan {
		retryLimit = lifecycle.PreviewRetryLimit
	}
	return wait.Retry(ctx, retryLimit, func(ctx context.Context) (*apply.Target, error) { return client.Target(ctx, want) })
}

func (f Resource) save(_ context.Context, d *schema.ResourceData, live apply.Live, op lifecycle.Operation) error {
	ready := live.Ready
	var err error
	switch {
	case op != lifecycle.OpRead:
		err = d.Set("server_adjustments", map[string]string(live.Adjustments()))
	case lifecycle.PriorOf(d).Record.Claim == "":
		err = errors.Join(f.SetContent(d, live.Declaration()), d.Set("server_adjustments", map[string]string{}))
	default:
		drift := live.Drift()
		if f.NoteDrift != nil {
			err = f.NoteDrift(d, drift)
		}
		if drift.Changed {
			err = errors.Join(err, f.SetContent(d, drift.Content))
		}
		err = errors.Join(err, d.Set("server_adjustments", map[string]string(drift.Adjustments)))
		// Pods that become unhealthy after a rollout do not cause a diff. But if a
		// killed run wrote a change, nobody has seen that one roll out.
		ready = ready || attr.Get[bool](d, "ready") && !drift.ByProvider
	}
	if record := live.RestoreRecord(); record != attr.Get[string](d, "restore_record") {
		err = errors.Join(err, d.Set("restore_record", record))
	}
	return errors.Join(err, d.Set("ready", ready), f.Outputs(d, live))
}
