package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// HeldBackError is a failure that kept some hooks from running.
type HeldBackError struct {
	Err   error
	Hooks []HookRun
	// afterWait says that the hooks wait for the ordinary members.
	afterWait bool
}

func (e *HeldBackError) Error() string {
	lines := []string{e.Err.Error(), "These hooks come later, so they have not run:"}
	for _, run := range e.Hooks {
		lines = append(lines, fmt.Sprintf("  %s (%s)", run.Ref, run.Phase))
	}
	if errors.Is(e.Err, context.DeadlineExceeded) && e.afterWait {
		lines = append(lines, "If a member needs one of them to become ready, waiting longer will not help. "+
			"Set wait_for_rollout = false in a member block for it")
	}
	return strings.Join(lines, "\n")
}

func (e *HeldBackError) Unwrap() error { return e.Err }

// holdingBack adds to an error, if there is one, the steps that now do not run.
func holdingBack(err error, steps hookSteps) error {
	if hooks := runs(steps); err != nil && len(hooks) > 0 {
		return &HeldBackError{Err: err, Hooks: hooks}
	}
	return err
}

// writeWithHooks writes the wanted members between the hooks of the event. It calls claimed
// once every ordinary member is written.
func writeWithHooks(ctx context.Context, s *survey, claimed func() error) error {
	hooks := newHookRunner(s)
	if slices.ContainsFunc(s.steps, func(step hookStep) bool { return step.Phase == s.event.Pre() }) {
		if err := hooks.write(ctx, s.where(func(m *member) bool { return s.steps.need(m, s.roster) })...); err != nil {
			return holdingBack(err, s.steps)
		}
	}
	post, err := hooks.runPhase(ctx, s.event.Pre(), s.steps)
	if err == nil {
		rest := s.where(func(m *member) bool {
			return m.wanted != nil && m.written == nil && (!m.isHook() || !s.steps.include(m))
		})
		err = writeAndWait(ctx, s, rest, func() error {
			if err := s.storedHooks.store(ctx); err != nil {
				return err
			}
			return claimed()
		})
		if held := runs(post); err != nil && len(held) > 0 {
			return &HeldBackError{Err: err, Hooks: held, afterWait: true}
		}
	}
	if err == nil {
		post, err = hooks.runPhase(ctx, s.event.Post(), post)
	}
	return holdingBack(err, post)
}

// need reports whether a member is one that the first hooks may not do without:
// a new Namespace or CRD, the CRD of a hook, or a hook that has vanished.
func (steps hookSteps) need(m *member, r *roster) bool {
	switch {
	case m.wanted == nil || m.isHook() && steps.include(m):
		return false
	case m.change.Action == apply.Create:
		return m.stage <= kinds.Definitions || m.isHook()
	}
	return m.change.Action != "" && slices.ContainsFunc(steps, func(step hookStep) bool { return r.crds[step.member.ref.GroupKind()] == m })
}

// hookRunner runs the steps of hooks, one at a time.
type hookRunner struct {
	hookHost
	group *adopt.Group[apply.Item]
	event helm.Event
	// plan gives a hook its change, and write writes members and waits for them.
	plan  func(context.Context, *member) error
	write func(context.Context, ...*member) error
}

// hookHost is the part of a survey that handles one member.
type hookHost interface {
	read(context.Context, *member) error
	wanted(*member) apply.Item
	bind(*member, apply.Item) *apply.Backend
	log(format string, args ...any)
}

func newHookRunner(s *survey) hookRunner {
	write := func(ctx context.Context, members ...*member) error {
		return writeAndWait(ctx, s, members, func() error { return nil })
	}
	return hookRunner{hookHost: s, group: s.group, event: s.event, plan: planner{s}.planStep, write: write}
}

// runPhase runs the steps of one phase, which must come first, and follows their delete
// policies. It returns the steps that it did not reach.
//
// If the context ends, it deletes nothing: the hook may still be running, and need the others.
func (h hookRunner) runPhase(ctx context.Context, phase helm.Phase, steps hookSteps) (rest hookSteps, err error) {
	reached := 0
	for ; err == nil && reached < len(steps) && steps[reached].Phase == phase; reached++ {
		err = h.runStep(ctx, steps[reached])
	}
	if ctx.Err() != nil && err != nil {
		return steps[reached:], err
	}
	policy := helm.Succeeded
	if err != nil {
		policy = helm.Failed
	}
	for _, step := range slices.Backward(steps[:reached]) {
		if step.document.hook.Has(policy) && !step.ordinary && step.Status != helm.Passed {
			if deleteErr := h.deleteHook(ctx, step); deleteErr != nil {
				err = joinFailures(err, membersError([]*MemberError{step.member.failure(deleteErr)}, false))
			}
		}
		policy = helm.Succeeded
	}
	return steps[reached:], err
}

// runStep writes one hook, and waits until it has run.
func (h hookRunner) runStep(ctx context.Context, step hookStep) error {
	switch m := step.member; {
	case step.ordinary && m.written == nil && step.Phase == h.event.Pre() && m.change.Action != "":
		return h.write(ctx, m)
	case step.ordinary, !step.Needed:
		return nil
	}
	h.log("running the %s hook %s", step.Phase, step.member.ref)
	hook := step.asMember()
	err := each(ctx, []*member{hook}, h.prepareStep)
	adopted := h.group.Entry(hook.Key).Origin == adopt.Adopted
	if err == nil {
		err = h.write(ctx, hook)
	}
	if hook.written == nil {
		return err
	}
	step.member.state, step.member.written = hook.state, hook.written
	if adopted && hook.change.Action == apply.Replace && step.document.hook.Stays() {
		h.group.CountAsAdopted(hook.Key) // Whoever gets the members back needs this one too.
	}
	switch {
	case err == nil:
		hook.noteStep(h.group, helm.Done)
	case ctx.Err() != nil:
		return err
	default:
		hook.noteStep(h.group, helm.GivenUp)
	}
	return joinFailures(err, h.group.Save(ctx))
}

// prepareStep reads and plans a hook at its turn, since earlier steps may have changed it.
func (h hookRunner) prepareStep(ctx context.Context, m *member) error {
	if err := h.read(ctx, m); err != nil {
		return err
	}
	m.change = apply.Change{Item: h.wanted(m), Action: apply.Create}
	if m.live.Exists() {
		if err := h.plan(ctx, m); err != nil {
			return err
		}
	}
	if m.change.Refusal == nil {
		h.group.Add(&m.Member, m.onDestroy, true)
	}
	return m.change.Refusal
}

// noteStep records how far a hook's step has come. The next save stores it.
func (m *member) noteStep(group *adopt.Group[apply.Item], status helm.Status) {
	if m.step != nil && !m.step.IsDone() {
		group.SetLastRun(m.Key, m.step.Progress(status))
	}
}

// deleteHook follows a delete policy. It leaves an object that was only adopted.
func (h hookRunner) deleteHook(ctx context.Context, step hookStep) error {
	m := step.asMember()
	if err := h.read(ctx, m); err != nil || m.unreadable != nil {
		return errors.Join(err, m.unreadable)
	}
	if record, _ := h.group.Removal(&m.Member); record.Origin != adopt.Created || record.Seen == adopt.Taken || !m.isDisposable() {
		return nil
	}
	h.log("deleting the hook %s", m.ref)
	h.bind(m, h.wanted(m))
	return h.group.Clear(ctx, &m.Member)
}
