package bundle_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

func TestAFailedApplyPrunesNothingAndTheNextContinues(t *testing.T) {
	s := newSubject(t)
	theirs, old, first := configMap("theirs", ""), configMap("old", ""), configMap("first", "")
	s.deploy(theirs)
	expectError(t, s.try(theirs, old, first, deploymentOf("one", "one", "invalid"), deploymentOf("two", "two", "invalid")),
		"one (line 4)", "two (line 5)", "InvalidImageName")
	v1 := []string{theirs, old, deploymentOf("one", "one", "nginx:1")}
	s.expectSteps(s.plan(v1...), "change theirs", "change old", "change one")
	s.must(s.try(v1...)) // A first apply prunes nothing, as its plan may not have known the content.
	s.expectSteps(s.plan(v1...), "delete first", "delete two")
	s.apply(v1...)

	added := configMap("added", "")
	expectError(t, s.try(theirs, added, deploymentOf("one", "one", "invalid")), "one (line 3)")
	s.expectClaimed(old, added)
	s.expectSteps(s.plan(v1...), "change one", "delete added")
	s.destroy()
	s.expectGone(old, first, added, v1[2], inventory)
	s.expectUnclaimed(theirs)
}

func TestAStageThatFailsStartsNoLaterOne(t *testing.T) {
	s := newSubject(t)
	s.proxy.Once(writeOf("refused"), faults.Status(403))
	content := []string{configMap("refused", ""), configMap("fine", ""), deployment("web", "nginx:1")}
	expectError(t, s.try(content...), "refused (line 1)")
	s.expectClaimed(content[1])
	s.expectGone(content[2])
}

func TestANamespaceWrittenBeforeItsInventoryCountsAsCreated(t *testing.T) {
	s := newSubject(t)
	s.ns += "-own"
	s.proxy.Once(writeOf("ensure-bundle-addon"), faults.Status(403))
	expectError(t, s.try(namespace), "saving the inventory")
	s.apply(namespace)
	s.expectSteps(s.planDestroy(), "delete $NS")
}

// Each write of an operation in turn is the last one that reaches the server.
func TestStoppingAfterEachWrite(t *testing.T) {
	theirs := []string{configMap("adopted", "v: old"), configMap("leaves", "v: old")}
	v1 := []string{configMap("adopted", "v: one"), configMap("leaves", "v: one"), configMap("pruned", ""), binding("replaced", "one")}
	v2 := []string{configMap("adopted", "v: two"), configMap("added", ""), binding("replaced", "two")}
	operations := []func(*subject, context.Context) error{
		func(s *subject, ctx context.Context) error { return s.tryIn(ctx, v1...) },
		func(s *subject, ctx context.Context) error { return s.tryIn(ctx, v2...) },
		(*subject).destroyIn,
	}
	for writes := range 7 {
		t.Run(fmt.Sprint(writes), func(t *testing.T) {
			s := newSubject(t)
			s.deploy(theirs...)
			for i, operation := range operations {
				ctx, stop := context.WithCancel(t.Context())
				// The last write of an install ends it, and a state that is then lost is another test's matter.
				last := faults.Skip(min(writes, []int{4, 6, 3}[i]), faults.Writes)
				s.proxy.Once(last, faults.Served(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					stop()
					faults.Reset()(w, r, next)
				}))
				if operation(s, ctx) == nil {
					t.Fatalf("operation %d was not stopped", i)
				}
				s.must(operation(s, t.Context()))
				if i < 2 {
					s.expectNothingToDo()
				}
			}
			s.expectUnclaimed(theirs...)
			s.expectGone(v1[2], v2[1], v2[2], inventory)
		})
	}
}

func TestADuplicateOrALostStateDeletesNothing(t *testing.T) {
	s := newSubject(t)
	theirs, shared, only := configMap("theirs", ""), configMap("shared", ""), configMap("only", "")
	s.deploy(theirs)
	s.apply(theirs, shared, only)

	duplicate := s.another(s.name)
	p := duplicate.plan(theirs, shared)
	duplicate.expectSteps(p, "adopt theirs", "adopt shared")
	if !p.Duplicate {
		t.Error("the plan does not say that the bundle is installed")
	}
	duplicate.apply(theirs, shared)
	duplicate.destroy()
	s.expectUnclaimed(theirs, shared)
	s.apply(theirs, shared, only)
	s.expectSteps(s.planDestroy(), "release theirs", "delete shared", "delete only")

	// The state is lost, and so is that of the bundle that then adopts. An import still knows the origins.
	s.forget()
	s.apply(theirs, shared)
	s.importIt()
	s.expectSteps(s.plan(theirs, shared), "change theirs", "change shared", "delete only")
	s.apply(theirs, shared)
	s.destroy()
	s.expectUnclaimed(theirs)
	s.expectGone(shared, only, inventory)

	s.importIt()
	if s.state.Imported {
		t.Error("a bundle with no inventory was imported")
	}
}

