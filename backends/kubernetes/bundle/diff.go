package bundle

import (
	"context"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/order"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Diff is what an apply does to a bundle's state. It depends on no object in the
// cluster, so it is the same at plan and at apply.
type Diff struct {
	// Revisions has the new revision of each member. It is nil if the keys are not yet
	// known, because nothing tells whether some kind has namespaces.
	Revisions map[string]int
	// Changed counts the members that are added or get a new revision, and Pruned
	// those that leave.
	Changed, Pruned int
	// Unlisted are the keys that wait for a later apply to prune them.
	Unlisted []string
}

// Diff compares the configuration with the state. It asks the cluster only about
// new kinds, and [Bundle.Client] may be nil.
func (b Bundle) Diff(ctx context.Context) (Diff, error) {
	r, err := b.startApply(ctx, planRetryLimit)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Revisions: make(map[string]int, len(r.members))}
	for _, m := range r.members {
		if r.prunes(m) {
			diff.Pruned++
			continue
		}
		diff.Revisions[m.Key] = m.nextRevision()
		if m.changed {
			diff.Changed++
		}
		if m.wanted == nil {
			diff.Unlisted = append(diff.Unlisted, m.Key)
		}
	}
	if slices.ContainsFunc(r.members, func(m *member) bool { return m.wanted != nil && m.wanted.unknownKind }) {
		diff.Revisions = nil
	}
	return diff, nil
}

func (m *member) nextRevision() int {
	if m.changed {
		return m.state.Revision + 1
	}
	return m.state.Revision
}

// prunes reports whether a member leaves in this apply. An update prunes only what
// the state lists, since its plan was made from that.
func (r *run) prunes(m *member) bool {
	_, inState := r.State.Members[m.Key]
	return m.wanted == nil && !r.Config.PruneLater && (inState || r.isFirstApply())
}

func (r *run) isFirstApply() bool { return r.State.Claim == "" && !r.State.Imported }

// markChanges finds the members that an apply may write.
func (r *run) markChanges() {
	var public []map[string]any
	for _, m := range r.members {
		edited := m.edited()
		m.changed = m.wanted != nil && (edited || m.state.Drift != "")
		if edited && r.State.Claim != "" {
			r.event = helm.Upgrade
		}
		if m.wanted != nil && !m.ref.IsSecret() {
			public = append(public, m.wanted.content)
		}
	}
	for _, m := range r.where((*member).isHook) {
		m.changed = m.changed || m.wanted.hook.RunsAt(r.event)
		if m.isJob() {
			m.stage = order.HookJobs
		}
		if r.contentDigest == "" {
			r.contentDigest = digest(public)
		}
	}
}

// noteInstall lets install hooks run, if this is a first apply that adopts no workload.
func (r *run) noteInstall() {
	adopts := func(m *member) bool {
		record, _ := r.group.Hold(&m.Member)
		runsPods := order.Of(m.ref) == order.Workloads && m.ref.Kind != "Service"
		return runsPods && m.wanted != nil && !m.isHook() && m.exists() && record.Origin != adopt.Created
	}
	if r.isFirstApply() && !slices.ContainsFunc(r.members, adopts) {
		r.event = helm.Install
	}
}

// skippedRefs names the hooks that never run, if the content changes.
func (r *run) skippedRefs() []object.Ref {
	var refs []object.Ref
	for _, d := range r.skipped {
		if r.State.Claim == "" || r.event != "" {
			refs = append(refs, d.ref)
		}
	}
	return refs
}
