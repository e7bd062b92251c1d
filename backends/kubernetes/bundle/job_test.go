package bundle_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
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

func TestAJobRunsAgainInARebuiltCluster(t *testing.T) {
	s := newSubject(t)
	content := []string{configMap("settings", ""), job("migrate", "busybox:1")}
	s.apply(content...)
	s.kubectl("delete", "job/migrate", "configmap/settings", "configmap/ensure-bundle-addon")
	s.deploy(content[0])
	s.expectSteps(s.plan(content...), "adopt settings", "create migrate")
}
