// Package common is what the Kubernetes resources share: the connection, the
// arguments, the plan of one object, and the words for changes and errors.
package common

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// Resource is how a Kubernetes resource describes its one object. Its methods are the
// shared parts of that resource's steps.
type Resource struct {
	// Attribute holds the content, and is where errors in it point.
	Attribute string
	Style     Style
	// Name returns the object that a raw configuration, plan or state names, and the name
	// of the patch if it is one. It has no Name if that is unknown or generated.
	Name func(resource cty.Value) (ref object.Ref, patch string)
	// Content returns the object that a raw state or plan declares, with
	// object.Unknown for what is unknown, or ErrUnknown if its name is.
	Content func(resource cty.Value, op lifecycle.Operation) (map[string]any, error)
	// Amend adds what the resource's own arguments ask for.
	Amend func(d attr.Values, op lifecycle.Operation, it *apply.Item) error
	// Writers names, for the moved block in a warning, other providers' types.
	Writers map[apply.Writer]string
}

// Register adds to a resource type all that needs no knowledge of its own arguments.
func (r Resource) Register(rt lifecycle.ResourceType[apply.Item]) *lifecycle.Registration {
	own := rt.Schema
	rt.Schema, rt.Patches = attributes(r.Style), r.Style == Patch
	maps.Copy(rt.Schema, own)
	rt.Traits = adopt.Traits{RecordUnready: true, RecordUnreadyAdoption: rt.Patches, Resumable: !rt.Patches}
	rt.Timeout, rt.Server, rt.Advise = 10*time.Minute, Cluster, r.advise
	rt.Key, rt.Content, rt.Bind = r.key, r.declared, r.bind
	rt.PreviewCreate, rt.PreviewDestroy = creator{r, &rt}.preview, previewDestroy
	return rt.Register()
}

func (r Resource) advise(err error) report.Advice {
	return Advise(r.Style, cty.GetAttrPath(r.Attribute), err)
}

func (r Resource) key(resource cty.Value) string {
	ref, patch := r.Name(resource)
	if ref.Name == "" {
		return ""
	}
	return apply.Key(ref, patch)
}

func (r Resource) declared(resource cty.Value) adopt.Content {
	return Declared(func() map[string]any {
		content, _ := r.Content(resource, lifecycle.OpPlan) // The plan has reported any error.
		return content
	})
}

// Declared is an [adopt.Content] that is read only if another resource names its object too.
type Declared func() map[string]any

