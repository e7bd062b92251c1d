package object

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// RestartAnnotation is the annotation of a pod template whose change restarts the pods.
// It is not kubectl's, which a manifest may declare, so that a restart is never drift.
const RestartAnnotation = provider + "/restarted-at"

var restartPath = []string{"spec", "template", "metadata", "annotations", RestartAnnotation}

// RestartOf returns a workload's [RestartAnnotation], or "".
func RestartOf(content map[string]any) string { return String(content, restartPath...) }

func withoutRestart(content map[string]any) map[string]any {
	if RestartOf(content) == "" {
		return content
	}
	content = runtime.DeepCopyJSON(content)
	unstructured.RemoveNestedField(content, restartPath...)
	if annotations := restartPath[:len(restartPath)-1]; len(Map(content, annotations...)) == 0 {
		unstructured.RemoveNestedField(content, annotations...)
	}
	return content
}
