package bundle

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Plan is what an apply or a destroy would do now.
type Plan struct {
	Changes []apply.Change
	// Refused names the members whose changes are refused for certain, and MayRefuse the
	// others. Each is nil, or a [MembersError].
	Refused, MayRefuse error
	// Obstacle is why apply will fail, if that is not about one member.
	Obstacle error
	// Accepted is of the dry runs that this plan has made.
	Accepted Accepted

	// Hooks will run, in this order.
	Hooks []HookRun
	// SkippedHooks are in the content, and never run. IdleHooks are new or edited, and this
	// apply does not run them.
	SkippedHooks, IdleHooks []object.Ref
	// NoDeleteHooks completes "the delete hooks do not run, because", if a destroy has some.
	NoDeleteHooks string
	// Duplicate says that a first apply has found a finished bundle of its name, and
	// Continues that it has found an unfinished one.
	Duplicate, Continues bool
	// HelmRelease is the release that an apply takes from Helm or a destroy gives back.
	HelmRelease string
	// OnlyInRelease are the objects of that release that the content lacks.
	OnlyInRelease []object.Ref
	// UnmanagedCRDs are in a chart's folder crds, and stay as they are though they differ.
	UnmanagedCRDs []object.Ref

	salt string // The [State.Salt] that Changes were made with.
}

// Plan previews an apply. It writes nothing.
func (b Bundle) Plan(ctx context.Context) (Plan, error) {
	b.State.Salt = cmp.Or(b.State.Salt, rand.Text())
	s, err := b.look(ctx, b.applyRoster, planRetryLimit)
	if err != nil {
		return Plan{}, err
	}
	p, err := planner{s}.plan(ctx, Plan{})
	if err == nil {
		err = s.pruner().describe(ctx, s.where((*member).isLeaving))
	}
	if b.Release != nil && b.Release.FromHelm {
		p.HelmRelease = b.Release.Name
	}
	p.Changes, p.salt = s.changes(), b.State.Salt
	return p, err
}

func (r *roster) changes() []apply.Change {
	var changes []apply.Change
	for _, m := range r.members {
		if m.change.Action != "" {
			changes = append(changes, m.change)
		}
	}
	return changes
}

// planner gives each member of a survey its change.
type planner struct{ *survey }

// plan returns all of the plan but its changes. It does not repeat an earlier plan's dry
// run of an object that has not changed since.
func (p planner) plan(ctx context.Context, earlier Plan) (Plan, error) {
	p.noteInstall(ctx)
	p.followRenamedGroups()
	if err := p.planHooks(ctx); err != nil {
		return Plan{}, err
	}
	unchecked, err := p.choose(ctx, p.where(p.needsWrite), earlier)
	if err != nil {
		return Plan{}, err
	}
	accepted, err := p.checkAll(ctx, unchecked)
	if err != nil {
		return Plan{}, err
	}
	p.pruner().plan(p.where((*member).isLeaving))

	plan := Plan{Accepted: accepted, Hooks: runs(p.steps), IdleHooks: p.idleHooks()}
	plan.Refused, plan.MayRefuse = p.refusals(true), p.refusals(false)
	for claim, section := range p.group.Loaded() {
		plan.Duplicate = plan.Duplicate || p.State.Claim == "" && !p.State.Imported && section.Installed
		plan.Continues = plan.Continues || claim == p.group.Claim && !section.Installed
	}
	for _, d := range p.skipped {
		if p.State.Claim == "" || p.event != "" {
			plan.SkippedHooks = append(plan.SkippedHooks, d.ref)
		}
	}
	plan.Obstacle = errors.Join(p.checkNamespaces(ctx), p.storedHooks.check(ctx))
	plan.UnmanagedCRDs = p.unmanagedCRDs()
	if p.Config.HelmRelease != "" && plan.Obstacle == nil {
		plan.Obstacle = p.retry(ctx, func(ctx context.Context) error { return p.takeOver.plan(ctx, p.Config.HelmRelease, &plan) })
	}
	return plan, nil
}

// followRenamedGroups passes on what is known of an object that is now declared in
// another API group, and so under another key.
func (p planner) followRenamedGroups() {
	leaving := map[string]*member{}
	for _, m := range p.members {
		if m.wanted == nil && m.state.UID != "" {
			leaving[m.state.UID] = m
		}
	}
	for _, m := range p.members {
		if m.wanted != nil && m.Found != nil && leaving[m.Found.UID] != nil {
			m.Known = leaving[m.Found.UID].Known
		}
	}
}

func (p planner) needsWrite(m *member) bool {
	switch {
	case !m.changed, p.leavesAlone(m):
		return false
	case m.isHook():
		return p.needsUpkeep(m)
	}
	return m.live.Exists() || !p.hasRun(m)
}

