package ovh

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// Restorable returns the verbs for an attachment that a take-over made, given
// its [Membership.MovedFrom]. They include [adopt.Restorer].
//
// A restore that is killed can leave the member in no vRack. Its record must
// outlive that, so Find reports such a member as [Membership.Detached] and not as
// absent. Restore then finishes the move, and Update attaches the member again.
func (a *Attachment) Restorable(previous Place) adopt.Backend[Membership] {
	return restorable{Attachment: a, back: a.client.Attachment(a.ref.In(previous.VRack), previous.Region)}
}

type restorable struct {
	*Attachment
	back *Attachment // The same member in its old vRack.
}

var _ adopt.Restorer[Membership] = restorable{}

func (r restorable) Find(ctx context.Context) (Object, error) {
	detached := Object{Value: Membership{Ref: r.ref, Detached: true}}
	found, err := r.Attachment.Find(ctx)
	if found.Deleting {
		return detached, err
	}
	if !errors.Is(err, wait.ErrNotFound) {
		return found, err
	}
	old, oldErr := r.client.find(ctx, r.back.ref)
	switch {
	case wait.IsTransient(oldErr):
		return Object{}, oldErr
	case oldErr == nil && old.task.ID == 0: // The restore is done.
		return found, err
	case oldErr != nil && r.client.Holder(ctx, r.ref, true) != "": // Someone else has moved it.
		return found, err
	}
	return detached, ctx.Err()
}

func (r restorable) Update(ctx context.Context, found Object, _ adopt.Marker) (Object, error) {
	if !found.Value.Detached {
		return found, nil
	}
	attached, err := r.client.ensureAttached(ctx, r.ref, Place{r.ref.VRack, r.region})
	return Object{Value: attached}, err
}

func (r restorable) Restore(ctx context.Context, found Object) error {
	if found.Value.Detached {
		if _, err := r.client.ensureAttached(ctx, r.ref, Place{r.back.ref.VRack, r.back.region}); err != nil {
			return &moveError{cause: err, text: fmt.Sprintf("%s was in no vRack, and attaching it to its old vRack %s failed: %v",
				r.ref.Service(), r.back.ref.VRack, err)}
		}
		return nil
	}
	written, err := r.back.moveFrom(ctx, r.ref.VRack)
	if err == nil {
		_, err = r.back.Ready(ctx, written)
	}
	return err
}
