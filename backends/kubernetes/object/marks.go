package object

import (
	"strings"

	"terraform-provider-ensure/backends/adopt"
)

const provider = "terraform-provider-ensure"

// Marks names all that one resource leaves on an object: labels, an annotation and
// field managers. The zero value is for a resource that claims the whole object.
type Marks struct {
	Patch string // The name of a patch, which shares the object with others.
}

const (
	patchLabelPrefix   = "patch." + provider + "/"
	patchManagerPrefix = provider + "/patch/"
	changeSuffix       = "/change"
)

// ClaimLabel holds the resource's token.
func (m Marks) ClaimLabel() string { return m.pick(adopt.ClaimLabel, patchLabelPrefix) }

// OwnerLabel holds the provider's owner.
func (m Marks) OwnerLabel() string { return m.pick(adopt.OwnerLabel, "owner."+patchLabelPrefix) }

// RecordAnnotation holds the values to restore.
func (m Marks) RecordAnnotation() string {
	return m.pick(provider+"/restore", "restore."+patchLabelPrefix)
}

// Manager is the field manager of creates and applies.
func (m Marks) Manager() string { return m.pick(provider, patchManagerPrefix) }

// ChangeManager is the field manager of the last JSON patch.
func (m Marks) ChangeManager() string { return m.Manager() + changeSuffix }

func (m Marks) pick(whole, patchPrefix string) string {
	if m.Patch == "" {
		return whole
	}
	return patchPrefix + m.Patch
}

// Marker reads the resource's marker in an object's labels.
func (m Marks) Marker(labels map[string]string) adopt.Marker {
	return adopt.Marker{Owner: labels[m.OwnerLabel()], Claim: labels[m.ClaimLabel()]}
}

// MarksOfManager returns the marks that a field manager belongs to, if it is one of
// this provider's. Objects from the time of state schema 0 may have one that ends in -kept.
func MarksOfManager(name string) (Marks, bool) {
	if rest, ok := strings.CutPrefix(name, patchManagerPrefix); ok {
		patch, _, _ := strings.Cut(rest, "/")
		return Marks{Patch: patch}, true
	}
	return Marks{}, name == provider || name == provider+changeSuffix || name == provider+"-kept"
}

// MarksIn returns the marks of each resource that has a token in an object's labels.
func MarksIn(labels map[string]string) []Marks {
	var found []Marks
	for key := range labels {
		if patch, ok := strings.CutPrefix(key, patchLabelPrefix); ok {
			found = append(found, Marks{Patch: patch})
		} else if key == adopt.ClaimLabel {
			found = append(found, Marks{})
		}
	}
	return found
}

// IsMark reports whether a label or annotation key is that of any resource's [Marks].
func IsMark(key string) bool {
	_, name, _ := strings.Cut(key, "/")
	for _, m := range []Marks{{}, {Patch: name}} {
		if key == m.ClaimLabel() || key == m.OwnerLabel() || key == m.RecordAnnotation() {
			return true
		}
	}
	return false
}

// InventoryLabel is on the object in which a bundle lists its members.
const InventoryLabel = provider + "/inventory"

// LastApplied is the annotation in which kubectl keeps a copy of what it applied.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// IsBookkeeping reports whether a label or annotation key is one that this
// provider, kubectl or a controller keeps for itself.
func IsBookkeeping(key string) bool {
	return IsMark(key) || key == LastApplied ||
		key == "deployment.kubernetes.io/revision" || key == "deprecated.daemonset.template.generation"
}

// IsServerMetadata reports whether only the server writes a field of metadata.
func IsServerMetadata(name string) bool {
	switch name {
	case "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink":
		return true
	}
	return false
}
