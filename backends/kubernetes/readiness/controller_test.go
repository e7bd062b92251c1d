package readiness

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOnlyAColumnForTheReadyConditionIsAPromise(t *testing.T) {
	for column, want := range map[string]bool{
		`.status.conditions[?(@.type=="Ready")].status`: true, `.status.conditions[?(@.type == 'Ready')].reason`: true,
		`.status.conditions[?(@.type=="ReadyToUse")].status`: false, ".status.readyReplicas": false,
	} {
		if got := PromisesReady([]string{".spec.size", column}); got != want {
			t.Errorf("%s: got %t", column, got)
		}
	}
}

func TestAPromisedConditionIsWaitedFor(t *testing.T) {
	const never = time.Hour
	widget := func(fields string) *unstructured.Unstructured {
		o := parse(t, "Widget "+fields)
		o.SetAPIVersion("example.com/v1")
		return o
	}
	condition := func(kind string) string { return `status: {conditions: [{type: ` + kind + `, status: "True"}]}` }
	for name, c := range map[string]struct {
		later                          string // The object, from the tenth second.
		controllersRunAfter, endsAfter time.Duration
		want                           State
		unanswered                     bool
	}{
		"it becomes ready":         {condition("Ready"), 0, 10 * time.Second, Ready, false},
		"it is refused":            {condition("Stalled"), 0, 10 * time.Second, Failed, false},
		"its controller is slow":   {"status: {phase: Starting}", 0, never, Pending, false},
		"nobody answers":           {"spec: {}", 0, SilenceLimit, Ready, true},
		"it has only a default":    {"metadata: {managedFields: [{fieldsV1: {f:spec: {}}}]}, status: {phase: New}", 0, SilenceLimit, Ready, true},
		"its controller runs late": {"spec: {}", time.Minute, time.Minute + SilenceLimit, Ready, true},
	} {
		o, later := widget("spec: {}"), widget(c.later)
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			r := NewRollout(o, Options{PromisesReady: true, ControllersRun: func() bool { return time.Since(started) >= c.controllersRunAfter }})
			state := r.Observe(t.Context(), o)
			for state == Pending && time.Since(started) < never {
				if time.Sleep(time.Second); time.Since(started) >= 10*time.Second {
					o = later
				}
				state = r.Observe(t.Context(), o)
			}
			if took := time.Since(started); state != c.want || took != c.endsAfter || r.Unanswered() != c.unanswered {
				t.Errorf("%s: %s after %s, and unanswered is %t", name, state, took, r.Unanswered())
			}
		})
	}
}
