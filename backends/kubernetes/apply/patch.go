package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// ErrNothingToPatch says that the object of a patch is absent.
var ErrNothingToPatch = errors.New("it does not exist, and a patch never creates its object")

// absentError makes package adopt look again after a pause. A timeout reports it.
type absentError struct{}

func (absentError) Error() string        { return "the object to patch does not exist yet" }
func (absentError) Is(target error) bool { return target == adopt.ErrConflict }

func (p Patch) whenAbsent() error {
	if p.WaitForObject {
		return absentError{}
	}
	return ErrNothingToPatch
}

// OverlapError refuses a field that another of this provider's resources sets too.
type OverlapError struct {
	Field        string
	Patch        string // The other's name. It is empty for the resource that has claimed the object.
	adopt.Marker        // The other's.
}

func (e *OverlapError) Error() string {
	other := fmt.Sprintf("the ensure_kubernetes_patch named %q", e.Patch)
	if e.Patch == "" {
		other = "the ensure_kubernetes_manifest, ensure_kubernetes_deployment or ensure_kubernetes_bundle that manages the object"
	}
	if e.Owner != "" {
		other += fmt.Sprintf(", whose owner is %q", e.Owner)
	}
	return fmt.Sprintf("the field %s is already set by %s", e.Field, other)
}

func checkOverlap(e *merge.Edit, marks object.Marks) error {
	records := undo.Others(e.Live, marks)
	field, other, found := e.Overlap(func(other object.Marks, n *tree.Node, items []any) bool {
		if e.EditsInside(n) { // The parts have been checked against each other.
			return records[other] != nil && records[other].SetsWhole(n)
		}
		return records[other] != nil && records[other].Sets(n, items)
	})
	if !found {
		return nil
	}
	return overlapError(field, other, e.Live.Object)
}

func overlapError(field string, other object.Marks, o *unstructured.Unstructured) error {
	overlap := &OverlapError{Field: field, Patch: other.Patch, Marker: other.MarkerOn(o)}
	return &object.UnsafeError{Reason: overlap.Error(), Cause: overlap, Advice: "The two would undo each other, so set the field in only one of them. " +
		"To move it, remove it from the other one."}
}

// AwaitOverlap plans a change again for a few seconds, while an [OverlapError] refuses it.
// Terraform has no order for this write and the one that gives the field up.
func (c *Client) AwaitOverlap(ctx context.Context, change Change) Change {
	if !is[*OverlapError](change.Refusal) {
		return change
	}
	again, err := wait.Retry(ctx, dependencyRetryLimit, func(ctx context.Context) (again Change, err error) {
		it := change.Item
		if it.Live, err = c.Observe(ctx, it.Live.Ref); err != nil || !it.Live.Exists() {
			return change, err
		}
		if again, err = c.Plan(ctx, change.Action, it); is[*OverlapError](again.Refusal) {
			err = wait.Transient(again.Refusal, 0)
		}
		return again, err
	})
	if err != nil {
		return change
	}
	return again
}

// patchMustWait reports whether a patch has a reason to wait for its object. A workload
// may be unhealthy for reasons of its own, which a new label should not have to fix.
func patchMustWait(c Change, stored map[string]any) bool {
	paths := [][]string{{"spec"}}
	if c.Live.Ref.IsWorkload() {
		paths = [][]string{{"spec", "template"}, {"spec", "replicas"}}
	}
	return c.Spec.Goal.isExplicit() || slices.ContainsFunc(paths, func(path []string) bool {
		// An earlier run may have made the change, and then failed or been killed.
		unconfirmed := !c.Memory.Ready && (c.record != nil && c.record.Touches(path...) || (c.record == nil || !c.Spec.Restore) && object.Get(c.Spec.Content, path...) != nil)
		return unconfirmed || !kinds.NoRule.Equal(object.Get(c.Live.Content(), path...), object.Get(stored, path...))
	})
}
