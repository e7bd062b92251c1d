package apply

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/export"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Live is an object as it was found or written.
type Live struct {
	object *unstructured.Unstructured
	target *Target
	// Ready says that the object is ready, or that a write had no reason to ask.
	Ready bool
}

// Ref returns the object's name.
func (l Live) Ref() object.Ref { return object.RefOf(l.object.Object) }

// Object returns the whole object, which must not be changed.
func (l Live) Object() *unstructured.Unstructured { return l.object }

// Declaration returns the object as a user would declare it: without server
// fields, defaults, a restart's annotation or a Secret's values.
func (l Live) Declaration() map[string]any { return export.Declaration(l.object) }

// Drift compares the object with [Desired.Content]. A Secret's changed values are masked.
func (l Live) Drift() Drift {
	t := l.target
	d := t.applied(t.declaration()).Drift(tree.Read(l.object))
	// The namespace goes back to how it was declared: perhaps not at all.
	(&unstructured.Unstructured{Object: d.Content}).SetNamespace(object.RefOf(t.desired.Content).Namespace)
	d.Content = secret.MaskDrift(t.desired.Content, d.Content, l.object.Object)
	return d
}

// Adjustments compares an object that was just written with what was declared, and
// warns of any loss.
func (l Live) Adjustments() Adjustments {
	t := l.target
	outcome := merge.Compare(t.declaration(), tree.Read(cmp.Or(t.stored, l.object)), t.edit)
	if len(outcome.Dropped) > 0 {
		t.warn("The server dropped fields of", "These were sent but not stored, so they have no effect:\n  "+
			strings.Join(outcome.Dropped, "\n  ")+"\nThe cluster may be too old for them, or have their feature gate off.")
	}
	if len(outcome.Rewritten) > 0 {
		t.warn("The server changed fields of", "These were stored with other values, probably by an admission webhook:\n  "+
			strings.Join(outcome.Rewritten, "\n  "))
	}
	return outcome.Adjustments
}
