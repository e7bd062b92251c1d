package bundle

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Under [Config.CreateNamespace] the bundle's Namespace is always on the roster, which must
// not depend on the cluster. But it is never adopted: several bundles may share it, and it
// may have another owner. One that someone else has made is left alone.

// withNamespace adds the bundle's Namespace, unless it is a member already.
func (b Bundle) withNamespace(members []*declaration) []*declaration {
	ref := object.RefOfKey(namespaceKey(b.Namespace))
	if slices.ContainsFunc(members, func(d *declaration) bool { return d.ref == ref }) {
		return members
	}
	return append(members, &declaration{ref: ref, content: ref.Stub(), onlyIfAbsent: true})
}

// leavesAlone reports whether a member was wanted only if it was absent, and is someone else's.
func (s *survey) leavesAlone(m *member) bool {
	record, held := s.group.Hold(&m.Member)
	return m.wanted != nil && m.wanted.onlyIfAbsent && m.live.Exists() && (!held || record.Seen == adopt.Taken)
}

var errMadeByAnother = errors.New("someone else has just created it")

// neverAdopting ends a create that finds the object of another.
type neverAdopting struct {
	*apply.Backend
	claim string
}

func (b neverAdopting) Find(ctx context.Context) (adopt.Object[apply.Item], error) {
	found, err := b.Backend.Find(ctx)
	if err == nil && !found.Deleting && found.Marker.Claim != b.claim {
		err = errMadeByAnother
	}
	return found, err
}

// giveWay goes on without a Namespace that another has created since it was read.
func (w *writer) giveWay(ctx context.Context, m *member) error {
	m.change = apply.Change{}
	w.group.Forget(m.Key, false)
	return w.group.Save(ctx)
}
