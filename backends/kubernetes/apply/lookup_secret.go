package apply

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// WithoutSecrets returns a copy of the object that is safe to store in state. A Secret keeps
// its keys, with null for each value, and loses the annotations that may copy one.
func (f Found) WithoutSecrets() *unstructured.Unstructured {
	o := f.Object.DeepCopy()
	if !object.RefOf(o.Object).IsSecret() {
		return o
	}
	annotations := o.GetAnnotations()
	maps.DeleteFunc(annotations, func(_, text string) bool { return secret.CopiesValue(f.Object.Object, text) })
	o.SetAnnotations(annotations)
	data, _ := o.Object["data"].(map[string]any)
	for key := range data {
		data[key] = nil
	}
	return o
}
