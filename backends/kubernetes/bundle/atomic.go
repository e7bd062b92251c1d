package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// undoLimit is the time for undoing an update. That update may have used up its own.
const undoLimit = 10 * time.Minute

// UndoneError is a failed update under [Config.Atomic]. Its text is that of the failure.
type UndoneError struct {
	Err error
	// Undone names the members whose writes were taken back. Left names the other ones that
	// the update wrote, each with the reason.
	Undone, Left []string
	// UndoErr is why a member could not be put back, or is not ready again.
	UndoErr error
}

func (e *UndoneError) Error() string { return e.Err.Error() }
func (e *UndoneError) Unwrap() error { return e.Err }

// undoIfAtomic takes back the writes of an update that has failed, and returns the error for
// both. It goes by the objects as they were just before each write, and not by the state, which
// has neither a Secret's values nor what an adoption overwrote.
func (s *survey) undoIfAtomic(ctx context.Context, failure error) error {
	if !s.Config.Atomic || s.State.isFirstApply() || errors.Is(ctx.Err(), context.Canceled) || errors.Is(failure, adopt.ErrTaken) {
		return failure
	}
	attempted := s.where(func(m *member) bool { return m.backend != nil && !m.isHook() })
	if len(attempted) == 0 {
		return failure
	}
	undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})()

	s.log("the update failed, and is being undone: %v", failure)
	u := &undoer{survey: s, outcome: UndoneError{Err: failure}, reverted: map[*member]apply.Item{}}
	u.outcome.UndoErr = u.undo(undoing, attempted)
	slices.Sort(u.outcome.Undone)
	slices.Sort(u.outcome.Left)
	return &u.outcome
}

// undoer takes back the writes of one apply. It goes on after an error, with the other members.
type undoer struct {
	*survey
	mu       sync.Mutex
	outcome  UndoneError
	reverted map[*member]apply.Item
}

func (u *undoer) undo(ctx context.Context, attempted []*member) error {
	before := map[*member]apply.Live{}
	for _, m := range attempted {
		before[m] = m.live
	}
	if err := u.readAll(ctx, attempted); err != nil {
		return err
	}
	created, changed := u.sort(attempted, before)
	revert := func(ctx context.Context, m *member) error { return u.revert(ctx, m, before[m]) }

	// A webhook that broke the update would break this too, so those go first. Then a pod's
	// configuration must be back before the pod is, and what is new goes once nothing uses it.
	isWebhook := func(m *member) bool { return m.stage == kinds.Webhooks }
	err := errors.Join(u.remove(ctx, filter(created, isWebhook)), each(ctx, filter(changed, isWebhook), revert))
	for _, stage := range inStages(slices.DeleteFunc(slices.Clone(changed), isWebhook)) {
		err = errors.Join(err, each(ctx, stage, revert))
	}
	err = errors.Join(err, u.remove(ctx, slices.DeleteFunc(created, isWebhook)), u.group.Save(ctx))
	return errors.Join(err, each(ctx, changed, func(ctx context.Context, m *member) error { return u.await(ctx, m, before[m]) }))
}

// sort finds the members that the apply did write, and notes those that stay as they are.
func (u *undoer) sort(attempted []*member, before map[*member]apply.Live) (created, changed []*member) {
	occupied := map[string]bool{}
	// Namespaces come last, when it is known what stays in them.
	for _, m := range slices.SortedStableFunc(slices.Values(attempted), func(a, b *member) int { return int(b.stage - a.stage) }) {
		isNew := m.backend.Overwritten.Object == nil && !m.wasCleared(before[m])
		if !u.wasWritten(m, before[m]) {
			continue
		}
		switch reason := u.whyItStays(m, isNew, occupied[m.Key]); {
		case reason != "":
			occupied[namespaceKey(m.ref.Namespace)] = true
			u.leave(m, reason)
		case isNew:
			created = append(created, m)
		default:
			changed = append(changed, m)
		}
	}
	return created, changed
}

// wasWritten also finds a write whose reply was lost, and a replacement that stopped half way.
func (u *undoer) wasWritten(m *member, before apply.Live) bool {
	ours := m.Found != nil && m.Found.Marker.Claim == u.group.Claim
	switch {
	case m.written != nil:
		return true
	case m.backend.Overwritten.Object != nil:
		return ours && !u.asFound(m).Drift().Changed
	case before.Exists():
		return m.wasCleared(before)
	}
	return ours
}

