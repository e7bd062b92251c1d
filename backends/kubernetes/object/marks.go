package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

// UnfinishedLabel holds [adopt.Marker.Unfinished]. A patch has none.
const UnfinishedLabel = provider + "/unfinished"

// Labels returns each label that holds a part of a marker. An empty one is to be removed.
func (m Marks) Labels(marker adopt.Marker) map[string]string {
	labels := map[string]string{m.ClaimLabel(): marker.Claim, m.OwnerLabel(): marker.Owner}
	if m.Patch == "" {
		labels[UnfinishedLabel] = string(marker.Unfinished)
	}
	return labels
}

// MarkerOn reads the resource's marker on an object. The unfinished mark counts only if
// we wrote it there: controllers and backups copy labels to objects that we did not create.
func (m Marks) MarkerOn(o *unstructured.Unstructured) adopt.Marker {
	labels := Map(o.Object, "metadata", "labels")
	marker := adopt.Marker{Owner: String(labels, m.OwnerLabel()), Claim: String(labels, m.ClaimLabel())}
	if m.Patch != "" || marker.Claim == "" || labels[UnfinishedLabel] == nil {
		return marker
	}
	for _, entry := range MapsIn(Get(o.Object, "metadata", "managedFields")) {
		marks, ours := MarksOfManager(String(entry, "manager"))
		if ours && marks == m && Get(entry, "fieldsV1", "f:metadata", "f:labels", "f:"+UnfinishedLabel) != nil {
			marker.Unfinished = adopt.Origin(String(labels, UnfinishedLabel))
		}
	}
	return marker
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
	return key == UnfinishedLabel || strings.HasPrefix(key, dependentPrefix)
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
