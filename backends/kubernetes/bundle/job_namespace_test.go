package bundle_test

import "testing"

func TestJobsAndHooksRunAgainAfterTheirNamespaceWasDeleted(t *testing.T) {
	for name, test := range map[string]struct {
		namespace string // That of the members. The inventory is in $NS.
		isMember  bool
	}{
		"with the inventory":    {"$NS", false},
		"without the inventory": {"$NS-app", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			in := ", namespace: " + test.namespace
			content := []string{
				"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}",
				job("migrate"+in, "busybox:1", "ttlSecondsAfterFinished: 0"),
				job("setup, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}"+in, "busybox:1"),
				configMap("settings"+in, ""),
			}
			if test.isMember {
				content = append(content, "{apiVersion: v1, kind: Namespace, metadata: {name: "+test.namespace+"}}")
			}
			s.apply(content...)

			// Neither a missing member nor a missing inventory shows that alone.
			s.kubectl("delete", "configmap/settings", "-n", test.namespace)
			s.apply(content...)
			s.kubectl("delete", "configmap/ensure-bundle-addon")
			s.apply(content...)
			s.expectWrites(1, "CREATE migrate")
			s.expectWrites(1, "CREATE setup")

			s.kubectl("delete", "namespace", test.namespace)
			if !test.isMember {
				s.kubectl("create", "namespace", test.namespace)
			}
			broken := append([]string{job("broken, annotations: {helm.sh/hook: pre-install}"+in, "crash")}, content...)
			expectError(t, s.try(broken...), "the Job failed")
			s.apply(content...)
			s.expectWrites(2, "CREATE migrate")
			s.expectWrites(2, "CREATE setup")

			s.destroy()
			s.expectGone(content[0])
		})
	}
}
