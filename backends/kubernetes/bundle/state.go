package bundle

import (
	"maps"
	"slices"

	"terraform-provider-ensure/backends/adopt"
)

// State is what a bundle remembers between runs. It may hold values from the
// content, but no secret ones. Its JSON is read with k8s.io/apimachinery/pkg/util/json, for whole numbers.
type State struct {
	// Claim is empty before the first apply, also after an import.
	Claim    string `json:"claim,omitempty"`
	Imported bool   `json:"imported,omitempty"`
	// ImportedFrom is [adopt.Group.ImportedFrom].
	ImportedFrom []string `json:"importedFrom,omitempty"`
	// Installer is set while the first apply has not finished. See [adopt.Group].
	Installer string `json:"installer,omitempty"`
	// Reinstall says that the members have gone with their namespace, so that the install hooks run again.
	Reinstall bool `json:"reinstall,omitempty"`
	// Pending is why an apply is needed even if no member changes, as a sentence.
	Pending string `json:"pending,omitempty"`
	// Salt is the random key of the digests in pod templates. It is never written to the cluster.
	Salt string `json:"salt,omitempty"`
	// Members is keyed by [object.Ref.Key].
	Members map[string]MemberState `json:"members,omitempty"`
	// Documents are those of the last apply, sealed by [secret.Seal].
	Documents []Document `json:"documents,omitempty"`
}

func (s State) isFirstApply() bool { return s.Claim == "" && !s.Imported || s.Installer != "" }

// Unlisted returns the keys of the members that wait to be pruned, sorted.
func (s State) Unlisted() []string {
	if s.Imported { // No content has been applied, so none has left it.
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Members)), func(key string) bool { return s.Members[key].Drift != Unlisted })
}

// MemberState is what a bundle remembers of one member.
type MemberState struct {
	// Revision counts the applies that changed it.
	Revision  int             `json:"revision,omitempty"`
	UID       string          `json:"uid,omitempty"`
	Origin    adopt.Origin    `json:"origin,omitempty"`
	OnDestroy adopt.OnDestroy `json:"onDestroy,omitempty"` // As last applied: its own, or the bundle's.
	Shared    bool            `json:"shared,omitempty"`    // See [Document.Shared].

	Adjustments   map[string]string `json:"adjustments,omitempty"`
	RestoreRecord string            `json:"restore,omitempty"`
	// ConfigDigest is the one in its pod template, under [Config.RestartOnChange].
	ConfigDigest string `json:"configDigest,omitempty"`
	// Ran says that it is a Job that has completed as it is now declared, or a hook
	// whose object should stay and has been there.
	Ran bool `json:"ran,omitempty"`

	// The rest is what the last refresh saw.

	Drift Drift `json:"drift,omitempty"`
	Taken bool  `json:"taken,omitempty"` // Whether another resource has claimed it.
	// Refreshed is a JSON merge patch from the applied content to what the object has of it. It is sealed.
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
