package bundle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

func TestInstallUpgradeAndDestroyInOrder(t *testing.T) {
	s := newSubject(t)
	s.ns += "-own"
	role := document(rbac, "Role", "role", "")
	v1 := []string{
		widget("thing", "size: 1"), deadWebhook("Ignore"), deployment("web", "nginx:1"), binding("binding", "role"),
		role, configMap("old", "a: b"), configMap("settings", "a: b, dropped: c"), crd("size"), namespace,
	}
	s.expectSteps(s.plan(v1...), "create thing", "create $NS-webhook", "create web", "create binding", "create role",
		"create old", "create settings", "create widgets.$NS.example.com", "create $NS")
	s.apply(v1...)
	s.expectOrder("CREATE $NS", "CREATE ensure-bundle-addon", "CREATE widgets.$NS.example.com", "CREATE role", "CREATE binding",
		"CREATE web", "CREATE $NS-webhook", "CREATE thing")

	v2 := []string{
		widget("thing", "size: 1, count: 2"), deadWebhook("Ignore"), deployment("web", "slow:1s"), binding("binding", "role"),
		role, configMap("settings", "a: b"), configMap("new", "a: b"), crd("size", "count"), namespace,
	}
	p := s.plan(v2...)
	s.expectSteps(p, "change thing", "change web", "change settings", "create new", "change widgets.$NS.example.com", "delete old")
	for _, step := range p.Changes {
		if (len(step.Restarts) > 0) != (step.Live.Ref.Name == "web") || step.Live.Ref.Name == "settings" && fmt.Sprint(step.Fields) != "[data.dropped (removed)]" {
			t.Errorf("the plan has %+v", step)
		}
	}
	s.proxy.ClearLog()
	s.proxy.Once(writeOf("old"), faults.Before(func() {
		status := s.cluster.Get(t, kubetest.Deployments, s.ns, "web").Object["status"].(map[string]any)
		if status["replicas"] != int64(1) || status["updatedReplicas"] != int64(1) {
			t.Errorf("pruning began before the rollout ended: %v", status)
		}
	}))
	s.apply(v2...)
	s.expectOrder("PATCH ensure-bundle-addon", "PATCH settings", "PATCH web", "PATCH thing", "DELETE old")
	s.expectWrites(0, "PATCH role")
	for _, line := range []string{"writing Services and workloads: 1", "Deployment $NS/web: change done", "ConfigMap $NS/old: deleted"} {
		if !slices.Contains(s.log, s.expand(line)) {
			t.Errorf("want %q in the log %q", line, s.log)
		}
	}
	s.expectWrites(2, "PATCH ensure-bundle-addon")
	s.expectField(v2[5], "map[a:b]", "data")

	s.proxy.ClearLog()
	s.destroy()
	s.expectOrder("DELETE thing", "DELETE $NS-webhook", "DELETE web", "DELETE binding", "DELETE role", "DELETE widgets.$NS.example.com", "DELETE $NS")
	s.expectGone(namespace, crd(), deadWebhook("Ignore"))
}

func TestDrift(t *testing.T) {
	s := newSubject(t)
	secret := document("v1", "Secret", "secret", "stringData: {password: first}")
	content := []string{configMap("edited", "a: b"), configMap("deleted", "a: b"), configMap("stripped", "a: b"), configMap("same", "a: b"), secret}
	path, err := object.ParsePath("stringData")
	s.must(err)
	s.config.Members = []bundle.Settings{{Kind: "Secret", Name: "secret", CreateOnly: []object.Path{path}}}
	s.apply(content...)

	s.deploy(configMap("edited", "a: theirs, other: theirs"), strings.Replace(secret, "first", "second", 1))
	s.kubectl("delete", "configmap/deleted", "configmap/ensure-bundle-addon")
	s.kubectl("label", "configmap/stripped", adopt.ClaimLabel+"-")
	s.expectSteps(s.plan(content...), "change edited", "create deleted", "change stripped")
	s.apply(content...)
	s.expectField(content[0], "map[a:b other:theirs]", "data")
	s.expectField(secret, "c2Vjb25k", "data", "password")

	s.destroy()
	s.expectGone(append(content, inventory)...)
}

func TestOnlyWhatThePlanShowedIsWritten(t *testing.T) {
	s := newSubject(t)
	s.apply(configMap("a", "k: one"), configMap("b", "k: one"))
	s.plan(configMap("a", "k: two"), configMap("b", "k: one"))
	s.deploy(configMap("b", "k: theirs"))
	_, err := s.bundle(s.config).Apply(t.Context(), bundle.Plan{})
	s.must(err)
	s.expectField(configMap("a", ""), "two", "data", "k")
	s.expectField(configMap("b", ""), "theirs", "data", "k")
}

func TestEachMemberHasItsOwnOrigin(t *testing.T) {
	s := newSubject(t)
	theirs, ours, late := deployment("web", "nginx:1"), configMap("ours", "a: b"), configMap("late", "a: b")
	s.deploy(theirs)
	s.cluster.AwaitRollout(t, s.ns, "web")
	s.config.PreventRestart = true
	s.expectSteps(s.plan(theirs, ours, late), "adopt web", "create ours", "create late")
	s.proxy.Once(writeOf("late"), faults.Before(func() { s.deploy(late) }))
	s.apply(theirs, ours, late)
	s.expectField(theirs, "1", "metadata", "generation")

	s.refuse([]string{deployment("web", "nginx:2"), ours, late}, "web (line 1)", "prevent_restart")
	s.expectSteps(s.planDestroy(), "release web", "delete ours", "release late")
	s.destroy()
	s.expectUnclaimed(theirs, late)
	s.expectGone(ours, inventory)
}

