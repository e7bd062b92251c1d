package kubetest

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A real kubelet backs off for ten seconds and more; these keep its order of events.
const (
	pullBackOffAfter = time.Second
	restartEvery     = 400 * time.Millisecond
	maxRestarts      = 5
)

// behaviour is an image's name, and its tag if that is a duration.
type behaviour struct {
	kind  string
	delay time.Duration
}

// behaviours is keyed by container name.
type behaviours map[string]behaviour

func behavioursOf(pod *corev1.Pod, treatedAs func(image string) string) behaviours {
	all := behaviours{}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		kind, tag, _ := strings.Cut(path.Base(treatedAs(container.Image)), ":")
		delay, _ := time.ParseDuration(tag)
		all[container.Name] = behaviour{kind, delay}
	}
	return all
}

func (all behaviours) unschedulable() bool {
	for _, b := range all {
		if b.kind == "unschedulable" {
			return true
		}
	}
	return false
}

func (all behaviours) linger() (longest time.Duration) {
	for _, b := range all {
		if b.kind == "linger" {
			longest = max(longest, b.delay)
		}
	}
	return longest
}

// moment is a pod at some age within an episode.
type moment struct {
	pod        *corev1.Pod
	behaviours behaviours
	since      metav1.Time
	age        time.Duration
	// next is how long until a status changes by itself; 0 for never.
	next time.Duration
}

// before reports whether the pod is younger than age, and if so asks to be woken then.
func (m *moment) before(age time.Duration) bool {
	left := age - m.age
	if left > 0 && (m.next == 0 || left < m.next) {
		m.next = left
	}
	return left > 0
}

// container gives c's status. One that finishes exits where others become ready.
func (m *moment) container(c corev1.Container, finishes bool) corev1.ContainerStatus {
	b := m.behaviours[c.Name]
	switch b.kind {
	case "missing":
		cause := fmt.Sprintf("failed to pull and unpack image %[1]q: failed to resolve reference %[1]q: %[1]s: not found", c.Image)
		if m.before(pullBackOffAfter) {
			return waiting(c, "ErrImagePull", "rpc error: code = NotFound desc = "+cause)
		}
		return waiting(c, "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", c.Image, cause))
	case "invalid":
		return waiting(c, "InvalidImageName",
			fmt.Sprintf("Failed to apply default image tag %[1]q: couldn't parse image name %[1]q: invalid reference format", c.Image))
	case "configerror":
		return waiting(c, "CreateContainerConfigError", `secret "settings" not found`)
	case "crash":
		return m.crashing(c, 1, "Error")
	case "oom":
		return m.crashing(c, 137, "OOMKilled")
	}
	ready := b.kind != "never" && (b.kind != "slow" || !m.before(b.delay))
	if ready && finishes {
		return m.exited(c, 0, "Completed")
	}
	return corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, Ready: ready, Started: new(true),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: m.since}},
	}
}

func (m *moment) crashing(c corev1.Container, code int32, reason string) corev1.ContainerStatus {
	exit := m.exited(c, code, reason)
	if m.pod.Spec.RestartPolicy == corev1.RestartPolicyNever || m.before(restartEvery) {
		return exit
	}
	restarts := int32(1)
	for restarts < maxRestarts && !m.before(time.Duration(restarts+1)*restartEvery) {
		restarts++
	}
	status := waiting(c, "CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)",
		5*time.Second<<restarts, c.Name, m.pod.Name, m.pod.Namespace, m.pod.UID))
	status.RestartCount, status.LastTerminationState = restarts, exit.State
	return status
}

func (m *moment) exited(c corev1.Container, code int32, reason string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: c.Name, Image: c.Image, Started: new(false), State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: m.since, FinishedAt: m.since},
	}}
}

func waiting(c corev1.Container, reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: c.Name, Image: c.Image, Started: new(false), State: corev1.ContainerState{
		Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message},
	}}
}
