package bundle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Action is what happens to a member.
type Action string

// The values of [Action].
const (
	Create   Action = "create"
	Adopt    Action = "adopt"
	Update   Action = "change"
	Recreate Action = "replace"
	Delete   Action = "delete"
	Release  Action = "release"
	Restore  Action = "restore"
	Leave    Action = "leave" // Stop managing it, and write nothing.
)

// Step is what an operation does to one member.
type Step struct {
	Ref    object.Ref
	Line   int
	UID    string // Of the object that is there now, if any.
	Action Action
	// Reason completes "because". It is set where the action may surprise.
	Reason   string
	Changes  []string // The fields that change.
	Restarts bool     // Whether running pods are replaced.
	Notes    []string // The server's warnings, and fields that stay.
	Managers []string // Other tools that manage an object to adopt.
	// OnDestroy is the member's setting, for a step that removes it.
	OnDestroy adopt.OnDestroy

	// Refusal is why apply will not write it. Certain says that no change to the
	// cluster before then is likely to help.
	Refusal error
	Certain bool
	// Unchecked is why the server could not be asked about the write.
	Unchecked error

	version string // The resourceVersion that was checked.
}

// Plan is what an apply or a destroy would do now.
type Plan struct {
	Steps []Step
	// SkippedHooks are in the content, and never run.
	SkippedHooks []object.Ref
	// Duplicate says that a first apply has found a finished bundle of its name.
	Duplicate bool
	// HelmRelease is the release that an apply takes from Helm or a destroy gives back.
	HelmRelease string
	// HelmLeftovers are the objects of that release that the content lacks.
	HelmLeftovers []object.Ref
	// Refusal is why apply will fail, if that is not about one member.
	Refusal error
}

// Plan previews an apply. It writes nothing.
func (b Bundle) Plan(ctx context.Context) (Plan, error) {
	r, err := b.startApply(ctx, planRetryLimit)
	if err != nil {
		return Plan{}, err
	}
	if err := r.look(ctx); err != nil {
		return Plan{}, err
	}
	p, err := r.plan(ctx, Plan{})
	if err == nil {
		err = r.previewRestores(ctx)
	}
	p.Steps = r.steps()
	return p, err
}

func (b Bundle) startApply(ctx context.Context, retryLimit time.Duration) (*run, error) {
	r, err := b.start(ctx, retryLimit)
	if err != nil {
		return nil, err
	}
	if !b.Config.AllowEmpty && len(b.Config.Documents) == len(r.skipped) {
		return nil, &ConfigError{Err: ErrEmpty, Settings: -1}
	}
	r.markChanges()
	return r, nil
}

// plan gives each member its step, and returns the rest of the plan. It does not repeat
// an earlier plan's dry run of an object that has not changed since.
func (r *run) plan(ctx context.Context, earlier Plan) (Plan, error) {
	r.noteInstall()
	r.followRenamedGroups()
	unchecked, err := r.choose(ctx, r.where(r.needsWrite), earlier)
	if err != nil {
		return Plan{}, err
	}
	r.prefetch(ctx, unchecked)
	if err := each(ctx, unchecked, func(m *member) error { return r.check(ctx, m) }); err != nil {
		return Plan{}, err
	}
	r.planRemovals(r.where(r.prunes), r.prunePolicy())

	p := Plan{SkippedHooks: r.skippedRefs()}
	for _, holding := range r.group.Loaded() {
		p.Duplicate = p.Duplicate || r.isFirstApply() && holding.Installed
	}
	if r.Config.HelmRelease != "" {
		p.Refusal = r.retry(ctx, func(ctx context.Context) error { return r.planTakeOver(ctx, &p) })
	}
	return p, nil
}

func (r *run) steps() []Step {
	var steps []Step
	for _, m := range r.members {
		if m.step.Action != "" {
			steps = append(steps, m.step)
		}
	}
	return steps
}

