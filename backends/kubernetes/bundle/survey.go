package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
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

// survey is a roster, with what the cluster has of it: the inventory and the members.
type survey struct {
	Bundle
	*roster
	group      *adopt.Group[apply.Item]
	retryLimit time.Duration
	steps      hookSteps // The hooks of an apply, once it is planned.

	// Each of these has one job, and only what that needs of the survey.

	release     *releaseKeeper
	takeOver    takeOver
	storedHooks storedHooks
}

// survey contacts nothing. Whoever calls it must load the inventory, and then call observe.
func (b Bundle) survey(r *roster, retryLimit time.Duration) *survey {
	s := &survey{Bundle: b, roster: r, retryLimit: retryLimit, group: &adopt.Group[apply.Item]{
		Store: inventory.New(b.Client.API, b.Namespace, b.Name), Policy: b.Config.Policy, Ledger: b.Ledger,
		Claim: b.State.Claim, Imported: b.State.Imported, ImportedFrom: b.State.ImportedFrom, Installer: b.State.Installer,
	}}
	s.release, s.takeOver, s.storedHooks = newReleaseKeeper(s), newTakeOver(s), newStoredHooks(s)
	return s
}

// look returns a complete survey, for an operation that writes nothing.
func (b Bundle) look(ctx context.Context, list func(context.Context, time.Duration) (*roster, error), retryLimit time.Duration) (*survey, error) {
	r, err := list(ctx, retryLimit)
	if err != nil {
		return nil, err
	}
	s := b.survey(r, retryLimit)
	if err := s.retry(ctx, s.group.Load); err != nil {
		return nil, err
	}
	return s, s.observe(ctx)
}

// observe adds the members that only the inventory lists, and reads every member.
func (s *survey) observe(ctx context.Context) error {
	for _, key := range s.group.Keys() {
		s.add(object.RefOfKey(key))
	}
	for _, m := range s.members {
		m.lastOnDestroy = cmp.Or(m.state.OnDestroy, s.group.Entry(m.Key).OnDestroy)
		m.onDestroy = cmp.Or(m.lastOnDestroy, adopt.Auto)
		if m.wanted != nil {
			m.onDestroy = cmp.Or(m.wanted.settings.OnDestroy, s.Config.Policy.OnDestroy)
		}
		m.lastOnDestroy = cmp.Or(m.lastOnDestroy, m.onDestroy)
	}
	s.release.noteMembers()
	if err := s.readAll(ctx, s.members); err != nil {
		return err
	}
	if home := s.byKey[s.home]; home != nil {
		s.group.SetHome(&home.Member)
	}
	s.release.noteOrigin()
	return nil
}

func (s *survey) readAll(ctx context.Context, members []*member) error {
	served, err := s.served(ctx, members)
	if err != nil {
		return err
	}
	refs := make([]object.Ref, len(served))
	for i, m := range served {
		refs[i] = m.ref
	}
	listed := s.Client.ObserveMany(ctx, refs)
	return each(ctx, served, func(ctx context.Context, m *member) error {
		if live, ok := listed[m.ref]; ok {
			s.note(m, live)
			return nil
		}
		return s.read(ctx, m)
	})
}

// served returns the members whose kind the cluster has. The others are absent.
func (s *survey) served(ctx context.Context, members []*member) ([]*member, error) {
	var served []*member
	versions := map[schema.GroupKind]string{}
	for _, m := range members {
		version, asked := versions[m.ref.GroupKind()]
		if !asked {
			k, err := wait.Retry(ctx, s.retryLimit, func(ctx context.Context) (api.Kind, error) { return s.Client.API.AnyKind(ctx, m.ref) })
			if err != nil && !errors.Is(err, api.ErrNotServed) {
				return nil, err
			}
			version, versions[m.ref.GroupKind()] = k.APIVersion, k.APIVersion
		}
		if version == "" {
			s.note(m, apply.Live{Ref: m.ref})
			continue
		}
		if cmp.Or(m.wanted, m.applied) == nil {
			m.ref.APIVersion = version
		}
		served = append(served, m)
	}
	return served, nil
}

func (s *survey) read(ctx context.Context, m *member) error {
	live, err := wait.Retry(ctx, s.retryLimit, func(ctx context.Context) (apply.Live, error) {
		live, err := s.Client.Observe(ctx, m.ref)
		return live, apply.MarkWebhook(err)
	})
	if isWebhookDown(err) {
		s.note(m, apply.Live{Ref: m.ref})
		m.unreadable = err
		return nil
	}
	if err == nil {
		s.note(m, live)
	}
	return err
}

// readAgain reads a member that could not be read before.
func (s *survey) readAgain(ctx context.Context, m *member) error {
	if m.unreadable == nil {
		return nil
	}
	err := s.read(ctx, m)
	return cmp.Or(err, m.unreadable)
}

func (s *survey) note(m *member, live apply.Live) {
	m.live, m.Found, m.unreadable = live, nil, nil
	if live.Object != nil {
		m.Handed = s.Owns(live.Content()) && s.Release.FromHelm
		m.Found = new(m.asApplied(s.Config, s.group.Claim).Found())
	}
}

// wanted is a member as an apply writes it.
func (s *survey) wanted(m *member) apply.Item {
	record, held := s.group.Hold(&m.Member)
	it := m.asWanted(s.Config, record)
	it.Spec.Restore = it.Spec.Restore && s.Release == nil // Helm gets a release back as it is then.

	if held && s.State.Imported || s.group.IsImported(&m.Member) { // What the earlier state declared is this one's to remove.
		it.Memory.Claim = m.Found.Marker.Claim
	}
	return it
}

// bind gives the member the verbs for an item.
func (s *survey) bind(m *member, it apply.Item) *apply.Backend {
	b := &apply.Backend{Client: s.Client, Item: it, StopAtWebhook: true, AwaitOverlap: true, Warn: s.Warn}
	m.Backend = b
	return b
}

func (s *survey) retry(ctx context.Context, try func(context.Context) error) error {
	_, err := wait.Retry(ctx, s.retryLimit, func(ctx context.Context) (bool, error) { return true, try(ctx) })
	return err
}

func (b Bundle) log(format string, args ...any) {
	if b.Log != nil {
		b.Log(fmt.Sprintf(format, args...))
	}
}

func isWebhookDown(err error) bool { return is[*apply.WebhookError](err) }

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
