package ovh

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// How often one operation's writes may be refused before the refusal stands.
const (
	maxCollisions  = 10 // Each explained by a task or a membership.
	maxUnexplained = 3  // Each a 409 whose cause had gone when we looked.
)

// Attachment is the verbs for one attachment. It serves one operation, and is
// not safe for concurrent use.
//
// A member of another vRack is absent, until Create meets it. From then on Find
// reports it as owned by that vRack, and Adopt moves it.
type Attachment struct {
	client *Client
	ref    Ref
	region string

	holder       string // The other vRack in which Create met the member.
	asked        bool   // Whether the member's own API was asked for its holder.
	moving       bool   // Whether we have asked the holder to let it go.
	holderRegion string // Where the holder routed it.
	deleting     bool   // Whether Delete has been tried.
	collisions   int
	unexplained  int
}

var _ adopt.Backend[Membership] = (*Attachment)(nil)

// Object is an attachment as package adopt sees it.
type Object = adopt.Object[Membership]

// Attachment returns the verbs for ref. The region is optional, and for an [IPBlock] only.
func (c *Client) Attachment(ref Ref, region string) *Attachment {
	return &Attachment{client: c, ref: ref, region: region}
}

// Key implements [adopt.Backend].
func (a *Attachment) Key() string { return a.ref.String() }

// Find implements [adopt.Backend]. A member that a task is still attaching is found.
func (a *Attachment) Find(ctx context.Context) (Object, error) {
	m, err := a.client.look(ctx, a.ref)
	if a.deleting && errors.Is(err, wait.ErrNotFound) && len(m.otherTasks) > 0 {
		return Object{Value: m, Deleting: true}, nil // One of them may be the task whose ID was lost.
	}
	if a.holder == "" || !errors.Is(err, wait.ErrNotFound) {
		return Object{Value: m, Deleting: m.Detaching()}, err
	}
	there, thereErr := a.client.look(ctx, a.ref.In(a.holder))
	switch {
	case wait.IsTransient(thereErr):
		return Object{}, thereErr
	case errors.Is(thereErr, wait.ErrNotFound) && !a.moving:
		a.holder = ""
		return Object{}, err
	}
	// Even with no right to look at the holder, its name is known.
	found := HeldBy(a.holder, a.ref)
	found.Deleting = there.Detaching() && !a.moving
	return found, nil
}

// HeldBy is how policy sees a member of another vRack: as owned by that vRack,
// under a name that no configuration's owner can have.
func HeldBy(holder string, ref Ref) Object {
	return Object{Value: Membership{Ref: ref, holder: holder}, Marker: adopt.Marker{Owner: "vRack " + holder}}
}

// Create implements [adopt.Backend].
func (a *Attachment) Create(ctx context.Context, _ adopt.Marker) (Object, error) {
	if !a.asked {
		a.asked = true
		if a.holder = a.client.askHolder(ctx, a.ref); a.holder != "" {
			return Object{}, fmt.Errorf("it is in vRack %s: %w", a.holder, adopt.ErrConflict)
		}
	}
	written, refusal := a.attach(ctx)
	if !mayBeCollision(refusal) {
		return written, refusal
	}
	if err := a.collision(ctx, a.ref, refusal, Membership.exists); err != nil {
		return Object{}, err
	}
	if a.holder = a.client.Holder(ctx, a.ref, true); a.holder != "" {
		return Object{}, a.lookAgain(refusal)
	}
	return Object{}, a.unexplainedRefusal(refusal, a.attachAdvice())
}

func (a *Attachment) attach(ctx context.Context) (Object, error) {
	body := map[string]string{a.ref.Kind.spec().parameter: a.ref.Member}
	if a.region != "" && a.ref.Kind == IPBlock {
		body["region"] = a.region
	}
	m := Membership{Ref: a.ref, submitted: true}
	err := a.client.call(ctx, http.MethodPost, a.ref.kindPath(), body, &m.task)
	return Object{Value: m}, err
}

func (a *Attachment) attachAdvice() string {
	return strings.TrimSpace(fmt.Sprintf("Check that %s belongs to this account and is in no other vRack: "+
		"these credentials see it in none. %s", a.ref.Service(), a.ref.Kind.spec().hint))
}

