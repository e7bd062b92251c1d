package apply_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestAFailedRolloutNamesItsCause(t *testing.T) {
	t.Parallel()
	for image, c := range map[string]struct {
		grace time.Duration
		want  []string
	}{
		"missing:1":   {time.Second, []string{"pod web-", "container app", "ImagePullBackOff", "missing:1", "no recovery in 1s"}},
		"crash":       {2 * time.Second, []string{"pod web-", "container app", "no recovery in 2s"}},
		"configerror": {0, []string{"CreateContainerConfigError"}},
		"invalid":     {time.Hour, []string{"pod web-", "container app", "InvalidImageName", "!no recovery"}},
	} {
		t.Run(image, func(t *testing.T) {
			s := newSubject(t)
			s.options.Goal.Grace = c.grace
			expectError(t, s.try(web{image: image}), c.want...)
		})
	}
}

func TestAProgressDeadlineEndsTheWaitAndNamesThePod(t *testing.T) {
	s := newSubject(t)
	s.options.Goal.Grace = 0 // An autoscaler may yet find the pod a node, so this does not apply.
	expectError(t, s.try(web{image: "unschedulable", spec: "progressDeadlineSeconds: 3"}),
		"ProgressDeadlineExceeded", "pod web-", "Unschedulable", "!no recovery")

	s.options.Goal.Grace = time.Minute
	s.cluster.Kubelet.Treat(s.ns, "unschedulable", "slow:1s")
	s.apply(web{image: "unschedulable", spec: "progressDeadlineSeconds: 3"}) // The old deadline is not this wait's.
}

func TestAFullQuotaIsNamed(t *testing.T) {
	s := newSubject(t)
	s.kubectl("create", "quota", "none", "--hard=pods=0")
	s.options.Goal.Grace = time.Second
	expectError(t, s.try(web{}), "FailedCreate", "quota")
}

func TestABackOffThatHealsWithinItsGrace(t *testing.T) {
	s := newSubject(t)
	s.proxy.Once(faults.On("GET", "/pods"), faults.After(func() { s.cluster.Kubelet.Heal(s.ns, "missing") }))
	s.apply(web{image: "missing"})
}

func TestOldBrokenPodsDoNotFailTheFix(t *testing.T) {
	s := newSubject(t)
	s.options.Goal.Grace = 0
	expectError(t, s.try(web{image: "invalid"}), "InvalidImageName")
	s.apply(web{image: "slow:4s"})
}

func TestAFailedJobOrPodGivesItsExitCode(t *testing.T) {
	s := newSubject(t)
	const pod = "spec: {restartPolicy: Never, containers: [{name: app, image: crash}]}"
	err := s.declare("batch/v1 Job migrate spec: {backoffLimit: 0, template: {" + pod + "}}").create(t.Context())
	expectError(t, err, "the Job failed: BackoffLimitExceeded", "container app: ended with exit code 1 (Error)", "!not ready")
	if _, ok := errors.AsType[*apply.JobFailedError](err); !ok {
		t.Errorf("got a %T", err)
	}
	expectError(t, s.declare("v1 Pod once "+pod).create(t.Context()), "the pod failed", "exit code 1")
}

func TestAnOnDeleteDaemonSetDoesNotWaitForOldPods(t *testing.T) {
	s := newSubject(t)
	const daemons = "apps/v1 DaemonSet agent spec: {updateStrategy: {type: OnDelete}, selector: {matchLabels: {app: a}}, " +
		"template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: %s}]}}}"
	s.ensure(fmt.Sprintf(daemons, "first"))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s.must(s.declare(fmt.Sprintf(daemons, "second")).create(ctx))
	if pods := s.cluster.Pods(t, s.ns); len(pods) == 0 || pods[0].Spec.Containers[0].Image != "first" {
		t.Errorf("want the old pods: %v", pods)
	}
}

