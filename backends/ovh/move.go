package ovh

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// move asks to attach before it detaches, so that a missing right or an expired
// service is met while the member still has its network.
func (a *Attachment) move(ctx context.Context) (Object, error) {
	written, refusal := a.attach(ctx)
	if !mayBeCollision(refusal) {
		return written, refusal
	}
	if err := a.collision(ctx, a.ref, refusal, Membership.exists); err != nil {
		return Object{}, err
	}
	there, err := a.client.look(ctx, a.ref.In(a.holder))
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return Object{}, a.unexplainedRefusal(refusal, a.attachAdvice())
	case err != nil:
		return Object{}, err
	case as404(refusal) != nil: // No collision answers so, and detaching would not help.
		return Object{}, a.unexplainedRefusal(refusal, "It was left in vRack "+a.holder)
	}
	a.moving, a.holderRegion = true, there.Region
	if err := a.detach(ctx, there); err != nil {
		return Object{}, err
	}
	return Object{}, fmt.Errorf("it has left vRack %s: %w", a.holder, adopt.ErrConflict)
}

// undoFailedMove gives a member its old network back if err ends its move. It
// leaves one whose move was only cut short, as that may yet succeed.
func (a *Attachment) undoFailedMove(ctx context.Context, err error) error {
	if err == nil || !a.moving || wait.IsTransient(err) || errors.Is(err, adopt.ErrConflict) {
		return err
	}
	if ctx.Err() != nil {
		return fmt.Errorf("moving it from vRack %s, which may leave it in no vRack until an apply succeeds: %w", a.holder, err)
	}
	back := adopt.Resource[Membership]{
		Backend: a.client.Attachment(a.ref.In(a.holder), a.holderRegion),
		Traits:  adopt.Traits{Markerless: true},
		Policy:  adopt.Policy{IfExists: adopt.Adopt},
		Ledger:  &adopt.Ledger{},
	}
	if _, undoErr := back.Create(ctx); undoErr != nil {
		return fmt.Errorf("the move from vRack %s failed, and it may be in no vRack: %w. Putting it back failed too: %s",
			a.holder, err, undoErr.Error()) // Not wrapped: the advice is for the first error.
	}
	return fmt.Errorf("the move failed, and it is in vRack %s as before: %w", a.holder, err)
}
