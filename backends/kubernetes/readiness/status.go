// Package readiness says whether an object is ready, and if not, why. It contacts
// nothing itself. Its texts quote the cluster in full: the caller hides secrets in
// them, and only then shortens them.
package readiness

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// State is how far an object has come.
type State string

// The values of [State].
const (
	Ready   State = "ready"
	Pending State = "pending"
	Failed  State = "failed"
)

// Status is how far an object has come, from its own content alone.
type Status struct {
	State State
	Text  string
}

// rules has the kinds that [standardStatus] would misjudge.
var rules = map[schema.GroupKind]func(*unstructured.Unstructured) Status{
	{Group: "apps", Kind: "Deployment"}:  deploymentStatus,
	{Group: "apps", Kind: "StatefulSet"}: statefulSetStatus,
	{Group: "apps", Kind: "DaemonSet"}:   daemonSetStatus,
	{Group: "apps", Kind: "ReplicaSet"}:  replicaSetStatus,
	{Kind: "ReplicationController"}:      replicaSetStatus,
	{Group: "batch", Kind: "Job"}:        jobStatus,
	{Kind: "Pod"}:                        podStatus,
	{Kind: "PersistentVolume"}:           volumeStatus,
	{Kind: "PersistentVolumeClaim"}:      volumeStatus,

	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: crdStatus,
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:             apiServiceStatus,
}

// MayWait reports whether an object of this kind can exist and not be ready.
func MayWait(ref object.Ref) bool { return rules[ref.GroupKind()] != nil || ref.IsCustom() }

// Compute judges an object. The goal's condition replaces the rule for its kind.
// The goal's fields must match as well.
func Compute(o *unstructured.Unstructured, goal Goal) Status {
	return goal.withFields(o, compute(o, goal.condition))
}

func compute(o *unstructured.Unstructured, condition string) Status {
	ref := object.RefOf(o.Object)
	phase := object.String(o.Object, "status", "phase")
	observed, reported := generationIn(object.Map(o.Object, "status"))
	switch {
	case condition == "" && IsCompleteJob(o): // Even if its time to live is up.
		return Status{Ready, "it has completed"}
	case condition == "" && IsFailedJob(o):
		return Status{Failed, conditionOf(o, "Failed").cause()}
	case o.GetDeletionTimestamp() != nil:
		return Status{Failed, "it is being deleted"}
	case ref.Is("", "Pod") && (phase == "Failed" || phase == "Succeeded" && condition == ""):
		return podStatus(o) // No controller looks at it again.
	case (reported || ref.IsWorkload()) && observed < o.GetGeneration():
		return Status{Pending, "its controller has not yet seen the change"}
	case condition != "":
		return conditionStatus(o, condition)
	}
	if rule, ok := rules[o.GroupVersionKind().GroupKind()]; ok {
		return rule(o)
	}
	return standardStatus(o)
}

// IsCompleteJob reports whether the object is a Job that has completed.
func IsCompleteJob(o *unstructured.Unstructured) bool {
	return object.RefOf(o.Object).IsJob() && conditionOf(o, "Complete").isTrue()
}

// IsFailedJob reports whether the object is a Job that Kubernetes has given up on.
func IsFailedJob(o *unstructured.Unstructured) bool {
	return object.RefOf(o.Object).IsJob() && conditionOf(o, "Failed").isTrue()
}

// jobStatus is for a Job that has not ended.
func jobStatus(o *unstructured.Unstructured) Status {
	if object.Get(o.Object, "spec", "suspend") == true {
		return Status{Ready, "it is suspended"}
	}
	return Status{Pending, "it has not completed yet"}
}

func podStatus(o *unstructured.Unstructured) Status {
	switch phase := object.String(o.Object, "status", "phase"); {
	case phase == "Succeeded":
		return Status{Ready, "it has completed"}
	case phase == "Failed":
		return Status{Failed, join(": ", "the pod failed", object.String(o.Object, "status", "reason"), object.String(o.Object, "status", "message"))}
	case phase != "Running":
		return Status{Pending, "it has not started yet"}
	case conditionOf(o, "Ready").isTrue():
		return Status{Ready, "it is running"}
	}
	return Status{Pending, "it is running, but is not ready"}
}

// volumeStatus does not wait until a claim is bound, which may need a pod.
func volumeStatus(o *unstructured.Unstructured) Status {
	if phase := object.String(o.Object, "status", "phase"); phase == "Lost" || phase == "Failed" {
		return Status{Failed, join(": ", "its phase is "+phase, object.String(o.Object, "status", "message"))}
	}
	return Status{Ready, "it exists"}
}

func crdStatus(o *unstructured.Unstructured) Status {
	if names := conditionOf(o, "NamesAccepted"); names.isFalse() {
		return Status{Failed, join(": ", "its names were not accepted", names.cause())}
	}
	return conditionStatus(o, "Established")
}

func apiServiceStatus(o *unstructured.Unstructured) Status { return conditionStatus(o, "Available") }
