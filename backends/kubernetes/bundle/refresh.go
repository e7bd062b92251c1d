package bundle

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/wait"
)

// Refresh compares the cluster with what was applied. It returns wait.ErrNotFound
// if neither the inventory nor any member is left.
func (b Bundle) Refresh(ctx context.Context) (State, error) {
	b = b.asApplied()
	s, err := b.look(ctx, b.roster, refreshRetryLimit)
	if err != nil {
		return State{}, err
	}
	lost := s.lostNamespaces()
	err = each(ctx, s.members, func(_ context.Context, m *member) error {
		refresh(s, m, lost[m.ref.Namespace])
		return nil
	})
	if err != nil {
		return State{}, err
	}
	section, listed := s.group.Loaded()[s.group.Claim]
	remains := listed || b.State.Imported && (len(s.group.Loaded()) > 0 || b.Release != nil && b.Release.Exists)
	state := b.State
	if state.Imported && state.ImportedFrom == nil {
		state.ImportedFrom = slices.Sorted(maps.Keys(s.group.Loaded()))
	}
	state.Salt, state.Reinstall = cmp.Or(state.Salt, rand.Text()), s.mustReinstall(lost)
	state.Documents = s.sealedDocuments(state.Claim)
	state.Pending, state.Members = "", make(map[string]MemberState, len(s.members))
	for _, m := range s.members {
		_, held := s.group.Hold(&m.Member)
		remains = remains || held || m.unreadable != nil
		state.Members[m.Key] = m.state
	}
	switch {
	case !remains:
		return State{}, wait.ErrNotFound
	case b.State.Imported:
		state.Pending = "The bundle was imported, so apply will claim its members."
	case state.Reinstall:
		state.Pending = "The members have gone with their namespace, so apply will install them again."
	case section.Unfinished || b.State.isFirstApply():
		state.Pending = "The last apply did not finish. This one continues it, and waits until every member is ready."
	case !listed:
		state.Pending = "The bundle's inventory is missing, so apply will write it again."
	case b.Config.HelmRelease != "":
		var active bool
		if active, err = wait.Retry(ctx, refreshRetryLimit, b.history(b.Config.HelmRelease).IsVisible); active {
			state.Pending = fmt.Sprintf("Helm has records of the release %q again.", b.Config.HelmRelease)
		}
	}
	if err == nil && state.Pending == "" {
		state.Pending, err = s.storedHooks.whyStore(ctx)
	}
	return state, err
}

func refresh(s *survey, m *member, lostNamespace bool) {
	if m.unreadable != nil {
		if s.Warn != nil {
			s.Warn(apply.Warning{
				Summary: "Not refreshed: " + m.ref.String(),
				Detail:  "A webhook that converts it cannot be reached, so this plan cannot show its drift: " + m.unreadable.Error(),
			})
		}
		return
	}
	state := &m.state
	record, held := s.group.Hold(&m.Member)
	state.Drift, state.Refreshed, state.Taken = "", nil, record.Seen == adopt.Taken
	if held {
		if state.UID != record.UID { // A run that did not finish made it again.
			state.Adjustments = nil
		}
		state.UID, state.Origin = record.UID, record.Origin
		state.RestoreRecord = restoreRecord(m.asApplied(s.Config, s.group.Claim).RestoreRecord(), record.Origin)
		if m.applied == nil {
			state.OnDestroy = cmp.Or(s.group.Loaded()[m.Found.Marker.Claim].Members[m.Key].OnDestroy, state.OnDestroy)
		}
	}
	switch {
	case m.applied == nil:
		state.Drift = Unlisted
	case s.leavesAlone(m):
		state.UID, state.Origin, state.Taken = "", "", false
	case m.isHook():
		refreshHook(m)
	case !m.live.Exists() && lostNamespace:
		state.Drift, state.Ran = Missing, false
	case !m.live.Exists() && s.hasRun(m):
		state.Ran = true
	case !held || !m.live.Exists():
		state.Drift = Missing
	default:
		compare(s, m, record)
	}
}

// compare notes the drift of a member that the bundle holds.
func compare(s *survey, m *member, record adopt.Record) {
	drift := m.asApplied(s.Config, s.group.Claim).Drift()
	m.state.Adjustments, m.state.Ran = drift.Adjustments, m.state.Ran || m.hasCompleted() && !drift.Changed
	switch {
	case drift.Changed:
		m.state.Drift = Changed
		m.state.Refreshed = difference(m.applied.content, secret.SealDrift(drift.Content, m.applied.content, s.group.Claim))
	case record.Seen == adopt.Missing:
		m.state.Drift = Unmarked
	case readiness.IsFailedJob(m.live.Object) && s.mayReplace(m):
		m.state.Drift = Failed
	}
}
