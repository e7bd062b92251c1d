package kinds

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// TemplatePath returns where a built-in workload has its pod template, or nil.
func TemplatePath(ref object.Ref) []string {
	for _, path := range [][]string{{"spec", "template"}, {"spec", "jobTemplate", "spec", "template"}} {
		rule := RulesOf(ref)
		for _, name := range path {
			rule = rule.Child(name)
		}
		if rule.Pod {
			return path
		}
	}
	return nil
}

// ConfigUsedBy returns the ConfigMaps and Secrets that a pod's containers read, as files or
// as variables. One may be there several times.
func ConfigUsedBy(podSpec map[string]any, namespace string) []object.Ref {
	var used []object.Ref
	add := func(kind string, in map[string]any, path ...string) {
		if name := object.String(in, path...); name != "" {
			used = append(used, object.Ref{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name})
		}
	}
	for _, volume := range object.MapsIn(podSpec["volumes"]) {
		add("ConfigMap", volume, "configMap", "name")
		add("Secret", volume, "secret", "secretName")
		for _, source := range object.MapsIn(object.Get(volume, "projected", "sources")) {
			add("ConfigMap", source, "configMap", "name")
			add("Secret", source, "secret", "name")
		}
	}
	for _, container := range slices.Concat(object.MapsIn(podSpec["initContainers"]), object.MapsIn(podSpec["containers"])) {
		for _, variable := range object.MapsIn(container["env"]) {
			add("ConfigMap", variable, "valueFrom", "configMapKeyRef", "name")
			add("Secret", variable, "valueFrom", "secretKeyRef", "name")
		}
		for _, source := range object.MapsIn(container["envFrom"]) {
			add("ConfigMap", source, "configMapRef", "name")
			add("Secret", source, "secretRef", "name")
		}
	}
	return used
}
