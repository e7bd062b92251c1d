package bundle

import (
	"cmp"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/order"
)

// removalPolicy says under which policy a member is removed and, if that keeps it
// for a reason other than its origin, why. An empty policy means that the object is
// still a member, under another key.
type removalPolicy func(m *member, record adopt.Record) (onDestroy adopt.OnDestroy, reason string)

const releaseReason = `on_destroy is "release"`

// appliedOnDestroy is the setting that counts for a removal: the last one applied.
func (r *run) appliedOnDestroy(m *member) adopt.OnDestroy {
	return cmp.Or(m.state.OnDestroy, r.group.Entry(m.Key).OnDestroy, r.onDestroy(m))
}

func (r *run) whatDestroyDoes(m *member, record adopt.Record) (adopt.OnDestroy, string) {
	onDestroy := r.appliedOnDestroy(m)
	if onDestroy == adopt.Release {
		return onDestroy, releaseReason
	}
	if reason := r.whyKeepData(m); reason != "" {
		return r.keeping(m, record), reason
	}
	return onDestroy, ""
}

// prunePolicy is whatPruneDoes, and keeps what the remaining members are or need.
func (r *run) prunePolicy() removalPolicy {
	uids, namespaces, kinds := map[string]bool{}, map[string]bool{}, map[groupKind]bool{}
	for _, m := range r.where(func(m *member) bool { return m.wanted != nil }) {
		namespaces[namespaceKey(m.ref.Namespace)], kinds[kindOf(m.ref)] = true, true
		if m.Found != nil {
			uids[m.Found.UID] = true
		}
		if m.written != nil {
			uids[m.written.Record.UID] = true
		}
	}
	return func(m *member, record adopt.Record) (adopt.OnDestroy, string) {
		defined, isCRD := definedBy(m.live())
		switch {
		case uids[record.UID]:
			return "", ""
		case m.stage == order.Home:
			return r.keeping(m, record), "it holds the bundle's inventory"
		case namespaces[m.Key], isCRD && kinds[defined]:
			return r.keeping(m, record), "other members need it"
		}
		return r.whatPruneDoes(m, record)
	}
}

func (r *run) whatPruneDoes(m *member, record adopt.Record) (adopt.OnDestroy, string) {
	// A release that this very apply asks for counts too, as pruning comes last.
	next := r.Config.Policy.OnDestroy
	if declared := cmp.Or(m.wanted, m.applied); declared != nil {
		next = cmp.Or(declared.settings.OnDestroy, next)
	} else if next == r.Applied.Policy.OnDestroy {
		next = r.appliedOnDestroy(m)
	}
	dataReason := r.whyKeepData(m)
	switch {
	case r.appliedOnDestroy(m) == adopt.Release, next == adopt.Release:
		return r.keeping(m, record), releaseReason
	case r.Config.Prune == PruneNone:
		return r.keeping(m, record), `prune is "none"`
	case dataReason != "":
		return r.keeping(m, record), dataReason
	case r.Config.Prune == PruneAll:
		return adopt.Delete, ""
	case r.appliedOnDestroy(m) == adopt.Restore:
		return adopt.Restore, ""
	}
	return adopt.Auto, ""
}

// keeping returns the policy that is closest to the member's own and deletes nothing.
func (r *run) keeping(m *member, record adopt.Record) adopt.OnDestroy {
	if r.appliedOnDestroy(m) == adopt.Restore && record.Origin == adopt.Adopted {
		return adopt.Restore
	}
	return adopt.Release
}

// whyKeepData says why only on_destroy = "delete" may delete a member, or returns "".
func (r *run) whyKeepData(m *member) string {
	switch {
	case r.appliedOnDestroy(m) == adopt.Delete:
		return ""
	case m.ref.Is("", "PersistentVolumeClaim"), m.ref.Is("", "PersistentVolume"):
		return "it holds data"
	case helm.IsKept(m.live()), m.applied != nil && helm.IsKept(m.applied.content):
		return "it has the annotation helm.sh/resource-policy: keep"
	}
	return ""
}
