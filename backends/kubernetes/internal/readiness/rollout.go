package readiness

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// Pods are looked at only once a rollout is slow enough to be in trouble.
const (
	firstDiagnosis   = 2 * time.Second
	longestDiagnosis = 5 * time.Second
)

// Lister lists the objects of one kind, in the rollout's namespace, by label selector.
type Lister func(ctx context.Context, selector string) ([]unstructured.Unstructured, error)

// Options say what a [Rollout] waits for, and how it finds pods.
type Options struct {
	WaitFor string
	// Grace is how long a pod may back off before the rollout fails.
	Grace time.Duration

	ListPods, ListReplicaSets Lister
}

// Rollout is what a wait has learnt so far.
type Rollout struct {
	options Options
	started time.Time
	seen    string
	// deadlineBefore tells a progress deadline that passed before this write.
	deadlineBefore condition

	diagnosed   time.Time
	podSelector string
	podsOf      int64 // The generation that podSelector is for.
	pods        podProblem
	progress    string
	backingOff  time.Time
}

// NewRollout starts from the object as a write left it.
func NewRollout(written *unstructured.Unstructured, options Options) *Rollout {
	return &Rollout{options: options, started: time.Now(), deadlineBefore: conditionOf(written.Object, "Progressing")}
}

// Seen describes the last observation.
func (r *Rollout) Seen() string { return r.seen }

// Observe judges the object as it is now, together with its newest pods.
func (r *Rollout) Observe(ctx context.Context, o *unstructured.Unstructured) State {
	v := Compute(o, r.options.WaitFor)
	r.seen = v.Text
	if v.State == Ready {
		return Ready
	}
	worst := r.diagnose(ctx, o, v.State == Failed)
	if worst.text != "" {
		r.seen += "; " + worst.text
	}
	if worst.severity < restarted || v.Text != r.progress {
		r.backingOff, r.progress = time.Time{}, v.Text
	}
	if worst.severity >= restarted && r.backingOff.IsZero() {
		r.backingOff = time.Now()
	}
	switch grace := r.options.Grace; {
	case worst.severity == fatal:
		return Failed
	case worst.severity == backOff && time.Since(r.backingOff) >= grace:
		r.seen += fmt.Sprintf(" (no recovery in %s)", grace)
		return Failed
	}
	return v.State
}

// diagnose returns the worst that is wrong with the object and its newest pods.
func (r *Rollout) diagnose(ctx context.Context, o *unstructured.Unstructured, now bool) podProblem {
	if object.Int(o.Object, "status", "observedGeneration") < o.GetGeneration() && object.RefOf(o.Object).IsWorkload() {
		return podProblem{}
	}
	var own podProblem
	if c := conditionOf(o.Object, "ReplicaFailure"); c.status == "True" {
		own = podProblem{backOff, c.String()}
	}
	if c := conditionOf(o.Object, "Progressing"); c.reason == "ProgressDeadlineExceeded" {
		severity := fatal
		if c == r.deadlineBefore { // The cause may have been fixed since.
			severity = backOff
		}
		own = own.and(podProblem{severity, c.String()})
	}
	elapsed := time.Since(r.started)
	due := elapsed >= firstDiagnosis && time.Since(r.diagnosed) >= min(max(elapsed/4, time.Second), longestDiagnosis)
	if now || due || own.severity == fatal {
		r.diagnosed = time.Now()
		// Diagnosis is a courtesy: without the right to list pods, the wait goes on.
		if found, err := r.examinePods(ctx, o); err == nil {
			r.pods = found
		}
	}
	return r.pods.and(own)
}
