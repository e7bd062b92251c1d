package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Result is what an apply or a destroy did.
type Result struct {
	State State // Zero after a destroy.
	// Duplicate is as in [Plan].
	Duplicate bool
	// Surprises are the members that stayed, though the plan was to delete them.
	Surprises []Step
	// Stayed are the other members that a destroy did not delete.
	Stayed []Step
}

// Apply checks every member, writes those that change, waits until all are ready,
// and prunes. After an error the caller keeps the state that it had: the inventory
// knows the rest, and the next apply continues.
//
// The plan, which may be zero, must be of this very bundle. It only saves requests.
func (b Bundle) Apply(ctx context.Context, earlier Plan) (Result, error) {
	r, err := b.startApply(ctx, applyRetryLimit)
	if err != nil {
		return Result{}, err
	}
	var result Result
	err = r.open().Apply(ctx, func() error {
		p, err := r.checkAll(ctx, earlier)
		if err != nil {
			return err
		}
		r.enlist(p)
		if err := r.install(ctx, p); err != nil {
			return err
		}
		result.Duplicate = p.Duplicate
		result.Surprises, err = r.prune(ctx)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	result.State = r.stateAfterApply()
	return result, nil
}

func (r *run) checkAll(ctx context.Context, earlier Plan) (Plan, error) {
	r.log("checking %d members", len(r.members))
	if err := r.survey(ctx); err != nil {
		return Plan{}, err
	}
	p, err := r.plan(ctx, earlier)
	if err != nil {
		return p, err
	}
	var refused []*MemberError
	missing := map[string]error{}
	for _, m := range r.members {
		if m.step.Action == Create && m.step.Refusal == nil {
			m.step.Refusal = r.checkNamespace(ctx, m.ref.Namespace, missing)
		}
		if m.step.Refusal != nil {
			refused = append(refused, m.failure(m.step.Refusal))
		}
	}
	return p, joinFailures(membersError(refused, true), p.Refusal)
}

// checkNamespace refuses a namespace that is definitely absent and is not a member.
// The plan does not, as another resource may be about to create it.
func (r *run) checkNamespace(ctx context.Context, name string, checked map[string]error) error {
	member := r.byKey[namespaceKey(name)]
	if _, done := checked[name]; done || name == "" || member != nil && member.wanted != nil {
		return checked[name]
	}
	checked[name] = nil
	_, err := r.Client.API().Get(ctx, object.Ref{APIVersion: "v1", Kind: "Namespace", Name: name})
	if errors.Is(err, wait.ErrNotFound) {
		checked[name] = fmt.Errorf("the namespace %q does not exist: create it first, or add it to the content", name)
	}
	return checked[name]
}

// enlist widens the inventory. The first write saves it.
func (r *run) enlist(p Plan) {
	for _, m := range r.members {
		if m.unreadable != nil {
			continue
		}
		_, held := r.group.Removal(&m.Member)
		if m.wanted != nil || held && !r.prunes(m) {
			r.group.Enlist(&m.Member, r.onDestroy(m), m.wanted != nil && m.step.Action != "")
		}
	}
	releases := r.takenReleases()
	if p.HelmRelease != "" {
		releases = append(releases, p.HelmRelease)
	}
	slices.Sort(releases)
	r.group.SetNote("", strings.Join(slices.Compact(releases), " "))
}

// takenReleases returns the Helm releases that the bundle has hidden, or is about to.
// A duplicate, a rename and an import inherit them.
func (r *run) takenReleases() []string {
	var names []string
	for claim, holding := range r.group.Loaded() {
		if claim == r.group.Claim || r.State.Claim == "" {
			names = append(names, strings.Fields(holding.Note)...)
		}
	}
	return names
}

// install writes the members and waits for them.
func (r *run) install(ctx context.Context, p Plan) error {
	// The first write would save the inventory too, but each member would then report its error.
	if home := r.byKey[namespaceKey(r.Namespace)]; home == nil || home.step.Action != Create {
		if err := r.group.Save(ctx); err != nil {
			return err
		}
	}
	after := func(m *member) bool { return m.isHook() && m.wanted.hook.RunsAfter(r.event) }
	err := r.writeAndWait(ctx, r.where(func(m *member) bool { return m.wanted != nil && !after(m) }), func() error {
		if p.HelmRelease == "" {
			return nil
		}
		r.log("hiding the records of the Helm release %s", p.HelmRelease)
		return r.retry(ctx, r.release(p.HelmRelease).Retire)
	})
	if err != nil {
		return err
	}
	return r.writeAndWait(ctx, r.where(after), func() error { return nil })
}

func (r *run) stateAfterApply() State {
	state := State{Claim: r.group.Claim, Members: make(map[string]MemberState, len(r.members))}
	for _, m := range r.members {
		s := m.state
		s.Revision, s.OnDestroy = m.nextRevision(), r.onDestroy(m)
		_, inState := r.State.Members[m.Key]
		switch {
		case m.wanted == nil && (r.prunes(m) || !inState):
			continue
		case m.wanted == nil:
			s.Drift, s.Refreshed = Unlisted, nil
		case m.written != nil:
			s.UID, s.Origin, s.Drift, s.Refreshed, s.Taken = m.written.Record.UID, m.written.Record.Origin, "", nil, false
		default:
			s.Drift, s.Refreshed = "", nil
		}
		state.Members[m.Key] = s
	}
	return state
}
