package bundle_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/internal/faults"
)

func TestWhatPruneAndDestroyDelete(t *testing.T) {
	content := map[string]string{
		"created": configMap("created", ""), "adopted": configMap("adopted", ""), "spared": configMap("spared", ""),
		"volume": volumeClaim("volume"), "kept": configMap("kept"+keepAnnotated, ""),
	}
	for name, row := range map[string]struct {
		prune     bundle.Prune // Empty for a destroy.
		onDestroy adopt.OnDestroy
		deleted   string
	}{
		"created":            {bundle.PruneCreated, adopt.Auto, "created"},
		"all":                {bundle.PruneAll, adopt.Auto, "created adopted"},
		"none":               {bundle.PruneNone, adopt.Delete, ""},
		"created and delete": {bundle.PruneCreated, adopt.Delete, "created volume kept"},
		"all and release":    {bundle.PruneAll, adopt.Release, ""},
		"destroy":            {"", adopt.Auto, "created"},
		"destroy and delete": {"", adopt.Delete, "created adopted volume kept"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.deploy(content["adopted"])
			s.config.Policy.OnDestroy = row.onDestroy
			s.config.Members = []bundle.Settings{{Kind: "ConfigMap", Name: "spared", OnDestroy: adopt.Release}}
			var all, steps, gone, released []string
			for name, document := range content {
				all = append(all, document)
				if strings.Contains(row.deleted, name) {
					steps, gone = append(steps, "delete "+name), append(gone, document)
				} else {
					steps, released = append(steps, "release "+name), append(released, document)
				}
			}
			s.apply(all...)
			if row.prune == "" {
				s.expectSteps(s.planDestroy(), steps...)
			} else {
				s.config.Prune, s.config.Members, s.config.AllowEmpty = row.prune, nil, true
				s.expectSteps(s.plan(), steps...)
				s.apply()
			}
			s.destroy()
			s.expectGone(append(gone, inventory)...)
			s.expectUnclaimed(released...)
		})
	}
}

func TestANewVersionOrGroupIsTheSameObject(t *testing.T) {
	s := newSubject(t)
	const event = `eventTime: "2026-01-01T00:00:00.000000Z", type: Normal, action: Test, reason: Test, reportingInstance: test, `
	before := []string{
		crd(), strings.Replace(widget("thing", ""), "/v1", "/v1beta1", 1), configMap("settings", ""),
		document("v1", "Event", "event", event+"reportingComponent: example.com/test, involvedObject: {namespace: $NS}"),
	}
	s.apply(before...)
	after := []string{
		crd(), widget("thing", ""), configMap("settings, namespace: $NS", ""),
		document("events.k8s.io/v1", "Event", "event", event+"reportingController: example.com/test"),
	}
	s.config.Prune = bundle.PruneAll
	s.expectSteps(s.plan(after...), "change thing", "change event")
	s.proxy.ClearLog()
	s.apply(after...)
	if n := s.proxy.Count(faults.Method("DELETE")); n > 0 {
		t.Errorf("%d objects were deleted", n)
	}
	s.expectClaimed(after...)
	s.destroy()
	s.expectGone(after...)
}

func TestPruningANamespaceOrCRDLosesNothing(t *testing.T) {
	s := newSubject(t)
	s.ns += "-own"
	used, full := document("v1", "Namespace", "$NS-used", ""), document("v1", "Namespace", "$NS-full", "")
	inside := configMap("inside, namespace: $NS-used", "")
	s.apply(namespace, used, full, inside, volumeClaim("volume, namespace: $NS-full"), crd())
	s.deploy(widget("theirs", ""))

	s.config.Prune = bundle.PruneAll
	s.expectSteps(s.plan(inside), "release $NS", "release $NS-used", "release $NS-full", "release volume", "release widgets.$NS.example.com")
	s.apply(inside)
	s.expectUnclaimed(namespace, used, full, crd(), widget("theirs", ""))
	if len(s.notDeleted) != 2 {
		t.Errorf("the apply reports %+v, want the CRD and one Namespace", s.notDeleted)
	}
}

func TestAKindThatIsNotServedIsGoneButAFailedLookIsNot(t *testing.T) {
	s := newSubject(t)
	stays := configMap("stays", "")
	s.apply(crd(), widget("thing", ""), stays)

	rule := s.proxy.Always(faults.PathContains("example.com"), faults.Status(403))
	_, err := s.bundle(s.applied).Refresh(t.Context())
	expectError(t, err, "kubernetes at")
	rule.Clear()

	s.kubectl("delete", "crd", "widgets.$NS.example.com")
	s.apply(stays)
	if len(s.state.Members) != 1 {
		t.Errorf("the state has %+v", s.state.Members)
	}
}

func TestAMemberThatAnotherBundleHasTakenStays(t *testing.T) {
	s := newSubject(t)
	moved, stays := configMap("moved", ""), configMap("stays", "")
	s.apply(moved, stays)
	receiver := s.another("receiver")
	receiver.apply(moved)
	s.expectNothingToDo()
	s.expectSteps(s.plan(stays), "leave moved")
	s.apply(stays)
	receiver.expectNothingToDo()
	s.expectClaimed(moved)
}

func TestAMemberThatIsAnnotatedDuringTheWaitStays(t *testing.T) {
	s := newSubject(t)
	old := configMap("old", "")
	s.apply(old)
	s.proxy.Once(writeOf("new"), faults.Before(func() { s.kubectl("annotate", "configmap/old", "helm.sh/resource-policy=keep") }))
	s.apply(configMap("new", ""))
	s.expectUnclaimed(old)
}

func TestPruneLater(t *testing.T) {
	s := newSubject(t)
	old, stays := configMap("old", ""), configMap("stays", "")
	s.apply(old, stays)
	s.config.PruneLater = true
	s.must(s.try(stays))
	s.expectClaimed(old)
	// The next plan can list it, even if its own content is unknown too.
	s.expectSteps(s.plan(stays), "delete old")
	s.apply(stays)
	s.expectGone(old)
}

func TestCreatedNeedsBothTheInventoryAndTheClaim(t *testing.T) {
	s := newSubject(t)
	stripped, recreated, plain := configMap("stripped", ""), configMap("recreated", ""), configMap("plain", "")
	s.apply(stripped, recreated, plain)
	s.kubectl("label", "configmap/stripped", adopt.ClaimLabel+"-")
	s.kubectl("delete", "configmap/recreated")
	s.deploy(recreated)
	s.expectSteps(s.planDestroy(), "release stripped", "delete plain")
	s.kubectl("delete", "configmap/ensure-bundle-addon")
	s.destroy()
	s.expectUnclaimed(stripped, recreated, plain)
}
