package object

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

const dependentPrefix = "dependent." + provider + "/"

// Dependent is a note on an owner that has a claim, about an object that Kubernetes would
// delete with it. The API cannot list what an object owns, and a released object has no
// mark by which a search could find it.
type Dependent struct {
	Key string `json:"key"` // Its [Ref.Key].
	// Released is its UID, once Terraform has let go of it. Until then, it has a claim.
	Released types.UID `json:"released,omitempty"`
}

// Annotation returns the name and the value under which an owner has the note.
func (d Dependent) Annotation() (name, value string) {
	digest := sha256.Sum256([]byte(d.Key))
	text, _ := json.Marshal(d) // It has only strings.
	return fmt.Sprintf("%s%x", dependentPrefix, digest[:8]), string(text)
}

// DependentsOf returns the notes on an owner, by annotation.
func DependentsOf(owner *unstructured.Unstructured) map[string]Dependent {
	notes := map[string]Dependent{}
	for name := range Map(owner.Object, "metadata", "annotations") {
		var d Dependent
		if strings.HasPrefix(name, dependentPrefix) && json.Unmarshal([]byte(String(owner.Object, "metadata", "annotations", name)), &d) == nil {
			if ref := RefOfKey(d.Key); ref.Name != "" && ref.Validate() == nil {
				notes[name] = d
			}
		}
	}
	return notes
}
