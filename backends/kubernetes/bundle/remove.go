package bundle

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/order"
	"terraform-provider-ensure/backends/wait"
)

// PlanDestroy previews a destroy. It writes nothing.
func (b Bundle) PlanDestroy(ctx context.Context) (Plan, error) {
	r, err := b.start(ctx, planRetryLimit)
	if err != nil {
		return Plan{}, err
	}
	if err := r.look(ctx); err != nil {
		return Plan{}, err
	}
	r.planRemovals(r.members, r.whatDestroyDoes)
	err = r.previewRestores(ctx)
	p := Plan{Steps: r.steps()}
	if releases := r.releasesToGiveBack(); len(releases) > 0 {
		p.HelmRelease = releases[0]
	}
	return p, err
}

// Destroy deletes, restores or releases every member, in the reverse order of
// writing, and then deletes the inventory. It can be repeated after an error.
func (b Bundle) Destroy(ctx context.Context) (Result, error) {
	r, err := b.start(ctx, applyRetryLimit)
	if err != nil {
		return Result{}, err
	}
	var result Result
	err = r.open().Destroy(ctx, func() error {
		if err := r.survey(ctx); err != nil {
			return err
		}
		r.planRemovals(r.members, r.whatDestroyDoes)
		releases := r.releasesToGiveBack()
		home := func(m *member) bool { return m.stage == order.Home }
		result.Surprises, err = r.removeAll(ctx, r.where(func(m *member) bool { return !home(m) }), r.whatDestroyDoes)
		for _, name := range releases {
			if err == nil {
				err = r.retry(ctx, r.release(name).GiveBack)
			}
		}
		if err != nil {
			return err
		}
		surprises, err := r.removeAll(ctx, r.where(home), r.whatDestroyDoes)
		result.Surprises = append(result.Surprises, surprises...)
		return err
	})
	if err == nil {
		result.Stayed = slices.DeleteFunc(r.steps(), func(step Step) bool { return step.Action == Delete })
	}
	return result, err
}

// releasesToGiveBack returns none if another resource has taken the members over.
func (r *run) releasesToGiveBack() []string {
	taken := func(m *member) bool {
		record, _ := r.group.Hold(&m.Member)
		return record.Seen == adopt.Taken
	}
	if r.Config.Policy.OnDestroy != adopt.Restore || slices.ContainsFunc(r.members, taken) {
		return nil
	}
	return r.takenReleases()
}

// prune reads the members again, as the wait before it may have been long.
func (r *run) prune(ctx context.Context) ([]Step, error) {
	if err := r.findAll(ctx, r.where(func(m *member) bool { return r.prunes(m) && m.target != nil })); err != nil {
		return nil, err
	}
	return r.removeAll(ctx, r.where(r.prunes), r.prunePolicy())
}

func (r *run) planRemovals(members []*member, policy removalPolicy) {
	for _, m := range members {
		m.step, _ = r.removalStep(m, policy)
	}
}

// previewRestores adds to each step that restores a member the fields that it changes.
func (r *run) previewRestores(ctx context.Context) error {
	restored := r.where(func(m *member) bool { return m.step.Action == Restore && m.unreadable == nil })
	return each(ctx, restored, func(m *member) error {
		p, err := wait.Retry(ctx, r.retryLimit, m.target.PreviewRestore)
		m.step.Changes, m.step.Restarts, m.step.Unchecked = p.Changes, len(p.Restarts) > 0, err
		for _, path := range p.Changed {
			m.step.Notes = append(m.step.Notes, path+" stays, because someone else has changed it")
		}
		if p.Refusal != nil {
			m.step.Notes = append(m.step.Notes, "this will fail: "+p.Refusal.Error())
		}
		return nil
	})
}

// removalStep returns what is done to a member, and the policy that does it.
func (r *run) removalStep(m *member, policy removalPolicy) (Step, adopt.OnDestroy) {
	step := Step{Ref: m.ref, OnDestroy: r.appliedOnDestroy(m), Unchecked: m.unreadable}
	record, held := r.group.Removal(&m.Member)
	if m.unreadable != nil { // The plan has only the state to go by. Apply reads it first.
		record, held = adopt.Record{Claim: r.group.Claim, Origin: m.state.Origin}, true
	}
	if !held {
		return Step{}, adopt.Release
	}
	onDestroy, reason := policy(m, record)
	p := adopt.Policy{OnDestroy: onDestroy}
	step.UID, step.Reason = record.UID, reason
	switch {
	case onDestroy == "":
		return Step{}, ""
	case record.Seen == adopt.Taken:
		step.Action, step.Reason = Leave, "another resource has claimed it"
	case p.Deletes(record):
		step.Action = Delete
	case p.Restores(record):
		step.Action = Restore
	default:
		step.Action, step.Reason = Release, cmp.Or(reason, whyNotCreated(m))
	}
	return step, onDestroy
}

func whyNotCreated(m *member) string {
	if m.state.Origin == adopt.Created {
		return "its claim label or its entry in the inventory is missing"
	}
	return "it was adopted"
}

// removeAll goes through the stages in reverse. A custom resource that a dead webhook
// holds up is tried again once the webhook's configuration is gone, and while its
// controller still runs.
func (r *run) removeAll(ctx context.Context, members []*member, policy removalPolicy) (surprises []Step, err error) {
	var mu sync.Mutex
	var refused []*member
	remove := func(m *member, mayPostpone bool) error {
		var surprise Step
		err := r.retry(ctx, func(ctx context.Context) (err error) {
			surprise, err = r.remove(ctx, m, policy)
			if isWebhookDown(err) && !mayPostpone {
				return wait.Transient(err, 0)
			}
			return err
		})
		mu.Lock()
		defer mu.Unlock()
		if surprise.Action != "" {
			surprises = append(surprises, surprise)
		}
		if mayPostpone && isWebhookDown(err) {
			refused, err = append(refused, m), nil
		}
		return err
	}
	for stage := order.Custom; stage >= order.Home && err == nil; stage-- {
		batch := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.stage != stage })
		if len(batch) > 0 {
			r.log("removing %s: %d", stage, len(batch))
		}
		err = each(ctx, batch, func(m *member) error { return remove(m, stage == order.Custom) })
		if stage == order.Webhooks && err == nil {
			err = each(ctx, refused, func(m *member) error { return remove(m, false) })
		}
	}
	return surprises, err
}

// remove returns a step if the member stays, though it was to be deleted.
func (r *run) remove(ctx context.Context, m *member, policy removalPolicy) (Step, error) {
	if err := r.findAgain(ctx, m); err != nil {
		return Step{}, err
	}
	step, onDestroy := r.removalStep(m, policy)
	if onDestroy == "" {
		r.group.Forget(m.Key, false)
		return Step{}, nil
	}
	outcome, reason, err := r.group.Remove(ctx, &m.Member, onDestroy)
	if err != nil {
		return Step{}, err
	}
	r.log("%s: %s", m.ref, outcome)
	switch {
	case step.Action != Delete:
	case outcome == adopt.Kept:
		return Step{Ref: m.ref, Action: Release, Reason: reason}, nil
	case outcome == adopt.LeftTaken:
		return Step{Ref: m.ref, Action: Leave, Reason: "another resource has claimed it"}, nil
	}
	return Step{}, nil
}
