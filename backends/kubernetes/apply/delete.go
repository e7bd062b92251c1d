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

// checkRetryLimit is how long the contents of an object may be unreadable. The same
// destroy may be about to remove the API that is down.
const checkRetryLimit = 2 * time.Minute

// Delete implements [adopt.Backend]. An object with pods is gone once they are.
//
// Unless [Desired.DeleteContents] is set, it returns an [adopt.KeptError] for an object
// that would take protected objects with it. If this client deletes those later, the
// Delete of the last one also deletes the object that was kept.
func (t *Target) Delete(ctx context.Context, found adopt.Object[Live]) error {
	live := found.Value.object
	t.ref.APIVersion = live.GetAPIVersion()
	if !found.Deleting && !t.desired.DeleteContents {
		if err := t.keepIfBlocked(ctx, live); err != nil {
			return err
		}
	}
	return t.remove(ctx, live)
}

// PreviewDelete returns an [adopt.KeptError] if Delete would keep the object now.
// It is for a Namespace or a CRD. For other kinds it makes no request and returns nil.
func (t *Target) PreviewDelete(ctx context.Context) error {
	if t.desired.DeleteContents || !cascade.HasContents(t.ref) {
		return nil
	}
	live, err := t.read(ctx)
	if err != nil || live.GetDeletionTimestamp() != nil {
		return ignoreNotFound(err)
	}
	return keptError(t.client.run.Check(ctx, live))
}

func ignoreNotFound(err error) error {
	if errors.Is(err, wait.ErrNotFound) {
		return nil
	}
	return err
}

func (t *Target) keepIfBlocked(ctx context.Context, live *unstructured.Unstructured) error {
	for {
		verdict, err := t.awaitVerdict(ctx, live)
		switch {
		case err != nil || len(verdict.Blockers) == 0:
			return keptError(verdict, err)
		case !t.client.run.Keep(live, verdict): // Some were deleted meanwhile.
		case slices.ContainsFunc(verdict.Blockers, func(b cascade.Blocker) bool { return !b.Claimed }):
			return &adopt.KeptError{Reason: verdict.String() + "\nIf those objects are no longer needed, delete this one with kubectl"}
		default:
			return &adopt.KeptError{Reason: verdict.String() + "\nIf this run deletes all of those objects, it will then delete this one too"}
		}
	}
}

// awaitVerdict checks a delete, after waiting for contents that are already being deleted.
func (t *Target) awaitVerdict(ctx context.Context, live *unstructured.Unstructured) (cascade.Verdict, error) {
	conf := wait.StateChangeConf[cascade.Verdict, bool]{
		Target: []bool{true}, MaxInterval: 5 * time.Second, Patience: checkRetryLimit,
		Refresh: func(ctx context.Context) (cascade.Verdict, bool, error) {
			verdict, err := t.client.run.Check(ctx, live)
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

// remove deletes the object with no check, waits until it is gone, and then deletes
// what was kept only because of it.
func (t *Target) remove(ctx context.Context, live *unstructured.Unstructured) error {
	gone, err := t.startDelete(ctx, live)
	if err == nil && !gone {
		err = t.awaitGone(ctx, live)
	}
	if err != nil {
		return err
	}
	var failures []error
	for _, kept := range t.client.run.NoteDeleted(live) {
		if err := t.deleteKept(ctx, kept); err != nil {
			// Only the text: the caller must not take it for a reason to delete its own object again.
			failures = append(failures, fmt.Errorf("it was deleted, but deleting %s after it failed: %s. "+
				"Terraform no longer manages that object, so delete it with kubectl", object.RefOf(kept.Object), err.Error()))
		}
	}
	return errors.Join(failures...)
}

func (t *Target) startDelete(ctx context.Context, live *unstructured.Unstructured) (gone bool, err error) {
	if live.GetDeletionTimestamp() != nil {
		return false, nil
	}
	preconditions, err := t.deletePreconditions(ctx, live)
	if err != nil {
		return false, err
	}
	options := metav1.DeleteOptions{Preconditions: preconditions, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if t.ref.IsWorkload() || t.ref.Is("batch", "Job") {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	gone, err = t.client.api.Delete(ctx, t.ref, options)
	if err == nil {
		return gone, nil
	}
	// If the reply was lost and the object is gone, the caller's next Find ends the
	// destroy. So look here, or what was kept because of it would stay.
	if wait.IsTransient(err) && !wait.IsThrottled(err) {
		_, lookErr := wait.Retry(ctx, transport.ReadRetryLimit, t.get)
		gone = errors.Is(lookErr, wait.ErrNotFound)
	}
	if gone || api.IsAbsence(err, t.ref.Name) {
		return true, nil
	}
	return false, t.explain(err, live.Object, nil)
}

// deleteKept finishes a delete that was put off, unless the object has been replaced
// or claimed since, or is still blocked.
func (t *Target) deleteKept(ctx context.Context, kept *unstructured.Unstructured) error {
	target, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (*Target, error) {
		return t.client.targetFor(ctx, object.RefOf(kept.Object))
	})
	if err != nil {
		return err
	}
	target.desired.Warn = t.desired.Warn
	deleted := false
	err = target.retryDelete(ctx, func(ctx context.Context, live *unstructured.Unstructured) error {
		claim := live.GetLabels()[adopt.ClaimLabel]
		if live.GetUID() != kept.GetUID() || claim != "" && claim != kept.GetLabels()[adopt.ClaimLabel] {
			return nil
		}
		err := target.Delete(ctx, target.wrap(live))
		if _, stillKept := errors.AsType[*adopt.KeptError](err); stillKept {
			return nil
		}
		deleted = err == nil
		return err
	})
	if deleted {
		target.warn("Deleted", "It was left in place earlier in this run, because other objects would have been deleted with it. "+
			"Those are now gone, so it was deleted too.")
	}
	return err
}

// retryDelete calls attempt with the object as it is now, and again after a conflict
// or a transient error. It is done if the object is absent.
func (t *Target) retryDelete(ctx context.Context, attempt func(context.Context, *unstructured.Unstructured) error) error {
	_, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (bool, error) {
		live, err := t.get(ctx)
		if err == nil {
			err = attempt(ctx, live)
		}
		if errors.Is(err, adopt.ErrConflict) {
			err = wait.Transient(err, 0)
		}
		return true, err
	})
	return ignoreNotFound(err)
}

// noteReleased tells later deletes that this run leaves the object in place. Call
// it before the write that removes the claim.
func (t *Target) noteReleased(live *unstructured.Unstructured) { t.client.run.NoteReleased(live) }

// Leave protects an object from this run's later deletes as a release would, but
// writes nothing. It is for one that was imported and never claimed. If the object
// cannot be read, it does nothing.
func (t *Target) Leave(ctx context.Context) {
	if live, err := t.get(ctx); err == nil {
		t.noteReleased(live)
	}
}
