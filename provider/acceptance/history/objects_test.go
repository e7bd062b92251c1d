package history_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// name is an object of a history: "Kind/name".
type name string

const (
	theNamespace name = "Namespace/"
	vendors      name = "ConfigMap/vendors" // A stranger's, which only patches change.
	private      name = "Secret/private"    // A stranger's, which no configuration names.
)

// pool has what configurations declare. The cheaper kinds come up more often.
var pool = []name{"ConfigMap/one", "ConfigMap/two", "ConfigMap/three", "Secret/four", "Service/five", "Deployment/six"}

var resources = map[string]schema.GroupVersionResource{
	"ConfigMap": {Version: "v1", Resource: "configmaps"}, "Secret": {Version: "v1", Resource: "secrets"},
	"Service": {Version: "v1", Resource: "services"}, "Deployment": {Group: "apps", Version: "v1", Resource: "deployments"},
	"Namespace": {Version: "v1", Resource: "namespaces"},
}

func (n name) ref(namespace string) object.Ref {
	kind, own, _ := strings.Cut(string(n), "/")
	ref := object.Ref{APIVersion: resources[kind].GroupVersion().String(), Kind: kind, Namespace: namespace, Name: own}
	if n == theNamespace {
		ref.Namespace, ref.Name = "", namespace
	}
	return ref
}

// fields is all that varies in an object. Each key is one letter, and each value a
// digit. The key l is a label. Any other is a key of a ConfigMap or Secret, a port of a
// Service, or a variable of a Deployment.
type fields map[string]string

const (
	declaredKeys = "abl"
	strangersKey = "s"
	vendorsKey   = "v"
)

type tree = map[string]any

// partial has the fields, and what names the object.
func (n name) partial(namespace string, f fields) tree {
	ref := n.ref(namespace)
	metadata := tree{"name": ref.Name}
	if ref.Namespace != "" {
		metadata["namespace"] = ref.Namespace
	}
	o := tree{"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": metadata}
	data, ports, env := tree{}, []any{}, []any{}
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if key == "l" {
			metadata["labels"] = tree{key: f[key]}
			continue
		}
		data[key] = f[key]
		ports = append(ports, tree{"name": key, "port": int64(key[0]), "protocol": "TCP", "targetPort": int64(answer(strconv.Atoi(f[key])))})
		env = append(env, tree{"name": key, "value": f[key]})
	}
	switch {
	case len(data) == 0:
	case ref.Kind == "ConfigMap":
		o["data"] = data
	case ref.Kind == "Secret":
		o["stringData"] = data
	case ref.Kind == "Service":
		o["spec"] = tree{"ports": ports}
	case ref.Kind == "Deployment":
		o["spec"] = tree{"template": tree{"spec": tree{"containers": []any{tree{"name": "app", "env": env}}}}}
	}
	return o
}

// whole is enough to create the object.
func (n name) whole(namespace string, f fields) tree {
	o := n.partial(namespace, f)
	switch o["kind"] {
	case "Service":
		ports, _ := object.Get(o, "spec", "ports").([]any)
		o["spec"] = tree{"ports": append([]any{tree{"name": "base", "port": int64(80)}}, ports...)}
	case "Deployment":
		container, labels := tree{"name": "app"}, tree{"app": "web"}
		if declared := object.MapsIn(object.Get(o, "spec", "template", "spec", "containers")); len(declared) > 0 {
			container = declared[0]
		}
		container["image"] = "nginx"
		o["spec"] = tree{"replicas": int64(0), "selector": tree{"matchLabels": labels},
			"template": tree{"metadata": tree{"labels": labels}, "spec": tree{"containers": []any{container}}}}
	}
	return o
}

func toJSON(o tree) string { return string(answer(json.Marshal(o))) }

// fieldsOf reads a live object. It leaves out the provider's marks, and what Kubernetes adds.
func fieldsOf(o *unstructured.Unstructured) fields {
	f := fields{}
	if o == nil {
		return f
	}
	for key, value := range o.GetLabels() {
		if len(key) == 1 {
			f[key] = value
		}
	}
	data, _, _ := unstructured.NestedStringMap(o.Object, "data")
	for key, value := range data {
		if f[key] = value; o.GetKind() == "Secret" {
			f[key] = string(answer(base64.StdEncoding.DecodeString(value)))
		}
	}
	for _, port := range object.MapsIn(object.Get(o.Object, "spec", "ports")) {
		if port["name"] != "base" {
			f[object.String(port, "name")] = fmt.Sprint(port["targetPort"])
		}
	}
	for _, container := range object.MapsIn(object.Get(o.Object, "spec", "template", "spec", "containers")) {
		for _, variable := range object.MapsIn(container["env"]) {
			f[object.String(variable, "name")] = object.String(variable, "value")
		}
	}
	return f
}
