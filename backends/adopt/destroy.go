package adopt

import (
	"context"
	"errors"

	"terraform-provider-ensure/backends/wait"
)

// Outcome is what Destroy did.
type Outcome string

// The values of [Outcome].
const (
	Deleted        Outcome = "deleted"
	Released       Outcome = "released"
	Restored       Outcome = "restored"
	Kept           Outcome = "released, as the backend refused to delete it"
	AlreadyGone    Outcome = "already gone"
	LeftDeleting   Outcome = "left, as something else is deleting it"
	LeftUnfinished Outcome = "left, for the Create that follows to continue"
	LeftTaken      Outcome = "left, as another claim is on it"
	LeftUnknown    Outcome = "left, as it is another object of the same name"
)

// Destroy deletes, restores or releases the recorded object, or leaves one that
// is no longer the record's. With the outcome [Kept], reason is that of the [KeptError].
func (r Resource[T]) Destroy(ctx context.Context, record Record) (_ Outcome, reason string, _ error) {
	if record.Claim == "" { // Nothing was ever written, so there is nothing to undo.
		return Released, "", nil
	}
	e, err := r.Ledger.lock(ctx, r.Backend.Key())
	if err != nil {
		return "", "", err
	}
	defer e.unlock()

	d := destruction[T]{Resource: r, record: record, entry: e, ifGone: AlreadyGone}
	outcome, err := Converge(ctx, d.attempt)
	if outcome != Kept {
		return outcome, "", err
	}
	return outcome, d.keptBecause, err
}

// destruction is one Destroy, across its attempts.
type destruction[T any] struct {
	Resource[T]
	record      Record
	entry       *entry
	ifGone      Outcome // What it means if the object is not found.
	keptBecause string
}

func (d *destruction[T]) attempt(ctx context.Context) (Outcome, error) {
	found, err := d.Backend.Find(ctx)
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return d.ifGone, nil
	case err != nil:
		return "", err
	case isAnother(d.record, found):
		return LeftUnknown, nil
	}
	marker := d.markerOf(found, d.record, d.entry.marker)
	// If someone else began to delete it and then stopped, we must not start again.
	deletes := d.Policy.Deletes(d.record) && (d.record.Seen != Deleting || found.Deleting)
	restorer, canRestore := d.Backend.(Restorer[T])
	restores := canRestore && d.Policy.Restores(d.record)
	switch {
	case marker.Claim != d.record.Claim && (marker.Claim != "" || marker.Owner != "" && marker.Owner != d.Policy.Owner):
		return LeftTaken, nil
	case d.record.Continued && marker.Unfinished != "" && !found.Deleting:
		return LeftUnfinished, nil
	case (deletes || restores) && d.entry.createFailed.Load() && !found.Deleting:
		return "", ErrWanted
	case deletes:
		return d.delete(ctx, found)
	case found.Deleting:
		return LeftDeleting, nil
	case restores:
		return Restored, restorer.Restore(ctx, found)
	case d.Traits.Markerless && found.Marker == (Marker{}):
		return Released, nil
	}
	return Released, d.Backend.Release(ctx, found)
}

func (d *destruction[T]) delete(ctx context.Context, found Object[T]) (Outcome, error) {
	err := d.Backend.Delete(ctx, found)
	if kept, ok := errors.AsType[*KeptError](err); ok {
		d.keptBecause = kept.Reason
		return Kept, d.Backend.Release(ctx, found)
	}
	d.ifGone = Deleted
	return Deleted, err
}
