package bundle_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

var hookStore = document("v1", "Secret", "ensure-hooks-addon", "")

func hookWith(policy, name, times string, weight int) string {
	return strings.TrimSuffix(hook(name, times, weight), "}") + fmt.Sprintf(", helm.sh/hook-delete-policy: %q}", policy)
}

func hookPod(name, image string) string {
	return document("v1", "Pod", name, fmt.Sprintf("spec: {restartPolicy: Never, automountServiceAccountToken: false, containers: [{name: app, image: %q}]}", image))
}

func account(name string) string { return document("v1", "ServiceAccount", name, "") }

func hookSecret(name, value string) string {
	return document("v1", "Secret", name, "data: {key: "+value+"}")
}

func (s *subject) expectHooks(p bundle.Plan, want ...string) {
	s.t.Helper()
	var got []string
	for _, run := range p.Hooks {
		got = append(got, run.Phase+" "+run.Ref.Name)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("the hooks are %q, want %q", got, want)
	}
}

// killedAt returns a context that ends once the server has the next create of an object.
func (s *subject) killedAt(name string) context.Context {
	ctx, kill := context.WithCancel(s.t.Context())
	s.t.Cleanup(kill)
	s.proxy.Once(func(r faults.Request) bool { return writeOf(name)(r) && r.Method != http.MethodDelete }, faults.After(kill))
	return ctx
}

// finish makes a Job whose image is "never" complete.
func (s *subject) finish(name string) {
	s.t.Helper()
	var pod string
	kubetest.Eventually(s.t, "the pod of "+name, func() bool {
		pod = strings.TrimSpace(s.kubectl("get", "pods", "-l", "job-name="+name, "--field-selector=status.phase=Running", "-o", "name"))
		return pod != ""
	})
	s.kubectl("set", "image", pod, "app=busybox")
}

func chart(image string) []string {
	return []string{
		deployment("web", image), configMap(hook("hook-settings", "pre-install,pre-upgrade", 0), ""),
		job(hook("second", "pre-install", 2), "busybox"), job(hook("first", "pre-install", -1), "slow:1s"),
		job(hook("installed", "post-install", 0), "busybox"),
		job(hook("migrate", "pre-upgrade", 0), "busybox"), job(hook("upgraded", "post-upgrade", 0), "busybox"),
		job(hook("clean-up", "pre-delete", 0), "busybox"), job(hook("check", "test", 0), "busybox"),
	}
}

func TestHelmHooks(t *testing.T) {
	s := newSubject(t)
	v1 := chart("slow:1s")
	p := s.plan(v1...)
	s.expectSteps(p, "create web", "create hook-settings", "create first", "create second", "create installed")
	s.expectHooks(p, "pre-install first", "pre-install hook-settings", "pre-install second", "post-install installed")
	if len(p.SkippedHooks) != 1 {
		t.Errorf("the skipped hooks are %v", p.SkippedHooks)
	}
	s.proxy.Once(writeOf("hook-settings"), faults.Before(func() { s.expectField(v1[3], "1", "status", "succeeded") }))
	s.proxy.Once(writeOf("web"), faults.Before(func() { s.expectField(v1[2], "1", "status", "succeeded") }))
	s.proxy.Once(writeOf("installed"), faults.Before(func() { s.expectField(v1[0], "1", "status", "availableReplicas") }))
	s.apply(v1...)
	s.expectOrder("CREATE first", "CREATE hook-settings", "CREATE second", "CREATE web", "CREATE installed")

	// Repairing drift is no upgrade.
	s.kubectl("delete", "deployment/web", "job/installed")
	s.expectSteps(s.plan(v1...), "create web")

	// A hook that has completed does not run again when a failed upgrade continues.
	s.proxy.ClearLog()
	s.proxy.Once(writeOf("web"), faults.Status(403))
	expectError(t, s.try(chart("nginx:2")...), "web (line 1)", "have not run", "upgraded (post-upgrade)")
	s.apply(chart("nginx:2")...)
	s.expectOrder("CREATE migrate", "CREATE web", "CREATE upgraded")
	s.expectWrites(1, "CREATE migrate")
	s.expectWrites(0, "CREATE installed")

	s.expectSteps(s.plan(chart("nginx:3")...), "change web", "change hook-settings", "replace migrate", "replace upgraded")
	s.destroy()
	s.expectGone(append(v1, hookStore, inventory)...)
	s.expectOrder("CREATE clean-up", "DELETE web")
}

