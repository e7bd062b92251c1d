package kubernetes

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// This file knows what the server makes up for kinds other than the Deployment:
// what it allocates, derives from other fields, or fills in for one kind only.

// jobLabels tie a Job's pods to that very Job. A create that brings its own is refused.
var jobLabels = []string{"controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"}

// withoutJobSelector returns a Job less the selector that the server generated.
func withoutJobSelector(content map[string]any) map[string]any {
	manual, _, _ := unstructured.NestedBool(content, "spec", "manualSelector")
	selector, _, _ := unstructured.NestedStringMap(content, "spec", "selector", "matchLabels")
	if !RefOf(content).Is("batch", "Job") || manual || selector[jobLabels[0]]+selector[jobLabels[1]] == "" {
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

// dropGenerated removes from a live object's content what nobody declared.
func dropGenerated(content map[string]any, live *unstructured.Unstructured) {
	// drop removes a field that has one of the values or, given none, any value.
	drop := func(from map[string]any, path string, values ...any) {
		steps := strings.Fields(path)
		have, _, _ := unstructured.NestedFieldNoCopy(from, steps...)
		if len(values) == 0 || slices.ContainsFunc(values, func(v any) bool { return reflect.DeepEqual(v, have) }) {
			unstructured.RemoveNestedField(from, steps...)
		}
	}
	type fields = map[string]any
	spec, _ := content["spec"].(fields)
	metadata, _ := content["metadata"].(fields)
	annotations, _ := metadata["annotations"].(fields)

	switch ref := RefOf(content); {
	case ref.Is("", "Namespace"):
		drop(metadata, "labels kubernetes.io/metadata.name")
		drop(content, "spec", fields{"finalizers": []any{"kubernetes"}})
	case ref.IsSecret():
		drop(content, "type", "Opaque")
		// Some tools keep a copy of the whole object in an annotation.
		scrub := redact.New(secretsIn(ref, "", live.Object)...).Hide
		maps.DeleteFunc(annotations, func(key string, _ any) bool {
			return scrub(object.String(annotations, key)) != object.String(annotations, key)
		})
	case ref.Is("", "Service"):
		dropAllocated(spec, live)
		drop(spec, "type", "ClusterIP")
		drop(spec, "externalTrafficPolicy", "Cluster")
		drop(spec, "allocateLoadBalancerNodePorts", true)
		for _, port := range object.MapsIn(spec["ports"]) {
			drop(port, "targetPort", port["port"])
		}
	case ref.Is("", "PersistentVolumeClaim"), ref.Is("", "PersistentVolume"):
		if annotations["pv.kubernetes.io/bound-by-controller"] != nil {
			drop(spec, "volumeName")
			drop(spec, "claimRef")
		}
		maps.DeleteFunc(annotations, func(key string, _ any) bool {
			prefix, _, _ := strings.Cut(key, "/")
			return prefix == "pv.kubernetes.io" || prefix == "volume.kubernetes.io" || key == "volume.beta.kubernetes.io/storage-provisioner"
		})
	case ref.Is("apps", "StatefulSet"):
		drop(spec, "serviceName", "")
		drop(spec, "persistentVolumeClaimRetentionPolicy", fields{"whenDeleted": "Retain", "whenScaled": "Retain"})
		drop(spec, "updateStrategy", fields{"type": "RollingUpdate", "rollingUpdate": fields{"partition": int64(0)}},
			fields{"type": "RollingUpdate", "rollingUpdate": fields{"partition": int64(0), "maxUnavailable": int64(1)}})
		for _, claim := range object.MapsIn(spec["volumeClaimTemplates"]) {
			drop(claim, "status", fields{"phase": "Pending"})
		}
	case ref.Is("apps", "DaemonSet"):
		drop(spec, "updateStrategy", fields{"type": "RollingUpdate", "rollingUpdate": fields{"maxSurge": int64(0), "maxUnavailable": int64(1)}})
	case ref.Is("batch", "Job"):
		drop(spec, "backoffLimit", int64(6))
		drop(spec, "completionMode", "NonIndexed")
		drop(spec, "manualSelector", false)
		drop(spec, "suspend", false)
		drop(spec, "podReplacementPolicy", "TerminatingOrFailed")
	case ref.Is("batch", "CronJob"):
		drop(spec, "concurrencyPolicy", "Allow")
		drop(spec, "suspend", false)
		drop(spec, "successfulJobsHistoryLimit", int64(3))
		drop(spec, "failedJobsHistoryLimit", int64(1))
	case ref.Is("apiextensions.k8s.io", "CustomResourceDefinition"):
		drop(spec, "conversion", fields{"strategy": "None"})
		drop(spec, "names listKind", object.String(spec, "names", "kind")+"List")
		drop(spec, "names singular", strings.ToLower(object.String(spec, "names", "kind")))
	case ref.Is("rbac.authorization.k8s.io", "ClusterRole") && content["aggregationRule"] != nil:
		drop(content, "rules")
	}
	for _, name := range []string{"labels", "annotations"} {
		drop(metadata, name, fields{})
	}
}

// dropAllocated removes the addresses and ports that the server chose for a
// Service. No manager owns those, whereas one owns any that was asked for.
func dropAllocated(spec map[string]any, live *unstructured.Unstructured) {
	asked := shapeOf(live).field("spec")
	for _, name := range []string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"} {
		if asked.field(name) == nil && spec[name] != "None" {
			delete(spec, name)
		}
	}
	if asked.field("ports").field("nodePort") == nil {
		for _, port := range object.MapsIn(spec["ports"]) {
			delete(port, "nodePort")
		}
	}
}
