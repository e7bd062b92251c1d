package bundle

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
)

// Result is what an apply did.
type Result struct {
	State State
	// Keep says that the state must be stored, even if an error came with it.
	Keep bool
	// Duplicate is as in [Plan].
	Duplicate bool
	// NotDeleted are the members that stayed, though the plan was to delete them.
	NotDeleted []apply.Change
}

// Apply checks every member, writes those that change, waits until all are ready,
// and prunes. After an error the caller keeps the state that it had: the inventory
// knows the rest, and the next apply continues. Only a first apply that has created
// something returns a state even then, so that a destroy can remove it.
//
// The plan, which may be zero, must be of this very bundle. It only saves requests.
func (b Bundle) Apply(ctx context.Context, earlier Plan) (Result, error) {
	b.State.Salt = cmp.Or(b.State.Salt, earlier.salt, rand.Text())
	members, err := b.applyRoster(ctx, applyRetryLimit)
	if err != nil {
		return Result{}, err
	}
	s := b.survey(members, applyRetryLimit)
	var result Result
	err = s.group.Apply(ctx, func() error {
		b.log("checking %d members", len(s.members))
		if err := s.observe(ctx); err != nil {
			return err
		}
		p, err := planner{s}.plan(ctx, earlier)
		if err := cmp.Or(err, errors.Join(joinFailures(p.Refused, p.MayRefuse), p.Obstacle)); err != nil {
			return err
		}
		result.Duplicate = p.Duplicate
		widenInventory(s, p)
		if err := s.release.begin(ctx); err != nil {
			return err
		}
		if err := install(ctx, s, p); err != nil {
			return s.undoIfAtomic(ctx, err)
		}
		leaving := s.where((*member).isLeaving)
		if err := s.readAll(ctx, leaving); err != nil { // The wait may have been long.
			return err
		}
		if result.NotDeleted, err = s.pruner().removeAll(ctx, leaving); err != nil {
			return err
		}
		return s.release.finish(ctx)
	})
	switch {
	case err == nil:
		result.State, result.Keep = stateAfterApply(s), true
	case b.State.Claim == "" && !b.State.Imported && !errors.Is(err, adopt.ErrTaken):
		result.State, result.Keep = stateAfterFailedInstall(s)
	}
	return result, err
}

// widenInventory adds what the apply will write. The first write saves it.
func widenInventory(s *survey, p Plan) {
	for _, m := range s.members {
		_, held := s.group.Removal(&m.Member)
		if m.unreadable == nil && (m.wanted != nil || held && !m.leaves) {
			s.group.Add(&m.Member, m.onDestroy, m.wanted != nil && m.change.Action != "")
		}
		if m.wanted != nil && !m.isHook() && s.hasRun(m) {
			s.group.SetLastRun(m.Key, m.runName())
		} else if m.mustRunAgain() && s.group.Entry(m.Key).LastRun != "" {
			s.group.SetLastRun(m.Key, "")
		}
		m.state.Ran = m.wanted != nil && !m.isHook() && s.hasRun(m) || m.isLastingHook() && m.live.Exists()
	}
	releases := append(s.takeOver.hidden(), p.HelmRelease)
	slices.Sort(releases)
	s.group.SetReplaces(strings.TrimSpace(strings.Join(slices.Compact(releases), " ")))
}

// install writes the members and waits for them.
func install(ctx context.Context, s *survey, p Plan) error {
	var unchecked []error
	for _, m := range s.where(func(m *member) bool { return m.change.Unchecked != nil }) {
		unchecked = append(unchecked, m.change.Unchecked)
	}
	if err := s.pruneDeadWebhooks(ctx, unchecked); err != nil {
		return err
	}
	// The first write would save the inventory too, but each member would then report its error.
	if home := s.byKey[s.home]; home == nil || home.change.Action != apply.Create {
		if err := s.group.Save(ctx); err != nil {
			return err
		}
	}
	return writeWithHooks(ctx, s, func() error {
		if p.HelmRelease == "" {
			return nil
		}
		s.log("hiding the records of the Helm release %s", p.HelmRelease)
		return s.retry(ctx, s.history(p.HelmRelease).Hide)
	})
}

func stateAfterApply(s *survey) State {
	state := State{Claim: s.group.Claim, Salt: s.State.Salt, Members: make(map[string]MemberState, len(s.members)), Documents: s.sealedDocuments(s.group.Claim)}
	for _, m := range s.members {
		after := m.state
		after.Revision, after.OnDestroy, after.Drift, after.Refreshed = m.nextRevision(), m.onDestroy, "", nil
		if m.wanted == nil {
			after.Drift = Unlisted
		}
		if _, inState := s.State.Members[m.Key]; m.wanted != nil || inState && !m.leaves {
			state.Members[m.Key] = after
		}
	}
	return state
}

// stateAfterFailedInstall reports whether this apply, or one that it continued, has
// created anything.
func stateAfterFailedInstall(s *survey) (_ State, created bool) {
	state := State{Claim: s.group.Claim, Salt: s.State.Salt, Installer: s.group.Installer, Members: map[string]MemberState{}, Documents: s.sealedDocuments(s.group.Claim)}
	for _, m := range s.members {
		record, _ := s.group.Hold(&m.Member)
		created = created || record.Origin == adopt.Created || s.group.Entry(m.Key).Origin == adopt.Created
		if m.wanted != nil {
			m.state.OnDestroy = cmp.Or(m.onDestroy, m.wanted.settings.OnDestroy, s.Config.Policy.OnDestroy)
			state.Members[m.Key] = m.state
		}
	}
	return state, created
}
