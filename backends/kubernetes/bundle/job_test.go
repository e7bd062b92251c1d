package bundle_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

func TestAJobRunsOnceForEachChange(t *testing.T) {
	s := newSubject(t)
	const ttl = "ttlSecondsAfterFinished: 0"
	brief := job("brief", "busybox:1", ttl)
	expectError(t, s.try(brief, job("plain", "crash")), "plain (line 2): the Job failed")
	kubetest.Eventually(t, "the Job's removal", func() bool { return s.live(brief) == nil })
	s.expectSteps(s.plan(brief, job("plain", "crash")), "replace plain")

	s.apply(brief, job("plain", "busybox:1"))
	s.apply(brief, job("plain", "busybox:1"), configMap("other", ""))
	s.expectWrites(1, "CREATE brief")
	s.expectWrites(2, "CREATE plain")

	changed := []string{job("brief", "busybox:2", ttl), job("plain, labels: {a: b}", "busybox:1")}
	s.expectSteps(s.plan(changed...), "create brief", "replace plain", "delete other")
	s.apply(changed...)
	s.expectWrites(2, "CREATE brief")
	s.expectWrites(3, "CREATE plain")
}

func TestAnAdoptedJobIsReplacedOnlyIfPruneWouldDeleteIt(t *testing.T) {
	s := newSubject(t)
	s.deploy(job("theirs", "busybox:1"))
	s.apply(job("theirs", "busybox:1"))
	s.refuse([]string{job("theirs", "busybox:2")}, "spec.template")
	s.config.Prune = bundle.PruneAll
	s.apply(job("theirs", "busybox:2"))
	s.expectWrites(1, "DELETE theirs")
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
	if len(p.SkippedHooks) != 2 {
		t.Errorf("the skipped hooks are %v", p.SkippedHooks)
	}
	s.proxy.Once(writeOf("second"), faults.Before(func() { s.expectField(v1[3], "1", "status", "succeeded") }))
	s.proxy.Once(writeOf("web"), faults.Before(func() { s.expectField(v1[2], "1", "status", "succeeded") }))
	s.proxy.Once(writeOf("installed"), faults.Before(func() { s.expectField(v1[0], "1", "status", "availableReplicas") }))
	s.apply(v1...)
	s.expectOrder("CREATE hook-settings", "CREATE first", "CREATE second", "CREATE web", "CREATE installed")

	// Repairing drift is no upgrade.
	s.kubectl("delete", "deployment/web", "job/installed")
	s.expectSteps(s.plan(v1...), "create web")

	// A hook that has completed does not run again when a failed upgrade continues.
	s.proxy.ClearLog()
	s.proxy.Once(writeOf("web"), faults.Status(403))
	expectError(t, s.try(chart("nginx:2")...), "web (line 1)")
	s.apply(chart("nginx:2")...)
	s.expectOrder("CREATE migrate", "CREATE web", "CREATE upgraded")
	s.expectWrites(1, "CREATE migrate")
	s.expectWrites(0, "CREATE installed")

	s.expectSteps(s.plan(chart("nginx:3")...), "change web", "change hook-settings", "replace migrate", "replace upgraded")
	s.destroy()
	s.expectGone(v1...)
	s.expectWrites(0, "CREATE clean-up")
}

func TestNoInstallHookRunsWhenAWorkloadIsAdopted(t *testing.T) {
	s := newSubject(t)
	v1 := chart("nginx:1")
	s.deploy(v1[0], v1[5])
	s.expectSteps(s.plan(v1...), "adopt web")
	s.apply(v1...)
	s.kubectl("wait", "--for=condition=Complete", "job/migrate")
	s.refuse(chart("nginx:2"), "migrate (line 6): this hook has already run")
}
