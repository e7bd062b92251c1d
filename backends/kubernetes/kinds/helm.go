package kinds

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

var helmOrder = strings.Fields(`PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy
	PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
	CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController
	ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService
	MutatingWebhookConfiguration ValidatingWebhookConfiguration`)

// CompareAsHelm orders kinds as Helm writes them. Those that it does not know come last, by name.
func CompareAsHelm(a, b object.Ref) int {
	rank := func(ref object.Ref) uint { return uint(slices.Index(helmOrder, ref.Kind)) } // -1 becomes the largest.
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Kind, b.Kind))
}