// followRenamedGroups passes on what is known of an object that is now declared in
// another API group, and so under another key.
func (r *run) followRenamedGroups() {
	leaving := map[string]*member{}
	for _, m := range r.members {
		if m.wanted == nil && m.state.UID != "" {
			leaving[m.state.UID] = m
		}
	}
	for _, m := range r.members {
		if m.wanted != nil && m.Found != nil && leaving[m.Found.UID] != nil {
			m.Known = leaving[m.Found.UID].Known
		}
	}
}

func (r *run) needsWrite(m *member) bool {
	_, held := r.group.Hold(&m.Member)
	switch {
	case !m.changed:
		return false
	case m.isHook() && !m.wanted.hook.RunsAt(r.event):
		return r.State.Imported && held // It must get the new claim.
	}
	return m.exists() || !r.hasRun(m)
}

// choose says whether each member is created, adopted or changed. It returns those
// that the server must still be asked about.
func (r *run) choose(ctx context.Context, members []*member, earlier Plan) (unchecked []*member, err error) {
	checked := make(map[object.Ref]Step, len(earlier.Steps))
	for _, step := range earlier.Steps {
		checked[step.Ref] = step
	}
	served := map[object.Ref]bool{}
	for _, m := range members {
		m.step = r.firstStep(m)
		kind := object.Ref{APIVersion: m.ref.APIVersion, Kind: m.ref.Kind}
		if _, asked := served[kind]; !asked {
			err := r.retry(ctx, func(ctx context.Context) error { _, err := r.Client.API().ExactKind(ctx, kind); return err })
			if err != nil && !errors.Is(err, api.ErrNotServed) {
				return nil, err
			}
			served[kind] = err == nil
		}
		before, wasChecked := checked[m.ref]
		switch {
		case !served[kind] && r.crds[kindOf(m.ref)] == nil:
			m.step.Refusal = ErrUnknownKind
		case m.step.Refusal != nil, m.unreadable != nil, !served[kind] && !m.exists():
		case wasChecked && before.version == m.step.version && before.Refusal == nil && before.Unchecked == nil:
			m.step = before
		default:
			if err := r.bind(ctx, m, r.asWanted(m)); err != nil {
				return nil, err
			}
			unchecked = append(unchecked, m)
		}
	}
	return unchecked, nil
}

func (r *run) firstStep(m *member) Step {
	step := Step{Ref: m.ref, Line: m.wanted.line, Action: Create, Refusal: r.group.Check(&m.Member)}
	if m.unreadable != nil {
		step.Action, step.Unchecked = Update, m.unreadable
	}
	if !m.exists() {
		return step
	}
	step.Action, step.UID, step.version = Update, m.Found.UID, m.Found.Value.Object().GetResourceVersion()
	if _, held := r.group.Hold(&m.Member); !held {
		step.Action, step.Managers = Adopt, m.Found.Value.Managers()
		if m.Found.Marker.Claim == "" && m.Found.Value.TerraformWriter() != apply.NoWriter {
			step.Managers = append(step.Managers, "another Terraform provider (removing its block without a removed block deletes the object)")
		}
	}
	return step
}

// planTakeOver names the objects of the Helm release that the content lacks.
func (r *run) planTakeOver(ctx context.Context, p *Plan) error {
	refs, active, err := r.release(r.Config.HelmRelease).Objects(ctx)
	if err != nil || !active {
		return err
	}
	p.HelmRelease = r.Config.HelmRelease
	seen := map[string]bool{}
	for _, ref := range refs {
		placed, global := ref, ref
		placed.Namespace, global.Namespace = cmp.Or(ref.Namespace, r.Namespace), ""
		m := cmp.Or(r.byKey[placed.Key()], r.byKey[global.Key()])
		if (m == nil || m.wanted == nil) && !seen[ref.Key()] {
			p.HelmLeftovers, seen[ref.Key()] = append(p.HelmLeftovers, ref), true
		}
	}
	return nil
}
