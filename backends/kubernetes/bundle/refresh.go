package bundle

import (
	"cmp"
	"context"
	"fmt"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// Refresh compares the cluster with what was applied. It returns wait.ErrNotFound
// if neither the inventory nor any member is left.
func (b Bundle) Refresh(ctx context.Context) (State, error) {
	r, err := b.start(ctx, refreshRetryLimit)
	if err != nil {
		return State{}, err
	}
	if err := r.look(ctx); err != nil {
		return State{}, err
	}
	holding, listed := r.group.Loaded()[r.group.Claim]
	remains := listed || b.State.Imported && len(r.group.Loaded()) > 0
	err = each(ctx, r.members, func(m *member) error {
		r.refresh(m)
		return nil
	})
	state := State{Claim: b.State.Claim, Imported: b.State.Imported, Members: make(map[string]MemberState, len(r.members))}
	for _, m := range r.members {
		_, held := r.group.Hold(&m.Member)
		remains = remains || held || m.unreadable != nil
		state.Members[m.Key] = m.state
	}
	switch {
	case err != nil:
		return State{}, err
	case !remains:
		return State{}, wait.ErrNotFound
	case b.State.Imported:
		state.Pending = "The bundle was imported, so apply will claim its members."
	case !listed:
		state.Pending = "The bundle's inventory is missing, so apply will write it again."
	case holding.Unfinished:
		state.Pending = "The last apply did not finish, so this one will continue it."
	case b.Config.HelmRelease != "":
		state.Pending, err = r.pendingRelease(ctx)
	}
	return state, err
}

func (r *run) pendingRelease(ctx context.Context) (string, error) {
	active, err := wait.Retry(ctx, r.retryLimit, r.release(r.Config.HelmRelease).IsActive)
	if !active {
		return "", err
	}
	return fmt.Sprintf("Helm has records of the release %q again.", r.Config.HelmRelease), nil
}

func (r *run) refresh(m *member) {
	if m.unreadable != nil {
		if r.Warn != nil {
			r.Warn("Not refreshed: "+m.ref.String(), "A webhook that converts it cannot be reached, so this plan cannot show its drift: "+m.unreadable.Error())
		}
		return
	}
	s := &m.state
	record, held := r.group.Hold(&m.Member)
	s.Drift, s.Refreshed, s.Taken = "", nil, record.Seen == adopt.Taken
	if held {
		if s.UID != record.UID { // A run that did not finish made it again.
			s.Adjustments = nil
		}
		s.UID, s.Origin, s.RestoreRecord = record.UID, record.Origin, restoreRecord(m.Found.Value, record.Origin)
		if m.applied == nil {
			s.OnDestroy = cmp.Or(r.group.Loaded()[m.Found.Marker.Claim].Members[m.Key].OnDestroy, s.OnDestroy)
		}
	}
	switch {
	case m.applied == nil:
		s.Drift = Unlisted
	case m.isHook(): // It is written when it runs, and not kept up after that.
	case !m.exists() && r.hasRun(m):
	case !held || !m.exists():
		s.Drift = Missing
	default:
		r.compare(m, record)
	}
}

// compare notes the drift of a member that the bundle holds.
func (r *run) compare(m *member, record adopt.Record) {
	drift := m.Found.Value.Drift()
	m.state.Adjustments = drift.Adjustments
	switch {
	case drift.Changed:
		m.state.Drift, m.state.Refreshed = Changed, drift.Content
	case record.Seen == adopt.Missing:
		m.state.Drift = Unmarked
	case m.hasFailed() && r.mayReplace(m):
		m.state.Drift = Failed
	}
}