func TestBadInputIsRefusedBeforeAnyWrite(t *testing.T) {
	s := newSubject(t)
	good := configMap("good", "a: b")
	s.deploy(configMap("owned, labels: {"+adopt.OwnerLabel+": bank}", ""), deploymentOf("web", "other", "nginx:1"))
	s.refuse([]string{
		good, configMap("owned", ""), widget("unknown", ""), document("v1", "ConfigMap", "typo", "dta: {}"),
		deployment("web", "nginx:1"), configMap("elsewhere, namespace: absent", ""),
	}, `owned (line 2): it is owned by "bank"`, "unknown (line 3): the cluster does not serve", "typo (line 4)", "dta",
		"web (line 5): the field spec.selector", `the namespace "absent" does not exist`)

	s.refuse([]string{good, configMap("good, namespace: $NS", "")}, "good (line 2) is a duplicate of the object on line 1")
	s.refuse([]string{inventory}, "the name of the bundle's inventory")
	s.refuse(nil, "no objects")
	s.refuse([]string{job(hook("test", "test", 0), "busybox")}, "no objects")
	s.refuse(slices.Repeat([]string{good}, bundle.MaxMembers+1), "10001 objects, and the limit is 10000")

	twins := []string{good, configMap("good, namespace: default", "")}
	path, err := object.ParsePath("data.absent")
	s.must(err)
	for want, settings := range map[string][]bundle.Settings{
		"Secret good matches no object":  {{Kind: "Secret", Name: "good"}},
		"lines 1 and 2: set its":         {{Kind: "ConfigMap", Name: "good"}},
		"(line 1) has two member blocks": {{Kind: "ConfigMap", Name: "good", Namespace: s.ns}, {Kind: "ConfigMap", Name: "good", Namespace: s.ns}},
		"data.absent":                    {{Kind: "ConfigMap", Name: "good", Namespace: s.ns, CreateOnly: []object.Path{path}}},
	} {
		s.config.Members = settings
		s.refuse(twins, want)
	}

	s.config.Members, s.config.Policy.IfExists = nil, adopt.Fail
	s.refuse([]string{good, deploymentOf("web", "other", "nginx:1")}, "web (line 2): it already exists")
}

func TestImmutableFields(t *testing.T) {
	s := newSubject(t)
	s.deploy(binding("adopted", "one"))
	v1 := []string{binding("adopted", "one"), binding("created", "one"), deployment("web", "nginx:1")}
	s.apply(v1...)

	v2 := []string{binding("adopted", "two"), binding("created", "two"), deploymentOf("web", "new", "nginx:1")}
	p := s.plan(v2...)
	s.expectSteps(p, "change adopted!", "replace created", "change web!")
	if !p.Changes[0].Certain {
		t.Error("an immutable field is no error at plan")
	}
	s.refuse(v2, "adopted (line 1): the field roleRef", "web (line 3): the field spec.selector")

	s.config.Members = []bundle.Settings{
		{Kind: "RoleBinding", Name: "adopted", IfImmutable: bundle.Replace}, {Kind: "Deployment", Name: "web", IfImmutable: bundle.Replace},
	}
	// An object is not deleted for a successor that the server would refuse.
	s.refuse([]string{v2[0], v2[1], deploymentOf("web", "new", "")}, "web (line 3)", "image")
	// Nor is it deleted for an error that is not about an immutable field.
	s.refuse([]string{v1[0], v1[1], deployment("web", "")}, "web (line 3)", "image")
	s.apply(v2...)
	s.expectField(v2[0], "two", "roleRef", "name")
	s.destroy()
	s.expectGone(v2...)
}

func TestRequestsDoNotGrowWithUnchangedMembers(t *testing.T) {
	s := newSubject(t)
	content := make([]string, 60)
	for i := range content {
		content[i] = configMap(fmt.Sprint("map-", i), "a: b")
	}
	expectAtMost := func(what string, most int) {
		t.Helper()
		if n := s.proxy.Count(); n > most {
			t.Errorf("%s took %d requests, want at most %d: %v", what, n, most, s.proxy.Requests())
		}
		s.proxy.ClearLog()
	}
	p := s.plan(content...)
	expectAtMost("the plan of an install", len(content)+5)
	b := s.bundle(s.config)
	result, err := b.Apply(t.Context(), p)
	s.must(err)
	expectAtMost("an install after its plan", len(content)+7)

	s.applied, s.state = s.config, result.State
	s.expectNothingToDo()
	expectAtMost("a refresh", 3)
	content[0] = configMap("map-0", "a: c")
	s.must(s.try(content...))
	expectAtMost("a refresh and a change of one member", 15)

	// Without the permission to list, each member is read by itself.
	_, s.access = s.cluster.User(t, s.ns, kubetest.Rule("", "configmaps", "get", "create", "patch", "delete")).Proxy(t)
	s.apply(content[:50]...)
	s.destroy()
	s.expectGone(content[0], content[59], inventory)
}
