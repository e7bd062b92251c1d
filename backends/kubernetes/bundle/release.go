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

// ReleasePrefix comes before a release's name in that of its bundle. No other bundle's name has a dot.
const ReleasePrefix = "helm."

// Release makes a bundle stand in for a Helm release. What Helm created counts as created by
// the bundle. Helm keeps the release until an apply has succeeded, so that it can still roll back.
type Release struct {
	Name  string
	Store ReleaseStore
	// Exists says that it was installed before the first apply, so that no install hook runs.
	Exists bool
	// FromHelm says that this apply takes it from Helm.
	FromHelm bool
	// Adopted says that a destroy gives it back, unless it is told to delete.
	Adopted bool
	// Installed is what Helm declared, the last revision first. Adoption removes the fields
	// that only these have.
	Installed []Document
	// LookedUp is what the chart reads. It may render such an object only while it cannot
	// find it, or expect it to be there, so that no prune deletes one.
	LookedUp []object.Ref
}

// ReleaseStore keeps what a release needs beside the inventory. Each method makes one
// attempt, and may be repeated.
type ReleaseStore interface {
	// Begin comes before the first write to any member but the bundle's Namespace.
	Begin(context.Context, Holders) error
	// Finish comes once an apply has written and pruned everything.
	Finish(context.Context) error
	// End comes in a destroy, once only the bundle's Namespace and inventory are left.
	End(ctx context.Context, holders Holders, giveBack bool) error
}

// Holders names, by their claims, the states that have a release of one name.
type Holders struct {
	Own string
	// Others still have members that this state knows nothing of.
	Others []string
}

// holders reads the members that only other sections of the inventory list.
func (s *survey) holders(ctx context.Context) (Holders, error) {
	var strangers []*member
	for _, section := range s.group.Loaded() {
		for key := range section.Members {
			if ref := object.RefOfKey(key); s.byKey[key] == nil {
				strangers = append(strangers, &member{ref: ref, stage: kinds.Of(ref).Stage})
			}
		}
	}
	err := s.readAll(ctx, strangers)
	others := map[string]bool{}
	for _, m := range filter(strangers, func(m *member) bool { return m.Found != nil && m.isCore() }) {
		if _, listed := s.group.Loaded()[m.Found.Marker.Claim]; listed && m.Found.Marker.Claim != s.group.Claim {
			others[m.Found.Marker.Claim] = true
		}
	}
	return Holders{Own: s.group.Claim, Others: slices.Sorted(maps.Keys(others))}, err
}

// Owns reports whether an object has the annotations of this release.
func (b Bundle) Owns(content map[string]any) bool {
	if b.Release == nil {
		return false
	}
	for name, value := range record.Ownership(b.Namespace, b.Release.Name) {
		if object.String(content, "metadata", "annotations", name) != value {
			return false
		}
	}
	return true
}

func (r *Release) looksUp(ref object.Ref) bool {
	return r != nil && slices.ContainsFunc(r.LookedUp, func(read object.Ref) bool { return read.Scoped(ref.Namespace != "").Key() == ref.Key() })
}

// noteRelease tells each member what Helm declared of it, and whether it is shared.
func (s *survey) noteRelease() {
	if s.Release == nil {
		return
	}
	for _, d := range s.Release.Installed {
		if m := s.memberFor(object.RefOf(d.Content)); m != nil {
			m.former = append(m.former, d.Content)
		}
	}
	for _, m := range s.members {
		if cmp.Or(m.wanted, m.applied) == nil && m.state.UID == "" { // Only the inventory lists it.
			m.state.Shared = m.ref.IsCRD()
		}
		m.state.Shared = m.isShared()
	}
}

// memberFor finds the member that a chart's document names, which may have no namespace.
func (s *survey) memberFor(ref object.Ref) *member {
	placed := ref
	placed.Namespace = cmp.Or(ref.Namespace, s.Namespace)
	return cmp.Or(s.byKey[placed.Key()], s.byKey[ref.Scoped(false).Key()])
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

// beginRelease stores what the members depend on: now, or once their Namespace is created.
func (s *survey) beginRelease(ctx context.Context) error {
	if s.Release == nil {
		return nil
	}
	holders, err := s.holders(ctx)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	begin := func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		return s.retry(ctx, func(ctx context.Context) error { return s.Release.Store.Begin(ctx, holders) })
	}
	if home := s.byKey[s.home]; home != nil && home.change.Action == apply.Create {
		s.group.Store = beginningStore{s.group.Store, begin}
		return nil
	}
	return begin(ctx)
}

