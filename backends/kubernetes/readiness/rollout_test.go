package readiness

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	selects = `spec: {replicas: 1, selector: {matchLabels: {app: web}}}`
	crashed = `lastState: {terminated: {exitCode: 1, reason: Error}}`
)

func pod(phase, container string) string {
	return `Pod metadata: {name: p}, status: {phase: ` + phase + `, containerStatuses: [{name: app, ` + container + `}]}`
}

func listing(t *testing.T, objects ...string) Lister {
	return func(context.Context, string) (items []unstructured.Unstructured, _ error) {
		for _, text := range objects {
			items = append(items, *parse(t, text))
		}
		return items, nil
	}
}

func TestWhenAProblemEndsTheWait(t *testing.T) {
	const (
		set       = `StatefulSet ` + selects + `, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}`
		waiting   = "0 of 1 pods are ready"
		app       = "; pod p, container app: "
		failedJob = `Job ` + selects + `, status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`
		never     = time.Hour
	)
	loop := pod("Running", `state: {waiting: {reason: CrashLoopBackOff}}, `+crashed)
	looped := app + "CrashLoopBackOff; it last ended with exit code 1 (Error) (no recovery in 1m0s)"
	killed := pod("Failed", `state: {terminated: {exitCode: 137, reason: OOMKilled, message: its log}}`)
	for name, c := range map[string]struct {
		object, pod string
		failsAfter  time.Duration
		want        string
	}{
		"a bad image name":      {set, pod("Pending", `state: {waiting: {reason: InvalidImageName}}`), 2 * time.Second, waiting + app + "InvalidImageName"},
		"a crash loop":          {set, loop, 62 * time.Second, waiting + looped},
		"between two crashes":   {set, pod("Running", `state: {terminated: {exitCode: 1}}, `+crashed), 62 * time.Second, waiting + app + "restarted after exit code 1 (Error) (no recovery in 1m0s)"},
		"running after a crash": {set, pod("Running", `state: {running: {}}, `+crashed), never, waiting + app + "restarted after exit code 1 (Error)"},
		"an evicted pod":        {set, pod("Failed", `state: {terminated: {exitCode: 137}}, `+crashed), never, waiting},
		"no node":               {set, `Pod metadata: {name: p}, status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, never, waiting + "; pod p: Unschedulable"},
		"a Pod that crashes":    {loop, "", time.Minute, "it is running, but is not ready" + looped},
		"a Pod that failed":     {killed, "", 0, "the pod failed" + app + "ended with exit code 137 (OOMKilled)"},
		"a Job that retries":    {`Job ` + selects, killed, never, "it has not completed yet" + app + "ended with exit code 137 (OOMKilled)"},
		"a Job that failed":     {failedJob, killed, 0, "BackoffLimitExceeded" + app + "ended with exit code 137 (OOMKilled)"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, started := parse(t, c.object), time.Now()
				r := NewRollout(o, Options{Grace: time.Minute, ListPods: listing(t, c.pod)})
				for r.Observe(t.Context(), o) == Pending && time.Since(started) < never {
					time.Sleep(time.Second)
				}
				if took := time.Since(started); took != c.failsAfter || r.Seen() != c.want {
					t.Errorf("after %s: %s\nwant %s: %s", took, r.Seen(), c.failsAfter, c.want)
				}
			})
		})
	}
}

func TestAStuckDeletionSaysWhatItWaitsFor(t *testing.T) {
	pods := listing(t, `Pod metadata: {name: web-1, finalizers: [example.com/drain]}, spec: {nodeName: n1}`)
	for text, want := range map[string]string{
		`ConfigMap metadata: {finalizers: [example.com/hold]}`:                                                                                              `it waits for the finalizer "example.com/hold"`,
		`PersistentVolumeClaim metadata: {finalizers: [kubernetes.io/pvc-protection]}`:                                                                      "a pod still uses it",
		`Namespace spec: {finalizers: [kubernetes]}, status: {conditions: [{status: "False", message: fine}, {status: "True", message: 1 widget remains}]}`: "1 widget remains",
		`Deployment metadata: {finalizers: [foregroundDeletion]}, ` + selects: `1 pod is still there: pod web-1, on node n1, ` +
			`and it waits for the finalizer "example.com/drain"; it waits for the objects that it owns`,
	} {
		synctest.Test(t, func(t *testing.T) {
			d := NewDeletion(pods)
			time.Sleep(2 * time.Second)
			if got := d.Describe(t.Context(), parse(t, text)); got != "it is being deleted; "+want {
				t.Errorf("%s:\n got %s\nwant %s", text, got, want)
			}
		})
	}
}
