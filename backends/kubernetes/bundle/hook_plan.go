package bundle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// A hook for an install or an upgrade is a member that is written only at its steps. The
// inventory notes how far each has come, so that an apply continues one that stopped.

// HookRun is one run of a hook.
type HookRun struct {
	Ref   object.Ref
	Phase string // Such as "pre-install".
	// Deleted says that the object is deleted once the hooks of its phase have run.
	Deleted bool
}

// hookStep is a step with the member and the document that it writes.
type hookStep struct {
	helm.Step
	member   *member
	document *declaration
	// ordinary says that the object is an ordinary member too. That one is written in the
	// hook's place, and no delete policy applies.
	ordinary bool
}

// hookSteps are in the order in which they run.
type hookSteps []hookStep

func (steps hookSteps) include(m *member) bool {
	return slices.ContainsFunc(steps, func(step hookStep) bool { return step.member == m })
}

// scheduleHooks returns the steps of an event. runOf gives a member's [helm.Candidate.Run].
func scheduleHooks(r *roster, group *adopt.Group[apply.Item], e helm.Event, documents []*declaration, runOf func(*member) string) hookSteps {
	candidates := make([]helm.Candidate, len(documents))
	for i, d := range documents {
		m := r.byKey[d.ref.Key()]
		candidates[i] = helm.Candidate{Hook: d.hook, Key: m.Key, Run: runOf(m), LastRun: group.Entry(m.Key).LastRun}
	}
	var steps hookSteps
	for _, step := range helm.Schedule(e, candidates) {
		c := candidates[step.Candidate]
		steps = append(steps, hookStep{Step: step, member: r.byKey[c.Key], document: documents[step.Candidate], ordinary: c.Run == ""})
	}
	return steps
}

// asMember returns the step's member as the step wants it. The caller must read it.
func (step hookStep) asMember() *member {
	m := *step.member
	m.Member = adopt.Member[apply.Item]{Key: m.Key, Known: m.Known}
	m.ref, m.wanted, m.step = step.document.ref, step.document, &step.Step
	m.change, m.written, m.awaited = apply.Change{}, nil, false
	return &m
}

// runs lists the steps that are still to run.
func runs(steps hookSteps) []HookRun {
	var all []HookRun
	for _, step := range steps {
		if step.Needed && !step.ordinary {
			deleted := step.document.hook.Has(helm.Succeeded) && step.member.isDisposable()
			all = append(all, HookRun{Ref: step.document.ref, Phase: string(step.Phase), Deleted: deleted})
		}
	}
	return all
}

// noteInstall lets install hooks run, if this is a first apply of something that was not
// installed before, by Helm or by anything else.
func (p planner) noteInstall(ctx context.Context) {
	if !p.State.isFirstApply() || p.event != "" || !slices.ContainsFunc(p.members, (*member).hasHooks) {
		return
	}
	if p.Release != nil && p.Release.Exists {
		return
	}
	if name := p.Config.HelmRelease; name != "" {
		// The plan reports an error here as its obstacle.
		active, err := wait.Retry(ctx, p.retryLimit, p.history(name).IsVisible)
		if active || err != nil || slices.Contains(p.takeOver.hidden(), name) {
			return
		}
	}
	if !slices.ContainsFunc(p.members, p.showsInstall) {
		p.event = helm.Install
	}
}

// showsInstall reports whether a member is one of an earlier install. What an uninstall
// leaves behind does not count.
func (p planner) showsInstall(m *member) bool {
	record, _ := p.group.Hold(&m.Member)
	if m.wanted == nil || !m.live.Exists() || record.Origin == adopt.Created || !m.isCore() {
		return false
	}
	for _, section := range p.group.Loaded() {
		if _, listed := section.Members[m.Key]; listed && section.Installed {
			return true
		}
	}
	return !m.isHook() && (m.stage == kinds.Workloads && m.ref.Kind != "Service" || m.live.HelmRelease() != "")
}

// isCore reports whether a member's object is one that an uninstall would delete.
func (m *member) isCore() bool {
	return m.stage > kinds.Definitions && m.whyProtected() == ""
}

// planHooks schedules the hooks, and gives each one that is written its change.
func (p planner) planHooks(ctx context.Context) error {
	var documents []*declaration
	for _, m := range p.members {
		documents = append(documents, m.hooks()...)
	}
	p.steps = scheduleHooks(p.roster, p.group, p.event, documents, func(m *member) string {
		if !m.isHook() {
			return ""
		}
		return digest(p.contentDigest, m.nextRevision())
	})
	return each(ctx, p.where((*member).isHook), func(ctx context.Context, m *member) error {
		i := slices.IndexFunc(p.steps, func(step hookStep) bool { return step.member == m && step.Needed })
		if i < 0 {
			return nil
		}
		hook := p.steps[i].asMember()
		hook.Found = m.Found
		err := p.planStep(ctx, hook)
		if m.change = hook.change; errors.Is(m.change.Refusal, ErrUnknownKind) && hook.step.Phase == p.event.Post() {
			m.change.Refusal, m.change.Unchecked = nil, ErrUnknownKind // An operator among the members may install it.
		}
		return err
	})
}

// idleHooks returns the hooks that are new or edited, and that this apply does not write.
func (p planner) idleHooks() []object.Ref {
	if p.Release != nil && p.Release.Exists && p.State.Claim == "" && p.event == "" { // It is taken over as it was installed.
		return nil
	}
	var refs []object.Ref
	for _, m := range p.where((*member).isHook) {
		if p.event != helm.Install && m.edited() && !p.steps.include(m) && m.change.Action != apply.Create {
			refs = append(refs, m.ref)
		}
	}
	return refs
}

