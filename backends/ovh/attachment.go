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
// A member of another vRack is absent, until Create finds it there. From then on Find
// reports it as owned by that vRack, and Adopt moves it.
type Attachment struct {
	client *Client
	ref    Ref
	region string

	holder      string // The other vRack in which Create found the member.
	askedHolder bool   // Whether the member's own API was asked for its holder.
	deleting    bool   // Whether Delete has been tried.
	collisions  int
	unexplained int
}

var _ adopt.Backend[Membership] = (*Attachment)(nil)

// Object is an attachment as package adopt sees it.
type Object = adopt.Object[Membership]

// Attachment returns the verbs for ref. The region is optional, and for an [IPBlock] only.
func (c *Client) Attachment(ref Ref, region string) *Attachment {
	return &Attachment{client: c, ref: ref, region: region}
}

// Key implements [adopt.Backend].
func (a *Attachment) Key() string { return a.String() }

func (a *Attachment) String() string { return a.ref.String() }

// Find implements [adopt.Backend]. A member that a task is still attaching is found.
func (a *Attachment) Find(ctx context.Context) (Object, error) {
	m, err := a.client.find(ctx, a.ref)
	if a.deleting && errors.Is(err, wait.ErrNotFound) && len(m.otherTasks) > 0 {
		return Object{Value: m, Deleting: true}, nil // One of them may be the task whose ID was lost.
	}
	if a.holder == "" || !errors.Is(err, wait.ErrNotFound) {
		return Object{Value: m, Deleting: m.Detaching()}, err
	}
	there, thereErr := a.client.find(ctx, a.ref.In(a.holder))
	switch {
	case wait.IsTransient(thereErr):
		return Object{}, thereErr
	case errors.Is(thereErr, wait.ErrNotFound):
		a.holder = ""
		return Object{}, err
	}
	// Even with no permission to look at the holder, its name is known.
	found := HeldBy(a.holder, a.ref)
	found.Deleting = there.Detaching()
	return found, nil
}

// HeldBy is how policy sees a member of another vRack: as owned by that vRack,
// under a name that no configuration's owner can have.
func HeldBy(holder string, ref Ref) Object {
	return Object{Value: Membership{Ref: ref, holder: holder}, Marker: adopt.Marker{Owner: "vRack " + holder, Relation: "attached to"}}
}

