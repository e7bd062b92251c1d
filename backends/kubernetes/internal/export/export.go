// Package export turns an object from the server into what a user would declare.
package export

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
	"terraform-provider-ensure/backends/kubernetes/internal/rules"
)

// WithoutServerFields returns content without what `kubectl get -o yaml` adds to a
// declaration: status, the server's metadata, bookkeeping and our own marks.
//
// Content with a UID is such an export, so its ownerReferences go too. They may name
// objects of another cluster, and the garbage collector would then delete this one.
func WithoutServerFields(content map[string]any) map[string]any {
	content = maps.Clone(withoutJobSelector(content))
	delete(content, "status")
	metadata := maps.Clone(object.Map(content, "metadata"))
	if metadata == nil {
		return content
	}
	if metadata["uid"] != nil {
		delete(metadata, "ownerReferences")
	}
	maps.DeleteFunc(metadata, func(name string, _ any) bool { return object.IsServerMetadata(name) })
	for _, name := range []string{"labels", "annotations"} {
		entries := maps.Clone(object.Map(metadata, name))
		if entries == nil {
			continue
		}
		maps.DeleteFunc(entries, func(key string, _ any) bool { return object.IsBookkeeping(key) })
		metadata[name] = entries
		if len(entries) == 0 {
			delete(metadata, name)
		}
	}
	content["metadata"] = metadata
	return content
}

// Declaration returns the object without server fields, defaults, what the server
// allocated, a restart's annotation or a Secret's values.
func Declaration(live *unstructured.Unstructured) map[string]any {
	content := WithoutServerFields(live.DeepCopy().Object)
	unstructured.RemoveNestedField(content, "metadata", "generateName")
	unstructured.RemoveNestedField(content, "metadata", "finalizers")
	unstructured.RemoveNestedField(content, "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
	dropGenerated(content, live)
	declared, _ := rules.For(object.RefOf(content)).ForExport(content).(map[string]any)
	return declared
}
