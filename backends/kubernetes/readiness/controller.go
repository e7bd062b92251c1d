package readiness

import (
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// A new custom resource has no status, and so looks ready, until its controller has seen it.

// SilenceLimit is how long a wait lasts while no controller writes a promised status.
// Some objects never get one.
const SilenceLimit = 30 * time.Second

var readyCondition = regexp.MustCompile(`^\.status\.conditions\[\?\(\s*@\.type\s*==\s*["']Ready["']\s*\)\]`)

// PromisesReady reports whether one of a CRD's printer columns, given by their JSON
// paths, shows a Ready condition.
func PromisesReady(columns []string) bool {
	return slices.ContainsFunc(columns, readyCondition.MatchString)
}

// IsUnanswered reports whether the object is a custom resource whose status nobody has
// written. It may have one that its CRD gives by default.
func IsUnanswered(o *unstructured.Unstructured) bool {
	if !object.RefOf(o.Object).IsCustom() {
		return false
	}
	managers := object.MapsIn(object.Get(o.Object, "metadata", "managedFields"))
	wroteStatus := func(entry map[string]any) bool { return object.Get(entry, "fieldsV1", "f:status") != nil }
	return object.IsZero(o.Object["status"]) || len(managers) > 0 && !slices.ContainsFunc(managers, wroteStatus)
}

// awaitPromise is the status of an object that would be ready, had its CRD not promised more.
func (r *Rollout) awaitPromise(o *unstructured.Unstructured, status Status) Status {
	switch {
	case conditionOf(o, "Ready").isTrue():
		return status
	case !IsUnanswered(o):
		return conditionStatus(o, "Ready")
	case r.options.ControllersRun != nil && !r.options.ControllersRun():
		r.silentSince = time.Time{}
	case r.silentSince.IsZero():
		r.silentSince = time.Now()
	}
	r.unanswered = !r.silentSince.IsZero() && time.Since(r.silentSince) >= SilenceLimit
	if r.unanswered {
		return status
	}
	return Status{Pending, "no controller has written its status yet"}
}

// Unanswered reports whether the wait has ended only because of the [SilenceLimit].
func (r *Rollout) Unanswered() bool { return r.unanswered }