// Create implements [adopt.Backend].
func (a *Attachment) Create(ctx context.Context, _ adopt.Marker) (Object, error) {
	if !a.askedHolder {
		a.askedHolder, a.holder = true, a.client.askHolder(ctx, a.ref)
		if a.holder != "" {
			return Object{}, fmt.Errorf("it is in vRack %s: %w", a.holder, adopt.ErrConflict)
		}
	}
	written, refusal := a.attach(ctx)
	if !mayBeCollision(refusal) {
		return written, refusal
	}
	if err := a.collision(ctx, refusal, Membership.exists); err != nil {
		return Object{}, err
	}
	a.holder = a.client.Holder(ctx, a.ref, true)
	if a.holder != "" {
		return Object{}, a.retryAfterLookup(refusal)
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
	return strings.TrimSpace(fmt.Sprintf("Check that %s belongs to this account and is in no other vRack. "+
		"These credentials do not see it in any vRack. %s", a.ref.Service(), a.ref.Kind.spec().hint))
}

// Adopt implements [adopt.Backend]. It writes only to move a member from another vRack.
func (a *Attachment) Adopt(ctx context.Context, found Object, _ adopt.Marker) (Object, error) {
	m := found.Value
	if m.holder != "" {
		return a.moveFrom(ctx, m.holder)
	}
	if len(m.otherTasks) > 0 && !m.Attaching() { // One may be removing it.
		if err := a.client.awaitOtherTasks(ctx, a.ref, m.otherTasks); err != nil {
			return Object{}, err
		}
		return Object{}, fmt.Errorf("task %d was running: %w", m.otherTasks[0].ID, adopt.ErrConflict)
	}
	return found, m.CheckRegion(a.region)
}

// Update implements [adopt.Backend]. An attachment has nothing to write.
func (a *Attachment) Update(_ context.Context, found Object, _ adopt.Marker) (Object, error) {
	return found, nil
}

// Release implements [adopt.Backend]. An attachment has no marker to remove.
func (a *Attachment) Release(context.Context, Object) error { return nil }

// Ready implements [adopt.Backend]. It follows the task, whoever submitted it.
func (a *Attachment) Ready(ctx context.Context, written Object) (Object, error) {
	if written.Value.confirmed || !written.Value.Attaching() && len(written.Value.otherTasks) == 0 {
		return written, nil
	}
	m, err := a.client.follow(ctx, a.ref, written.Value.task, true)
	if err == nil && !written.Value.submitted {
		err = m.CheckRegion(a.region)
	}
	m.MovedFrom = written.Value.MovedFrom
	return Object{Value: m}, err
}

// Delete implements [adopt.Backend].
func (a *Attachment) Delete(ctx context.Context, found Object) error {
	a.deleting = true
	m := found.Value
	if m.task.adds() {
		if err := a.client.awaitOtherTasks(ctx, m.Ref, []task{m.task}); err != nil {
			return err
		}
		return fmt.Errorf("task %d was still attaching it: %w", m.task.ID, adopt.ErrConflict)
	}
	var err error
	if m.listed && !m.Detaching() {
		m.task, err = a.detach(ctx)
	}
	if err == nil {
		_, err = a.client.follow(ctx, m.Ref, m.task, false)
	}
	return err
}

func (a *Attachment) detach(ctx context.Context) (task, error) {
	var t task
	refusal := a.client.call(ctx, http.MethodDelete, a.ref.path(), nil, &t)
	if !mayBeCollision(refusal) {
		return t, refusal
	}
	changed := func(now Membership) bool { return !now.listed || now.task.ID > 0 }
	if err := a.collision(ctx, refusal, changed); err != nil {
		return t, err
	}
	return t, a.unexplainedRefusal(refusal, "Check that nothing in the vRack, such as a private network, still needs this member")
}

// collision looks for the reason for a refusal in the vRack, since the API's
// messages can change. It returns nil if there is none there.
func (a *Attachment) collision(ctx context.Context, refusal error, changed func(Membership) bool) error {
	// Retried here: a transient error would say that the write may have happened.
	m, err := a.client.observeWithRetry(ctx, a.ref)
	switch {
	case err == nil && changed(m):
	case err == nil && len(m.otherTasks) == 0:
		return nil
	case err == nil:
		err = a.client.awaitOtherTasks(ctx, a.ref, m.otherTasks)
	}
	if errors.Is(err, ErrUnknownVRack) { // That is the reason.
		return err
	}
	if err != nil {
		return fmt.Errorf("%w, and then: %w", refusal, err)
	}
	return a.retryAfterLookup(refusal)
}

func (a *Attachment) retryAfterLookup(refusal error) error {
	a.collisions++
	if a.collisions > maxCollisions {
		return fmt.Errorf("OVHcloud keeps refusing: %w. Apply again when nothing else is changing this member", refusal)
	}
	return fmt.Errorf("%w: %w", adopt.ErrConflict, refusal)
}

func (a *Attachment) unexplainedRefusal(refusal error, advice string) error {
	a.unexplained++
	answer, _ := errors.AsType[*apiError](refusal)
	switch {
	case answer.status == http.StatusConflict && a.unexplained < maxUnexplained:
		return a.retryAfterLookup(refusal)
	case answer.status == http.StatusForbidden:
		return answer.because(ErrDenied, strings.TrimSuffix(checkPermissions+". "+advice, ". "))
	case advice == "":
		return refusal
	}
	return fmt.Errorf("OVHcloud refused the request: %w. %s", refusal, advice)
}