func TestHooksOfEveryKindRunInTurn(t *testing.T) {
	s := newSubject(t)
	s.deploy(account("default"))
	content := func(version string) []string {
		return []string{
			crd("size"), configMap("settings", "version: "+version), hookPod(hook("b-data", "pre-install,pre-upgrade", 0), "slow:1s"),
			job(hook("a-schema", "pre-install,pre-upgrade,post-upgrade", 0), "slow:1s"), widget(hook("early", "pre-install,pre-upgrade", -5), "size: 1"),
		}
	}
	v1 := content("one")
	s.apply(v1...)
	s.expectOrder("CREATE widgets.$NS.example.com", "CREATE early", "CREATE a-schema", "CREATE b-data", "CREATE settings")

	s.proxy.ClearLog()
	s.config.Wait, s.config.PreventRestart = false, true
	s.proxy.Once(writeOf("b-data"), faults.Before(func() { s.expectField(v1[3], "1", "status", "succeeded") }))
	s.proxy.Once(writeOf("settings"), faults.Before(func() { s.expectField(v1[2], "Succeeded", "status", "phase") }))
	s.apply(content("two")...)
	s.expectOrder("DELETE early", "CREATE early", "DELETE a-schema", "CREATE a-schema", "DELETE b-data", "CREATE b-data", "PATCH settings")
	s.expectWrites(2, "CREATE a-schema")
	s.destroy()
	s.expectGone(v1...)
}

func TestDeletePoliciesAndAFailedHook(t *testing.T) {
	s := newSubject(t)
	const times = "pre-install,post-install"
	content := func(secret string) []string {
		return []string{
			account(hookWith("hook-succeeded", "admission", times, 0)), job(hookWith("hook-succeeded", "create", "pre-install", 0), "busybox"),
			volumeClaim(hookWith("hook-succeeded", "data", "pre-install", 0)), hookSecret(hook("password", "pre-install", 0), secret),
			job(hookWith("hook-failed, hook-succeeded", "verify", "pre-install", 1), "busybox"), configMap("settings", ""),
		}
	}
	v1 := content("b25l")
	failing := slices.Clone(v1)
	failing[4] = strings.Replace(v1[4], "busybox", "crash", 1)
	expectError(t, s.try(failing...), "verify (line 5): the Job failed", "admission (post-install)")
	s.expectOrder("DELETE verify", "DELETE create", "DELETE admission")
	s.expectGone(v1[0], v1[1], v1[4], v1[5])

	// Only a Secret changes, so the Job that completed is not repeated.
	s.proxy.ClearLog()
	failing[3] = content("dHdv")[3]
	expectError(t, s.try(failing...), "the Job failed")
	s.expectOrder("CREATE admission", "CREATE verify")
	s.expectWrites(0, "CREATE create")
	s.expectField(v1[3], "dHdv", "data", "key")

	s.proxy.ClearLog()
	s.apply(v1...)
	s.expectOrder("CREATE verify", "DELETE verify", "DELETE create", "DELETE admission", "CREATE settings")
	s.expectWrites(2, "CREATE admission")
	s.expectGone(v1[0], v1[1], v1[4])
	s.expectClaimed(v1[2], v1[3], v1[5])
}

func TestAFailedPodRunsAgain(t *testing.T) {
	s := newSubject(t)
	s.deploy(account("default"))
	content := []string{hookPod(hook("migrate", "pre-install", 0), "crash"), configMap("settings", "")}
	expectError(t, s.try(content...), "the pod failed")
	s.expectClaimed(content[0])
	expectError(t, s.try(content...), "the pod failed")
	s.expectWrites(2, "CREATE migrate")
	s.expectGone(content[1])
}

