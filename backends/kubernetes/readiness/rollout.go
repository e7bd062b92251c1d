package readiness

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Lister lists the objects of one kind, in the object's namespace, by label selector.
type Lister func(ctx context.Context, selector string) ([]unstructured.Unstructured, error)

// Options say what a [Rollout] waits for, and how it finds pods.
type Options struct {
	Goal Goal
	// Grace is how long a pod may back off before the rollout fails.
	Grace time.Duration
	// PromisesReady makes the object wait for a Ready condition that it does not have yet.
	PromisesReady bool
	// ControllersRun, if set, holds back the start of the [SilenceLimit] while it reports false.
	ControllersRun func() bool

	ListPods, ListReplicaSets Lister
}

// podChecks paces the requests for pods, which start only once a wait is slow.
type podChecks struct{ started, last time.Time }

func (p *podChecks) due() bool {
	const first, shortest, longest = 2 * time.Second, time.Second, 5 * time.Second
	elapsed := time.Since(p.started)
	if elapsed < first || time.Since(p.last) < min(max(elapsed/4, shortest), longest) {
		return false
	}
	p.last = time.Now()
	return true
}

// Rollout is what a wait has learned so far.
type Rollout struct {
	options Options
	seen    string
	// oldDeadline tells a progress deadline that passed before this write.
	oldDeadline condition

	checks        podChecks
	podSelector   string
	podGeneration int64 // The generation that podSelector is for.
	pods          problem
	progress      string
	backOffSince  time.Time

	silentSince time.Time
	unanswered  bool
}

// NewRollout starts from the object as a write left it.
func NewRollout(written *unstructured.Unstructured, options Options) *Rollout {
	return &Rollout{options: options, checks: podChecks{started: time.Now()}, oldDeadline: conditionOf(written, "Progressing")}
}

// Seen describes the last observation.
func (r *Rollout) Seen() string { return r.seen }

// Observe judges the object as it is now, together with its newest pods.
func (r *Rollout) Observe(ctx context.Context, o *unstructured.Unstructured) State {
	status := Compute(o, r.options.Goal)
	if status.State == Ready && r.options.PromisesReady {
		status = r.awaitPromise(o, status)
	}
	r.seen = status.Text
	if status.State == Ready {
		return Ready
	}
	worst := r.diagnose(ctx, o, status.State == Failed)
	r.seen = join("; ", r.seen, worst.text)
	if worst.severity < restarted || status.Text != r.progress {
		r.backOffSince, r.progress = time.Time{}, status.Text
	}
	if worst.severity >= restarted && r.backOffSince.IsZero() {
		r.backOffSince = time.Now()
	}
	switch grace := r.options.Grace; {
	case worst.severity == fatal || status.State == Failed:
		return Failed
	case worst.severity == backOff && time.Since(r.backOffSince) >= grace:
		r.seen += fmt.Sprintf(" (no recovery in %s)", grace)
		return Failed
	}
	return Pending
}

// diagnose returns the worst that is wrong with the object and its newest pods.
func (r *Rollout) diagnose(ctx context.Context, o *unstructured.Unstructured, failed bool) problem {
	ref := object.RefOf(o.Object)
	switch {
	case ref.Is("", "Pod"):
		return problemOfPod(o)
	case !runsPods(ref), ref.IsWorkload() && object.Int(o.Object, "status", "observedGeneration") < o.GetGeneration():
		return problem{}
	}
	var own problem
	if c := conditionOf(o, "ReplicaFailure"); c.isTrue() {
		own = problem{backOff, c.cause()}
	}
	if c := conditionOf(o, "Progressing"); c.reason == "ProgressDeadlineExceeded" {
		severity := fatal
		if c == r.oldDeadline { // The cause may have been fixed since.
			severity = backOff
		}
		own = own.and(problem{severity, c.cause()})
	}
	if !failed && own.severity != fatal && !r.checks.due() {
		return r.pods.and(own)
	}
	// Without permission to list pods, the wait goes on. When a Job fails, Kubernetes
	// deletes the pods that were restarting, so what they last said is kept.
	pods, err := r.newestPods(ctx, o)
	if found := worstProblem(ref, pods); err == nil && (found.text != "" || !failed) {
		r.pods = found
	}
	return r.pods.and(own)
}

func runsPods(ref object.Ref) bool {
	return ref.IsWorkload() || ref.IsJob() || ref.Is("apps", "ReplicaSet")
}

// newestPods leaves out the pods of older revisions. Those may be broken:
// that is what the rollout is fixing.
func (r *Rollout) newestPods(ctx context.Context, o *unstructured.Unstructured) ([]unstructured.Unstructured, error) {
	if r.podSelector == "" || r.podGeneration != o.GetGeneration() {
		selector, err := r.newestSelector(ctx, o)
		if err != nil {
			return nil, err
		}
		r.podSelector, r.podGeneration = selector, o.GetGeneration()
	}
	return r.options.ListPods(ctx, r.podSelector)
}

func (r *Rollout) newestSelector(ctx context.Context, o *unstructured.Unstructured) (string, error) {
	selector, err := selectorOf(o)
	if err != nil {
		return "", err
	}
	narrowed := func(label, value string) (string, error) {
		return selector + "," + labels.Set{label: value}.String(), nil
	}
	switch o.GetKind() {
	case "StatefulSet":
		return narrowed("controller-revision-hash", object.String(o.Object, "status", "updateRevision"))
	case "DaemonSet":
		return narrowed("pod-template-generation", o.GetAnnotations()["deprecated.daemonset.template.generation"])
	case "Job", "ReplicaSet":
		return selector, nil
	}
	const revision = "deployment.kubernetes.io/revision"
	sets, err := r.options.ListReplicaSets(ctx, selector)
	if err != nil {
		return "", err
	}
	for i := range sets {
		if set := &sets[i]; metav1.IsControlledBy(set, o) && set.GetAnnotations()[revision] == o.GetAnnotations()[revision] {
			return narrowed("pod-template-hash", set.GetLabels()["pod-template-hash"])
		}
	}
	return "", errors.New("it has no ReplicaSet yet")
}

// selectorOf returns the label selector for all the pods of an object that runs some.
func selectorOf(o *unstructured.Unstructured) (string, error) {
	var declared metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(o.Object, "spec", "selector"), &declared); err != nil {
		return "", err
	}
	selector, err := metav1.LabelSelectorAsSelector(&declared)
	if err != nil {
		return "", err
	}
	return selector.String(), nil
}