// finishRelease takes the release from Helm: first its records, and then the annotations by
// which a helm install would take its objects.
func (s *survey) finishRelease(ctx context.Context) error {
	if s.Release == nil {
		return nil
	}
	err := s.retry(ctx, s.Release.Store.Finish)
	if err == nil {
		err = s.retry(ctx, s.history(s.Release.Name).Hide)
	}
	if err != nil {
		return err
	}
	owned := s.where(func(m *member) bool { return m.wanted != nil && s.Owns(m.live.Content()) && !s.Owns(m.wanted.content) })
	return s.setOwnership(ctx, owned, false)
}

func (s *survey) setOwnership(ctx context.Context, members []*member, helms bool) error {
	annotations := map[string]any{}
	for name, value := range record.Ownership(s.Namespace, s.Release.Name) {
		if annotations[name] = nil; helms {
			annotations[name] = value
		}
	}
	patch := map[string]any{"metadata": map[string]any{"annotations": annotations}}
	return each(ctx, members, func(ctx context.Context, m *member) error {
		return s.retry(ctx, func(ctx context.Context) error {
			_, err := s.Client.API.Patch(ctx, m.ref, types.MergePatchType, patch, api.WriteOptions{Manager: "helm"})
			if api.IsAbsence(err, m.ref.Name) {
				return nil
			}
			return err
		})
	})
}

// givesBack reports whether a destroy leaves the release to Helm.
func (s *survey) givesBack() bool {
	onDestroy := s.Config.Policy.OnDestroy
	return s.Release != nil && (onDestroy == adopt.Release || s.releaseAdopted && onDestroy != adopt.Delete)
}

// membersAreAdopted reports whether an uninstall would leave the application in place, as after
// its members were taken back from another state: a workload counts as adopted, or all do.
func (s *survey) membersAreAdopted() bool {
	core := s.where(func(m *member) bool { return m.applied != nil && m.applied.hook == nil && m.isCore() })
	adopted := filter(core, func(m *member) bool {
		record, held := s.group.Removal(&m.Member)
		return held && record.Origin == adopt.Adopted && record.Seen != adopt.Taken
	})
	hasWorkload := slices.ContainsFunc(adopted, func(m *member) bool { return m.ref.IsWorkload() })
	return !s.State.isFirstApply() && (hasWorkload || len(adopted) > 0 && len(adopted) == len(core))
}

// isSuperseded reports whether another resource for the same release has taken members over.
func (s *survey) isSuperseded() bool {
	return slices.ContainsFunc(s.members, func(m *member) bool {
		if m.Found == nil || m.Found.Marker.Claim == s.group.Claim {
			return false
		}
		_, listed := s.group.Loaded()[m.Found.Marker.Claim].Members[m.Key]
		return listed
	})
}

// returnMembers gives Helm's annotations to the members that a destroy leaves, before it
// forgets them. After an uninstall too, so that helm install accepts a volume claim that stayed.
func (s *survey) returnMembers(ctx context.Context) error {
	if s.Release == nil || s.isSuperseded() {
		return nil
	}
	returned := s.where(func(m *member) bool {
		stays := m.change.Action == apply.Release || m.change.Action == apply.Restore
		fromTemplate := m.applied != nil && m.applied.hook == nil && !m.applied.shared && !m.applied.onlyIfAbsent
		return stays && fromTemplate && (s.givesBack() || m.state.Origin == adopt.Created)
	})
	if err := s.setOwnership(ctx, returned, true); err != nil {
		return err
	}
	return s.readAll(ctx, returned)
}

func (s *survey) endRelease(ctx context.Context) error {
	if s.Release == nil || s.isSuperseded() {
		return nil
	}
	holders, err := s.holders(ctx)
	if err != nil {
		return err
	}
	// No apply has hidden the records, and they go with the objects. Those of a release that
	// was not adopted are of one that Helm has installed since.
	if s.Release.FromHelm && s.Release.Adopted && !s.givesBack() {
		if err := s.retry(ctx, s.history(s.Release.Name).Hide); err != nil {
			return err
		}
	}
	return s.retry(ctx, func(ctx context.Context) error { return s.Release.Store.End(ctx, holders, s.givesBack()) })
}

// isShared is [Document.Shared], which the state remembers once the member has left the documents.
func (m *member) isShared() bool {
	if declared := cmp.Or(m.wanted, m.applied); declared != nil {
		return declared.shared
	}
	return m.state.Shared
}

// unmanagedCRDs returns the objects of a chart's folder crds that differ, and are left as they are.
func (s *survey) unmanagedCRDs() []object.Ref {
	var refs []object.Ref
	for _, m := range s.members {
		if m.changed && m.stage == kinds.Definitions && s.leavesAlone(m) && m.wanted.shared && s.wanted(m).Drift().Changed {
			refs = append(refs, m.ref)
		}
	}
	return refs
}