// needsUpkeep reports whether a hook is written though it does not run: it has vanished, or
// must get the claim after an import.
func (p planner) needsUpkeep(m *member) bool {
	_, held := p.group.Hold(&m.Member)
	return !p.steps.include(m) && (m.state.Drift == Missing && m.isLastingHook() && !m.live.Exists() || p.State.Imported && held && m.live.Exists())
}

// planStep gives a hook its change, from what was last read.
func (p planner) planStep(ctx context.Context, m *member) error {
	unchecked, err := p.choose(ctx, []*member{m}, Plan{})
	if len(unchecked) == 0 {
		return err
	}
	return p.check(ctx, m)
}

// checkHook works out a hook's change. A Job or Pod runs only if it is created, and so may a
// custom resource. Any other object is changed where it is, which has the same result and
// leaves no gap for those that use it.
func (p planner) checkHook(ctx context.Context, m *member) (apply.Change, error) {
	if m.step == nil || !m.live.Exists() {
		return p.Client.Plan(ctx, m.change.Action, m.change.Item)
	}
	hook := m.wanted.hook
	_, held := p.group.Hold(&m.Member)
	continues := held && p.isUnderWay(m)
	renews := hook.IsTask() || hook.Has(helm.Succeeded) && !held || m.ref.IsCustom() && hook.Has(helm.BeforeCreation)
	if !continues && renews && p.mayRenew(m) {
		return p.Client.PlanReplacement(ctx, m.change, "it is a hook")
	}
	change, err := p.Client.Plan(ctx, m.change.Action, m.change.Item)
	switch reason := change.NeedsNewObject(); {
	case err != nil:
	case reason != "" && p.mayRenew(m):
		return p.Client.PlanReplacement(ctx, change, reason)
	case hook.IsTask() && !continues:
		change.Refusal, change.Certain = ErrHookExists, held
	}
	return change, err
}

// isUnderWay reports whether the object is one that an earlier try at this step wrote, and
// that has not failed. A task that still runs is never cut short, unless the notes say that
// it failed or belongs to other content.
func (p planner) isUnderWay(m *member) bool {
	phase := object.String(m.live.Content(), "status", "phase")
	switch {
	case m.wanted.hook.IsTask() && (readiness.IsFailedJob(m.live.Object) || phase == "Failed"):
		return false
	case m.step.Status == helm.Started || m.step.IsDone():
		return true
	}
	running := m.ref.IsJob() && !m.hasCompleted() && !readiness.IsFailedJob(m.live.Object)
	return running && !helm.IsUnfinished(p.group.Entry(m.Key).LastRun)
}

// isDisposable reports whether a delete policy applies to a hook of this kind at all.
func (m *member) isDisposable() bool {
	return m.stage > kinds.Definitions && !kinds.Of(m.ref).HoldsData
}

// mayRenew reports whether a hook's object may be deleted, to be created again. Besides our
// own, that is one that Helm or a lost state left from an earlier run.
func (p planner) mayRenew(m *member) bool {
	settings := m.wanted.settings
	if settings.IfImmutable != "" {
		return settings.IfImmutable == Replace
	}
	preserved := len(settings.CreateOnly) > 0 || m.onDestroy == adopt.Release || m.whyProtected() != ""
	if !m.isDisposable() || m.wanted.hook.Stays() && preserved {
		return false
	}
	claim := m.Found.Marker.Claim
	_, listed := p.group.Loaded()[claim]
	leftOver := helm.HookOf(m.live.Content()) != nil && (claim == "" || claim == p.group.Claim || listed)
	return leftOver || p.mayReplace(m)
}

// adjustForHook changes what an apply asks of a hook's object.
func (m *member) adjustForHook(spec *apply.Spec) {
	goal := &spec.Goal
	switch {
	case m.step == nil && m.live.Exists(): // It only gets the claim.
		*goal, spec.CreateOnly = apply.Goal{}, nil
		for _, field := range slices.Sorted(maps.Keys(spec.Content)) {
			if path, err := object.ParsePath(field); err == nil && !slices.Contains([]string{"apiVersion", "kind", "metadata"}, field) {
				spec.CreateOnly = append(spec.CreateOnly, path)
			}
		}
	case m.wanted.hook.IsTask():
		goal.Wait, spec.PreventRestart = true, false
		if !m.ref.IsJob() && goal.Condition == "" && len(goal.Fields) == 0 {
			goal.Fields = map[string]string{"status.phase": "^Succeeded$"}
		}
	default: // Helm waits for no other kind.
		asked := goal.Condition != "" || len(goal.Fields) > 0 || *cmp.Or(m.wanted.settings.Wait, new(false))
		goal.Wait = goal.Wait && (asked || m.stage <= kinds.Definitions)
	}
}

// hooks returns the member's documents that are hooks for an install or an upgrade.
func (m *member) hooks() []*declaration {
	switch {
	case m.wanted == nil:
		return nil
	case m.isHook():
		return append([]*declaration{m.wanted}, m.wanted.alsoHooks...)
	}
	return m.wanted.alsoHooks
}

func (m *member) hasHooks() bool { return len(m.hooks()) > 0 }

// isLastingHook reports whether the member is a hook whose object should always be there.
func (m *member) isLastingHook() bool {
	return m.isHook() && !slices.ContainsFunc(m.hooks(), func(d *declaration) bool { return !d.hook.Stays() })
}

// refreshHook notes that a hook that should stay has vanished. Its fields may drift, since
// another hook or a controller often fills them in.
func refreshHook(m *member) {
	switch {
	case !m.isLastingHook():
	case m.live.Exists():
		m.state.Ran = true
	case m.state.Ran || m.state.UID != "":
		m.state.Drift = Missing
	}
}
