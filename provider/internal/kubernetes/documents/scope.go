package documents

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
)

// builtInClusterScoped lists, by group, the built-in kinds that have no namespace.
// Keys in users' states depend on it, so add only kinds that are new to Kubernetes.
var builtInClusterScoped = map[string]string{
	"": "Namespace Node PersistentVolume",
	"admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
		"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
	"apiextensions.k8s.io":         "CustomResourceDefinition",
	"apiregistration.k8s.io":       "APIService",
	"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
	"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
	"internal.apiserver.k8s.io":    "StorageVersion",
	"networking.k8s.io":            "IngressClass IPAddress ServiceCIDR",
	"node.k8s.io":                  "RuntimeClass",
	"policy":                       "PodSecurityPolicy",
	"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
	"resource.k8s.io":              "DeviceClass DeviceTaintRule ResourcePoolStatusRequest ResourceSlice",
	"scheduling.k8s.io":            "PriorityClass",
	"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
	"storagemigration.k8s.io":      "StorageVersionMigration",
}

func kindOf(ref object.Ref) schema.GroupKind {
	return schema.GroupKind{Group: ref.Group(), Kind: ref.Kind}
}

// clusterScopedKinds returns the kinds that have no namespace: the built-in ones,
// and those that a CRD among the documents defines so.
func clusterScopedKinds(documents []text.Document) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for group, names := range builtInClusterScoped {
		for kind := range strings.FieldsSeq(names) {
			kinds[schema.GroupKind{Group: group, Kind: kind}] = true
		}
	}
	for _, d := range documents {
		field := func(path ...string) string {
			value, _, _ := unstructured.NestedString(d.Content, path...) // The server reports a wrong type.
			return value
		}
		if d.Ref.Is("apiextensions.k8s.io", "CustomResourceDefinition") && field("spec", "scope") == "Cluster" {
			kinds[schema.GroupKind{Group: field("spec", "group"), Kind: field("spec", "names", "kind")}] = true
		}
	}
	return kinds
}
