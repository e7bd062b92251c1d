package ovh

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// recoveryTimeout limits each of the two steps that follow a failed move. They
// run even after a timeout or an interrupt, since the member has no network.
const recoveryTimeout = 5 * time.Minute

// Place is where a member is attached.
type Place struct {
	VRack  string
	Region string // For an [IPBlock] only, and optional.
}

// moveFrom moves the member here from another vRack. It asks to attach before it
// detaches, so that a missing permission or an expired service is found while
// the member still has its network.
func (a *Attachment) moveFrom(ctx context.Context, holder string) (Object, error) {
	written, refusal := a.attach(ctx)
	if refusal == nil {
		written.Value.MovedFrom.VRack = holder
		return written, nil
	}
	m := move{client: a.client, ref: a.ref, from: Place{VRack: holder}, to: Place{a.ref.VRack, a.region}}
	if !mayBeCollision(refusal) {
		return Object{}, m.notStarted(ctx, refusal)
	}
	if err := a.collision(ctx, refusal, Membership.exists); err != nil {
		return Object{}, m.notStarted(ctx, err)
	}
	there, err := a.client.find(ctx, a.ref.In(holder))
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return Object{}, a.unexplainedRefusal(refusal, a.attachAdvice())
	case err != nil:
		return Object{}, m.notStarted(ctx, err)
	case hasStatus(refusal, http.StatusForbidden), hasStatus(refusal, http.StatusNotFound):
		// The same answer may also follow the detach, and the attempt to undo it.
		return Object{}, m.notStarted(ctx, a.unexplainedRefusal(refusal, ""))
	}
	m.from.Region = there.Region
	moved, err := m.run(ctx)
	moved.MovedFrom = m.from
	return Object{Value: moved}, err
}

// move takes a member out of one vRack and puts it in another.
type move struct {
	client   *Client
	ref      Ref
	from, to Place
}

// run returns no error that is worth a retry: once it has begun, it ends with the
// member in one of the two vRacks, or with an error that says where it is.
func (m move) run(ctx context.Context) (Membership, error) {
	var moved Membership
	cause := m.client.ensureDetached(ctx, m.ref.In(m.from.VRack))
	if cause == nil {
		moved, cause = m.client.ensureAttached(ctx, m.ref, m.to)
	}
	if cause == nil {
		return moved, nil
	}

	ctx = context.WithoutCancel(ctx)
	moved, err := m.finishAttach(ctx)
	if err == nil {
		return moved, moved.CheckRegion(m.to.Region)
	}
	if errors.Is(err, context.DeadlineExceeded) && moved.task.adds() {
		return Membership{}, m.failed(cause, fmt.Sprintf("It is in no vRack until task %d has attached it to vRack %s. "+
			"A task cannot be cancelled", moved.task.ID, m.to.VRack))
	}
	return Membership{}, m.failed(cause, m.putBack(ctx))
}

// finishAttach waits for an attach that may have begun, since nothing else can
// be done with the member until that ends. With an error it returns what it saw first.
func (m move) finishAttach(ctx context.Context) (Membership, error) {
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	ref := m.ref.In(m.to.VRack)
	seen, err := m.client.observeWithRetry(ctx, ref)
	if err != nil {
		return seen, err
	}
	if !seen.exists() && len(seen.otherTasks) == 0 {
		return seen, wait.ErrNotFound
	}
	attached, err := m.client.follow(ctx, ref, seen.task, true)
	if err != nil {
		return seen, err
	}
	return attached, nil
}

// putBack attaches the member to its old vRack, and says where it is afterwards.
func (m move) putBack(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	_, err := m.client.ensureAttached(ctx, m.ref, m.from)
	if err == nil {
		return m.unchanged()
	}
	if held, ok := errors.AsType[*adopt.OwnerError](err); ok {
		return "It is now in " + held.Owner
	}
	return fmt.Sprintf("It may be in no vRack now, with no private network. Attaching it to vRack %s again failed too: %v", m.from.VRack, err)
}

func (m move) unchanged() string { return fmt.Sprintf("It is in vRack %s, as before", m.from.VRack) }

// notStarted adds to a final error that nothing was detached.
func (m move) notStarted(ctx context.Context, err error) error {
	if wait.IsTransient(err) || errors.Is(err, adopt.ErrConflict) || ctx.Err() != nil {
		return err
	}
	return m.failed(err, m.unchanged())
}

func (m move) failed(cause error, outcome string) error {
	return &moveError{cause: cause, text: fmt.Sprintf("moving %s from vRack %s to vRack %s failed: %v.\n\n%s",
		m.ref.Service(), m.from.VRack, m.to.VRack, cause, outcome)}
}

// moveError shows only this package's refusals in its cause. A wait would retry
// or reword the others, and lose the note of where the member is.
type moveError struct {
	text  string
	cause error
}

func (e *moveError) Error() string { return e.text }

func (e *moveError) Is(target error) bool {
	return slices.Contains([]error{ErrCredentials, ErrDenied, ErrExpired}, target) && errors.Is(e.cause, target)
}

// ensureAttached attaches the member, or joins the task that does. It never moves one.
func (c *Client) ensureAttached(ctx context.Context, ref Ref, at Place) (Membership, error) {
	result, err := c.resource(ref.In(at.VRack), at.Region).Create(ctx)
	return result.Object.Value, err
}

// ensureDetached detaches the member, or joins the task that does.
func (c *Client) ensureDetached(ctx context.Context, ref Ref) error {
	_, _, err := c.resource(ref, "").Destroy(ctx, adopt.Record{Claim: "move"})
	return err
}

// resource gives one step of a move the retries that any create or destroy has.
func (c *Client) resource(ref Ref, region string) adopt.Resource[Membership] {
	return adopt.Resource[Membership]{
		Backend: c.Attachment(ref, region),
		Traits:  adopt.Traits{Markerless: true},
		Policy:  adopt.Policy{IfExists: adopt.Adopt, OnDestroy: adopt.Delete},
		Ledger:  &adopt.Ledger{},
	}
}
