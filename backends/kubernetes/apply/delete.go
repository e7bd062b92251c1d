package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

// planDelete turns the delete of a Namespace or CRD into a release if its contents stop
// it now. For an object that must be absent, that is a refusal.
func (c *Client) planDelete(ctx context.Context, change Change) (Change, error) {
	switch {
	case !change.Live.Exists() || change.Spec.DeleteContents:
		return change, nil
	case change.Spec.Absent:
		return change.refused(c.checkAbsence(ctx, change.Live.Object, c.run.Check))
	case !cascade.HasContents(change.Live.Ref):
		return change, nil
	}
	err := keptError(c.run.Check(ctx, change.Live.Object))
	if kept, ok := errors.AsType[*adopt.KeptError](err); ok {
		change.Action, change.Reason, err = Release, kept.Reason, nil
	}
	return change, err
}

// delete waits until the object is gone. An object with pods is gone once they are.
//
// Unless [Spec.DeleteContents] is set, it returns an [adopt.KeptError] for an object that
// would take protected objects with it. If this client deletes those later, the delete
// of the last one also deletes the object that was kept.
func (c *Client) delete(ctx context.Context, s sender, it Item) (warnings []Warning, err error) {
	live := it.Live.Object
	switch {
	case !it.Live.Exists() || it.Spec.DeleteContents:
	case it.Spec.Absent:
		err = c.checkAbsence(ctx, live, c.awaitVerdict)
	default:
		err = c.keepIfBlocked(ctx, live)
	}
	gone := false
	if err == nil {
		gone, err = s.startDelete(ctx, it)
	}
	if err == nil && !gone {
		err = c.awaitGone(ctx, it)
	}
	if err != nil {
		return nil, err
	}
	for _, kept := range c.run.NoteDeleted(live) {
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
) error {
	switch owner := adopt.MarkerOf(live.GetLabels()).Owner; {
	case cascade.IsInventory(live):
		return &ProtectedError{Reason: "it is the inventory of a bundle", Managed: true}
	case !c.run.HasClaim(ctx, live):
	case owner != "":
		return &ProtectedError{Reason: fmt.Sprintf("a Terraform resource of the owner %q manages it", owner), Managed: true}
	default:
		return &ProtectedError{Reason: "another Terraform resource manages it", Managed: true}
	}
	err := keptError(verdictOn(ctx, live))
	if kept, ok := errors.AsType[*adopt.KeptError](err); ok {
		return &ProtectedError{Reason: kept.Reason}
	}
	return err
}

func (c *Client) keepIfBlocked(ctx context.Context, live *unstructured.Unstructured) error {
	for {
		verdict, err := c.awaitVerdict(ctx, live)
		switch {
		case err != nil || len(verdict.Blockers) == 0:
			return keptError(verdict, err)
		case !c.run.Keep(live, verdict): // Some were deleted meanwhile.
		case slices.ContainsFunc(verdict.Blockers, func(b cascade.Blocker) bool { return !b.Claimed }):
			return &adopt.KeptError{Reason: verdict.String() + "\nIf those objects are no longer needed, delete this one with kubectl"}
		default:
			return &adopt.KeptError{Reason: verdict.String() + "\nIf this run deletes all of those objects, it will then delete this one too"}
		}
	}
}

// awaitVerdict checks a delete, after waiting for contents that are already being deleted.
func (c *Client) awaitVerdict(ctx context.Context, live *unstructured.Unstructured) (cascade.Verdict, error) {
	conf := wait.StateChangeConf[cascade.Verdict, bool]{
		Target: []bool{true}, MaxInterval: 5 * time.Second, Patience: checkRetryLimit,
		Refresh: func(ctx context.Context) (cascade.Verdict, bool, error) {
			verdict, err := c.run.Check(ctx, live)
			return verdict, len(verdict.Blockers) > 0 || len(verdict.Going) == 0, err
		},
		Describe: func(v cascade.Verdict) string {
			return "objects in it are still being deleted:" + cascade.Lines(v.Going)
		},
	}
	return conf.WaitForStateContext(ctx)
}

// keptError returns nil if a check allows the delete.
func keptError(verdict cascade.Verdict, err error) error {
	switch {
	case errors.Is(err, cascade.ErrNoServedVersion):
		return &adopt.KeptError{Reason: err.Error()}
	case err != nil:
		return fmt.Errorf("checking what would be deleted with it: %w", err)
	case len(verdict.Blockers) == 0:
		return nil
	}
	return &adopt.KeptError{Reason: verdict.String()}
}

func (s sender) startDelete(ctx context.Context, it Item) (gone bool, err error) {
	if !it.Live.Exists() {
		return false, nil
	}
	preconditions, err := s.deletePreconditions(ctx, it.Live.Object)
	if err != nil {
		return false, it.explain(err, nil)
	}
	options := metav1.DeleteOptions{Preconditions: preconditions, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if s.ref.IsWorkload() || s.ref.IsJob() {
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
