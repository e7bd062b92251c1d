package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/internal/api"
	"terraform-provider-ensure/backends/wait"
)

// kindPatience is how long a write waits for a CRD that another resource is making.
const kindPatience = 10 * time.Second

// Create implements [adopt.Backend]. It is a POST, because an apply cannot be told
// to fail if the object has appeared meanwhile.
func (t *Target) Create(ctx context.Context, m adopt.Marker) (adopt.Object[Live], error) {
	if err := t.awaitKind(ctx); err != nil {
		return adopt.Object[Live]{}, err
	}
	t.sentClaim = m.Claim
	stored, warnings, err := t.post(ctx, m, false)
	if err != nil {
		return adopt.Object[Live]{}, err
	}
	t.ref.Name = stored.GetName()
	return t.written(stored, warnings), nil
}

func (t *Target) awaitKind(ctx context.Context) error {
	_, err := wait.Retry(ctx, kindPatience, func(ctx context.Context) (api.Kind, error) {
		k, err := t.client.api.ExactKind(ctx, t.ref)
		if errors.Is(err, api.ErrNotServed) {
			err = wait.Transient(fmt.Errorf("%w: check apiVersion and kind, and depend on its CRD", err), 0)
		}
		return k, err
	})
	return err
}

func (t *Target) post(ctx context.Context, m adopt.Marker, dryRun bool) (*unstructured.Unstructured, []string, error) {
	k, err := t.client.api.ExactKind(ctx, t.ref)
	if err != nil {
		return nil, nil, err
	}
	t.scope(k)
	tree := parse(t.declared, nil)
	if missing := missingToCreate(t.ref, tree); len(missing) > 0 {
		return nil, nil, &InvalidError{Problems: missing, Partial: true}
	}
	if err := checkKeys(tree); err != nil {
		return nil, nil, err
	}
	mark(tree, m)
	stored, err := t.client.api.Create(ctx, t.ref, tree.object(), api.WriteOptions{Manager: fieldManager, DryRun: dryRun})
	if api.IsAbsence(err, t.ref.Namespace) {
		err = fmt.Errorf("%w: create the namespace first, and make this resource depend on it", err)
	}
	if err != nil {
		return nil, nil, t.explain(err, nil, t.declared)
	}
	return stored.Object, stored.Warnings, nil
}

// Adopt implements [adopt.Backend].
func (t *Target) Adopt(ctx context.Context, found adopt.Object[Live], m adopt.Marker) (adopt.Object[Live], error) {
	return t.apply(ctx, found.Value.object, m, true)
}

// Update implements [adopt.Backend].
func (t *Target) Update(ctx context.Context, found adopt.Object[Live], m adopt.Marker) (adopt.Object[Live], error) {
	body := func(content map[string]any) map[string]any {
		content = maps.Clone(content)
		delete(content, "metadata")
		return content
	}
	// A path that leaves create_only is a change too, which a killed run may have written.
	samePaths := slices.EqualFunc(t.desired.CreateOnly, t.desired.PriorCreateOnly, func(a, b Path) bool { return a.String() == b.String() })
	if t.updates++; t.updates == 1 && t.desired.WasReady && samePaths && equal(body(t.declared), body(t.prior), "", "") {
		t.settled = found.Value.object.GetGeneration()
	}
	return t.apply(ctx, found.Value.object, m, false)
}

// apply is a server-side apply, after a handover of fields if that is needed.
// Each write holds only if the object is exactly as it was last seen.
func (t *Target) apply(ctx context.Context, live *unstructured.Unstructured, m adopt.Marker, adopting bool) (adopt.Object[Live], error) {
	var none adopt.Object[Live]
	if err := t.settleVersions(ctx, live); err != nil {
		return none, err
	}
	e, err := t.newEdit(live, m, adopting)
	if err != nil {
		return none, err
	}
	entries, err := e.owners.handover(e.live, e.sent, e.doomed, live.GetAPIVersion())
	if err != nil {
		return none, err
	}
	if err = CheckSelector(live.Object, t.declared, t.desired.CreateOnly); err == nil && (entries != nil || t.desired.PreventRestart) {
		_, err = t.rehearse(ctx, e) // So that a refusal comes before any write.
	}
	if err != nil {
		return none, err
	}

	sent := e.sent.object()
	if entries != nil {
		handedOver, err := t.patchMetadata(ctx, live, "managedFields", entries)
		if err != nil {
			return none, err
		}
		live = handedOver
	}
	t.sent = sent
	stored, warnings, err := t.send(ctx, e, live)
	if err == nil && e.lostEmptyMap(stored) {
		stored, warnings, err = t.send(ctx, e, stored)
	}
	if err != nil {
		return none, t.explain(err, live.Object, sent)
	}
	return t.written(stored, warnings), nil
}

func (t *Target) send(ctx context.Context, e *edit, onto *unstructured.Unstructured) (*unstructured.Unstructured, []string, error) {
	guarded := &unstructured.Unstructured{Object: e.sent.object()}
	guarded.SetUID(onto.GetUID())
	guarded.SetResourceVersion(onto.GetResourceVersion())
	stored, err := t.client.api.Patch(ctx, t.ref, types.ApplyYAMLPatchType, guarded.Object, api.WriteOptions{Manager: fieldManager, Force: true})
	return stored.Object, stored.Warnings, err
}

// Release implements [adopt.Backend].
func (t *Target) Release(ctx context.Context, found adopt.Object[Live]) error {
	t.ref.APIVersion = found.Value.object.GetAPIVersion()
	t.noteReleased(found.Value.object)
	_, err := t.patchMetadata(ctx, found.Value.object, "labels", map[string]*string{adopt.ClaimLabel: nil, adopt.OwnerLabel: nil})
	return err
}

func (t *Target) patchMetadata(ctx context.Context, live *unstructured.Unstructured, field string, value any) (*unstructured.Unstructured, error) {
	stored, err := t.client.api.Patch(ctx, t.ref, types.MergePatchType, map[string]any{"metadata": map[string]any{
		"uid": live.GetUID(), "resourceVersion": live.GetResourceVersion(), field: value,
	}}, api.WriteOptions{Manager: fieldManager})
	if err != nil {
		return nil, t.explain(err, live.Object, nil)
	}
	return stored.Object, nil
}

func (t *Target) warn(summary, detail string) {
	if t.desired.Warn != nil {
		t.desired.Warn(summary+" "+t.ref.String(), detail)
	}
}

// written takes in the answer to a write, with the server's own warnings, such
// as Pod Security's.
func (t *Target) written(stored *unstructured.Unstructured, warnings []string) adopt.Object[Live] {
	if len(warnings) > 0 {
		t.warn("Kubernetes warns about", t.scrubber(t.declared).Hide(strings.Join(warnings, "\n")))
	}
	return t.wrap(stored)
}

// Adjustments compares an object that was just written with what was sent, and
// warns of any loss.
func (l Live) Adjustments() Adjustments {
	t := l.target
	sent := t.sent
	if sent == nil {
		sent = t.declared
	}
	a, dropped, rewritten := adjustmentsIn(sent, cmp.Or(t.stored, l.object))
	if len(dropped) > 0 {
		t.warn("The server dropped fields of", "These were sent but not stored, so they have no effect:\n  "+
			strings.Join(dropped, "\n  ")+"\nThe cluster may be too old for them, or have their feature gate off.")
	}
	if len(rewritten) > 0 {
		t.warn("The server changed fields of", "These were stored with other values, probably by an admission webhook:\n  "+
			strings.Join(rewritten, "\n  "))
	}
	return a
}
