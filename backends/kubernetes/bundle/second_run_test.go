package bundle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

// withContainers returns the Deployment web, with the given containers.
func withContainers(containers string) string {
	return strings.Replace(deployment("web", "x"), `{name: app, image: "x"}`, containers, 1)
}

func TestWhatAFailedInstallDeclaredIsRemoved(t *testing.T) {
	s := newSubject(t)
	expectError(t, s.try(configMap("settings", "stays: a, goes: b"),
		withContainers("{name: app, image: nginx, securityContext: {privileged: true}}, {name: sidecar, image: invalid}")), "InvalidImageName")

	fixed := []string{configMap("settings", "stays: a"), withContainers("{name: app, image: nginx}")}
	s.apply(fixed...)
	s.expectField(fixed[0], "map[stays:a]", "data")
	containers, _, _ := unstructured.NestedSlice(s.live(fixed[1]).Object, "spec", "template", "spec", "containers")
	if text := fmt.Sprint(containers); len(containers) != 1 || strings.Contains(text, "privileged") {
		t.Errorf("the containers are %s", text)
	}
	s.expectWrites(1, "CREATE web")
}

func TestAFieldThatTheStateNeverKnewIsRemoved(t *testing.T) {
	for name, goBack := range map[string]func(s *subject, state bundle.State, applied bundle.Config){
		"an old state": func(s *subject, state bundle.State, applied bundle.Config) { s.state, s.applied = state, applied },
		"an import":    func(s *subject, _ bundle.State, _ bundle.Config) { s.importIt() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			first := configMap("settings", "a: one")
			s.apply(first)
			state, applied := s.state, s.applied
			s.apply(configMap("settings", "a: one, b: two"))
			s.kubectl("patch", "configmap/settings", "-p", `{"data":{"theirs":"three"}}`)

			goBack(s, state, applied)
			s.expectSteps(s.plan(first), "change settings")
			s.apply(first)
			s.expectField(first, "map[a:one theirs:three]", "data")
		})
	}
}

func TestDestroyAfterAFailedInstall(t *testing.T) {
	s := newSubject(t)
	theirs, ours, broken := configMap("theirs", ""), configMap("ours", ""), deployment("web", "invalid")
	s.deploy(theirs)
	s.declare(theirs, ours, broken)
	result, err := s.bundle(s.config).Apply(t.Context(), bundle.Plan{})
	expectError(t, err, "InvalidImageName")
	if !result.Keep {
		t.Fatal("the state is not to be kept")
	}
	s.applied = s.config
	s.store(result.State)
	s.destroy()
	s.expectGone(ours, broken, inventory)
	s.expectUnclaimed(theirs)
}

func TestOfTwoInstallsAtOnceOnlyOneIsTheCreator(t *testing.T) {
	s := newSubject(t)
	content := []string{configMap("settings", ""), deployment("web", "never")}
	first := make(chan error)
	go func() { first <- s.try(content...) }()
	kubetest.Eventually(t, "the first install to wait", func() bool { return s.live(content[1]) != nil })

	second := s.another(s.name)
	second.config.Wait = false
	second.apply(content...)
	s.cluster.Kubelet.Heal(s.ns, "never")
	if err := <-first; err == nil {
		t.Error("both states count as the creator")
	}
	second.expectNothingToDo()
}

func TestAMemberThatIsTakenBackCountsAsAdopted(t *testing.T) {
	s := newSubject(t)
	s.apply(configMap("shared", "v: one"))
	s.another("other").apply(configMap("shared", "v: one"))
	s.apply(configMap("shared", "v: two"))
	s.destroy()
	s.expectUnclaimed(configMap("shared", ""))
}

func TestAMemberThatIsRecreatedAfterThePlanIsNotWritten(t *testing.T) {
	s := newSubject(t)
	s.apply(configMap("settings", "v: one"))
	s.plan(configMap("settings", "v: two"))
	s.kubectl("delete", "configmap/settings")
	theirs := configMap("settings", "v: theirs")
	s.deploy(theirs)
	_, err := s.bundle(s.config).Apply(t.Context(), bundle.Plan{})
	expectError(t, err, adopt.ErrGone.Error())
	s.expectField(theirs, "theirs", "data", "v")
}

func TestAMemberThatIsDeletedAfterThePlanOfItsAdoptionIsCreated(t *testing.T) {
	s := newSubject(t)
	moving := configMap("moving", "")
	s.deploy(moving)
	plan := s.plan(moving)
	s.kubectl("delete", "configmap/moving")
	_, err := s.bundle(s.config).Apply(t.Context(), plan)
	s.must(err)
	s.expectClaimed(moving)
}

func TestAJobThatVanishesBeforeItCompletesRunsAgain(t *testing.T) {
	s := newSubject(t)
	s.config.Wait = false
	endless := job("endless", "never")
	s.apply(endless)
	s.kubectl("delete", "job/endless")
	s.expectSteps(s.plan(endless), "create endless")
}

func TestACompletedJobThatIsGoneDoesNotRunAgain(t *testing.T) {
	s := newSubject(t)
	needing := func(memory string) string {
		return strings.Replace(job("once", "busybox"), "name: app,", "name: app, resources: {limits: {memory: "+memory+"}},", 1)
	}
	s.apply(needing("1024Mi"), configMap("other", ""))
	s.kubectl("delete", "job/once")
	s.apply(needing("1Gi"), configMap("other", ""))
	s.kubectl("delete", "configmap/ensure-bundle-addon")
	s.apply(needing("1Gi"), configMap("other", ""))
	s.expectWrites(1, "CREATE once")
}

func TestAnImportTakesNothingThatIsInstalledAfterIt(t *testing.T) {
	s := newSubject(t)
	shared, later := configMap("shared", ""), configMap("later", "")
	s.apply(shared)
	s.importIt()
	s.another(s.name).apply(shared, later)
	s.apply(shared)
	s.destroy()
	s.expectClaimed(later)
	s.expectUnclaimed(shared)
}

func TestAnImportPrunesNothingUnderUnknownContent(t *testing.T) {
	s := newSubject(t)
	stays, goes := configMap("stays", ""), configMap("goes", "")
	s.apply(stays, goes)
	s.importIt()
	s.config.PruneLater = true
	s.must(s.try(stays))
	s.expectClaimed(goes)
}

func TestLostStatesDoNotGrowTheInventory(t *testing.T) {
	s := newSubject(t)
	size := func() int {
		packed, _, _ := unstructured.NestedString(s.live(inventory).Object, "binaryData", "inventory.v1.json.gz")
		return len(packed)
	}
	var third int
	for n := range 12 {
		s.forget()
		s.apply(configMap("a", ""), configMap("b", ""))
		if n == 2 {
			third = size()
		}
	}
	if last := size(); third == 0 || last > third*5/4 {
		t.Errorf("the inventory grew from %d to %d bytes", third, last)
	}
	s.importIt()
	s.expectSteps(s.planDestroy(), "delete a", "delete b")
}

func TestAMemberKnowsWhatWasDeclaredFromItsFirstRequest(t *testing.T) {
	s := newSubject(t)
	ctx, stop := context.WithCancel(t.Context())
	s.proxy.Once(writeOf("settings"), faults.After(stop))
	expectError(t, s.tryIn(ctx, configMap("settings", "stays: a, goes: b")))
	fixed := configMap("settings", "stays: a")
	s.apply(fixed)
	s.expectField(fixed, "map[stays:a]", "data")
	s.expectSteps(s.planDestroy(), "delete settings")
}