func TestAKilledApplyWaitsForTheHookThatItStarted(t *testing.T) {
	s := newSubject(t)
	const times = "pre-upgrade,post-upgrade"
	content := func(version string) []string {
		return []string{
			configMap("settings", "version: "+version), account(hookWith("hook-succeeded", "account", times, 0)),
			job(hookWith("hook-succeeded", "before", "pre-upgrade", 1), "busybox"), job(hookWith("hook-succeeded", "migrate", "post-upgrade", 1), "never"),
		}
	}
	s.apply(content("one")...)
	v2 := content("two")
	expectError(t, s.tryIn(s.killedAt("migrate"), v2...))
	s.expectClaimed(v2[1], v2[3])

	s.expectHooks(s.plan(v2...), "post-upgrade account", "post-upgrade migrate")
	uid := s.live(v2[1]).GetUID()
	s.proxy.Once(writeOf("migrate"), faults.Before(func() {
		s.expectField(v2[1], string(uid), "metadata", "uid")
		s.finish("migrate")
	}))
	s.apply(v2...)
	s.expectWrites(1, "CREATE before")
	s.expectWrites(1, "DELETE migrate")
	s.expectGone(v2[1:]...)
}

func TestNoHookRunsAfterALostState(t *testing.T) {
	s := newSubject(t)
	content := func(version, password string) []string {
		return []string{
			configMap("settings", "version: "+version), hookSecret(hook("password", "pre-install", 0), password),
			job(hook("seed", "post-install,post-upgrade", 0), "busybox:"+version),
		}
	}
	s.apply(content("one", "b25l")...)
	s.apply(content("two", "b25l")...)
	s.proxy.ClearLog()
	latest := content("three", "dHdv")

	s.forget()
	s.importIt()
	s.apply(latest...)
	s.forget()
	s.apply(latest...)
	s.expectWrites(0, "DELETE seed")
	s.expectField(latest[1], "b25l", "data", "key")

	s.apply(content("four", "dHdv")...)
	s.expectOrder("DELETE seed")
}

func TestAHookThatShouldStay(t *testing.T) {
	s := newSubject(t)
	password, settings := hookSecret(hook("password", "pre-install", 0), "b25l"), configMap("settings", "")
	migrate := job(hook("migrate", "pre-upgrade", 0), "busybox")
	s.apply(password, settings, migrate)
	s.kubectl("delete", "secret/password")
	s.expectSteps(s.plan(password, settings, migrate), "create password")
	s.apply(password, settings, migrate)

	edited := strings.Replace(password, "b25l", "dHdv", 1)
	if p := s.plan(edited, settings, migrate); len(p.IdleHooks) != 1 || p.IdleHooks[0].Name != "password" {
		t.Errorf("the hooks that do not run are %v", p.IdleHooks)
	}
	s.apply(settings, migrate)
	s.expectUnclaimed(password)
}

func TestAnObjectThatIsBothAHookAndAMember(t *testing.T) {
	s := newSubject(t)
	content := []string{
		account(hookWith("hook-succeeded", "shared", "pre-install,pre-upgrade,pre-delete", -1)), account("shared, labels: {a: b}"),
		job(hook("step", "pre-install", 0), "busybox:1"), job(hook("step", "post-install", 0), "busybox:2"), configMap("settings", ""),
	}
	s.apply(content...)
	s.expectOrder("CREATE shared", "CREATE step", "CREATE settings", "DELETE step")
	s.expectField(content[1], "b", "metadata", "labels", "a")
	s.expectWrites(2, "CREATE step")

	// An edit of an object's second document is an upgrade too.
	content[3] = job(hook("step", "post-upgrade", 0), "busybox:3")
	s.apply(content...)
	s.expectWrites(3, "CREATE step")
	s.expectWrites(0, "DELETE shared")
	s.destroy()
	s.expectGone(content...)
}

func TestNoInstallHookRunsWhenAWorkloadIsAdopted(t *testing.T) {
	s := newSubject(t)
	v1 := chart("nginx:1")
	s.deploy(v1[0], job("migrate", "busybox"), v1[6])
	s.expectSteps(s.plan(v1...), "adopt web")
	s.apply(v1...)

	// Of the two Jobs, only one is the run of a hook.
	s.refuse(chart("nginx:2"), "migrate (line 6): this hook cannot run")
	s.kubectl("delete", "job/migrate")
	s.apply(chart("nginx:2")...)
	s.expectWrites(1, "DELETE upgraded")
}