// Same implements [adopt.Content]. What is not known may be the same.
func (d Declared) Same(other adopt.Content) bool {
	read, _ := other.(Declared)
	a, b := object.InNamespace(d(), ""), object.InNamespace(read(), "")
	return a == nil || b == nil || object.ContainsUnknown(a) || object.ContainsUnknown(b) || apply.Equivalent(a, b, nil)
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

// Wanted returns the raw value that an operation goes by: the plan, or the state.
func Wanted(d attr.Values, op lifecycle.Operation) cty.Value {
	if op.Writes() {
		return d.GetRawPlan()
	}
	return d.GetRawState()
}

// item reads a resource's spec and memory.
func (r Resource) item(s *lifecycle.Session, d attr.Values, op lifecycle.Operation) (it apply.Item, err error) {
	resource, prior := Wanted(d, op), lifecycle.PriorOf(d)
	grace, err := time.ParseDuration(attr.Get[string](d, "backoff_grace"))
	if err != nil { // It is not set.
		grace = apply.DefaultGrace
	}
	it.Spec = apply.Spec{
		PruneOnAdopt: attr.Get[bool](d, "prune_on_adopt"), PreventRestart: attr.Get[bool](d, "prevent_restart"),
		Restore: recordsOldValues(d), DeleteContents: prior.OnDestroy == adopt.Delete, ShowValues: ShowsValues(s, resource),
		Goal: apply.Goal{Wait: attr.Get[bool](d, "wait_for_rollout"), Grace: grace},
	}
	it.Memory = apply.Memory{
		Claim: prior.Record.Claim, Adjustments: attr.StringMap(attr.GetPrior[map[string]any](d, "server_adjustments")),
		RestoreRecord: attr.GetPrior[string](d, "restore_record"), Ready: attr.GetPrior[bool](d, "ready"),
	}
	it.Spec.Content, it.Spec.CreateOnly, err = r.declaration(resource, op)
	// Until its first apply, an import's state is the whole object, not a declaration.
	if err == nil && op.Writes() && prior.Record.Claim != "" {
		it.Memory.Content, it.Memory.CreateOnly, err = r.declaration(d.GetRawState(), lifecycle.OpRead)
	}
	if err == nil {
		err = r.Amend(d, op, &it)
	}
	if err != nil || !op.Writes() {
		return it, err
	}
	if err := apply.CheckCreateOnly(it.Spec.Content, it.Spec.CreateOnly); err != nil {
		return it, &report.ConfigError{Err: err, Advice: report.Advice{
			Text: "Use the API's field names (containers, not container), and set a value at that path.", Path: cty.GetAttrPath("create_only"),
		}}
	}
	return it, nil
}

func (r Resource) declaration(resource cty.Value, op lifecycle.Operation) (map[string]any, []object.Path, error) {
	content, err := r.Content(resource, op)
	createOnly, pathErr := CreateOnlyPaths(resource)
	return content, createOnly, cmp.Or(err, pathErr)
}

// recordsOldValues reports whether a write is to record what it replaces. Destroy
// deletes what was created or imported, so only an adoption needs that.
func recordsOldValues(d attr.Values) bool {
	record := lifecycle.PriorOf(d).Record
	adopted := record.Origin == "" || record.Origin == adopt.Adopted || record.Seen == adopt.Taken
	return adopted && attr.Get[string](d, "on_destroy") == string(adopt.Restore)
}

func (r Resource) bind(ctx context.Context, s *lifecycle.Session, d attr.Values, op lifecycle.Operation) (adopt.Backend[apply.Item], error) {
	it, err := r.item(s, d, op)
	if err != nil {
		return nil, err
	}
	return Bind(ctx, s, it, op)
}

// Bind gives an item, which needs no Live yet, the verbs of the cluster.
func Bind(ctx context.Context, s *lifecycle.Session, it apply.Item, op lifecycle.Operation) (*apply.Backend, error) {
	ref := object.RefOf(it.Spec.Content)
	if err := ref.Validate(); err != nil {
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
	it.Live.Ref, err = wait.Retry(ctx, retryLimit, func(ctx context.Context) (object.Ref, error) { return client.Locate(ctx, ref) })
	if err != nil {
		return nil, err
	}
	b := &apply.Backend{Client: client, Item: it, AwaitOverlap: true, Warn: func(w apply.Warning) { report.Warn(ctx, w.Summary, w.Detail) }}
	if live, ok := lifecycle.Take[apply.Live](s, it.Live.Ref.ID()); ok && op.Writes() {
		b.Observed = &live
	}
	b.ExpectAbsent = op == lifecycle.OpCreate && b.Observed == nil && skipsPreview(s, it)
	return b, nil
}

// handOver saves the resource's next step a read.
func handOver(s *lifecycle.Session, live apply.Live) {
	if live.Ref.Name != "" {
		lifecycle.Hand(s, live.Ref.ID(), live)
	}
}

// Save puts an item in the attributes that the resources share. After a refresh, it calls
// setContent with the declaration as the object has it, if that differs.
func Save(call *lifecycle.Call, it apply.Item, op lifecycle.Operation, setContent func(apply.Drift) error) error {
	memory := it.Memory
	var err error
	if op == lifecycle.OpRead {
		handOver(call.Session, it.Live)
		var drift apply.Drift
		if memory.Claim == "" {
			drift = apply.Drift{Content: it.Live.Declaration(), Changed: true}
		} else {
			drift = it.Drift()
		}
		if drift.Changed {
			err = setContent(drift)
		}
		// Pods that become unhealthy after a rollout do not cause a diff. But if a
		// killed run wrote a change, nobody has seen that one roll out.
		memory.Ready = it.IsReady() || memory.Ready && memory.Claim != "" && !drift.ByProvider
		memory.Adjustments, memory.RestoreRecord = drift.Adjustments, it.RestoreRecord()
	}
	if memory.RestoreRecord != attr.Get[string](call, "restore_record") { // Otherwise null stays null.
		err = errors.Join(err, call.Set("restore_record", memory.RestoreRecord))
	}
	return errors.Join(err, call.Set("server_adjustments", memory.Adjustments), call.Set("ready", memory.Ready))
}
