// Package readiness says whether an object is ready, and if not, why. It contacts
// nothing itself.
package readiness

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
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

// Compute judges an object. If waitFor names a condition, that replaces the rule for its kind.
func Compute(o *unstructured.Unstructured, waitFor string) Status {
	ref := object.RefOf(o.Object)
	observed, reported, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration")
	switch {
	case waitFor == "" && IsCompleteJob(o): // Even if its time to live is up.
		return Status{Ready, "complete"}
	case o.GetDeletionTimestamp() != nil:
		return Status{Failed, "it is being deleted"}
	case (reported || ref.IsWorkload()) && observed < o.GetGeneration():
		return Status{Pending, "its controller has not yet seen the change"}
	case waitFor != "":
		return conditionStatus(o, waitFor)
	case ref.IsDeployment():
		return deploymentStatus(o)
	case ref.Is("batch", "Job"): // kstatus is content once a Job has started.
		if suspended, _, _ := unstructured.NestedBool(o.Object, "spec", "suspend"); suspended {
			return Status{Ready, "suspended"}
		}
		return conditionStatus(o, "Complete")
	case ref.Is("", "PersistentVolumeClaim"): // It may bind only once a pod uses it.
		return Status{Ready, "accepted"}
	}
	result, err := status.Compute(o)
	switch {
	case err != nil:
		return Status{Pending, "its status cannot be read: " + redact.Truncate(err.Error())}
	case result.Status == status.CurrentStatus:
		return Status{Ready, result.Message}
	case result.Status == status.FailedStatus:
		return Status{Failed, redact.Truncate(result.Message)}
	}
	return Status{Pending, redact.Truncate(result.Message)}
}

// IsCompleteJob reports whether the object is a Job that has completed.
func IsCompleteJob(o *unstructured.Unstructured) bool {
	return object.RefOf(o.Object).Is("batch", "Job") && conditionOf(o.Object, "Complete").status == "True"
}

func deploymentStatus(o *unstructured.Unstructured) Status {
	if paused, _, _ := unstructured.NestedBool(o.Object, "spec", "paused"); paused {
		return Status{Ready, "paused"}
	}
	wanted, all := object.Int(o.Object, "spec", "replicas"), object.Int(o.Object, "status", "replicas")
	updated, available := object.Int(o.Object, "status", "updatedReplicas"), object.Int(o.Object, "status", "availableReplicas")
	text := fmt.Sprintf("%d of %d replicas are updated and %d available", updated, wanted, available)
	switch {
	case all > updated:
		return Status{Pending, fmt.Sprintf("%s, counting %d old", text, all-updated)}
	case updated != wanted || available < updated:
		return Status{Pending, text}
	}
	return Status{Ready, text}
}

func conditionStatus(o *unstructured.Unstructured, name string) Status {
	c := conditionOf(o.Object, name)
	if c.status == "True" && (c.generation == 0 || c.generation >= o.GetGeneration()) {
		return Status{Ready, name + " is True"}
	}
	for _, bad := range []string{"Failed", "Stalled"} {
		if c := conditionOf(o.Object, bad); c.status == "True" && (c.generation == 0 || c.generation >= o.GetGeneration()) {
			return Status{Failed, bad + ": " + c.String()}
		}
	}
	if c.status == "" {
		return Status{Pending, "it has no " + name + " condition yet"}
	}
	return Status{Pending, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", name, c.status, c), ": ")}
}

type condition struct {
	status, reason, message, updated string
	generation                       int64
}

func (c condition) String() string {
	return redact.Truncate(strings.Trim(c.reason+": "+c.message, ": "))
}

func conditionOf(content map[string]any, name string) condition {
	conditions, _, _ := unstructured.NestedFieldNoCopy(content, "status", "conditions")
	for _, c := range object.MapsIn(conditions) {
		if strings.EqualFold(object.String(c, "type"), name) {
			generation, _ := c["observedGeneration"].(int64)
			return condition{object.String(c, "status"), object.String(c, "reason"), object.String(c, "message"), object.String(c, "lastUpdateTime"), generation}
		}
	}
	return condition{}
}