func TestNoInstallHookRunsForAReleaseOfHelm(t *testing.T) {
	s := newSubject(t)
	content := func(password string) []string {
		return []string{
			hookSecret(hook("password", "pre-install", 0), password), job(hook("seed", "post-install", 0), "busybox"),
			job(hook("migrate", "pre-upgrade", 0), "busybox"),
		}
	}
	folder := t.TempDir()
	s.must(os.Mkdir(filepath.Join(folder, "templates"), 0o700))
	s.must(os.WriteFile(filepath.Join(folder, "Chart.yaml"), []byte("{apiVersion: v2, name: addon, version: 1.0.0}"), 0o600))
	s.must(os.WriteFile(filepath.Join(folder, "templates", "all.yaml"), []byte("# A hook\n"+strings.Join(content("b25l"), "\n---\n# A hook\n")), 0o600))
	s.cluster.Helm(t, "install", "addon", folder, "--namespace", s.ns)

	s.config.HelmRelease, s.config.Upgrade = "addon", true
	s.expectHooks(s.plan(content("dHdv")...), "pre-upgrade migrate")
	s.config.Upgrade = false
	s.apply(content("dHdv")...)
	s.forget()
	s.apply(content("dHdv")...)
	s.expectWrites(0, "CREATE seed")
	s.expectField(content("")[0], "b25l", "data", "key")

	s.kubectl("delete", "secret/password")
	s.expectSteps(s.plan(content("dHdv")...), "create password")
}

func withDeleteHooks(image string) []string {
	return []string{
		configMap("settings", ""), hookSecret(hook("token", "pre-delete", -1), "c2VjcmV0"), job(hook("drain", "pre-delete", 0), "busybox"),
		job(hook("export", "pre-delete", 1), image), job(hook("sweep", "post-delete", 0), "never"),
	}
}

func TestDeleteHooksContinueAfterAKill(t *testing.T) {
	s := newSubject(t)
	content := withDeleteHooks("busybox")
	s.apply(content...)
	s.expectGone(content[1:]...)
	s.kubectl("delete", "secret/ensure-hooks-addon")
	if s.refresh(); s.state.Pending == "" {
		t.Error("the plan is empty, though the delete hooks are gone")
	}
	s.apply(content...)

	s.applied.Documents = s.applied.Documents[:1] // A destroy does not get them from the state.
	s.expectHooks(s.planDestroy(), "pre-delete token", "pre-delete drain", "pre-delete export", "post-delete sweep")
	expectError(t, s.destroyIn(s.killedAt("export")))
	s.expectClaimed(content[0])
	expectError(t, s.destroyIn(s.killedAt("sweep")))
	s.expectOrder("CREATE token", "CREATE drain", "CREATE export", "DELETE settings", "CREATE sweep")
	s.finish("sweep")
	s.destroy()
	for _, name := range []string{"drain", "export", "sweep"} {
		s.expectWrites(1, "DELETE "+name)
	}
	s.expectGone(append(content, hookStore, inventory)...)
}

func TestAFailedDeleteHookDeletesNothing(t *testing.T) {
	s := newSubject(t)
	content := withDeleteHooks("crash")
	s.apply(content...)
	expectError(t, s.destroyIn(t.Context()), "export: the Job failed", "sweep (post-delete)")
	expectError(t, s.destroyIn(t.Context()), "export: the Job failed")
	s.expectWrites(1, "CREATE drain")
	s.expectWrites(2, "CREATE export")
	s.expectClaimed(content[0])

	s.kubectl("delete", "secret/ensure-hooks-addon")
	s.destroy()
	s.expectGone(append(content, inventory)...)
}

func TestNoDeleteHookRunsIfMembersStay(t *testing.T) {
	for name, prepare := range map[string]func(*subject){
		"released": func(s *subject) { s.config.Policy.OnDestroy = adopt.Release },
		"adopted":  func(s *subject) { s.deploy(configMap("settings", "")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			prepare(s)
			s.apply(withDeleteHooks("busybox")...)
			if p := s.planDestroy(); len(p.Hooks) > 0 || p.NoDeleteHooks == "" {
				t.Errorf("the plan is %+v", p)
			}
			expectError(t, s.destroyIn(s.killedAt("settings")))
			s.destroy()
			s.expectWrites(0, "CREATE drain")
			s.expectGone(hookStore, inventory)
		})
	}
}

func TestDeleteHooksLeaveAnotherSecretAlone(t *testing.T) {
	s := newSubject(t)
	s.deploy(hookStore)
	s.refuse(withDeleteHooks("busybox"), "another Secret has that name")
}