// wasCleared reports whether the apply deleted the object that it found, to replace it.
func (m *member) wasCleared(before apply.Live) bool {
	return m.change.Action == apply.Replace && before.Exists() && m.backend.Overwritten.Object == nil &&
		(!m.live.Exists() || m.live.Object.GetUID() != before.Object.GetUID())
}

// asFound is the wanted member, with the object as it is now.
func (u *undoer) asFound(m *member) apply.Item {
	it := m.backend.Item
	it.Live, it.Memory.Claim = m.live, u.group.Claim
	return it
}

func (u *undoer) whyItStays(m *member, isNew, occupied bool) string {
	switch {
	case m.ref.IsCRD(), m.ref.IsJob(), kinds.Of(m.ref).HoldsData:
		return "this kind is never undone"
	case !isNew:
		return ""
	case m.applied != nil, m.stage == kinds.Home:
		return "it was missing before"
	case occupied:
		return "other members stay in it"
	}
	record, _ := u.group.Removal(&m.Member)
	_, _, reason := removal{last: m.onDestroy, record: record, protected: m.whyProtected()}.decide()
	return reason
}

func (u *undoer) leave(m *member, reason string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.outcome.Left = append(u.outcome.Left, fmt.Sprintf("%s, because %s", m.ref, reason))
}

// remove deletes members that the apply created.
func (u *undoer) remove(ctx context.Context, created []*member) error {
	for _, m := range created {
		m.lastOnDestroy, m.change.Action = adopt.Auto, apply.Delete
	}
	_, err := remover{survey: u.survey}.removeAll(ctx, created)
	for _, m := range created {
		switch {
		case u.group.Entry(m.Key).Origin != "":
			u.leave(m, "it could not be deleted")
		case m.change.Action == apply.Delete, m.change.Action == "":
			u.outcome.Undone = append(u.outcome.Undone, m.ref.String()+" (deleted)")
		default:
			u.leave(m, m.change.Reason)
		}
	}
	return err
}

// revert puts back a member that the apply found there.
func (u *undoer) revert(ctx context.Context, m *member, found apply.Live) error {
	written, before := u.asFound(m), m.backend.Overwritten
	if m.written != nil {
		written = m.written.Object.Value
	}
	var kept []string
	cleared := m.wasCleared(found)
	err := u.retry(ctx, func(ctx context.Context) (err error) {
		if cleared {
			if written, err = u.recreate(ctx, m, found); err != nil {
				return err
			}
			before, cleared = found, false
		}
		var now apply.Item
		if now, kept, err = u.Client.Revert(ctx, written, before); err == nil {
			u.mu.Lock()
			defer u.mu.Unlock()
			u.reverted[m] = now
			u.outcome.Undone = append(u.outcome.Undone, m.ref.String())
		}
		return err
	})
	switch {
	case err != nil:
		u.leave(m, "it could not be put back")
		return err
	case len(kept) > 0:
		u.leave(m, "someone else has since changed "+strings.Join(kept, ", "))
	}
	if _, known := u.State.Members[m.Key]; !known && (object.Marks{}).MarkerOn(before.Object).Claim != u.group.Claim {
		u.group.Forget(m.Key, false)
	}
	return nil
}

// recreate replaces a member again, by the object that was there.
func (u *undoer) recreate(ctx context.Context, m *member, old apply.Live) (apply.Item, error) {
	it := u.asFound(m)
	it.Spec.Content, it.Spec.CreateOnly, it.Memory = object.WithoutServerFields(old.Content()), nil, apply.Memory{Claim: u.group.Claim}
	u.bind(m, it)
	if m.Found != nil {
		if m.Found.Marker.Claim != u.group.Claim && m.live.Exists() {
			return it, adopt.ErrTaken
		}
		if err := u.group.Clear(ctx, &m.Member); err != nil {
			return it, err
		}
	}
	result, err := u.group.Write(ctx, &m.Member)
	return result.Object.Value, err
}

// await waits for a member that was put back, if it was ready before the apply.
func (u *undoer) await(ctx context.Context, m *member, before apply.Live) error {
	it, reverted := u.reverted[m]
	if !reverted {
		return nil
	}
	it.Spec.Content, it.Memory.Ready = m.ref.Stub(), false
	it.Spec.Goal.Condition, it.Spec.Goal.Fields = "", nil
	if m.applied != nil {
		it.Spec.Goal.Condition, it.Spec.Goal.Fields = m.applied.settings.WaitFor, m.applied.settings.WaitForFields
	}
	if before.Object == nil || !(apply.Item{Spec: it.Spec, Live: before}).IsReady() {
		return nil
	}
	_, err := u.Client.Await(ctx, it)
	return err
}