// choose says whether each member is created, adopted or changed. It returns those
// that the server must still be asked about.
func (p planner) choose(ctx context.Context, members []*member, earlier Plan) (unchecked []*member, err error) {
	checked := make(map[object.Ref]apply.Change, len(earlier.Changes))
	for _, change := range earlier.Changes {
		checked[change.Live.Ref] = change
	}
	served := map[object.Ref]bool{}
	for _, m := range members {
		m.change = apply.Change{Item: p.wanted(m), Action: p.actionFor(m), Refusal: p.group.Check(&m.Member), Unchecked: m.unreadable}
		kind := object.Ref{APIVersion: m.ref.APIVersion, Kind: m.ref.Kind}
		if _, asked := served[kind]; !asked {
			err := p.retry(ctx, func(ctx context.Context) error { _, err := p.Client.API.ExactKind(ctx, kind); return err })
			if err != nil && !errors.Is(err, api.ErrNotServed) {
				return nil, err
			}
			served[kind] = err == nil
		}
		switch before := checked[m.live.Ref]; {
		case !served[kind] && p.crds[m.ref.GroupKind()] == nil:
			m.change.Refusal = ErrUnknownKind
		case m.change.Refusal != nil, m.unreadable != nil, !served[kind] && !m.live.Exists():
		case before.Action != "" && before.Live.Version() == m.live.Version() && before.Refusal == nil && before.Unchecked == nil:
			m.change = before
		default:
			unchecked = append(unchecked, m)
		}
	}
	return unchecked, nil
}

func (p planner) actionFor(m *member) apply.Action {
	switch _, held := p.group.Hold(&m.Member); {
	case m.unreadable != nil, held && m.live.Exists():
		return apply.Update
	case m.live.Exists():
		return apply.Adopt
	}
	return apply.Create
}

// check asks the server, by a dry run, what a member's change would do.
func (p planner) check(ctx context.Context, m *member) error {
	change, err := wait.Retry(ctx, p.retryLimit, func(ctx context.Context) (apply.Change, error) {
		if m.isHook() {
			change, err := p.checkHook(ctx, m)
			return change, apply.MarkWebhook(err)
		}
		change, err := p.Client.Plan(ctx, m.change.Action, m.change.Item)
		if err == nil && p.retryLimit == applyRetryLimit {
			change = p.Client.AwaitOverlap(ctx, change)
		}
		if reason := cmp.Or(change.NeedsNewObject(), p.whyRunAgain(m, change)); err == nil && reason != "" && p.mayReplace(m) {
			change, err = p.Client.PlanReplacement(ctx, change, reason)
		}
		return change, apply.MarkWebhook(err)
	})
	switch {
	case ctx.Err() != nil:
		return err
	case isWebhookDown(err):
		m.change.Unchecked = err
	case err != nil:
		m.change.Refusal = err
	case is[*object.InvalidError](change.Refusal) && p.changesCRDOf(m):
		m.change.Unchecked = change.Refusal
	default:
		m.change = change
		m.change.Warnings = append(m.change.Warnings, m.lossWarnings()...)
	}
	return nil
}

// lossWarnings say what a CRD would no longer define. Its content may be older than the cluster's.
func (m *member) lossWarnings() []string {
	const most = 10
	if !m.ref.IsCRD() {
		return nil
	}
	lost := kinds.LostByCRD(m.live.Content(), m.wanted.content)
	if len(lost) == 0 {
		return nil
	}
	if len(lost) > most {
		lost = append(lost[:most], fmt.Sprintf("and %d more", len(lost)-most))
	}
	return []string{"it will no longer define these versions and fields, so existing objects in every namespace can lose values: " + strings.Join(lost, ", ")}
}

func (p planner) refusals(certain bool) error {
	var refused []*MemberError
	for _, m := range p.members {
		if m.change.Refusal != nil && m.change.Certain == certain {
			refused = append(refused, m.failure(p.withBlockers(m, m.change.Refusal)))
		}
	}
	return membersError(refused, true)
}

// checkNamespaces names those that a new member needs, and that are neither there nor members.
func (p planner) checkNamespaces(ctx context.Context) error {
	absent := map[string]bool{}
	for _, m := range p.members {
		name := m.ref.Namespace
		member := p.byKey[namespaceKey(name)]
		if _, asked := absent[name]; asked || m.change.Action != apply.Create || m.change.Checked || name == "" || member != nil && member.wanted != nil {
			continue
		}
		live, err := p.Client.Observe(ctx, object.RefOfKey(namespaceKey(name)))
		absent[name] = err == nil && live.Object == nil
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		switch {
		case !absent[name]:
		case p.Release == nil:
			errs = append(errs, fmt.Errorf("the namespace %q does not exist: create it first, or add it to the content", name))
		case name == p.Namespace:
			errs = append(errs, fmt.Errorf("the namespace %q does not exist: create it first, or set create_namespace = true", name))
		default:
			errs = append(errs, fmt.Errorf("the namespace %q does not exist: create it first", name))
		}
	}
	return errors.Join(errs...)
}
