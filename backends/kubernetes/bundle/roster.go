package bundle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// roster is the members of both configurations and of the state, and what an apply does
// to each. It depends on no object in the cluster, so it is the same at plan and at apply.
type roster struct {
	members []*member
	byKey   map[string]*member
	crds    map[schema.GroupKind]*member // The wanted CRDs, by the kind that each defines.
	// skipped are the hooks that never run, and deleteHooks those that run at destroy.
	skipped, deleteHooks []*declaration
	deleteHooksEdited    bool

	home  string // The key of the Namespace that holds the inventory.
	state State
	event helm.Event
	// contentDigest covers all wanted members but Secrets. It is set if there are hooks.
	contentDigest string
}

// roster asks the cluster only which new kinds have namespaces.
func (b Bundle) roster(ctx context.Context, retryLimit time.Duration) (*roster, error) {
	if n := len(b.Config.Documents); n > MaxMembers {
		return nil, contentError("the content has %d objects, and the limit is %d: split it into several bundles", n, MaxMembers)
	}
	s := scopesIn(b.State)
	b.Applied.KeepDocuments = true
	applied, err := b.declare(b.Applied, s)
	if err != nil {
		return nil, fmt.Errorf("reading the state: %v", err) //nolint:errorlint // It is no mistake in the configuration.
	}
	if err := s.learn(ctx, b, retryLimit); err != nil {
		return nil, err
	}
	wanted, err := b.declare(b.Config, s)
	if err != nil {
		return nil, err
	}
	r := &roster{byKey: map[string]*member{}, crds: map[schema.GroupKind]*member{}, home: namespaceKey(b.Namespace), state: b.State}
	r.skipped, r.deleteHooks = wanted.skipped, wanted.deleteHooks
	r.deleteHooksEdited = !sameHooks(applied.deleteHooks, wanted.deleteHooks)
	for _, d := range wanted.members {
		m := r.add(d.ref)
		m.wanted, m.state.ConfigDigest = d, d.configDigest
		if kind, isCRD := kinds.DefinedBy(d.content); isCRD {
			r.crds[kind.GroupKind] = m
		}
	}
	for _, d := range applied.members {
		r.add(d.ref).applied = d
	}
	for _, key := range slices.Sorted(maps.Keys(b.State.Members)) {
		r.add(object.RefOfKey(key))
	}
	return r, nil
}

// applyRoster is the roster of an apply, or of its plan.
func (b Bundle) applyRoster(ctx context.Context, retryLimit time.Duration) (*roster, error) {
	b = b.recalled()
	if b.State.isFirstApply() { // If it failed, the state's content was not all written.
		b.Applied.Documents, b.Applied.Members, b.Applied.CreateNamespace = nil, nil, false
	}
	r, err := b.roster(ctx, retryLimit)
	if err != nil {
		return nil, err
	}
	if !b.Config.AllowEmpty && !slices.ContainsFunc(r.members, (*member).isWanted) {
		return nil, &ConfigError{Err: ErrEmpty, Settings: -1}
	}
	if b.Config.Upgrade {
		r.event = helm.Upgrade
	}
	r.markChanges(b.Config.PruneLater)
	return r, nil
}

// add returns the member with a name, which it makes if there is none.
func (r *roster) add(ref object.Ref) *member {
	key := ref.Key()
	if m := r.byKey[key]; m != nil {
		return m
	}
	m := &member{ref: ref, live: apply.Live{Ref: ref}, state: r.state.Members[key], stage: kinds.Of(ref).Stage}
	m.Key, m.Known = key, adopt.Record{UID: m.state.UID, Origin: m.state.Origin}
	if m.state.Taken {
		m.Known.Seen = adopt.Taken
	}
	if key == r.home {
		m.stage = kinds.Home
	}
	r.byKey[key], r.members = m, append(r.members, m)
	return m
}

func namespaceKey(name string) string {
	return object.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}.Key()
}

func (r *roster) where(test func(*member) bool) []*member { return filter(r.members, test) }

func filter(members []*member, test func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !test(m) })
}

// markChanges finds the members that an apply may write or prune. It prunes only what the
// state has, since its plan was made from that. A plan that did not know the content has
// still listed those that had left before.
func (r *roster) markChanges(pruneLater bool) {
	var public []map[string]any
	for _, m := range r.members {
		edited := m.edited()
		m.changed = m.wanted != nil && (edited || m.state.Drift != "")
		m.leaves = m.wanted == nil && (!pruneLater || m.state.Drift == Unlisted && !r.state.Imported)
		m.Planned = m.applied != nil && !m.isHook() && m.state.UID != "" && m.state.Drift != Missing
		if edited && r.state.Claim != "" && !r.state.isFirstApply() {
			r.event = helm.Upgrade
		}
		if m.wanted != nil && !m.ref.IsSecret() {
			public = append(public, m.wanted.content)
		}
	}
	if r.state.Reinstall {
		r.event = helm.Install
	}
	for _, m := range r.where((*member).isHook) {
		m.changed = m.changed || slices.ContainsFunc(m.hooks(), func(d *declaration) bool { return d.hook.RunsAt(r.event) })
		if r.contentDigest == "" {
			r.contentDigest = digest(public)
		}
	}
}

func (r *roster) changesCRDOf(m *member) bool {
	crd := r.crds[m.ref.GroupKind()]
	return crd != nil && crd.changed
}

// Diff is what an apply does to a bundle's state.
type Diff struct {
	// Revisions has the new revision of each member. It is nil if the keys are not yet
	// known, because nothing tells whether some kind has namespaces.
	Revisions map[string]int
	// Changed counts the members that are added or get a new revision, and Pruned
	// those that leave.
	Changed, Pruned int
	// DeleteHooks says that those are edited, which takes an apply though no member changes.
	DeleteHooks bool
	// Unlisted are the keys that wait for a later apply to prune them.
	Unlisted []string
	// Declared is the content of each wanted member, in its namespace.
	Declared []map[string]any
	// Forecasts has one for each member that changes or leaves, by key. It is nil if Revisions is.
	Forecasts map[string]apply.Forecast
}

// Diff compares the configuration with the state. It asks the cluster only about
// new kinds, and [Bundle.Client] may be nil.
func (b Bundle) Diff(ctx context.Context) (Diff, error) {
	b.Config.Documents = withoutPlaceholders(b.Config.Documents)
	r, err := b.applyRoster(ctx, planRetryLimit)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Revisions: make(map[string]int, len(r.members)), DeleteHooks: r.deleteHooksEdited}
	for _, m := range r.members {
		switch {
		case m.leaves:
			diff.Pruned++
			continue
		case m.wanted == nil:
			diff.Unlisted = append(diff.Unlisted, m.Key)
		case !m.wanted.onlyIfAbsent:
			diff.Declared = append(diff.Declared, m.wanted.withoutDigest())
		}
		diff.Revisions[m.Key] = m.nextRevision()
		if m.changed {
			diff.Changed++
		}
	}
	if slices.ContainsFunc(r.members, func(m *member) bool { return m.wanted != nil && m.wanted.unknownKind }) {
		diff.Revisions = nil
	} else {
		diff.Forecasts = b.forecasts(r)
	}
	return diff, nil
}