func TestAWaitHidesSecretsBeforeItCutsOrLogsAText(t *testing.T) {
	s := newSubject(t)
	secret := strings.Repeat("hunter2", 200)
	s.proxy.Always(faults.On("GET", "/pods"), faults.Reply(200, "application/json", `{"kind":"PodList","items":[{"status":{
		"containerStatuses":[{"state":{"waiting":{"reason":"CreateContainerError","message":"bad value `+secret+`"}}}]}}]}`))
	s.options.Goal.Grace = time.Second
	var log string
	ctx := wait.WithProgress(t.Context(), func(line string) { log += line + "\n" })
	_, err := s.resource(s.content(web{image: "never", container: "env: [{name: PASSWORD, value: " + secret + "}]"})).Create(ctx)
	expectError(t, err, "bad value (hidden)", "!hunter2")
	expectText(t, log, "bad value (hidden)", "!hunter2")
}

func TestTheWaitFollowsAWatch(t *testing.T) {
	s := newSubject(t)
	s.must(s.try(web{image: "slow:3s"}))
	if reads := s.proxy.Count(faults.On("GET", "/deployments/web")); reads != 1 || s.proxy.Count(faults.Watches) != 1 {
		t.Errorf("want one read before the create, and one watch: %v", s.proxy.Requests())
	}
}

func TestTheWaitPollsWithoutAWatch(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*subject){
		"forbidden": func(s *subject) {
			s.connect(s.cluster.User(s.t, s.ns, kubetest.Rule("apps", "deployments", "get", "create", "delete")))
		},
		"cut": func(s *subject) { s.proxy.Always(faults.Watches, faults.Reset()) },
		"expired": func(s *subject) {
			s.proxy.Always(faults.Watches, faults.Reply(200, "application/json", `{"type":"ERROR"}`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			arrange(s)
			s.apply(web{image: "slow:3s"})
			if len(s.cluster.Kubelet.ReadyTimes(s.ns)) != 1 {
				t.Error("it returned before the pod was ready")
			}
			_, _, err := s.resource(s.prior).Destroy(t.Context(), s.record)
			if s.must(err); s.live() != nil {
				t.Error("it returned before the Deployment was gone")
			}
		})
	}
}

func TestARollbackDuringTheWaitIsNotSuccess(t *testing.T) {
	s := newSubject(t)
	s.apply(web{})
	s.proxy.Once(faults.On("GET", "/pods"), faults.Before(func() {
		if _, err := s.cluster.RunKubectl(t.Context(), "", "-n", s.ns, "rollout", "undo", "deployment/web"); err != nil {
			t.Error(err)
		}
	}))
	expectError(t, s.try(web{image: "never"}), "someone changed spec.template.spec.containers[name=app].image")
}

func TestACancelledWaitSaysWhatItLastSaw(t *testing.T) {
	s := newSubject(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.proxy.Once(faults.Skip(1, faults.On("GET", "/pods")), faults.Before(cancel))
	result, err := s.resource(s.content(web{image: "unschedulable"})).Create(ctx)
	expectError(t, err, "interrupted", "0 of 1 pods are ready", "pod web-", "Unschedulable")
	if !result.Keep || !errors.Is(err, context.Canceled) {
		t.Errorf("keep %t, error %v", result.Keep, err)
	}
}

func TestTheWaitOutlastsARestartOfTheAPIServer(t *testing.T) {
	t.Parallel()
	s := &subject{t: t, cluster: kubetest.New(t, kubetest.Options{}), options: apply.Spec{Goal: apply.Goal{Wait: true, Grace: time.Minute}}}
	s.ns = s.cluster.Namespace(t)
	s.connect(s.cluster.Access)
	s.proxy.Once(faults.On("GET", "/pods"), faults.Before(func() {
		if err := s.cluster.RestartAPIServer(t.Context()); err != nil {
			t.Error(err)
		}
		s.cluster.Kubelet.Heal(s.ns, "never")
	}))
	s.apply(web{image: "never"})
	if writes := s.proxy.Requests(faults.Writes); len(writes) != 2 {
		t.Errorf("want one create, and the end of its unfinished mark: %v", writes)
	}
}
