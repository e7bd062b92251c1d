package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// A write holds only if the object is exactly as it was read. But a controller that
// writes the status all the time would then starve it. So after a few conflicts, a
// write tests only what it depends on: the UID, the marker, and the values it replaces.
const conflictsBeforeTests = 3

func (t *Target) isStarved() bool { return t.conflicts >= conflictsBeforeTests }

// patch sends a JSON patch on those conditions. Its steps come with their tests.
func (t *Target) patch(ctx context.Context, live *unstructured.Unstructured, steps []merge.Operation) (api.Stored, error) {
	if t.isStarved() {
		return t.patchWithTests(ctx, live, steps)
	}
	return t.sendPatch(ctx, append(withoutTests(steps),
		merge.Operation{Op: "replace", Path: "/metadata/uid", Value: live.GetUID()},
		merge.Operation{Op: "replace", Path: "/metadata/resourceVersion", Value: live.GetResourceVersion()},
	), false)
}

func (t *Target) patchWithTests(ctx context.Context, live *unstructured.Unstructured, steps []merge.Operation) (api.Stored, error) {
	return t.sendPatch(ctx, slices.Concat(t.markerTests(live), steps), false)
}

func (t *Target) sendPatch(ctx context.Context, steps []merge.Operation, dryRun bool) (api.Stored, error) {
	return t.client.api.Patch(ctx, t.ref, types.JSONPatchType, steps, api.WriteOptions{Manager: t.marks.ChangeManager(), DryRun: dryRun})
}

func (t *Target) markerTests(live *unstructured.Unstructured) []merge.Operation {
	tests := []merge.Operation{{Op: "test", Path: "/metadata/uid", Value: live.GetUID()}}
	labels := object.Map(live.Object, "metadata", "labels")
	if labels == nil {
		return append(tests, merge.Operation{Op: "test", Path: "/metadata/labels"})
	}
	for _, name := range []string{t.marks.ClaimLabel(), t.marks.OwnerLabel()} {
		tests = append(tests, merge.Operation{Op: "test", Path: merge.Pointer("metadata", "labels", name), Value: labels[name]})
	}
	return tests
}

func withoutTests(steps []merge.Operation) []merge.Operation {
	return slices.DeleteFunc(append([]merge.Operation{}, steps...), func(step merge.Operation) bool { return step.Op == "test" })
}

// deletePreconditions returns those of a delete, which cannot carry tests. A starved
// one is sent just after a patch that has only tests.
func (t *Target) deletePreconditions(ctx context.Context, live *unstructured.Unstructured) (*metav1.Preconditions, error) {
	preconditions := &metav1.Preconditions{UID: new(live.GetUID())}
	if t.isStarved() {
		_, err := t.patchWithTests(ctx, live, nil)
		if !apierrors.IsForbidden(err) {
			return preconditions, t.explain(err, live.Object, nil)
		}
	}
	preconditions.ResourceVersion = new(live.GetResourceVersion())
	return preconditions, nil
}
