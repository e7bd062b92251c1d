package kubernetes

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

type state string

const (
	ready   state = "ready"
	pending state = "pending"
	failed  state = "failed"
)

// verdict is how far an object has come, from its own content alone.
type verdict struct {
	state state
	text  string
}

func (t *Target) judge(o *unstructured.Unstructured) verdict {
	ref := RefOf(o.Object)
	observed, reported, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration")
	switch {
	case t.desired.WaitFor == "" && isCompleteJob(o): // Even if its time to live is up.
		return verdict{ready, "complete"}
	case o.GetDeletionTimestamp() != nil:
		return verdict{failed, "it is being deleted"}
	case (reported || ref.IsWorkload()) && observed < o.GetGeneration():
		return verdict{pending, "its controller has not yet seen the change"}
	case t.desired.WaitFor != "":
		return judgeCondition(o, t.desired.WaitFor)
	case ref.isDeployment():
		return judgeDeployment(o)
	case ref.is("batch", "Job"): // kstatus is content once a Job has started.
		if suspended, _, _ := unstructured.NestedBool(o.Object, "spec", "suspend"); suspended {
			return verdict{ready, "suspended"}
		}
		return judgeCondition(o, "Complete")
	case ref.is("", "PersistentVolumeClaim"): // It may bind only once a pod uses it.
		return verdict{ready, "accepted"}
	}
	result, err := status.Compute(o)
	switch {
	case err != nil:
		return verdict{pending, "its status cannot be read: " + shorten(err.Error())}
	case result.Status == status.CurrentStatus:
		return verdict{ready, result.Message}
	case result.Status == status.FailedStatus:
		return verdict{failed, shorten(result.Message)}
	}
	return verdict{pending, shorten(result.Message)}
}

func isCompleteJob(o *unstructured.Unstructured) bool {
	return RefOf(o.Object).is("batch", "Job") && conditionOf(o.Object, "Complete").status == "True"
}

func judgeDeployment(o *unstructured.Unstructured) verdict {
	if paused, _, _ := unstructured.NestedBool(o.Object, "spec", "paused"); paused {
		return verdict{ready, "paused"}
	}
	wanted, all := number(o, "spec", "replicas"), number(o, "status", "replicas")
	updated, available := number(o, "status", "updatedReplicas"), number(o, "status", "availableReplicas")
	text := fmt.Sprintf("%d of %d replicas are updated and %d available", updated, wanted, available)
	switch {
	case all > updated:
		return verdict{pending, fmt.Sprintf("%s, counting %d old", text, all-updated)}
	case updated != wanted || available < updated:
		return verdict{pending, text}
	}
	return verdict{ready, text}
}

func judgeCondition(o *unstructured.Unstructured, name string) verdict {
	c := conditionOf(o.Object, name)
	if c.status == "True" && (c.generation == 0 || c.generation >= o.GetGeneration()) {
		return verdict{ready, name + " is True"}
	}
	for _, bad := range []string{"Failed", "Stalled"} {
		if c := conditionOf(o.Object, bad); c.status == "True" && (c.generation == 0 || c.generation >= o.GetGeneration()) {
			return verdict{failed, bad + ": " + c.String()}
		}
	}
	if c.status == "" {
		return verdict{pending, "it has no " + name + " condition yet"}
	}
	return verdict{pending, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", name, c.status, c), ": ")}
}

type condition struct {
	status, reason, message, updated string
	generation                       int64
}

func (c condition) String() string {
	return shorten(strings.Trim(c.reason+": "+c.message, ": "))
}

func conditionOf(content map[string]any, name string) condition {
	conditions, _, _ := unstructured.NestedFieldNoCopy(content, "status", "conditions")
	for _, c := range objectsIn(conditions) {
		if strings.EqualFold(text(c, "type"), name) {
			generation, _ := c["observedGeneration"].(int64)
			return condition{text(c, "status"), text(c, "reason"), text(c, "message"), text(c, "lastUpdateTime"), generation}
		}
	}
	return condition{}
}

func text(content map[string]any, path ...string) string {
	s, _, _ := unstructured.NestedString(content, path...)
	return s
}
