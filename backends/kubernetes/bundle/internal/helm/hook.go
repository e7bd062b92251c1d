// Package helm knows Helm's annotations and its records of a release.
package helm

import (
	"strconv"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Event is what an apply is to a chart's hooks.
type Event string

// The values of [Event]. With the empty one, no hook runs.
const (
	Install Event = "install"
	Upgrade Event = "upgrade"
)

// Hook says when an object of a chart is written. It is nil for an ordinary object.
type Hook struct {
	times  map[string]bool // Such as "pre-install".
	Weight int             // Lower ones run first.
}

// HookOf reads an object's annotations.
func HookOf(content map[string]any) *Hook {
	times := strings.ToLower(annotation(content, "helm.sh/hook"))
	if times == "" {
		return nil
	}
	h := &Hook{times: map[string]bool{}}
	for name := range strings.SplitSeq(times, ",") {
		h.times[strings.TrimSpace(name)] = true
	}
	h.Weight, _ = strconv.Atoi(annotation(content, "helm.sh/hook-weight")) // Helm too reads anything else as 0.
	return h
}

// RunsAt reports whether the hook runs at an event.
func (h *Hook) RunsAt(e Event) bool {
	return h != nil && (h.times["pre-"+string(e)] || h.times["post-"+string(e)])
}

// RunsAfter reports whether the hook runs only once the rest is ready.
func (h *Hook) RunsAfter(e Event) bool { return h.RunsAt(e) && !h.times["pre-"+string(e)] }

// IsSkipped reports whether the hook never runs, as one for a test, a delete or a rollback.
func (h *Hook) IsSkipped() bool { return h != nil && !h.RunsAt(Install) && !h.RunsAt(Upgrade) }

// IsKept reports whether an object is annotated to outlive its release.
func IsKept(content map[string]any) bool {
	return strings.EqualFold(annotation(content, "helm.sh/resource-policy"), "keep")
}

func annotation(content map[string]any, name string) string {
	return strings.TrimSpace(object.String(content, "metadata", "annotations", name))
}
