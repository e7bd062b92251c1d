package readiness

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

type severity int

const (
	none      severity = iota
	slow               // Worth naming, but an autoscaler, say, may take minutes to fix it.
	restarted          // It runs again after a crash. The grace runs on, but only another crash ends the wait.
	backOff            // Kubernetes keeps retrying. It ends the wait after the grace.
	fatal              // It cannot heal.
)

// podProblem is something that holds a rollout up.
type podProblem struct {
	severity severity
	text     string
}

func (t podProblem) and(other podProblem) podProblem {
	return podProblem{max(t.severity, other.severity), strings.Trim(t.text+"; "+other.text, "; ")}
}

var waitingReasons = map[string]severity{
	"InvalidImageName": fatal, "ErrImageNeverPull": fatal,
	"ErrImagePull": backOff, "ImagePullBackOff": backOff, "CrashLoopBackOff": backOff,
	"CreateContainerConfigError": backOff, "CreateContainerError": backOff, "RunContainerError": backOff,
}

// examinePods returns the worst trouble among the pods of the newest revision.
// Older ones may well be broken: that is what the rollout is fixing.
func (r *Rollout) examinePods(ctx context.Context, o *unstructured.Unstructured) (podProblem, error) {
	ref := object.RefOf(o.Object)
	if ref.Is("", "Pod") {
		return problemOfPod(o), nil
	}
	if !ref.IsWorkload() && !ref.Is("batch", "Job") {
		return podProblem{}, nil
	}
	if r.podSelector == "" || r.podsOf != o.GetGeneration() {
		selector, err := r.newestPods(ctx, o)
		if err != nil {
			return podProblem{}, err
		}
		r.podSelector, r.podsOf = selector, o.GetGeneration()
	}
	items, err := r.options.ListPods(ctx, r.podSelector)
	var worst podProblem
	for i := range items {
		// An evicted pod lingers, though another has taken its place.
		replaced := items[i].GetDeletionTimestamp() != nil || ref.IsWorkload() && object.String(items[i].Object, "status", "phase") == "Failed"
		if found := problemOfPod(&items[i]); found.severity > worst.severity && !replaced {
			worst = found
		}
	}
	return worst, err
}

// newestPods returns a label selector for the pods of the object's newest revision.
func (r *Rollout) newestPods(ctx context.Context, o *unstructured.Unstructured) (string, error) {
	content, _, _ := unstructured.NestedMap(o.Object, "spec", "selector")
	var declared metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &declared); err != nil {
		return "", err
	}
	selector, err := metav1.LabelSelectorAsSelector(&declared)
	if err != nil {
		return "", err
	}
	narrowed := func(label, value string) (string, error) {
		return selector.String() + "," + labels.Set{label: value}.String(), nil
	}
	switch o.GetKind() {
	case "StatefulSet":
		return narrowed("controller-revision-hash", object.String(o.Object, "status", "updateRevision"))
	case "DaemonSet":
		return narrowed("pod-template-generation", o.GetAnnotations()["deprecated.daemonset.template.generation"])
	case "Job":
		return selector.String(), nil
	}
	const revision = "deployment.kubernetes.io/revision"
	sets, err := r.options.ListReplicaSets(ctx, selector.String())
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

func problemOfPod(pod *unstructured.Unstructured) podProblem {
	name := "pod " + pod.GetName()
	if c := conditionOf(pod.Object, "PodScheduled"); c.status == "False" {
		return podProblem{slow, name + ": " + c.String()}
	}
	var worst podProblem
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		statuses, _, _ := unstructured.NestedFieldNoCopy(pod.Object, "status", list)
		for _, status := range object.MapsIn(statuses) {
			if found := problemOfContainer(status); found.severity > worst.severity {
				worst = podProblem{found.severity, fmt.Sprintf("%s, container %s: %s", name, object.String(status, "name"), found.text)}
			}
		}
	}
	return worst
}

func problemOfContainer(status map[string]any) podProblem {
	waiting := condition{reason: object.String(status, "state", "waiting", "reason"), message: object.String(status, "state", "waiting", "message")}
	if severity, known := waitingReasons[waiting.reason]; known {
		return podProblem{severity, waiting.String()}
	}
	exitCode, crashed, _ := unstructured.NestedInt64(status, "lastState", "terminated", "exitCode")
	switch {
	case status["ready"] == true || object.String(status, "state", "terminated", "reason") == "Completed":
		return podProblem{}
	case crashed:
		severity := backOff
		if _, running, _ := unstructured.NestedFieldNoCopy(status, "state", "running"); running {
			severity = restarted
		}
		return podProblem{severity, fmt.Sprintf("restarted after exit code %d (%s)", exitCode, object.String(status, "lastState", "terminated", "reason"))}
	case waiting.reason != "":
		return podProblem{slow, waiting.String()}
	}
	return podProblem{slow, "not ready"}
}
