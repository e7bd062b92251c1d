package readiness

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

type severity int

const (
	none      severity = iota
	slow               // Worth naming, but an autoscaler, say, may take minutes to fix it.
	exited             // It ended with an error, and will not restart. Its Job or Pod says whether that is final.
	restarted          // It runs again after a crash. The grace runs on, but only another crash ends the wait.
	backOff            // Kubernetes keeps retrying. It ends the wait after the grace.
	fatal              // Only a change to the configuration can fix it.
)

// problem is something that holds a rollout up.
type problem struct {
	severity severity
	text     string
}

func (p problem) and(other problem) problem {
	return problem{max(p.severity, other.severity), join("; ", p.text, other.text)}
}

var waitingReasons = map[string]severity{
	"InvalidImageName": fatal, "ErrImageNeverPull": fatal,
	"ErrImagePull": backOff, "ImagePullBackOff": backOff, "CrashLoopBackOff": backOff,
	"CreateContainerConfigError": backOff, "CreateContainerError": backOff, "RunContainerError": backOff,
}

// worstProblem returns the worst problem among an object's pods, from the newest pod that has it.
func worstProblem(of object.Ref, pods []unstructured.Unstructured) problem {
	var worst problem
	var worstPod *unstructured.Unstructured
	for i := range pods {
		pod := &pods[i]
		// An evicted pod stays in the list, though another has taken its place.
		evicted := !of.IsJob() && object.String(pod.Object, "status", "phase") == "Failed"
		found := problemOfPod(pod)
		if evicted || pod.GetDeletionTimestamp() != nil || found.severity < max(worst.severity, slow) {
			continue
		}
		if found.severity > worst.severity || pod.GetCreationTimestamp().After(worstPod.GetCreationTimestamp().Time) {
			worst, worstPod = found, pod
		}
	}
	return worst
}

func problemOfPod(pod *unstructured.Unstructured) problem {
	name := "pod " + pod.GetName()
	if c := conditionOf(pod, "PodScheduled"); c.isFalse() {
		return problem{slow, name + ": " + c.cause()}
	}
	var worst problem
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		for _, status := range object.MapsIn(object.Get(pod.Object, "status", list)) {
			if found := problemOfContainer(status); found.severity > worst.severity {
				worst = problem{found.severity, fmt.Sprintf("%s, container %s: %s", name, object.String(status, "name"), found.text)}
			}
		}
	}
	return worst
}

func problemOfContainer(status map[string]any) problem {
	reason := object.String(status, "state", "waiting", "reason")
	waiting := join(": ", reason, object.String(status, "state", "waiting", "message"))
	ended, endedBefore := object.Map(status, "state", "terminated"), object.Map(status, "lastState", "terminated")
	severity, known := waitingReasons[reason]
	switch {
	case known && endedBefore != nil:
		return problem{severity, waiting + "; it last ended with " + exitText(endedBefore)}
	case known:
		return problem{severity, waiting}
	case status["ready"] == true || ended != nil && object.Int(ended, "exitCode") == 0:
		return problem{}
	case endedBefore != nil && object.Get(status, "state", "running") != nil:
		return problem{restarted, "restarted after " + exitText(endedBefore)}
	case endedBefore != nil:
		return problem{backOff, "restarted after " + exitText(endedBefore)}
	case ended != nil:
		return problem{exited, "ended with " + exitText(ended)}
	case reason != "":
		return problem{slow, waiting}
	}
	return problem{slow, "not ready"}
}

// exitText leaves out the container's own message, which may be the end of its log.
func exitText(terminated map[string]any) string {
	text := fmt.Sprintf("exit code %d", object.Int(terminated, "exitCode"))
	if reason := object.String(terminated, "reason"); reason != "" {
		text += " (" + reason + ")"
	}
	return text
}
