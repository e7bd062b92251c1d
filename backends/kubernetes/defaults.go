package kubernetes

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// serverDefaults holds what the server fills in, by "parent.field". Only an import,
// and a preview that may not ask the server, depend on this being complete.
var serverDefaults = func() map[string]any {
	d := map[string]any{
		"spec.dnsPolicy": "ClusterFirst", "spec.restartPolicy": "Always", "spec.schedulerName": "default-scheduler",
		"spec.terminationGracePeriodSeconds": int64(30), "spec.progressDeadlineSeconds": int64(600),
		"spec.revisionHistoryLimit": int64(10), "spec.podManagementPolicy": "OrderedReady", "spec.volumeMode": "Filesystem",
		"spec.sessionAffinity": "None", "spec.internalTrafficPolicy": "Cluster", "spec.ipFamilyPolicy": "SingleStack",
		"strategy.type": "RollingUpdate", "rollingUpdate.maxSurge": "25%", "rollingUpdate.maxUnavailable": "25%",
		"ports.protocol": "TCP", "httpGet.scheme": "HTTP", "httpGet.path": "/", "grpc.service": "",
		"fieldRef.apiVersion": "v1", "resourceFieldRef.divisor": "0", "hostPath.type": "",
		"serviceAccountToken.expirationSeconds": int64(3600), "fileKeyRef.optional": false,
	}
	for _, parent := range []string{"containers", "initContainers"} {
		d[parent+".terminationMessagePath"], d[parent+".terminationMessagePolicy"] = "/dev/termination-log", "File"
	}
	for _, parent := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
		d[parent+".timeoutSeconds"], d[parent+".periodSeconds"] = int64(1), int64(10)
		d[parent+".successThreshold"], d[parent+".failureThreshold"] = int64(1), int64(3)
	}
	for _, parent := range []string{"secret", "configMap", "downwardAPI", "projected"} {
		d[parent+".defaultMode"] = int64(0o644)
	}
	return d
}()

// emptyByDefault are the maps that say nothing when empty, unlike emptyDir.
var emptyByDefault = setOf("resources", "securityContext", "strategy", "rollingUpdate", "metadata", "labels", "annotations")

// withoutDefaults returns an object's content less what the server would fill in.
// It leaves a custom resource alone, whose defaults are its own.
func withoutDefaults(content map[string]any) map[string]any {
	if group := RefOf(content).Group(); strings.Contains(group, ".") {
		return content
	}
	return stripDefaults(content, "")
}

func stripDefaults(fields map[string]any, parent string) map[string]any {
	out := make(map[string]any, len(fields))
	for name, value := range fields {
		switch v := value.(type) {
		case map[string]any:
			if freeMaps[name] {
				out[name] = v
			} else {
				out[name] = stripDefaults(v, name)
			}
			if emptyByDefault[name] && object.IsZero(out[name]) {
				delete(out, name)
			}
		case []any:
			items := make([]any, len(v))
			for i, item := range v {
				if items[i] = item; len(object.MapsIn(v[i:i+1])) == 1 {
					items[i] = stripDefaults(object.MapsIn(v[i : i+1])[0], name)
				}
			}
			out[name] = items
		case nil:
		default:
			if !isDefault(fields, parent, name) {
				out[name] = v
			}
		}
	}
	return out
}

func isDefault(fields map[string]any, parent, name string) bool {
	switch image, _ := fields["image"].(string); name {
	case "imagePullPolicy":
		return fields[name] == defaultPullPolicy(image)
	case "serviceAccount":
		return parent == "spec"
	}
	return serverDefaults[parent+"."+name] == fields[name]
}

func defaultPullPolicy(image string) string {
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

// bookkeeping is the labels and annotations that tools keep for themselves.
var bookkeeping = setOf(adopt.OwnerLabel, adopt.ClaimLabel,
	"kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
	"deprecated.daemonset.template.generation")

// serverMetadata is the fields of metadata that only the server writes.
var serverMetadata = setOf("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
	"deletionGracePeriodSeconds", "managedFields", "selfLink")

// WithoutServerFields returns content less what `kubectl get -o yaml` adds to a
// declaration: status, the server's metadata, bookkeeping and our own marker.
func WithoutServerFields(content map[string]any) map[string]any {
	content = maps.Clone(withoutJobSelector(content))
	delete(content, "status")
	metadata, ok := content["metadata"].(map[string]any)
	if !ok {
		return content
	}
	metadata = maps.Clone(metadata)
	maps.DeleteFunc(metadata, func(name string, _ any) bool { return serverMetadata[name] })
	for _, name := range []string{"labels", "annotations"} {
		if entries, ok := metadata[name].(map[string]any); ok {
			entries = maps.Clone(entries)
			maps.DeleteFunc(entries, func(key string, _ any) bool { return bookkeeping[key] })
			if metadata[name] = entries; len(entries) == 0 {
				delete(metadata, name)
			}
		}
	}
	content["metadata"] = metadata
	return content
}

// Declaration returns the object as a user would declare it: without server
// fields, defaults, a restart's annotation or a Secret's values.
func (l Live) Declaration() map[string]any {
	content := WithoutServerFields(l.object.DeepCopy().Object)
	for _, path := range [][]string{
		{"metadata", "generateName"}, {"metadata", "finalizers"}, {"metadata", "ownerReferences"},
		{"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"},
	} {
		unstructured.RemoveNestedField(content, path...)
	}
	if l.Ref().IsSecret() {
		delete(content, "data")
	}
	dropGenerated(content, l.object)
	return withoutDefaults(content)
}