func TestTwoBundlesOfOneNameInOneRun(t *testing.T) {
	s := newSubject(t)
	s.declare(configMap("a", ""))
	b := s.bundle(s.config)
	_, err := b.Apply(t.Context(), bundle.Plan{})
	s.must(err)
	_, err = b.Apply(t.Context(), bundle.Plan{})
	expectError(t, err, "another resource in this run")
}

func TestADeadWebhookHoldsUpOnlyItsMembers(t *testing.T) {
	s := newSubject(t)
	s.deploy(crd("size"), deadWebhook("Fail"))
	awaitRefusal := func() {
		kubetest.Eventually(t, "the webhook to refuse widgets", func() bool {
			_, err := s.cluster.RunKubectl(t.Context(), s.expand("---\n"+widget("probe", "")), "create", "-n", s.ns, "--dry-run=server", "-f", "-")
			return err != nil && s.live(crd()) != nil
		})
	}
	s.kubectl("wait", "--for=condition=Established", "crd/widgets.$NS.example.com")
	awaitRefusal()

	// A workload that fails ends the retries, and the error names both.
	expectError(t, s.try(widget("thing", ""), deployment("web", "invalid")), "thing (line 1)", "failed calling webhook", "web (line 2)")

	// A later stage is what repairs the webhook for an earlier one.
	const refusal = `{"kind":"Status","message":"Internal error occurred: failed calling webhook \"maps.example.com\": connection refused","code":500}`
	rule := s.proxy.Always(writeOf("early"), faults.Reply(500, "application/json", refusal))
	s.proxy.Once(writeOf("web"), faults.Before(rule.Clear))
	content := []string{configMap("early", ""), widget("thing", ""), deployment("web", "nginx:1"), deadWebhook("Ignore")}
	s.expectSteps(s.plan(content...), "create early", "create thing", "change web", "adopt $NS-webhook")
	s.apply(content...)

	// Destroy removes the webhook's configuration, and only then the workload.
	s.config.Policy.OnDestroy = "delete"
	content[3] = deadWebhook("Fail")
	s.apply(content...)
	awaitRefusal()
	s.proxy.ClearLog()
	s.destroy()
	s.expectGone(content...)
	writes := s.writes()
	if slices.Contains(writes[slices.Index(writes, "DELETE web"):], "DELETE thing") {
		t.Errorf("the workload went before its custom resource: %q", writes)
	}
}

func TestAMemberThatCannotBeConvertedDoesNotBlockItsRepair(t *testing.T) {
	s := newSubject(t)
	s.apply(crd("size"), widget("thing", "size: 1"), deployment("web", "nginx:1"))
	const refusal = `{"kind":"Status","message":"conversion webhook for Widget failed: connection refused","code":500}`
	rule := s.proxy.Always(faults.PathContains("/widgets/"), faults.Reply(500, "application/json", refusal))
	s.proxy.Once(writeOf("web"), faults.After(rule.Clear))
	content := []string{crd("size"), widget("thing", "size: 2"), deployment("web", "nginx:2")}
	s.expectSteps(s.plan(content...), "change thing", "change web")
	s.apply(content...)
	s.expectField(content[1], "2", "spec", "size")
	s.expectSteps(s.planDestroy(), "delete thing", "delete web", "delete widgets.$NS.example.com")
}

func TestDestroyWaitsForCustomResourcesWhileTheirControllerRuns(t *testing.T) {
	s := newSubject(t)
	held, controller := widget("thing, finalizers: [example.com/hold]", ""), deployment("web", "nginx:1")
	s.apply(crd(), held, controller)
	done := make(chan error)
	go func() { done <- s.destroyIn(t.Context()) }()
	kubetest.Eventually(t, "the widget's deletion", func() bool { return s.live(held).GetDeletionTimestamp() != nil })
	s.kubectl("get", "deployment/web")
	s.expectWrites(0, "DELETE web")
	s.kubectl("patch", "widgets.$NS.example.com/thing", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	s.must(<-done)
	s.expectGone(crd(), controller)
}

func TestAWorkloadMayNeedACustomResource(t *testing.T) {
	s := newSubject(t)
	s.config.Members = []bundle.Settings{
		{Kind: "Deployment", Name: "web", WaitForFields: map[string]string{"metadata.labels.certificate": "issued"}},
		{Kind: "Deployment", Name: "unhealthy", Wait: new(false)},
	}
	s.proxy.Once(writeOf("thing"), faults.After(func() { s.kubectl("label", "deployment/web", "certificate=issued") }))
	s.apply(deployment("web", "nginx:1"), deploymentOf("unhealthy", "other", "never"), widget("thing", ""), crd())
}
