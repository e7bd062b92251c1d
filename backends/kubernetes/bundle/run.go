package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/order"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// How long a server may fail continuously before a read gives up. A plan only gives
// a preview, and an apply's server may have been made moments ago.
const (
	planRetryLimit    = 3 * time.Second
	refreshRetryLimit = 30 * time.Second
	applyRetryLimit   = 2 * time.Minute
)

// run is one operation on a bundle.
type run struct {
	Bundle
	retryLimit time.Duration
	group      *adopt.Group[apply.Live]

	members []*member
	byKey   map[string]*member
	crds    map[groupKind]*member // The wanted CRDs, by the kind that each defines.
	skipped []*declaration        // The hooks that never run.
	event   helm.Event
	// contentDigest covers all wanted members but Secrets. It is set if there are hooks.
	contentDigest string
}

// start lists the members of both configurations and of the state.
func (b Bundle) start(ctx context.Context, retryLimit time.Duration) (*run, error) {
	r := &run{Bundle: b, retryLimit: retryLimit, byKey: map[string]*member{}, crds: map[groupKind]*member{}}
	if n := len(b.Config.Documents); n > MaxMembers {
		return nil, contentError("the content has %d objects, and the limit is %d: split it into several bundles", n, MaxMembers)
	}
	s := scopesIn(b.State)
	applied, _, err := b.declare(b.Applied, s)
	if err != nil {
		return nil, fmt.Errorf("reading the state: %v", err) //nolint:errorlint // It is no mistake in the configuration.
	}
	if err := r.learnScopes(ctx, s); err != nil {
		return nil, err
	}
	wanted, skipped, err := b.declare(b.Config, s)
	if err != nil {
		return nil, err
	}
	r.skipped = skipped
	for _, d := range wanted {
		m := r.add(d.ref.Key(), d.ref)
		m.wanted = d
		if kind, isCRD := definedBy(d.content); isCRD {
			r.crds[kind] = m
		}
	}
	for _, d := range applied {
		r.add(d.ref.Key(), d.ref).applied = d
	}
	for _, key := range slices.Sorted(maps.Keys(b.State.Members)) {
		r.add(key, refOfKey(key))
	}
	return r, nil
}

// add returns the member with a key, which it makes if there is none.
func (r *run) add(key string, ref object.Ref) *member {
	if m := r.byKey[key]; m != nil {
		return m
	}
	m := &member{ref: ref, state: r.State.Members[key], stage: order.Of(ref)}
	m.Key, m.Known = key, adopt.Record{UID: m.state.UID, Origin: m.state.Origin}
	if m.state.Taken {
		m.Known.Seen = adopt.Taken
	}
	if key == namespaceKey(r.Namespace) {
		m.stage = order.Home
	}
	r.byKey[key], r.members = m, append(r.members, m)
	return m
}

func namespaceKey(name string) string { return "core/Namespace/" + name }

func (r *run) where(test func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool { return !test(m) })
}

// open prepares the group. Whoever calls it must load the inventory, and then call survey.
func (r *run) open() *adopt.Group[apply.Live] {
	r.group = &adopt.Group[apply.Live]{
		Store:  inventory.New(r.Client.API(), r.Namespace, r.Name),
		Policy: r.Config.Policy, Ledger: r.Ledger, Claim: r.State.Claim, Imported: r.State.Imported,
	}
	return r.group
}

// look reads the inventory and every member, for an operation that writes nothing.
func (r *run) look(ctx context.Context) error {
	if err := r.retry(ctx, r.open().Load); err != nil {
		return err
	}
	return r.survey(ctx)
}

// survey adds the members that only the inventory lists, and reads every member.
func (r *run) survey(ctx context.Context) error {
	for _, key := range r.group.Keys() {
		r.add(key, refOfKey(key))
	}
	served, err := r.served(ctx)
	if err != nil {
		return err
	}
	if err := each(ctx, served, func(m *member) error { return r.bind(ctx, m, r.asApplied(m)) }); err != nil {
		return err
	}
	if err := r.findAll(ctx, served); err != nil {
		return err
	}
	if home := r.byKey[namespaceKey(r.Namespace)]; home != nil {
		r.group.SetHome(&home.Member)
	}
	return nil
}

// served returns the members whose kind the cluster has. The others are absent.
func (r *run) served(ctx context.Context) ([]*member, error) {
	var served []*member
	versions := map[groupKind]string{}
	for _, m := range r.members {
		version, asked := versions[kindOf(m.ref)]
		if !asked {
			k, err := wait.Retry(ctx, r.retryLimit, func(ctx context.Context) (api.Kind, error) { return r.Client.API().AnyKind(ctx, m.ref) })
			if err != nil && !errors.Is(err, api.ErrNotServed) {
				return nil, err
			}
			version, versions[kindOf(m.ref)] = k.APIVersion, k.APIVersion
		}
		if version == "" {
			continue
		}
		if cmp.Or(m.wanted, m.applied) == nil {
			m.ref.APIVersion = version
		}
		served = append(served, m)
	}
	return served, nil
}

func (r *run) prefetch(ctx context.Context, members []*member) {
	targets := make([]*apply.Target, len(members))
	for i, m := range members {
		targets[i] = m.target
	}
	r.Client.Prefetch(ctx, targets)
}

func (r *run) findAll(ctx context.Context, members []*member) error {
	r.prefetch(ctx, members)
	return each(ctx, members, func(m *member) error { return r.find(ctx, m) })
}

func (r *run) find(ctx context.Context, m *member) error {
	found, err := wait.Retry(ctx, r.retryLimit, m.Backend.Find)
	m.Found, m.unreadable = nil, nil
	switch {
	case err == nil:
		m.Found = &found
	case isWebhookDown(err):
		m.unreadable = err
	case !errors.Is(err, wait.ErrNotFound):
		return err
	}
	return nil
}

// findAgain reads a member that could not be read before.
func (r *run) findAgain(ctx context.Context, m *member) error {
	if m.unreadable == nil {
		return nil
	}
	err := r.find(ctx, m)
	return cmp.Or(err, m.unreadable)
}

func (r *run) retry(ctx context.Context, try func(context.Context) error) error {
	_, err := wait.Retry(ctx, r.retryLimit, func(ctx context.Context) (bool, error) { return true, try(ctx) })
	return err
}

func (r *run) log(format string, args ...any) {
	if r.Log != nil {
		r.Log(fmt.Sprintf(format, args...))
	}
}

func (r *run) release(name string) helm.Release {
	return helm.Release{Client: r.Client.API(), Namespace: r.Namespace, Name: name}
}
