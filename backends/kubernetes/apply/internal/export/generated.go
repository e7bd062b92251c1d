package export

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// dropGenerated removes from a live object's content what the server or a controller
// made up, and what is secret.
func dropGenerated(content map[string]any, live *unstructured.Unstructured) {
	spec, annotations := object.Map(content, "spec"), object.Map(content, "metadata", "annotations")
	switch ref := object.RefOf(content); {
	case ref.IsNamespace():
		unstructured.RemoveNestedField(content, "metadata", "labels", "kubernetes.io/metadata.name")
	case ref.IsSecret():
		delete(content, "data")
		maps.DeleteFunc(annotations, func(key string, _ any) bool { return secret.CopiesValue(live.Object, object.String(annotations, key)) })
	case ref.Is("", "Service"):
		dropAllocated(spec, tree.Read(live).Root.Get("spec"))
	case ref.Is("", "PersistentVolumeClaim"), ref.Is("", "PersistentVolume"):
		if annotations["pv.kubernetes.io/bound-by-controller"] != nil {
			delete(spec, "volumeName")
			delete(spec, "claimRef")
		}
		maps.DeleteFunc(annotations, func(key string, _ any) bool {
			prefix, _, _ := strings.Cut(key, "/")
			return prefix == "pv.kubernetes.io" || prefix == "volume.kubernetes.io" || key == "volume.beta.kubernetes.io/storage-provisioner"
		})
	case ref.Is("rbac.authorization.k8s.io", "ClusterRole") && content["aggregationRule"] != nil:
		delete(content, "rules")
	}
}

// dropAllocated removes the addresses and ports that the server chose for a
// Service. No manager owns those, whereas one owns any that was asked for.
func dropAllocated(spec map[string]any, live *tree.Node) {
	wasAskedFor := func(n *tree.Node) bool { return len(n.Owners) > 0 }
	for _, name := range []string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"} {
		if !live.Get(name).Contains(wasAskedFor) && spec[name] != "None" {
			delete(spec, name)
		}
	}
	for i, port := range object.MapsIn(spec["ports"]) {
		if !live.Get("ports").Children[i].Get("nodePort").Contains(wasAskedFor) {
			delete(port, "nodePort")
		}
	}
}

// isAutoscaled reports whether a controller, as opposed to a person, has scaled the object.
func isAutoscaled(live *unstructured.Unstructured) bool {
	return tree.Read(live).Root.Get("spec", "replicas").OwnedBy(func(m *tree.Manager) bool {
		return m.Subresource == "scale" && !strings.HasPrefix(m.Name, "kubectl")
	})
}
