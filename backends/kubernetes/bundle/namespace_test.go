package bundle_test

import (
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
)

func TestCreateNamespaceLeavesOneThatExists(t *testing.T) {
	s := newSubject(t)
	s.config.CreateNamespace, s.config.Policy = true, adopt.Policy{IfExists: adopt.Fail, OnDestroy: adopt.Delete}
	s.expectSteps(s.plan(configMap("a", "")), "create a")
	s.apply(configMap("a", ""))
	s.expectUnclaimed(namespace)
	s.destroy()
	s.expectUnclaimed(namespace)
	if s.live(namespace).GetDeletionTimestamp() != nil {
		t.Error("destroy deleted the namespace")
	}
}

func TestCreateNamespaceAdoptsOneThatIsDeclaredOrPatched(t *testing.T) {
	s := newSubject(t)
	s.config.CreateNamespace = true
	s.apply(configMap("a", ""))
	s.apply(configMap("a", ""), namespace)
	s.expectClaimed(namespace)

	s.config.Members = []bundle.Settings{{Kind: "Namespace", Name: s.ns, Patch: "metadata: {labels: {team: shop}}"}}
	s.apply(configMap("a", ""))
	s.expectField(namespace, "shop", "metadata", "labels", "team")
}

func TestCreateNamespaceGivesWayToAnotherBundle(t *testing.T) {
	s := newSubject(t)
	s.ns += "-new"
	first := s.another("first")
	s.config.CreateNamespace, first.config.CreateNamespace = true, true
	s.config.Policy.IfExists = adopt.Fail

	// The other bundle comes between this one's check and its first write.
	s.declare(configMap("a", ""))
	b, overtaken := s.bundle(s.config), false
	b.Log = func(line string) {
		if line == "writing the bundle's Namespace: 1" {
			overtaken = true
			first.apply(configMap("b", ""))
		}
	}
	result, err := b.Apply(t.Context(), bundle.Plan{})
	if err != nil || !overtaken {
		t.Fatal(err, overtaken)
	}
	s.applied = s.config
	s.store(result.State)
	s.expectNothingToDo()
	s.expectField(namespace, first.state.Claim, "metadata", "labels", adopt.ClaimLabel)
	s.expectSteps(s.planDestroy(), "delete a")
	s.destroy()
	first.destroy()
	s.expectGone(namespace)
}
