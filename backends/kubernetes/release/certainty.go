package release

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Certainty says what a later render shares with a preview, whatever happens in the cluster between them.
type Certainty int

const (
	// Uncertain says that it may have other objects, or run other hooks.
	Uncertain Certainty = iota
	// SameMembers says that only values may differ: those that are drawn, or kept from Helm's release.
	SameMembers
	// SameDocuments says that nothing differs.
	SameDocuments
)

// certaintyOf judges a render whose names are not yet marked for sensitive values.
func (r *Release) certaintyOf(out *chart.Output, sameInput bool) Certainty {
	var draws, drawsName bool
	for _, d := range slices.Concat(out.Objects, out.Hooks) {
		draws = draws || len(d.Unknown) > 0
		drawsName = drawsName || slices.ContainsFunc(d.Unknown, func(p object.Path) bool { return p.String() == "metadata.name" })
	}
	applied, adopts := r.store.memory.Applied != nil, r.isNew() && r.bundle.Release.Exists
	switch {
	case len(r.foreignLookups(out)) > 0:
		return Uncertain
	case !draws && !adopts:
		return SameDocuments
	case drawsName, len(out.Names) > 0:
		return Uncertain
	case adopts && (applied || !sameInput && len(out.Hooks) > 0): // If the release goes first, this becomes an install.
		return Uncertain
	case !applied && !r.isNew(): // The Secret is lost, so the live objects say what is drawn.
		return Uncertain
	}
	return SameMembers
}

// toBeDrawn returns the fields of a preview that apply will give a new value.
func toBeDrawn(d chart.Document) []object.Path {
	return slices.DeleteFunc(slices.Clone(d.Unknown), func(p object.Path) bool {
		return slices.ContainsFunc(d.Kept, func(kept object.Path) bool { return kept.String() == p.String() })
	})
}
