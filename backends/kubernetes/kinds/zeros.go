package kinds

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// AsStored returns a workload without the zero values that the server would omit. It
// reports false, and returns the content as it is, for any other or malformed object.
func AsStored(content map[string]any) (map[string]any, bool) {
	ref, converter := object.RefOf(content), runtime.DefaultUnstructuredConverter
	typed := map[string]any{
		"Deployment": &appsv1.DeploymentSpec{}, "StatefulSet": &appsv1.StatefulSetSpec{}, "DaemonSet": &appsv1.DaemonSetSpec{},
	}[ref.Kind]
	if !ref.IsWorkload() || converter.FromUnstructured(object.Map(content, "spec"), typed) != nil {
		return content, false
	}
	spec, err := converter.ToUnstructured(typed)
	if err != nil {
		return content, false
	}
	content = maps.Clone(content)
	content["spec"] = spec
	return content, true
}
