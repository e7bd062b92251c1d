package bundle

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/wait"
)

// PlanDestroy previews a destroy. It writes nothing.
func (b Bundle) PlanDestroy(ctx context.Context) (Plan, error) {
	b = b.asApplied()
	s, err := b.look(ctx, b.roster, planRetryLimit)
	if err != nil {
		return Plan{}, err
	}
	r := remover{survey: s}
	r.plan(s.members)
	err = r.describe(ctx, s.members)
	u, hooksErr := r.planUninstall(ctx)
	p := Plan{Changes: s.changes(), Hooks: runs(u.steps), NoDeleteHooks: u.skipped}
	if releases, stay := s.takeOver.atDestroy(); stay && len(releases) > 0 {
		p.HelmRelease = releases[0]
	}
	if s.release.givesBack() && !s.release.isSuperseded() {
		p.HelmRelease = s.Release.Name
	}
	return p, cmp.Or(err, hooksErr)
}

// Destroy deletes, restores or releases every member, in the reverse order of writing,
// and then deletes the inventory. It returns the members that it did not delete, and can
// be repeated after an error.
func (b Bundle) Destroy(ctx context.Context) (stayed []apply.Change, _ error) {
	b = b.asApplied()
	members, err := b.roster(ctx, applyRetryLimit)
	if err != nil {
		return nil, err
	}
	s := b.survey(members, applyRetryLimit)
	err = s.group.Destroy(ctx, func() error {
		if err := s.observe(ctx); err != nil {
			return err
		}
		r := remover{survey: s}
		r.plan(s.members)
		err := s.release.returnMembers(ctx)
		if err == nil {
			err = r.removeWithHooks(ctx)
		}
		if err == nil {
			err = s.takeOver.end(ctx)
		}
		if err == nil {
			err = s.release.end(ctx)
		}
		if err == nil {
			_, err = r.removeAll(ctx, s.where(func(m *member) bool { return m.stage == kinds.Home }))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(s.changes(), func(c apply.Change) bool { return c.Action == apply.Delete }), nil
}

// remover takes members out of a bundle, for a destroy or a prune.
type remover struct {
	*survey
	// remaining is what the members that stay in the bundle are or need: their UIDs, the
	// keys of their Namespaces, and their kinds. It is nil for a destroy.
	remaining map[string]bool
}

func (s *survey) pruner() remover {
	remaining := s.needs()
	for _, m := range s.where((*member).isWanted) {
		if m.Found != nil {
			remaining[m.Found.UID] = true
		}
		if m.written != nil {
			remaining[m.written.Record.UID] = true
		}
	}
	return remover{s, remaining}
}

func (r remover) plan(members []*member) {
	for _, m := range members {
		m.change, _ = r.decide(m)
	}
}

// decide returns what is done to a member, and the policy that does it. The policy is
// empty if the object is still a member, under another key.
func (r remover) decide(m *member) (apply.Change, adopt.OnDestroy) {
	record, held := r.group.Removal(&m.Member)
	if m.unreadable != nil { // The plan has only the state to go by. Apply reads it first.
		record, held = adopt.Record{Claim: r.group.Claim, Origin: m.state.Origin}, true
	}
	switch {
	case !held && m.live.Exists() && m.state.UID != "" && m.state.Drift != Missing:
		return apply.Change{Item: apply.Item{Live: m.live}, Action: apply.Leave, Reason: "it is another of the same name"}, adopt.Release
	case !held:
		return apply.Change{}, adopt.Release
	case r.remaining[record.UID]:
		return apply.Change{}, ""
	}
	facts := removal{last: m.lastOnDestroy, record: record, protected: m.whyProtected()}
	if r.remaining != nil {
		facts = r.pruning(m, record)
		facts.needed = m.whyNeeded(r.remaining, m.live.Content())
	}
	if r.remaining == nil && r.release.givesBack() && m.lastOnDestroy != adopt.Delete {
		facts.needed = "Helm gets the release back"
	}
	onDestroy, action, reason := facts.decide()
	if action == apply.Release && reason == "" {
		reason = "it was adopted"
		if m.state.Origin == adopt.Created {
			reason = "its claim label or its entry in the inventory is missing"
		}
	}
	it := m.asApplied(r.Config, r.group.Claim)
	// A restore waits for its rollout, as the apply that wrote the member did.
	it.Spec.Goal = apply.Goal{Wait: *cmp.Or(cmp.Or(m.applied, &declaration{}).settings.Wait, &r.Applied.Wait), Grace: r.Applied.grace()}
	return apply.Change{Item: it, Action: action, Reason: reason, Unchecked: m.unreadable}, onDestroy
}

// describe adds to each planned restore the fields that it changes, and turns into a
// release each delete that would take other objects with it.
func (r remover) describe(ctx context.Context, members []*member) error {
	// Owners come first: one that stays also keeps its Namespace and its CRD.
	hasContents := func(m *member) bool { return m.ref.IsNamespace() || m.ref.IsCRD() }
	for _, batch := range [][]*member{filter(members, func(m *member) bool { return !hasContents(m) }), filter(members, hasContents)} {
		if err := r.checkDeletes(ctx, batch, members); err != nil {
			return err
		}
	}
	restored := filter(members, func(m *member) bool { return m.change.Action == apply.Restore && m.unreadable == nil })
	return each(ctx, restored, func(ctx context.Context, m *member) error {
		change, err := wait.Retry(ctx, r.retryLimit, func(ctx context.Context) (apply.Change, error) {
			return r.Client.Plan(ctx, apply.Restore, m.change.Item)
		})
		if err == nil {
			change.Reason = m.change.Reason
			m.change = change
		}
		m.change.Unchecked = err
		return nil
	})
}

func (r remover) checkDeletes(ctx context.Context, batch, leaving []*member) error {
	others := map[types.UID]bool{}
	for _, m := range filter(leaving, func(m *member) bool { return m.Found != nil }) {
		others[types.UID(m.Found.UID)] = m.change.Action == apply.Delete
	}
	deleted := filter(batch, func(m *member) bool { return m.change.Action == apply.Delete && m.unreadable == nil })
	return each(ctx, deleted, func(ctx context.Context, m *member) error {
		change, err := wait.Retry(ctx, r.retryLimit, func(ctx context.Context) (apply.Change, error) {
			return r.Client.PlanDelete(ctx, m.change.Item, others)
		})
		if err == nil {
			m.change = change
		}
		m.change.Unchecked = err
		return nil
	})
}

// removalStage is the member's stage, unless it must go while its controller still runs.
func (m *member) removalStage() kinds.Stage {
	// Kubernetes's own finalizers need no member, and some wait for pods to go.
	waitsForController := m.Found != nil && slices.ContainsFunc(m.live.Object.GetFinalizers(), func(name string) bool {
		domain, _, qualified := strings.Cut(name, "/")
		return qualified && !strings.HasSuffix("."+domain, ".kubernetes.io")
	})
	if waitsForController && m.stage > kinds.Definitions && m.stage < kinds.Webhooks {
		return kinds.Webhooks
	}
	return m.stage
}

// removeAll goes through the stages in reverse. A member that a dead webhook holds up is
// tried again once the webhook's configuration is gone, and while its controller still
// runs. It returns the members that stay, though they were to be deleted.
func (r remover) removeAll(ctx context.Context, members []*member) (kept []apply.Change, err error) {
	var mu sync.Mutex
	var refused []*member
	remove := func(ctx context.Context, m *member, mayPostpone bool) error {
		planned := m.change.Action
		err := r.retry(ctx, func(ctx context.Context) error {
			err := r.remove(ctx, m)
			if isWebhookDown(err) && !mayPostpone {
				return wait.Transient(err, 0)
			}
			return err
		})
		mu.Lock()
		defer mu.Unlock()
		if planned == apply.Delete && m.change.Action != "" && m.change.Action != planned {
			kept = append(kept, m.change)
		}
		if mayPostpone && isWebhookDown(err) {
			refused, err = append(refused, m), nil
		}
		return err
	}
	for stage := kinds.Custom; stage >= kinds.Home && err == nil; stage-- {
		batch := filter(members, func(m *member) bool { return m.removalStage() == stage })
		if len(batch) > 0 {
			r.log("removing %s: %d", stage, len(batch))
		}
		err = eachInRounds(ctx, aggregatesFirst(batch), func(ctx context.Context, m *member) error { return remove(ctx, m, stage == kinds.Custom) })
		if stage == kinds.Webhooks && err == nil {
			err = each(ctx, refused, func(ctx context.Context, m *member) error { return remove(ctx, m, false) })
		}
	}
	return kept, err
}

// remove leaves in the member's change what really happened.
func (r remover) remove(ctx context.Context, m *member) error {
	if err := r.readAgain(ctx, m); err != nil {
		return err
	}
	change, onDestroy := r.decide(m)
	if onDestroy == "" {
		m.change = change
		r.group.Forget(m.Key, false)
		return nil
	}
	r.bind(m, change.Item)
	outcome, reason, err := r.group.Remove(ctx, &m.Member, onDestroy)
	if err != nil {
		return err
	}
	r.log("%s: %s", m.ref, outcome)
	switch m.change = change; outcome {
	case adopt.Kept:
		m.change.Action, m.change.Reason = apply.Release, reason
	case adopt.LeftTaken:
		m.change.Action, m.change.Reason = apply.Leave, takenReason
	}
	return nil
}