// Adopt implements [adopt.Backend]. It writes only to move a member from another vRack.
func (a *Attachment) Adopt(ctx context.Context, found Object, _ adopt.Marker) (Object, error) {
	if found.Value.holder == "" {
		if others := found.Value.otherTasks; len(others) > 0 && !found.Value.Attaching() { // One may be removing it.
			if err := a.client.awaitOtherTasks(ctx, a.ref, others); err != nil {
				return Object{}, err
			}
			return Object{}, fmt.Errorf("task %d was running: %w", others[0].ID, adopt.ErrConflict)
		}
		return found, found.Value.CheckRegion(a.region)
	}
	written, err := a.move(ctx)
	return written, a.undoFailedMove(ctx, err)
}

// Update implements [adopt.Backend]. An attachment has nothing to write.
func (a *Attachment) Update(_ context.Context, found Object, _ adopt.Marker) (Object, error) {
	return found, nil
}

// Release implements [adopt.Backend]. An attachment has no marker to remove.
func (a *Attachment) Release(context.Context, Object) error { return nil }

// Ready implements [adopt.Backend]. It follows the task, whoever submitted it.
func (a *Attachment) Ready(ctx context.Context, written Object) (Object, error) {
	if !written.Value.Attaching() && len(written.Value.otherTasks) == 0 {
		return written, nil
	}
	m, err := a.client.follow(ctx, a.ref, written.Value.task, true)
	if err == nil && !written.Value.submitted {
		err = m.CheckRegion(a.region)
	}
	return Object{Value: m}, a.undoFailedMove(ctx, err)
}

// Delete implements [adopt.Backend].
func (a *Attachment) Delete(ctx context.Context, found Object) error {
	a.deleting = true
	return a.detach(ctx, found.Value)
}

func (a *Attachment) detach(ctx context.Context, m Membership) error {
	if m.task.adds() {
		if err := a.client.awaitOtherTasks(ctx, m.Ref, []task{m.task}); err != nil {
			return err
		}
		return fmt.Errorf("task %d was still attaching it: %w", m.task.ID, adopt.ErrConflict)
	}
	if m.listed && !m.Detaching() {
		if err := a.client.call(ctx, http.MethodDelete, m.Ref.path(), nil, &m.task); mayBeCollision(err) {
			changed := func(now Membership) bool { return !now.listed || now.task.ID > 0 }
			if err := a.collision(ctx, m.Ref, err, changed); err != nil {
				return err
			}
			return a.unexplainedRefusal(err, "Check that nothing in the vRack, such as a private network, still needs this member")
		} else if err != nil {
			return err
		}
	}
	_, err := a.client.follow(ctx, m.Ref, m.task, false)
	return err
}

// collision looks for the reason for a refusal in the vRack, since the API's
// messages are no contract. It returns nil if there is none there.
func (a *Attachment) collision(ctx context.Context, ref Ref, refusal error, changed func(Membership) bool) error {
	// Retried here: a transient error would say that the write may have happened.
	m, err := wait.Retry(ctx, readPatience, func(ctx context.Context) (Membership, error) {
		return a.client.observe(ctx, ref)
	})
	switch {
	case err == nil && changed(m):
	case err == nil && len(m.otherTasks) == 0:
		return nil
	case err == nil:
		err = a.client.awaitOtherTasks(ctx, ref, m.otherTasks)
	}
	if err != nil {
		return fmt.Errorf("%w, and then: %w", refusal, err)
	}
	return a.lookAgain(refusal)
}

func (a *Attachment) lookAgain(refusal error) error {
	if a.collisions++; a.collisions > maxCollisions {
		return fmt.Errorf("OVHcloud keeps refusing: %w. Apply again once nothing else is changing this member", refusal)
	}
	return fmt.Errorf("%w: %w", adopt.ErrConflict, refusal)
}

func (a *Attachment) unexplainedRefusal(refusal error, advice string) error {
	a.unexplained++
	if e, _ := errors.AsType[*apiError](refusal); e.status == http.StatusConflict && a.unexplained < maxUnexplained {
		return a.lookAgain(refusal)
	}
	return fmt.Errorf("OVHcloud refused: %w. %s", refusal, advice)
}
