package bundle

import (
	"slices"

	"terraform-provider-ensure/backends/adopt"
)

// What a Job or a hook did is lost with its namespace, and so it must run again. A run
// leaves no object to miss, so the other members and the inventory have to show that.

// lostNamespaces returns the names of those that were deleted since the last apply. It must
// be called before the members are refreshed.
func (s *survey) lostNamespaces() map[string]bool {
	lost := map[string]bool{}
	for _, m := range s.where(func(m *member) bool { return m.ref.IsNamespace() && m.state.UID != "" }) {
		if record, held := s.group.Hold(&m.Member); !held || record.Seen == adopt.Deleting {
			lost[m.ref.Name] = true
		}
	}
	isThere := func(m *member) bool { return m.ref.Namespace == s.Namespace && m.mayExist() }
	if len(s.group.Loaded()) == 0 && !s.State.Imported && !slices.ContainsFunc(s.members, isThere) {
		lost[s.Namespace] = true
	}
	return lost
}

// mustReinstall reports whether only members with no namespace are left, or an apply that
// followed that has not finished.
func (s *survey) mustReinstall(lost map[string]bool) bool {
	namespaced := s.where(func(m *member) bool { return m.ref.Namespace != "" })
	wiped := !slices.ContainsFunc(namespaced, (*member).mayExist) &&
		slices.ContainsFunc(namespaced, func(m *member) bool { return lost[m.ref.Namespace] })
	continues := s.State.Reinstall && s.group.Loaded()[s.group.Claim].Unfinished
	return !s.State.isFirstApply() && (wiped || continues)
}

func (m *member) mayExist() bool { return m.live.Exists() || m.unreadable != nil }
