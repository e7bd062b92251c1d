package kubernetes

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/internal/api"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
	"terraform-provider-ensure/backends/wait"
)

// Preview is what a write to an existing object would do. It holds paths, never values.
type Preview struct {
	Found     adopt.Object[Live]
	Changes   []string
	Restarts  []string // The changes that would replace running pods.
	RunsPods  bool
	Leftovers []string // Undeclared containers, env and volumes that would stay.
	// Incomplete says that some declared values are not yet known, and may change more.
	Incomplete bool
	// Refusal is why an adoption would be refused. It is no error yet, as the
	// object may be gone by then.
	Refusal error
}

// PreviewCreate foresees a Create, by a dry run where it may. If the object is
// absent and could be created, it returns wait.ErrNotFound.
func (t *Target) PreviewCreate(ctx context.Context) (Preview, error) {
	refusal := t.rehearseCreate(ctx)
	if refusal == nil {
		t.client.api.Remember(t.ref, nil)
		return Preview{}, wait.ErrNotFound
	}
	if wait.IsTransient(refusal) {
		return Preview{}, refusal
	}
	p, err := t.preview(ctx, true)
	_, invalid := errors.AsType[*InvalidError](refusal)
	_, invalidMerged := errors.AsType[*InvalidError](err)
	_, immutable := errors.AsType[*ImmutableError](err)
	_, restarts := errors.AsType[*RestartError](err)
	switch {
	case errors.Is(err, wait.ErrNotFound) && invalid:
		return p, refusal
	case immutable, restarts, invalidMerged && errors.Is(refusal, adopt.ErrConflict):
		p.Refusal, err = err, nil
	}
	return p, err
}

// PreviewUpdate foresees an Update.
func (t *Target) PreviewUpdate(ctx context.Context) (Preview, error) { return t.preview(ctx, false) }

func (t *Target) rehearseCreate(ctx context.Context) error {
	if object.ContainsUnknown(t.declared) {
		return errors.New("not wholly known")
	}
	_, _, err := t.post(ctx, adopt.Marker{}, true)
	return err
}

func (t *Target) preview(ctx context.Context, adopting bool) (Preview, error) {
	live, err := t.read(ctx)
	if err != nil {
		return Preview{}, err
	}
	found := t.wrap(live)
	if found.Deleting {
		return Preview{Found: found}, nil
	}
	t.client.api.Remember(t.ref, live)
	e, err := t.newEdit(found.Value.object, found.Marker, adopting)
	if err != nil {
		return Preview{Found: found}, err
	}
	p, err := t.rehearse(ctx, e)
	p.Found = found
	return p, err
}

// rehearse has the server check the edit and fill in its defaults. An apply's own
// dry run would not show the handover, so the merged content is sent as a patch.
// Where the server cannot be asked, the merge alone answers.
func (t *Target) rehearse(ctx context.Context, e *edit) (Preview, error) {
	merged := e.merged().object()
	before, after := withoutDefaults(asStored(e.object.Object)), withoutDefaults(asStored(merged))
	refusal := CheckSelector(e.object.Object, t.declared, t.desired.CreateOnly)
	if !e.unknown && refusal == nil {
		switch result, err := t.dryRun(ctx, e.object, merged); {
		case err == nil:
			before, after = e.object.Object, result.Object
		case !apierrors.IsForbidden(err) && !errors.Is(err, api.ErrNotServed):
			refusal = t.explain(err, e.object.Object, merged)
		}
	}
	p := t.compare(e, parse(before, e.shape), parse(after, e.shape))
	if refusal == nil && t.desired.PreventRestart && len(p.Restarts) > 0 {
		refusal = &RestartError{Fields: p.Restarts}
	}
	return p, refusal
}

func (t *Target) dryRun(ctx context.Context, live *unstructured.Unstructured, merged map[string]any) (*unstructured.Unstructured, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	var patch []operation
	for _, name := range []string{"labels", "annotations"} {
		value, _, _ := unstructured.NestedFieldNoCopy(merged, "metadata", name)
		patch = append(patch, operation{"add", "/metadata/" + name, value})
	}
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for name := range live.Object {
		if _, kept := merged[name]; !kept && live.Object[name] != nil {
			patch = append(patch, operation{Op: "remove", Path: "/" + escape.Replace(name)})
		}
	}
	for name, value := range merged {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name) {
			patch = append(patch, operation{"add", "/" + escape.Replace(name), value})
		}
	}
	result, err := t.client.api.Patch(ctx, t.ref, types.JSONPatchType, patch, api.WriteOptions{Manager: fieldManager, DryRun: true})
	return result.Object, err
}

func (t *Target) compare(e *edit, before, after *node) Preview {
	p := Preview{Leftovers: e.leftovers(), Incomplete: e.unknown}
	for _, tree := range []*node{before, after} {
		mark(tree, adopt.Marker{})
		if tree.get("metadata", "annotations") == nil {
			tree.get("metadata").add(&node{name: "annotations", form: mapping})
		}
		for _, n := range slices.Concat([]*node{tree.get("status")}, tree.get("metadata").kids) {
			if n != nil && n.name != "labels" && n.name != "annotations" {
				n.remove()
			}
		}
	}
	p.Changes = differences(before, after)

	running := max(object.Int(e.object.Object, "status", "replicas"), object.Int(e.object.Object, "status", "currentNumberScheduled"))
	p.RunsPods = t.ref.IsWorkload() && running > 0
	held := after.get("spec", "paused").scalar() == true || after.get("spec", "updateStrategy", "type").scalar() == "OnDelete"
	if !p.RunsPods || held {
		return p
	}
	behind := object.Int(e.object.Object, "status", "updatedReplicas") < running
	for _, change := range p.Changes {
		if strings.HasPrefix(change, "spec.template") || strings.HasPrefix(change, "spec.paused") && behind {
			p.Restarts = append(p.Restarts, change)
		}
	}
	return p
}
