package bundle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// releaseKeeper takes a [Release] from Helm and gives it back, during one operation. For a
// bundle that is no release, it does nothing.
type releaseKeeper struct {
	*Release
	history   record.History
	onDestroy adopt.OnDestroy
	roster    *roster
	group     *adopt.Group[apply.Item]
	cluster   reader
	// adopted is [Release.Adopted], or else what the members showed before any was removed.
	adopted bool
}

// reader is the part of a survey that asks the cluster.
type reader interface {
	readAll(context.Context, []*member) error
	retry(context.Context, func(context.Context) error) error
}

func newReleaseKeeper(s *survey) *releaseKeeper {
	k := &releaseKeeper{Release: s.Release, onDestroy: s.Config.Policy.OnDestroy, roster: s.roster, group: s.group, cluster: s}
	if k.Release != nil {
		k.history = s.history(k.Name)
	}
	return k
}

func (k *releaseKeeper) owns(content map[string]any) bool {
	return hasOwnership(content, k.history.Namespace, k.Name)
}

// noteMembers tells each member what Helm declared of it, and whether it is shared.
func (k *releaseKeeper) noteMembers() {
	if k.Release == nil {
		return
	}
	for _, d := range k.Installed {
		if m := k.roster.memberFor(object.RefOf(d.Content), k.history.Namespace); m != nil {
			m.former = append(m.former, d.Content)
		}
	}
	for _, m := range k.roster.members {
		if cmp.Or(m.wanted, m.applied) == nil && m.state.UID == "" { // Only the inventory lists it.
			m.state.Shared = m.ref.IsCRD()
		}
		m.state.Shared = m.isShared()
	}
}

// beginningStore begins a release when its inventory is first saved. That is as soon as
// its Namespace exists, and before any other write.
type beginningStore struct {
	adopt.InventoryStore
	begin func(context.Context) error
}

func (s beginningStore) Save(ctx context.Context, inventory adopt.Inventory) error {
	if err := s.InventoryStore.Save(ctx, inventory); err != nil {
		return err
	}
	return s.begin(ctx)
}

// begin stores what the members depend on: now, or once their Namespace is created.
func (k *releaseKeeper) begin(ctx context.Context) error {
	if k.Release == nil {
		return nil
	}
	holders, err := k.holders(ctx)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	begin := func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		return k.cluster.retry(ctx, func(ctx context.Context) error { return k.Store.Begin(ctx, holders) })
	}
	if home := k.roster.byKey[k.roster.home]; home != nil && home.change.Action == apply.Create {
		k.group.Store = beginningStore{k.group.Store, begin}
		return nil
	}
	return begin(ctx)
}

// finish takes the release from Helm: first its records, and then the annotations by
// which a helm install would take its objects.
func (k *releaseKeeper) finish(ctx context.Context) error {
	if k.Release == nil {
		return nil
	}
	err := k.cluster.retry(ctx, k.Store.Finish)
	if err == nil {
		err = k.cluster.retry(ctx, k.history.Hide)
	}
	if err != nil {
		return err
	}
	owned := k.roster.where(func(m *member) bool { return m.wanted != nil && k.owns(m.live.Content()) && !k.owns(m.wanted.content) })
	return k.setOwnership(ctx, owned, false)
}

func (k *releaseKeeper) setOwnership(ctx context.Context, members []*member, helms bool) error {
	annotations := map[string]any{}
	for name, value := range record.Ownership(k.history.Namespace, k.Name) {
		if annotations[name] = nil; helms {
			annotations[name] = value
		}
	}
	patch := map[string]any{"metadata": map[string]any{"annotations": annotations}}
	return each(ctx, members, func(ctx context.Context, m *member) error {
		return k.cluster.retry(ctx, func(ctx context.Context) error {
			_, err := k.history.Client.Patch(ctx, m.ref, types.MergePatchType, patch, api.WriteOptions{Manager: "helm"})
			if api.IsAbsence(err, m.ref.Name) {
				return nil
			}
			return err
		})
	})
}

