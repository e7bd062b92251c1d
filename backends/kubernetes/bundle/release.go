package bundle

import (
	"cmp"
	"context"
	"slices"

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

// Owns reports whether an object has the annotations of this release.
func (b Bundle) Owns(content map[string]any) bool {
	return b.Release != nil && hasOwnership(content, b.Namespace, b.Release.Name)
}

func hasOwnership(content map[string]any, namespace, release string) bool {
	for name, value := range record.Ownership(namespace, release) {
		if object.String(content, "metadata", "annotations", name) != value {
			return false
		}
	}
	return true
}

func (r *Release) looksUp(ref object.Ref) bool {
	return r != nil && slices.ContainsFunc(r.LookedUp, func(read object.Ref) bool { return read.Scoped(ref.Namespace != "").Key() == ref.Key() })
}

// isShared is [Document.Shared], which the state remembers once the member has left the documents.
func (m *member) isShared() bool {
	if declared := cmp.Or(m.wanted, m.applied); declared != nil {
		return declared.shared
	}
	return m.state.Shared
}

// unmanagedCRDs returns the objects of a chart's folder crds that differ, and are left as they are.
func (p planner) unmanagedCRDs() []object.Ref {
	var refs []object.Ref
	for _, m := range p.members {
		if m.changed && m.stage == kinds.Definitions && p.leavesAlone(m) && m.wanted.shared && specDiffers(p.wanted(m)) {
			refs = append(refs, m.ref)
		}
	}
	return refs
}

// specDiffers compares an object that was never written from here. So nothing records which
// zero values the server omits, and they would look like drift.
func specDiffers(it apply.Item) bool {
	rule := kinds.RulesOf(it.Live.Ref).Child("spec")
	declared, live := it.Spec.Content["spec"], it.Live.Content()["spec"]
	return it.Drift().Changed && (!rule.Covers(declared, live) || !rule.Covers(rule.WithoutDefaults(live), declared))
}

// memberFor finds the member that a chart's document names, which may have no namespace.
func (r *roster) memberFor(ref object.Ref, namespace string) *member {
	placed := ref
	placed.Namespace = cmp.Or(ref.Namespace, namespace)
	return cmp.Or(r.byKey[placed.Key()], r.byKey[ref.Scoped(false).Key()])
}
