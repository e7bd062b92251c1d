package kinds

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Traits are what is known of a kind as a whole.
type Traits struct {
	// Stage is when a bundle writes its objects.
	Stage Stage
	// ClusterScoped says that its objects have no namespace. Keys in users' states depend
	// on it, so set it only for a kind that is new to Kubernetes.
	ClusterScoped bool
	// HoldsData says that an object stands for a volume, which no manifest can bring back.
	HoldsData bool
	// HasChildren says that a controller makes objects for it, which must go when it does.
	HasChildren bool
	// Recreatable says that deleting an object and creating it again loses nothing.
	Recreatable bool
	// Immutable is the path of a field that often differs, and can never change.
	Immutable []string
}

// Stage is a set of kinds that are written at the same time. They are deleted in reverse.
type Stage int

// The values of [Stage], in the order of writing.
const (
	Home Stage = iota - 3 // The Namespace that holds a bundle's inventory.
	Namespaces
	Definitions // CRDs. They are deleted first, as the objects of one that stays keep their Namespace.
	Basics      // Built-in kinds that the table gives no stage.
	Dependents  // What the server refuses or deletes if its role, account or class is missing.
	Workloads
	Webhooks
	Custom
)

func (s Stage) String() string {
	return [...]string{
		"the bundle's Namespace", "Namespaces", "CRDs", "accounts, roles and configuration", "bindings, Secrets and volume claims",
		"Services and workloads", "webhooks and APIServices", "custom resources",
	}[s-Home]
}

var (
	global     = Traits{ClusterScoped: true}
	runsPods   = Traits{Stage: Workloads, HasChildren: true}
	rollsOut   = Traits{Stage: Workloads, HasChildren: true, Immutable: []string{"spec", "selector"}}
	intercepts = Traits{Stage: Webhooks, ClusterScoped: true}
	roleRef    = []string{"roleRef"}
)

// traits is keyed by group, and then by kind.
var traits = map[string]map[string]Traits{
	"": {
		"Namespace": {Stage: Namespaces, ClusterScoped: true}, "Node": {ClusterScoped: true, HasChildren: true}, "Secret": {Stage: Dependents},
		"PersistentVolume": {ClusterScoped: true, HoldsData: true}, "PersistentVolumeClaim": {Stage: Dependents, HoldsData: true},
		"Service": {Stage: Workloads, HasChildren: true}, "Endpoints": {HasChildren: true}, "Pod": runsPods, "ReplicationController": runsPods,
	},
	"apps":  {"Deployment": rollsOut, "StatefulSet": rollsOut, "DaemonSet": rollsOut, "ReplicaSet": runsPods},
	"batch": {"Job": {Stage: Workloads, HasChildren: true, Recreatable: true}, "CronJob": runsPods},
	rbac: {
		"ClusterRole":        global,
		"RoleBinding":        {Stage: Dependents, Recreatable: true, Immutable: roleRef},
		"ClusterRoleBinding": {Stage: Dependents, Recreatable: true, Immutable: roleRef, ClusterScoped: true},
	},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration": intercepts, "ValidatingWebhookConfiguration": intercepts,
		"MutatingAdmissionPolicy": global, "MutatingAdmissionPolicyBinding": global,
		"ValidatingAdmissionPolicy": global, "ValidatingAdmissionPolicyBinding": global,
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition": {Stage: Definitions, ClusterScoped: true}},
	"apiregistration.k8s.io":       {"APIService": intercepts},
	"certificates.k8s.io":          {"CertificateSigningRequest": global, "ClusterTrustBundle": global},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema": global, "PriorityLevelConfiguration": global},
	"internal.apiserver.k8s.io":    {"StorageVersion": global},
	"networking.k8s.io":            {"Ingress": {HasChildren: true}, "IngressClass": global, "IPAddress": global, "ServiceCIDR": global},
	"node.k8s.io":                  {"RuntimeClass": global},
	"policy":                       {"PodSecurityPolicy": global},
	"resource.k8s.io":              {"DeviceClass": global, "DeviceTaintRule": global, "ResourcePoolStatusRequest": global, "ResourceSlice": global},
	"scheduling.k8s.io":            {"PriorityClass": global},
	"storage.k8s.io":               {"CSIDriver": global, "CSINode": global, "StorageClass": global, "VolumeAttachment": global, "VolumeAttributesClass": global},
	"storagemigration.k8s.io":      {"StorageVersionMigration": global},
}

// Of returns the traits of an object's kind. A custom kind counts as namespaced.
func Of(ref object.Ref) Traits {
	t := traits[ref.Group()][ref.Kind]
	if ref.IsCustom() {
		t.Stage, t.HasChildren = Custom, true
	}
	return t
}

// Scoped returns a name with a namespace if its kind has one, as far as that is known
// without a cluster.
func Scoped(ref object.Ref) object.Ref { return ref.Scoped(!Of(ref).ClusterScoped) }

// Definition is the kind that a CRD defines.
type Definition struct {
	schema.GroupKind
	Scope string // "Namespaced", "Cluster", or "" if the content is partial.
}

// DefinedBy reads content that may be a CRD.
func DefinedBy(content map[string]any) (_ Definition, isCRD bool) {
	d := Definition{Scope: object.String(content, "spec", "scope")}
	d.Group, d.Kind = object.String(content, "spec", "group"), object.String(content, "spec", "names", "kind")
	return d, object.RefOf(content).IsCRD() && d.Kind != ""
}
