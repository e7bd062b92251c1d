// Package order says when a bundle writes each kind of object. It deletes in reverse.
package order

import "terraform-provider-ensure/backends/kubernetes/object"

// Stage is a set of members that are written at the same time.
type Stage int

// The values of [Stage], in the order of writing.
const (
	Home Stage = iota // The Namespace that holds the inventory.
	Namespaces
	Definitions // CRDs. They are deleted first, as the objects of one that stays keep their Namespace.
	Basics      // Built-in kinds that are not named here.
	Dependents  // What the server refuses or deletes if its role, account or class is missing.
	HookJobs
	Workloads
	Webhooks
	Custom
)

func (s Stage) String() string {
	return [...]string{
		"the bundle's Namespace", "Namespaces", "CRDs", "accounts, roles and configuration", "bindings, Secrets and volume claims",
		"hook Jobs", "Services and workloads", "webhooks and APIServices", "custom resources",
	}[s]
}

// stages is keyed by group and kind.
var stages = map[string]Stage{
	"/Namespace": Namespaces,
	"apiextensions.k8s.io/CustomResourceDefinition": Definitions,

	"rbac.authorization.k8s.io/RoleBinding":        Dependents,
	"rbac.authorization.k8s.io/ClusterRoleBinding": Dependents,
	"/Secret":                Dependents,
	"/PersistentVolumeClaim": Dependents,

	"/Service": Workloads, "/Pod": Workloads, "/ReplicationController": Workloads,
	"apps/Deployment": Workloads, "apps/StatefulSet": Workloads, "apps/DaemonSet": Workloads, "apps/ReplicaSet": Workloads,
	"batch/Job": Workloads, "batch/CronJob": Workloads,

	"admissionregistration.k8s.io/MutatingWebhookConfiguration":   Webhooks,
	"admissionregistration.k8s.io/ValidatingWebhookConfiguration": Webhooks,
	"apiregistration.k8s.io/APIService":                           Webhooks,
}

// Of returns the stage of a kind. [Home] and [HookJobs] depend on more than the kind.
func Of(ref object.Ref) Stage {
	if stage, ok := stages[ref.Group()+"/"+ref.Kind]; ok {
		return stage
	}
	if ref.IsCustom() {
		return Custom
	}
	return Basics
}
