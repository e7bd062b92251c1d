package bundle_test

import (
	"fmt"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

func TestAnAggregateIsDeletedBeforeItsParts(t *testing.T) {
	s := newSubject(t)
	role := func(name, partOf, body string) string {
		return document(rbac, "ClusterRole", fmt.Sprintf("$NS-%s, labels: {$NS-part-of: %s}", name, partOf), body)
	}
	aggregate := func(name, partOf string) string {
		return role(name, partOf, "aggregationRule: {clusterRoleSelectors: [{matchLabels: {$NS-part-of: "+name+"}}]}")
	}
	roles := []string{role("part", "view", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`), aggregate("view", "admin"), aggregate("admin", "nothing")}
	for _, remove := range []func(){func() { s.apply(configMap("stays", "")) }, s.destroy} {
		s.apply(roles...)
		s.proxy.Once(writeOf(s.expand("$NS-part")), faults.Before(func() { s.expectGone(roles[1]) }))
		s.proxy.Once(writeOf(s.expand("$NS-view")), faults.Before(func() { s.expectGone(roles[2]) }))
		remove()
		s.expectGone(roles...)
	}
}
