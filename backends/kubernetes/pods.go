package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

type severity int

const (
	fine      severity = iota
	slow               // Worth naming, but an autoscaler, say, may take minutes to mend it.
	restarted          // It runs again after a crash. The grace runs on, but only another crash ends the wait.
	backOff            // Kubernetes keeps retrying. It ends the wait after the grace.
	hopeless           // It cannot heal.
)

// trouble is something that holds a rollout up.
type trouble struct {
	severity severity
	text     string
}

func (t trouble) and(other trouble) trouble {
	return trouble{max(t.severity, other.severity), strings.Trim(t.text+"; "+other.text, "; ")}
}

var waitingReasons = map[string]severity{
	"InvalidImageName": hopeless, "ErrImageNeverPull": hopeless,
	"ErrImagePull": backOff, "ImagePullBackOff": backOff, "CrashLoopBackOff": backOff,
	"CreateContainerConfigError": backOff, "CreateContainerError": backOff, "RunContainerError": backOff,
}

// examinePods returns the worst trouble among the pods of the newest revision.
// Older ones may well be broken: that is what the rollout is mending.
func (r *rollout) examinePods(ctx context.Context, o *unstructured.Unstructured) (trouble, error) {
	ref := r.target.ref
	if ref.is("", "Pod") {
		return podTrouble(o), nil
	}
	if !ref.IsWorkload() && !ref.is("batch", "Job") {
		return trouble{}, nil
	}
	if r.podSelector == "" || r.podsOf != o.GetGeneration() {
		selector, err := r.newestPods(ctx, o)
		if err != nil {
			return trouble{}, err
		}
		r.podSelector, r.podsOf = selector, o.GetGeneration()
	}
	items, err := r.target.client.list(ctx, pods, ref.Namespace, r.podSelector)
	var worst trouble
	for i := range items {
		// An evicted pod lingers, though another has taken its place.
		replaced := items[i].GetDeletionTimestamp() != nil || ref.IsWorkload() && text(items[i].Object, "status", "phase") == "Failed"
		if found := podTrouble(&items[i]); found.severity > worst.severity && !replaced {
			worst = found
		}
	}
	return worst, err
}

// newestPods returns a label selector for the pods of the object's newest revision.
func (r *rollout) newestPods(ctx context.Context, o *unstructured.Unstructured) (string, error) {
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
		return narrowed("controller-revision-hash", text(o.Object, "status", "updateRevision"))
	case "DaemonSet":
		return narrowed("pod-template-generation", o.GetAnnotations()["deprecated.daemonset.template.generation"])
	case "Job":
		return selector.String(), nil
	}
	const revision = "deployment.kubernetes.io/revision"
	sets, err := r.target.client.list(ctx, replicaSets, o.GetNamespace(), selector.String())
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

func podTrouble(pod *unstructured.Unstructured) trouble {
	name := "pod " + pod.GetName()
	if c := conditionOf(pod.Object, "PodScheduled"); c.status == "False" {
		return trouble{slow, name + ": " + c.String()}
	}
	var worst trouble
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		statuses, _, _ := unstructured.NestedFieldNoCopy(pod.Object, "status", list)
		for _, status := range objectsIn(statuses) {
			if found := containerTrouble(status); found.severity > worst.severity {
				worst = trouble{found.severity, fmt.Sprintf("%s, container %s: %s", name, text(status, "name"), found.text)}
			}
		}
	}
	return worst
}

func containerTrouble(status map[string]any) trouble {
	waiting := condition{reason: text(status, "state", "waiting", "reason"), message: text(status, "state", "waiting", "message")}
	if severity, known := waitingReasons[waiting.reason]; known {
		return trouble{severity, waiting.String()}
	}
	exitCode, crashed, _ := unstructured.NestedInt64(status, "lastState", "terminated", "exitCode")
	switch {
	case status["ready"] == true || text(status, "state", "terminated", "reason") == "Completed":
		return trouble{}
	case crashed:
		severity := backOff
		if _, running, _ := unstructured.NestedFieldNoCopy(status, "state", "running"); running {
			severity = restarted
		}
		return trouble{severity, fmt.Sprintf("restarted after exit code %d (%s)", exitCode, text(status, "lastState", "terminated", "reason"))}
	case waiting.reason != "":
		return trouble{slow, waiting.String()}
	}
	return trouble{slow, "not ready"}
}
