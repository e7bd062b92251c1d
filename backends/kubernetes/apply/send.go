package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// A write holds only if the object is exactly as it was read. But a controller that
// writes the status all the time would then starve it. So after a few conflicts, a
// write tests only what it depends on: the UID, the marker, and the values it replaces.
const conflictsBeforeTests = 3

// sender sends one resource's requests about one object, with those preconditions.
type sender struct {
	api     *api.Client
	ref     object.Ref
	marks   object.Marks
	starved bool
}

func (c *Client) senderFor(it Item) sender {
	return sender{api: c.API, ref: it.Live.Ref, marks: it.marks()}
}

// inLiveVersion is for a write that does not depend on the declared API version.
func (s sender) inLiveVersion(live Live) sender {
	s.ref.APIVersion = live.Object.GetAPIVersion()
	return s
}

// apply holds only for the same object. Forced, it also needs the same resourceVersion;
// otherwise the server refuses it if someone has changed a field that it sends.
func (s sender) apply(ctx context.Context, content map[string]any, onto *unstructured.Unstructured, options api.WriteOptions) (api.Stored, error) {
	guarded := &unstructured.Unstructured{Object: content}
	guarded.SetUID(onto.GetUID())
	if options.Force && !options.DryRun {
		guarded.SetResourceVersion(onto.GetResourceVersion())
	}
	options.Manager = cmp.Or(options.Manager, s.marks.Manager())
	return s.api.Patch(ctx, s.ref, types.ApplyYAMLPatchType, guarded.Object, options)
}

// patch sends a JSON patch. Its steps come with their tests.
func (s sender) patch(ctx context.Context, live *unstructured.Unstructured, steps []merge.Operation) (api.Stored, error) {
	if s.starved {
		return s.patchWithTests(ctx, live, steps)
	}
	return s.sendPatch(ctx, append(withoutTests(steps),
		merge.Operation{Op: "replace", Path: "/metadata/uid", Value: live.GetUID()},
		merge.Operation{Op: "replace", Path: "/metadata/resourceVersion", Value: live.GetResourceVersion()},
	), false)
}

func (s sender) patchWithTests(ctx context.Context, live *unstructured.Unstructured, steps []merge.Operation) (api.Stored, error) {
	tests := []merge.Operation{{Op: "test", Path: "/metadata/uid", Value: live.GetUID()}}
	labels := object.Map(live.Object, "metadata", "labels")
	if labels == nil {
		return s.sendPatch(ctx, slices.Concat(tests, []merge.Operation{{Op: "test", Path: "/metadata/labels"}}, steps), false)
	}
	for _, name := range slices.Sorted(maps.Keys(s.marks.Labels(adopt.Marker{}))) {
		tests = append(tests, merge.Operation{Op: "test", Path: merge.Pointer("metadata", "labels", name), Value: labels[name]})
	}
	return s.sendPatch(ctx, append(tests, steps...), false)
}

// dryRun has the server check other content for the object, and fill in its defaults.
func (s sender) dryRun(ctx context.Context, live *tree.Live, content *tree.Node) (api.Stored, error) {
	return s.sendPatch(ctx, withoutTests(merge.JSONPatch(live.Root, content)), true)
}

func (s sender) sendPatch(ctx context.Context, steps []merge.Operation, dryRun bool) (api.Stored, error) {
	return s.api.Patch(ctx, s.ref, types.JSONPatchType, steps, api.WriteOptions{Manager: s.marks.ChangeManager(), DryRun: dryRun})
}

func withoutTests(steps []merge.Operation) []merge.Operation {
	return slices.DeleteFunc(append([]merge.Operation{}, steps...), func(step merge.Operation) bool { return step.Op == "test" })
}

// removeMarks removes our labels, record and field managers, so that another tool can
// write the object without a conflict.
func (s sender) removeMarks(ctx context.Context, live *tree.Live, ownership *merge.Ownership) error {
	ownership.Take(s.marks, nil)
	unmarked := merge.WithoutMarks(live.Root, s.marks)
	if s.marks.Patch == "" {
		for name := range object.DependentsOf(live.Object) {
			unmarked.SetMetadata("annotations", name, "")
		}
	}
	steps := slices.Concat(ownership.JSONPatch(), merge.JSONPatch(live.Root, unmarked))
	if len(steps) == 0 {
		return nil
	}
	_, err := s.patch(ctx, live.Object, steps)
	return err
}

// deletePreconditions returns those of a delete, which cannot carry tests. A starved
// one is sent just after a patch that has only tests.
func (s sender) deletePreconditions(ctx context.Context, live *unstructured.Unstructured) (*metav1.Preconditions, error) {
	preconditions := &metav1.Preconditions{UID: new(live.GetUID())}
	if s.starved {
		now, err := s.patchWithTests(ctx, live, nil)
		if err == nil && !maps.Equal(object.DependentsOf(now.Object), object.DependentsOf(live)) {
			return nil, adopt.ErrConflict
		}
		if !apierrors.IsForbidden(err) {
			return preconditions, err
		}
	}
	preconditions.ResourceVersion = new(live.GetResourceVersion())
	return preconditions, nil
}
