package documents

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
)

// hasNoNamespace returns a test for the kinds that have none: the built-in ones, and
// those that a CRD among the documents defines so.
func hasNoNamespace(documents []text.Document) func(object.Ref) bool {
	defined := map[schema.GroupKind]bool{}
	for _, d := range documents {
		if kind, isCRD := kinds.DefinedBy(d.Content); isCRD && kind.Scope == "Cluster" {
			defined[kind.GroupKind] = true
		}
	}
	return func(ref object.Ref) bool { return kinds.Of(ref).ClusterScoped || defined[ref.GroupKind()] }
}
