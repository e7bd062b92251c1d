package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/cascade"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// ProtectedError refuses to make an object absent that a resource manages, or that
// would take protected objects with it.
type ProtectedError struct {
	Reason  string
	Managed bool // Whether the object itself is managed.
}

func (e *ProtectedError) Error() string { return e.Reason }

// checkRetryLimit is how long the contents of an object may be unreadable. The same
// destroy may be about to remove the API that is down.
const checkRetryLimit = 2 * time.Minute

// MayHoldOthers reports whether [Client.PlanDelete] searches for what keeps such an object.
func MayHoldOthers(ref object.Ref) bool { return cascade.NeedsPreview(ref) }

// PlanDelete turns a delete into a release if it would take other objects with it. For
// an object that must be absent, that is a refusal. others has the UIDs of the objects
// that the same plan lets go of, and true for those that it deletes.
func (c *Client) PlanDelete(ctx context.Context, it Item, others map[types.UID]bool) (Change, error) {
	change := Change{Item: it, Action: Delete}
	switch {
	case !it.Live.Exists() || it.Spec.DeleteContents:
		return change, nil
	case it.Spec.Absent:
		_, err := c.checkAbsence(ctx, it.Live.Object, c.guard.Check)
		return change.refused(err)
	}
	verdict, err := c.guard.Preview(ctx, it.Live.Object, others)
	switch {
	case err != nil || !verdict.Keeps():
	case verdict.MayChange():
		change.MayStay, change.Reason = true, verdict.String()
	default:
		change.Action, change.Reason = Release, verdict.String()+"\nApply checks again, and deletes it if that is safe by then."
	}
	return change, checkFailed(err)
}

func checkFailed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("checking what would be deleted with it: %w", err)
}

