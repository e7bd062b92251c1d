package kubetest

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// setStatus gives pod its status at age, and says how long that holds; 0 for good.
func setStatus(pod *corev1.Pod, e episode, age time.Duration) time.Duration {
	if pod.Spec.NodeName == "" {
		setCondition(pod, corev1.PodScheduled, false, corev1.PodReasonUnschedulable,
			"0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod.")
		return 0
	}
	m := &moment{pod: pod, behaviours: e.behaviours, since: metav1.NewTime(e.since).Rfc3339Copy(), age: age}
	status := &pod.Status
	if status.StartTime == nil {
		status.StartTime = &m.since
	}

	initialized := m.initialize()
	status.ContainerStatuses = nil
	var unready []string
	for _, c := range pod.Spec.Containers {
		s := waiting(c, "PodInitializing", "")
		if initialized {
			s = m.container(c, pod.Spec.RestartPolicy != corev1.RestartPolicyAlways)
		}
		if !s.Ready {
			unready = append(unready, c.Name)
		}
		status.ContainerStatuses = append(status.ContainerStatuses, s)
	}
	status.Phase = phase(pod)

	reason, message := "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	if status.Phase == corev1.PodSucceeded {
		reason, message = "PodCompleted", ""
	}
	setCondition(pod, corev1.PodScheduled, true, "", "")
	setCondition(pod, corev1.PodInitialized, initialized, "ContainersNotInitialized", "containers with incomplete status")
	setCondition(pod, corev1.ContainersReady, len(unready) == 0, reason, message)
	setCondition(pod, corev1.PodReady, len(unready) == 0, reason, message)
	return m.next
}

// initialize runs the init containers in order, and reports whether all are through.
func (m *moment) initialize() bool {
	if holds(m.pod, corev1.PodInitialized) {
		return true // They do not run again when a pod becomes unhealthy.
	}
	through := true
	m.pod.Status.InitContainerStatuses = nil
	for _, c := range m.pod.Spec.InitContainers {
		s := waiting(c, "PodInitializing", "")
		if through {
			sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
			s = m.container(c, !sidecar)
			s.Ready = s.Ready || succeeded(s)
			through = s.Ready
		}
		m.pod.Status.InitContainerStatuses = append(m.pod.Status.InitContainerStatuses, s)
	}
	return through
}

func phase(pod *corev1.Pod) corev1.PodPhase {
	main := pod.Status.ContainerStatuses
	failed := func(s corev1.ContainerStatus) bool { return s.State.Terminated != nil && !succeeded(s) }
	neverRan := func(s corev1.ContainerStatus) bool { return s.State.Waiting != nil && s.RestartCount == 0 }
	switch {
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever &&
		slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, main), failed):
		return corev1.PodFailed
	case slices.ContainsFunc(main, neverRan):
		return corev1.PodPending
	case slices.ContainsFunc(main, func(s corev1.ContainerStatus) bool { return !succeeded(s) }):
		return corev1.PodRunning
	default:
		return corev1.PodSucceeded
	}
}

func succeeded(s corev1.ContainerStatus) bool {
	return s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
}

// setCondition records reason and message only for a condition that is not met.
func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, met bool, reason, message string) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now().Rfc3339Copy()}
	if !met {
		next.Status, next.Reason, next.Message = corev1.ConditionFalse, reason, message
	}
	for i, old := range pod.Status.Conditions {
		if old.Type == kind {
			if old.Status == next.Status {
				next.LastTransitionTime = old.LastTransitionTime
			}
			pod.Status.Conditions[i] = next
			return
		}
	}
	pod.Status.Conditions = append(pod.Status.Conditions, next)
}

func holds(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func isReady(pod *corev1.Pod) bool { return holds(pod, corev1.PodReady) }
