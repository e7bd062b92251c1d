package readiness

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// condition is an entry of status.conditions. The zero value is one that is absent.
type condition struct {
	name, status, reason, message, updated string
	// stale says that it describes an earlier generation of the object.
	stale bool
}

func conditionOf(o *unstructured.Unstructured, name string) condition {
	for _, c := range object.MapsIn(object.Get(o.Object, "status", "conditions")) {
		if !strings.EqualFold(object.String(c, "type"), name) {
			continue
		}
		observed, _ := generationIn(c)
		found := condition{
			name: name, reason: object.String(c, "reason"), message: object.String(c, "message"),
			updated: object.String(c, "lastUpdateTime"), stale: observed != 0 && observed < o.GetGeneration(),
		}
		if c["status"] != nil { // Some controllers write a boolean.
			found.status = fmt.Sprint(c["status"])
		}
		return found
	}
	return condition{}
}

// generationIn reads observedGeneration. Some controllers write it as a string, and
// some put a hash there, which tells nothing.
func generationIn(fields map[string]any) (generation int64, ok bool) {
	generation, err := strconv.ParseInt(fmt.Sprint(fields["observedGeneration"]), 10, 64)
	return generation, err == nil
}

func (c condition) isTrue() bool  { return !c.stale && strings.EqualFold(c.status, "True") }
func (c condition) isFalse() bool { return !c.stale && strings.EqualFold(c.status, "False") }

// cause is the reason and the message.
func (c condition) cause() string { return join(": ", c.reason, c.message) }

func (c condition) String() string {
	if c.stale {
		return "its " + c.name + " condition is from before the change"
	}
	return join(": ", c.name+" is "+c.status, c.cause())
}

// conditionStatus is ready once the named condition is True.
func conditionStatus(o *unstructured.Unstructured, name string) Status {
	c := conditionOf(o, name)
	if c.isTrue() {
		return Status{Ready, c.String()}
	}
	for _, bad := range []condition{conditionOf(o, "Failed"), conditionOf(o, "Stalled")} {
		if bad.isTrue() {
			return Status{Failed, join(": ", bad.name, bad.cause())}
		}
	}
	if c.status == "" {
		return Status{Pending, "it has no " + name + " condition yet"}
	}
	return Status{Pending, c.String()}
}

// standardStatus judges a kind that has no rule of its own, by the conditions that
// controllers commonly report. An object with none of them is ready.
func standardStatus(o *unstructured.Unstructured) Status {
	stalled, reconciling, ready := conditionOf(o, "Stalled"), conditionOf(o, "Reconciling"), conditionOf(o, "Ready")
	switch {
	case reconciling.isTrue():
		return Status{Pending, reconciling.String()}
	case stalled.isTrue():
		return Status{Failed, join(": ", stalled.name, stalled.cause())}
	case ready.isTrue():
		return Status{Ready, ready.String()}
	case ready.status != "":
		return Status{Pending, ready.String()}
	}
	for _, c := range []condition{stalled, reconciling} {
		if c.stale && strings.EqualFold(c.status, "True") {
			return Status{Pending, c.String()}
		}
	}
	return Status{Ready, "it exists"}
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