// delete waits until the object is gone. An object with pods is gone once they are.
//
// Unless [Spec.DeleteContents] is set, it returns an [adopt.KeptError] for an object that
// would take protected objects with it. If this client deletes those later, the delete
// of the last one also deletes the object that was kept.
func (c *Client) delete(ctx context.Context, s sender, it Item) (warnings []Warning, err error) {
	live := it.Live.Object
	var verdict cascade.Verdict
	switch {
	case !it.Live.Exists() || it.Spec.DeleteContents:
	case it.Spec.Absent:
		verdict, err = c.checkAbsence(ctx, live, c.awaitVerdict)
	default:
		verdict, err = c.keepIfBlocked(ctx, live)
	}
	gone := false
	if err == nil {
		gone, err = s.startDelete(ctx, it, verdict.MustOrphan)
	}
	if err == nil && !gone {
		err = c.awaitGone(ctx, it)
	}
	if err == nil && isAggregate(live) {
		err = s.keepAggregateGone(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.dropNotes(ctx, live)
	for _, kept := range c.guard.NoteDeleted(live) {
		more, keptErr := c.deleteKept(ctx, kept)
		warnings = append(warnings, more...)
		if keptErr != nil {
			// Only the text: the caller must not take it for a reason to delete its own object again.
			err = errors.Join(err, fmt.Errorf("it was deleted, but deleting %s after it failed: %s. "+
				"Terraform no longer manages that object, so delete it with kubectl", object.RefOf(kept.Object), keptErr.Error()))
		}
	}
	return warnings, err
}

func (c *Client) checkAbsence(ctx context.Context, live *unstructured.Unstructured,
	verdictOn func(context.Context, *unstructured.Unstructured) (cascade.Verdict, error),
) (verdict cascade.Verdict, err error) {
	switch owner := adopt.MarkerOf(live.GetLabels()).Owner; {
	case cascade.IsInventory(live):
		return verdict, &ProtectedError{Reason: "it is the inventory of a bundle", Managed: true}
	case !c.guard.HasClaim(ctx, live):
	case owner != "":
		return verdict, &ProtectedError{Reason: fmt.Sprintf("a Terraform resource of the owner %q manages it", owner), Managed: true}
	default:
		return verdict, &ProtectedError{Reason: "another Terraform resource manages it", Managed: true}
	}
	verdict, err = verdictOn(ctx, live)
	if err == nil && verdict.Keeps() {
		return verdict, &ProtectedError{Reason: verdict.String()}
	}
	return verdict, checkFailed(err)
}

func (c *Client) keepIfBlocked(ctx context.Context, live *unstructured.Unstructured) (cascade.Verdict, error) {
	for {
		verdict, err := c.awaitVerdict(ctx, live)
		switch {
		case err != nil || !verdict.Keeps():
			return verdict, checkFailed(err)
		case !c.guard.Keep(live, verdict): // Some blockers were deleted meanwhile.
		case verdict.MayChange():
			return verdict, &adopt.KeptError{Reason: verdict.String() + "\nIf this run deletes all of those objects, it will then delete this one too"}
		default:
			return verdict, &adopt.KeptError{Reason: verdict.String() + "\nIf nothing in it is needed, delete it with kubectl"}
		}
	}
}

// awaitVerdict checks a delete, after waiting for contents that are already being deleted.
func (c *Client) awaitVerdict(ctx context.Context, live *unstructured.Unstructured) (cascade.Verdict, error) {
	conf := wait.StateChangeConf[cascade.Verdict, bool]{
		Target: []bool{true}, MaxInterval: 5 * time.Second, Patience: checkRetryLimit,
		Refresh: func(ctx context.Context) (cascade.Verdict, bool, error) {
			verdict, err := c.guard.Check(ctx, live)
			return verdict, verdict.Keeps() || len(verdict.Terminating) == 0, err
		},
		Describe: func(v cascade.Verdict) string {
			return "objects in it are still being deleted:" + cascade.Lines(v.Terminating)
		},
	}
	return conf.WaitForStateContext(ctx)
}

func (s sender) startDelete(ctx context.Context, it Item, orphan bool) (gone bool, err error) {
	if !it.Live.Exists() {
		return false, nil
	}
	preconditions, err := s.deletePreconditions(ctx, it.Live.Object)
	if err != nil {
		return false, it.explain(err, nil)
	}
	options := metav1.DeleteOptions{Preconditions: preconditions, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	switch {
	case orphan:
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	case s.ref.IsWorkload(), s.ref.IsJob():
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	gone, err = s.api.Delete(ctx, s.ref, options)
	if err == nil {
		return gone, nil
	}
	// If the reply was lost and the object is gone, the caller's next look ends the
	// destroy. So look here, or what was kept because of it would stay.
	if wait.IsTransient(err) && !wait.IsThrottled(err) {
		_, lookErr := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (*unstructured.Unstructured, error) {
			return s.api.Get(ctx, s.ref)
		})
		gone = errors.Is(lookErr, wait.ErrNotFound)
	}
	if gone || api.IsAbsence(err, s.ref.Name) {
		return true, nil
	}
	return false, it.explain(err, nil)
}

// deleteKept finishes a delete that was put off, unless the object has been replaced
// or claimed since, or is still blocked.
func (c *Client) deleteKept(ctx context.Context, kept *unstructured.Unstructured) (warnings []Warning, err error) {
	ref := object.RefOf(kept.Object)
	b := &Backend{Client: c, Item: Item{Live: Live{Ref: ref}}, Warn: func(w Warning) { warnings = append(warnings, w) }}
	deleted, err := adopt.Converge(ctx, func(ctx context.Context) (bool, error) {
		found, err := b.Find(ctx)
		if claim := found.Marker.Claim; err != nil || found.UID != string(kept.GetUID()) || claim != "" && claim != kept.GetLabels()[adopt.ClaimLabel] {
			return false, err
		}
		return true, b.Delete(ctx, found)
	})
	if is[*adopt.KeptError](err) || errors.Is(err, wait.ErrNotFound) {
		return warnings, nil
	}
	if deleted && err == nil {
		warnings = append(warnings, Warning{"Deleted " + ref.String(), "It was left in place earlier in this run, because other objects " +
			"would have been deleted with it. Those are now gone, so it was deleted too."})
	}
	return warnings, err
}
