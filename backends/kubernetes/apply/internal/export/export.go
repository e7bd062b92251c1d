// Package export turns an object from the server into what a user would declare.
package export

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Declaration returns the object without server fields, defaults, what the server
// allocated, an autoscaler's replicas, a restart's annotation or a Secret's values.
func Declaration(live *unstructured.Unstructured) map[string]any {
	content := object.WithoutServerFields(live.DeepCopy().Object)
	unstructured.RemoveNestedField(content, "metadata", "generateName")
	unstructured.RemoveNestedField(content, "metadata", "finalizers")
	unstructured.RemoveNestedField(content, "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
	if isAutoscaled(live) {
		unstructured.RemoveNestedField(content, "spec", "replicas")
	}
	dropGenerated(content, live)
	declared, _ := kinds.RulesOf(object.RefOf(content)).ForExport(content).(map[string]any)
	return declared
}
