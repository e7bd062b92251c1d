package bundle

import (
	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
)

// State is what a bundle remembers between runs. It may hold values from the
// content. Its JSON is read with k8s.io/apimachinery/pkg/util/json, for whole numbers.
type State struct {
	// Claim is empty until the first apply finishes, also after an import.
	Claim    string `json:"claim,omitempty"`
	Imported bool   `json:"imported,omitempty"`
	// Pending is why an apply is needed even if no member changes, as a sentence.
	Pending string `json:"pending,omitempty"`
	// Members is keyed by [object.Ref.Key].
	Members map[string]MemberState `json:"members,omitempty"`
}

// MemberState is what a bundle remembers of one member.
type MemberState struct {
	// Revision counts the applies that changed it.
	Revision  int             `json:"revision,omitempty"`
	UID       string          `json:"uid,omitempty"`
	Origin    adopt.Origin    `json:"origin,omitempty"`
	OnDestroy adopt.OnDestroy `json:"onDestroy,omitempty"` // As last applied: its own, or the bundle's.

	Adjustments   apply.Adjustments `json:"adjustments,omitempty"`
	RestoreRecord string            `json:"restore,omitempty"`

	// The rest is what the last refresh saw.

	Drift Drift `json:"drift,omitempty"`
	Taken bool  `json:"taken,omitempty"` // Whether another resource has claimed it.
	// Refreshed is the declared content as the object has it, if that differs.
	Refreshed map[string]any `json:"refreshed,omitempty"`
}

// Drift is why a member needs an apply, though its configuration is the same.
type Drift string

// The values of [Drift].
const (
	Changed  Drift = "changed in the cluster"
	Missing  Drift = "missing"
	Unmarked Drift = "not marked"
	Failed   Drift = "failed"
	Unlisted Drift = "not in the applied content"
)
