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
func holdingBack(err error, steps []hookStep) error {
	if hooks := runs(steps); err != nil && len(hooks) > 0 {
		return &HeldBackError{Err: err, Hooks: hooks}
	}
	return err
}

// writeWithHooks writes the wanted members between the hooks of the event. It calls claimed
// once every ordinary member is written.
func writeWithHooks(ctx context.Context, s *survey, claimed func() error) error {
	nothing := func() error { return nil }
	if slices.ContainsFunc(s.steps, func(step hookStep) bool { return step.Phase == s.event.Pre() }) {
		if err := writeAndWait(ctx, s, s.where(s.comesBeforeHooks), nothing); err != nil {
			return holdingBack(err, s.steps)
		}
	}
	post, err := s.runPhase(ctx, s.event.Pre(), s.steps)
	if err == nil {
		rest := s.where(func(m *member) bool { return m.wanted != nil && m.written == nil && (!m.isHook() || !s.hasStep(m)) })
		err = writeAndWait(ctx, s, rest, func() error {
			if err := s.storeDeleteHooks(ctx); err != nil {
				return err
			}
			return claimed()
		})
		if hooks := runs(post); err != nil && len(hooks) > 0 {
			return &HeldBackError{Err: err, Hooks: hooks, afterWait: true}
		}
	}
	if err == nil {
		post, err = s.runPhase(ctx, s.event.Post(), post)
	}
	return holdingBack(err, post)
}

// comesBeforeHooks reports whether a member is one that the first hooks may not do without:
// a new Namespace or CRD, the CRD of a hook, or a hook that has vanished.
func (s *survey) comesBeforeHooks(m *member) bool {
	switch {
	case m.wanted == nil || m.isHook() && s.hasStep(m):
		return false
	case m.change.Action == apply.Create:
		return m.stage <= kinds.Definitions || m.isHook()
	}
	return m.change.Action != "" && slices.ContainsFunc(s.steps, func(step hookStep) bool { return s.crds[step.member.ref.GroupKind()] == m })
}

// runPhase runs the steps of one phase, which must come first, and follows their delete
// policies. It returns the steps that it did not reach.
//
// If the context ends, it deletes nothing: the hook may still be running, and need the others.
func (s *survey) runPhase(ctx context.Context, phase helm.Phase, steps []hookStep) (rest []hookStep, err error) {
	reached := 0
	for ; err == nil && reached < len(steps) && steps[reached].Phase == phase; reached++ {
		err = s.runStep(ctx, steps[reached])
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
			if deleteErr := s.deleteHook(ctx, step); deleteErr != nil {
				err = joinFailures(err, membersError([]*MemberError{step.member.failure(deleteErr)}, false))
			}
		}
		policy = helm.Succeeded
	}
	return steps[reached:], err
}

// runStep writes one hook, and waits until it has run.
func (s *survey) runStep(ctx context.Context, step hookStep) error {
	nothing := func() error { return nil }
	switch m := step.member; {
	case step.ordinary && m.written == nil && step.Phase == s.event.Pre() && m.change.Action != "":
		return writeAndWait(ctx, s, []*member{m}, nothing)
	case step.ordinary, !step.Needed:
		return nil
	}
	s.log("running the %s hook %s", step.Phase, step.member.ref)
	hook := step.asMember()
	err := each(ctx, []*member{hook}, s.prepareStep)
	adopted := s.group.Entry(hook.Key).Origin == adopt.Adopted
	if err == nil {
		err = writeAndWait(ctx, s, []*member{hook}, nothing)
	}
	if hook.written == nil {
		return err
	}
	step.member.state, step.member.written = hook.state, hook.written
	if adopted && hook.change.Action == apply.Replace && step.document.hook.Stays() {
		s.group.CountAsAdopted(hook.Key) // Whoever gets the members back needs this one too.
	}
	switch {
	case err == nil:
		s.noteStep(hook, helm.Done)
	case ctx.Err() != nil:
		return err
	default:
		s.noteStep(hook, helm.GivenUp)
	}
	return joinFailures(err, s.group.Save(ctx))
}

// prepareStep reads and plans a hook at its turn, since earlier steps may have changed it.
func (s *survey) prepareStep(ctx context.Context, m *member) error {
	if err := s.read(ctx, m); err != nil {
		return err
	}
	m.change = apply.Change{Item: s.wanted(m), Action: apply.Create}
	if m.live.Exists() {
		if err := (planner{s}).planStep(ctx, m); err != nil {
			return err
		}
	}
	if m.change.Refusal == nil {
		s.group.Add(&m.Member, m.onDestroy, true)
	}
	return m.change.Refusal
}

// noteStep records how far a hook's step has come. The next save stores it.
func (s *survey) noteStep(m *member, status helm.Status) {
	if m.step != nil && !m.step.IsDone() {
		s.group.SetLastRun(m.Key, m.step.Note(status))
	}
}

// deleteHook follows a delete policy. It leaves an object that was only adopted.
func (s *survey) deleteHook(ctx context.Context, step hookStep) error {
	m := step.asMember()
	if err := s.read(ctx, m); err != nil || m.unreadable != nil {
		return errors.Join(err, m.unreadable)
	}
	if record, _ := s.group.Removal(&m.Member); record.Origin != adopt.Created || record.Seen == adopt.Taken || !m.isDisposable() {
		return nil
	}
	s.log("deleting the hook %s", m.ref)
	s.bind(m, s.wanted(m))
	return s.group.Clear(ctx, &m.Member)
}
