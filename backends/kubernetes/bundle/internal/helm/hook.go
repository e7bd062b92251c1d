// Package helm knows Helm's annotations and its records of a release.
package helm

import (
	"strconv"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Event is what an apply or a destroy is to a chart's hooks.
type Event string

// The values of [Event]. With the empty one, no hook runs.
const (
	Install Event = "install"
	Upgrade Event = "upgrade"
	Delete  Event = "delete"
)

// Phase is a time at which hooks run, such as "pre-install".
type Phase string

// Pre is the phase before any ordinary object changes.
func (e Event) Pre() Phase { return Phase("pre-" + e) }

// Post is the phase once the ordinary objects are ready, or gone.
func (e Event) Post() Phase { return Phase("post-" + e) }

// DeletePolicy is a time at which a hook's object is deleted.
type DeletePolicy string

// The values of [DeletePolicy].
const (
	BeforeCreation DeletePolicy = "before-hook-creation"
	Succeeded      DeletePolicy = "hook-succeeded"
	Failed         DeletePolicy = "hook-failed"
)

// Hook says when an object of a chart is written. It is nil for an ordinary object.
type Hook struct {
	ref      object.Ref
	phases   map[Phase]bool
	policies map[DeletePolicy]bool
	weight   int // Lower ones run first.
}

// HookOf reads an object's annotations.
func HookOf(content map[string]any) *Hook {
	h := &Hook{
		ref:      object.RefOf(content),
		phases:   wordsIn[Phase](annotation(content, "helm.sh/hook")),
		policies: wordsIn[DeletePolicy](annotation(content, "helm.sh/hook-delete-policy")),
	}
	if len(h.phases) == 0 {
		return nil
	}
	if len(h.policies) == 0 {
		h.policies[BeforeCreation] = true
	}
	h.weight, _ = strconv.Atoi(annotation(content, "helm.sh/hook-weight")) // Helm too reads anything else as 0.
	return h
}

// RunsAt reports whether the hook runs at an event.
func (h *Hook) RunsAt(e Event) bool { return h != nil && (h.phases[e.Pre()] || h.phases[e.Post()]) }

// RunsAtApply reports whether the hook runs at an install or an upgrade.
func (h *Hook) RunsAtApply() bool { return h.RunsAt(Install) || h.RunsAt(Upgrade) }

// Has reports whether the hook has a delete policy.
func (h *Hook) Has(p DeletePolicy) bool { return h != nil && h.policies[p] }

// IsTask reports whether the hook is a Job or a Pod, which has run only once it completes.
func (h *Hook) IsTask() bool { return h != nil && (h.ref.IsJob() || h.ref.Is("", "Pod")) }

// Stays reports whether the hook leaves an object that the others may go on using.
func (h *Hook) Stays() bool { return h != nil && !h.IsTask() && !h.Has(Succeeded) }

// IsKept reports whether an object is annotated to outlive its release.
func IsKept(content map[string]any) bool {
	return strings.EqualFold(annotation(content, "helm.sh/resource-policy"), "keep")
}

func annotation(content map[string]any, name string) string {
	return strings.TrimSpace(object.String(content, "metadata", "annotations", name))
}

func wordsIn[W ~string](list string) map[W]bool {
	words := map[W]bool{}
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		if word = strings.TrimSpace(word); word != "" {
			words[W(word)] = true
		}
	}
	return words
}
