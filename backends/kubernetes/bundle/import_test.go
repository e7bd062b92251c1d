package bundle_test

import "testing"

func TestAMemberThatWaitsToBePrunedAfterAnImportIsStillTheBundles(t *testing.T) {
	stays, goes := configMap("stays", ""), configMap("goes", "")
	for name, next := range map[string]func(s *subject){
		"it is pruned":        func(s *subject) { s.expectSteps(s.plan(stays), "delete goes"); s.apply(stays) },
		"it is destroyed":     (*subject).destroy,
		"it comes back":       func(s *subject) { s.apply(stays, goes); s.destroy() },
		"it is imported anew": func(s *subject) { s.importIt(); s.apply(stays) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.apply(stays, goes)
			s.importIt()
			s.config.PruneLater = true
			s.must(s.try(stays))
			s.config.PruneLater = false
			next(s)
			s.expectGone(goes)
		})
	}
}

func TestAMemberThatTheEarlierStateListsAgainIsNotPruned(t *testing.T) {
	s := newSubject(t)
	stays, goes := configMap("stays", ""), configMap("goes", "")
	s.apply(stays, goes)
	heir := s.another(s.name)
	heir.importIt()
	heir.config.PruneLater = true
	s.must(heir.try(stays))

	s.must(s.try(stays, goes))
	heir.config.PruneLater = false
	s.must(heir.try(stays))
	s.expectClaimed(goes)
}
