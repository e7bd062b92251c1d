package object

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// WithoutServerFields returns content without what `kubectl get -o yaml` adds to a
// declaration: status, the server's metadata, bookkeeping and our own marks.
//
// Content with a UID is such an export, so its ownerReferences go too. They may name
// objects of another cluster, and the garbage collector would then delete this one.
func WithoutServerFields(content map[string]any) map[string]any {
	content = maps.Clone(withoutRestart(withoutJobSelector(content)))
	delete(content, "status")
	metadata := maps.Clone(Map(content, "metadata"))
	if metadata == nil {
		return content
	}
	if metadata["uid"] != nil {
		delete(metadata, "ownerReferences")
	}
	maps.DeleteFunc(metadata, func(name string, _ any) bool { return IsServerMetadata(name) })
	for _, name := range []string{"labels", "annotations"} {
		entries := maps.Clone(Map(metadata, name))
		if entries == nil {
			continue
		}
		maps.DeleteFunc(entries, func(key string, _ any) bool { return IsBookkeeping(key) })
		metadata[name] = entries
		if len(entries) == 0 {
			delete(metadata, name)
		}
	}
	content["metadata"] = metadata
	return content
}

// jobLabels tie a Job's pods to that very Job. A create that brings its own is refused.
var jobLabels = []string{"controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"}

// withoutJobSelector returns a Job without the selector that the server generated.
func withoutJobSelector(content map[string]any) map[string]any {
	manual, _, _ := unstructured.NestedBool(content, "spec", "manualSelector")
	selector, _, _ := unstructured.NestedStringMap(content, "spec", "selector", "matchLabels")
	if !RefOf(content).IsJob() || manual || selector[jobLabels[0]]+selector[jobLabels[1]] == "" {
		return content
	}
	content = runtime.DeepCopyJSON(content)
	unstructured.RemoveNestedField(content, "spec", "selector")
	for _, label := range jobLabels {
		unstructured.RemoveNestedField(content, "metadata", "labels", label)
		unstructured.RemoveNestedField(content, "spec", "template", "metadata", "labels", label)
	}
	return content
}
