package kubernetes

import (
	"maps"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// asStored returns a workload less the zero values that the server would omit.
// Any other content, or a malformed one, it returns as it is.
func asStored(content map[string]any) map[string]any {
	ref, converter := RefOf(content), runtime.DefaultUnstructuredConverter
	typed := map[string]any{
		"Deployment": &appsv1.DeploymentSpec{}, "StatefulSet": &appsv1.StatefulSetSpec{}, "DaemonSet": &appsv1.DaemonSetSpec{},
	}[ref.Kind]
	spec, _ := content["spec"].(map[string]any)
	if !ref.IsWorkload() || converter.FromUnstructured(spec, typed) != nil {
		return content
	}
	spec, err := converter.ToUnstructured(typed)
	if err != nil {
		return content
	}
	content = maps.Clone(content)
	content["spec"] = spec
	return content
}

// meansSomething reports whether a declared node says more than its absence
// would. A zero value does only where the API has a pointer, as for hostUsers,
// and that is known here for a pod's spec.
func meansSomething(n *node) bool {
	if n.form != leaf {
		return false
	}
	if !object.IsZero(n.value) {
		return true
	}
	t := podFieldType(n)
	return t != nil && t.Kind() == reflect.Pointer
}

func podFieldType(n *node) reflect.Type {
	if n.parent == nil {
		return nil
	}
	if n.name == "spec" && n.parent.name == "template" {
		return reflect.TypeFor[corev1.PodSpec]()
	}
	t := podFieldType(n.parent)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == nil:
		return nil
	case t.Kind() == reflect.Slice:
		return t.Elem()
	case t.Kind() == reflect.Struct:
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name == n.name {
				return f.Type
			}
		}
	}
	return nil
}
