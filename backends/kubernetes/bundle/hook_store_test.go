package bundle_test

import "testing"

func TestADeleteHookWithNoNamespaceIsNoEdit(t *testing.T) {
	s := newSubject(t)
	role := func(name string) string {
		return document("rbac.authorization.k8s.io/v1", "ClusterRole", hook("$NS-"+name, "pre-delete", 0), "rules: []")
	}
	s.apply(configMap("a", ""), role("first"))
	for name, edited := range map[string]bool{"first": false, "second": true} {
		s.declare(configMap("a", ""), role(name))
		diff, err := s.bundle(s.config).Diff(t.Context())
		s.must(err)
		if diff.DeleteHooks != edited {
			t.Errorf("with the hook %s, the diff is %+v", name, diff)
		}
	}
}

func TestADestroyNeverRunsTheDeleteHooksOfAnotherState(t *testing.T) {
	s := newSubject(t)
	ours, theirs := configMap(hook("ours", "pre-delete", 0), ""), configMap(hook("theirs", "pre-delete", 0), "")
	s.apply(configMap("a", ""), ours)
	other := s.another(s.name)
	other.apply(configMap("b", ""), theirs)

	if p := s.planDestroy(); len(p.Hooks) > 0 || p.NoDeleteHooks == "" || s.state.Pending == "" {
		t.Errorf("the plan is %+v, and %q is pending", p, s.state.Pending)
	}
	s.destroy()
	s.expectWrites(0, "CREATE theirs")
	other.destroy()
	s.expectWrites(1, "CREATE theirs")
}
