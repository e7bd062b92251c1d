package bundle

import (
	"cmp"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// removal is all that decides what a prune or a destroy does with one member.
type removal struct {
	// prune is the bundle's setting. It is empty for a destroy.
	prune Prune
	// last is the on_destroy that was last applied, and next the one of this apply.
	last, next adopt.OnDestroy
	record     adopt.Record
	// needed and protected each complete "it stays, because". Only on_destroy = "delete"
	// overrules the second.
	needed, protected string
}

// decide returns the policy under which the member is removed, what that does, and
// why the member stays if it does.
func (r removal) decide() (_ adopt.OnDestroy, _ apply.Action, reason string) {
	onDestroy, reason := r.policy()
	if reason != "" { // It stays, under the policy that is closest to its own.
		onDestroy = adopt.Release
		if r.last == adopt.Restore && r.record.Origin == adopt.Adopted {
			onDestroy = adopt.Restore
		}
	}
	switch p := (adopt.Policy{OnDestroy: onDestroy}); {
	case r.record.Seen == adopt.Taken:
		return onDestroy, apply.Leave, takenReason
	case p.Deletes(r.record):
		return onDestroy, apply.Delete, ""
	case p.Restores(r.record):
		return onDestroy, apply.Restore, reason
	}
	return onDestroy, apply.Release, reason
}

const takenReason = "another resource has claimed it"

func (r removal) policy() (_ adopt.OnDestroy, whyItStays string) {
	switch {
	case r.needed != "":
		return "", r.needed
	case r.last == adopt.Release, r.next == adopt.Release: // Pruning comes last, so this apply's counts too.
		return "", `on_destroy is "release"`
	case r.prune == PruneNone:
		return "", `prune is "none"`
	case r.protected != "" && r.last != adopt.Delete:
		return "", r.protected
	case r.prune == PruneAll:
		return adopt.Delete, ""
	case r.prune == "", r.last == adopt.Restore:
		return r.last, ""
	}
	return adopt.Auto, ""
}

// whyProtected says why only on_destroy = "delete" may delete a member, or returns "".
func (m *member) whyProtected() string {
	switch {
	case kinds.Of(m.ref).HoldsData:
		return "it holds data"
	case m.isShared():
		return "it is in the chart's folder crds"
	case helm.IsKept(m.live.Content()), m.applied != nil && helm.IsKept(m.applied.content):
		return "it has the annotation helm.sh/resource-policy: keep"
	}
	return ""
}

// needs returns the keys of the wanted members' Namespaces, and their kinds.
func (r *roster) needs() map[string]bool {
	needs := map[string]bool{}
	for _, m := range r.where((*member).isWanted) {
		needs[namespaceKey(m.ref.Namespace)], needs[m.ref.GroupKind().String()] = true, true
	}
	return needs
}

// whyNeeded says why no prune may delete a member with this content, or returns "".
func (m *member) whyNeeded(needs map[string]bool, content map[string]any) string {
	switch defined, isCRD := kinds.DefinedBy(content); {
	case m.stage == kinds.Home:
		return "it holds the bundle's inventory"
	case needs[m.Key], isCRD && needs[defined.String()]:
		return "other members need it"
	}
	return ""
}

// pruning returns the removal of a member by a prune, apart from what others need.
func (b Bundle) pruning(m *member, record adopt.Record) removal {
	r := removal{prune: b.Config.Prune, last: m.lastOnDestroy, next: b.Config.Policy.OnDestroy, record: record, protected: m.whyProtected()}
	if hook := helm.HookOf(m.live.Content()); m.wanted == nil && hook.Stays() && hook.RunsAtApply() {
		r.protected = "it is a hook, which Helm too would leave" // A chart often renders one only at install.
	}
	if m.wanted == nil && b.Release.looksUp(m.ref) {
		r.protected = "the chart still looks it up"
	}
	if declared := cmp.Or(m.wanted, m.applied); declared != nil {
		r.next = cmp.Or(declared.settings.OnDestroy, r.next)
	} else if r.next == b.Applied.Policy.OnDestroy {
		r.next = r.last
	}
	return r
}

// mayReplace reports whether a member may be deleted, to be created again.
func (s *survey) mayReplace(m *member) bool {
	record, held := s.group.Removal(&m.Member)
	if !held {
		record = adopt.Record{Claim: s.group.Claim, Origin: adopt.Adopted}
	}
	return m.mayReplace(s.pruning(m, record))
}

func (m *member) mayReplace(pruning removal) bool {
	if choice := m.wanted.settings.IfImmutable; choice != "" {
		return choice == Replace
	}
	_, action, _ := pruning.decide()
	return kinds.Of(m.ref).Recreatable && action == apply.Delete
}