// givesBack reports whether a destroy leaves the release to Helm.
func (k *releaseKeeper) givesBack() bool {
	return k.Release != nil && (k.onDestroy == adopt.Release || k.adopted && k.onDestroy != adopt.Delete)
}

// noteOrigin comes once the members are read, and before any is removed.
func (k *releaseKeeper) noteOrigin() {
	k.adopted = k.Release != nil && (k.Adopted || k.membersAreAdopted())
}

// membersAreAdopted reports whether an uninstall would leave the application in place, as after
// its members were taken back from another state: a workload counts as adopted, or all do.
func (k *releaseKeeper) membersAreAdopted() bool {
	core := k.roster.where(func(m *member) bool { return m.applied != nil && m.applied.hook == nil && m.isCore() })
	adopted := filter(core, func(m *member) bool {
		record, held := k.group.Removal(&m.Member)
		return held && record.Origin == adopt.Adopted && record.Seen != adopt.Taken
	})
	hasWorkload := slices.ContainsFunc(adopted, func(m *member) bool { return m.ref.IsWorkload() })
	return !k.roster.state.isFirstApply() && (hasWorkload || len(adopted) > 0 && len(adopted) == len(core))
}

// isSuperseded reports whether another resource for the same release has taken members over.
func (k *releaseKeeper) isSuperseded() bool {
	return slices.ContainsFunc(k.roster.members, func(m *member) bool {
		if m.Found == nil || m.Found.Marker.Claim == k.group.Claim {
			return false
		}
		_, listed := k.group.Loaded()[m.Found.Marker.Claim].Members[m.Key]
		return listed
	})
}

// returnMembers gives Helm's annotations to the members that a destroy leaves, before it
// forgets them. After an uninstall too, so that helm install accepts a volume claim that stayed.
func (k *releaseKeeper) returnMembers(ctx context.Context) error {
	if k.Release == nil || k.isSuperseded() {
		return nil
	}
	returned := k.roster.where(func(m *member) bool {
		stays := m.change.Action == apply.Release || m.change.Action == apply.Restore
		fromTemplate := m.applied != nil && m.applied.hook == nil && !m.applied.shared && !m.applied.onlyIfAbsent
		return stays && fromTemplate && (k.givesBack() || m.state.Origin == adopt.Created)
	})
	if err := k.setOwnership(ctx, returned, true); err != nil {
		return err
	}
	return k.cluster.readAll(ctx, returned)
}

func (k *releaseKeeper) end(ctx context.Context) error {
	if k.Release == nil || k.isSuperseded() {
		return nil
	}
	holders, err := k.holders(ctx)
	if err != nil {
		return err
	}
	// No apply has hidden the records, and they go with the objects. Those of a release that
	// was not adopted are of one that Helm has installed since.
	if k.FromHelm && k.Adopted && !k.givesBack() {
		if err := k.cluster.retry(ctx, k.history.Hide); err != nil {
			return err
		}
	}
	return k.cluster.retry(ctx, func(ctx context.Context) error { return k.Store.End(ctx, holders, k.givesBack()) })
}

// holders reads the members that only other sections of the inventory list.
func (k *releaseKeeper) holders(ctx context.Context) (Holders, error) {
	var strangers []*member
	for _, section := range k.group.Loaded() {
		for key := range section.Members {
			if ref := object.RefOfKey(key); k.roster.byKey[key] == nil {
				strangers = append(strangers, &member{ref: ref, stage: kinds.Of(ref).Stage})
			}
		}
	}
	err := k.cluster.readAll(ctx, strangers)
	others := map[string]bool{}
	for _, m := range filter(strangers, func(m *member) bool { return m.Found != nil && m.isCore() }) {
		if _, listed := k.group.Loaded()[m.Found.Marker.Claim]; listed && m.Found.Marker.Claim != k.group.Claim {
			others[m.Found.Marker.Claim] = true
		}
	}
	return Holders{Own: k.group.Claim, Others: slices.Sorted(maps.Keys(others))}, err
}
