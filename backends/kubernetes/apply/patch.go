package apply

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Patch makes a [Target] share its object with others. It has its own labels and field
// managers in place of the claim, and it never creates the object.
type Patch struct {
	Name string // Unique among the patches of one object.
	// Append names lists to which the declared items are added, beside those of others.
	Append, PriorAppend []object.Path
	// Remove names what the object must not have.
	Remove []object.Path
	// WaitForObject makes Create wait for an absent object, in place of [ErrNothingToPatch].
	WaitForObject bool
}

// ErrNothingToPatch says that the object of a patch is absent.
var ErrNothingToPatch = errors.New("it does not exist, and a patch never creates its object")

// CheckPatchName refuses a name that cannot be part of a label's key.
func CheckPatchName(name string) error {
	if name == "" || len(content.IsLabelValue(name)) > 0 {
		return errors.New("it must have 1 to 63 letters, digits, hyphens, underscores or dots, and start and end with a letter or digit")
	}
	return nil
}

// Check refuses a path of the patch that does not fit the declared content.
func (p Patch) Check(declared map[string]any) error {
	return merge.Declaration{Content: declared, Append: p.Append, Remove: p.Remove}.CheckPatch()
}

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

func (t *Target) checkOverlap(e *merge.Edit) error {
	records := undo.Others(e.Live, t.marks)
	field, other, found := e.Overlap(func(other object.Marks, n *tree.Node, items []any) bool {
		return records[other] != nil && records[other].Sets(n, items)
	})
	if !found {
		return nil
	}
	overlap := &OverlapError{Field: field, Patch: other.Patch, Marker: other.Marker(e.Live.Object.GetLabels())}
	return &object.UnsafeError{Reason: overlap.Error(), Cause: overlap, Advice: "The two would undo each other, so set the field in only one of them. " +
		"To move it, first remove it from the other one and apply."}
}

// patchMustWait reports whether a patch has a reason to wait for its object. A workload
// may be unhealthy for reasons of its own, which a new label should not have to fix.
func (t *Target) patchMustWait(c *change, stored *unstructured.Unstructured) bool {
	if t.desired.WaitFor != "" || len(t.desired.WaitForFields) > 0 {
		return true
	}
	paths := [][]string{{"spec"}}
	if t.ref.IsWorkload() {
		paths = [][]string{{"spec", "template"}, {"spec", "replicas"}}
	}
	return slices.ContainsFunc(paths, func(path []string) bool {
		// An earlier run may have made the change, and then failed or been killed.
		unconfirmed := !t.desired.WasReady && (t.record != nil && t.record.Touches(path...) || t.record == nil && object.Get(t.declared, path...) != nil)
		return unconfirmed || !kinds.NoRule.Equal(object.Get(c.Live.Object.Object, path...), object.Get(stored.Object, path...))
	})
}
