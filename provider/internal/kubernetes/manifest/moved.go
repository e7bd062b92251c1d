package manifest

import (
	"bytes"
	"encoding/json"
	"errors"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/report"
)

// typedKinds holds the resources of hashicorp/kubernetes that manage one whole
// object, without the prefix kubernetes_ and the suffix _v1. No cluster can be
// asked during a move, so a beta type gets the stable version of its kind.
var typedKinds = map[string]struct{ apiVersion, kind string }{
	"api_service":                       {"apiregistration.k8s.io/v1", "APIService"},
	"cluster_role":                      {"rbac.authorization.k8s.io/v1", "ClusterRole"},
	"cluster_role_binding":              {"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"},
	"config_map":                        {"v1", "ConfigMap"},
	"cron_job":                          {"batch/v1", "CronJob"},
	"csi_driver":                        {"storage.k8s.io/v1", "CSIDriver"},
	"daemon_set":                        {"apps/v1", "DaemonSet"},
	"daemonset":                         {"apps/v1", "DaemonSet"},
	"default_service_account":           {"v1", "ServiceAccount"},
	"deployment":                        {"apps/v1", "Deployment"},
	"endpoint_slice":                    {"discovery.k8s.io/v1", "EndpointSlice"},
	"endpoints":                         {"v1", "Endpoints"},
	"horizontal_pod_autoscaler":         {"autoscaling/v2", "HorizontalPodAutoscaler"},
	"horizontal_pod_autoscaler_v2":      {"autoscaling/v2", "HorizontalPodAutoscaler"},
	"horizontal_pod_autoscaler_v2beta2": {"autoscaling/v2", "HorizontalPodAutoscaler"},
	"ingress":                           {"networking.k8s.io/v1", "Ingress"},
	"ingress_class":                     {"networking.k8s.io/v1", "IngressClass"},
	"job":                               {"batch/v1", "Job"},
	"limit_range":                       {"v1", "LimitRange"},
	"mutating_webhook_configuration":    {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"},
	"namespace":                         {"v1", "Namespace"},
	"network_policy":                    {"networking.k8s.io/v1", "NetworkPolicy"},
	"persistent_volume":                 {"v1", "PersistentVolume"},
	"persistent_volume_claim":           {"v1", "PersistentVolumeClaim"},
	"pod":                               {"v1", "Pod"},
	"pod_disruption_budget":             {"policy/v1", "PodDisruptionBudget"},
	"pod_security_policy":               {"policy/v1beta1", "PodSecurityPolicy"},
	"pod_security_policy_v1beta1":       {"policy/v1beta1", "PodSecurityPolicy"},
	"priority_class":                    {"scheduling.k8s.io/v1", "PriorityClass"},
	"replication_controller":            {"v1", "ReplicationController"},
	"resource_quota":                    {"v1", "ResourceQuota"},
	"role":                              {"rbac.authorization.k8s.io/v1", "Role"},
	"role_binding":                      {"rbac.authorization.k8s.io/v1", "RoleBinding"},
	"runtime_class":                     {"node.k8s.io/v1", "RuntimeClass"},
	"secret":                            {"v1", "Secret"},
	"service":                           {"v1", "Service"},
	"service_account":                   {"v1", "ServiceAccount"},
	"stateful_set":                      {"apps/v1", "StatefulSet"},
	"storage_class":                     {"storage.k8s.io/v1", "StorageClass"},
	"validating_admission_policy":       {"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"},
	"validating_webhook_configuration":  {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"},
}

var (
	errManagesPart = &report.ConfigError{
		Err: errors.New("it manages only part of an object, and ensure_kubernetes_manifest manages a whole one"),
		Advice: report.Advice{Text: "Use ensure_kubernetes_patch for those fields. Replace the moved block with a removed " +
			"block that has destroy = false, or the old resource removes the fields."},
	}
	errKeepsNoObject = &report.ConfigError{
		Err:    errors.New("it keeps its certificate or token only in state, and leaves no object in the cluster"),
		Advice: report.Advice{Text: "Remove the moved block, and keep the old resource."},
	}
)

// refusedMoves holds the other resources of hashicorp/kubernetes.
var refusedMoves = map[string]error{
	"annotations": errManagesPart, "labels": errManagesPart, "env": errManagesPart, "node_taint": errManagesPart,
	"config_map_v1_data": errManagesPart, "secret_v1_data": errManagesPart,
	"certificate_signing_request": errKeepsNoObject, "certificate_signing_request_v1": errKeepsNoObject,
	"token_request_v1": errKeepsNoObject,
}

// moves returns, by type name, how to get the ID from another provider's state.
func moves() map[string]func(state []byte) (string, error) {
	all := map[string]func([]byte) (string, error){}
	for typeName, refIn := range common.ManifestSources {
		all[typeName] = func(state []byte) (string, error) {
			ref, err := refIn(state)
			return ref.ID(), err
		}
	}
	for name, typed := range typedKinds {
		idIn := func(state []byte) (string, error) { return typedID(typed.apiVersion, typed.kind, state) }
		all["kubernetes_"+name], all["kubernetes_"+name+"_v1"] = idIn, idIn
	}
	for name, err := range refusedMoves {
		all["kubernetes_"+name] = func([]byte) (string, error) { return "", err }
	}
	return all
}

// typedID reads a typed resource's metadata, which has a namespace only if its kind does.
func typedID(apiVersion, kind string, state []byte) (string, error) {
	var source struct{ Metadata json.RawMessage }
	if err := json.Unmarshal(state, &source); err != nil {
		return "", err
	}
	// It is a list of one block in most types, and an object in the newest.
	var metadata struct{ Name, Namespace string }
	if err := json.Unmarshal(bytes.Trim(source.Metadata, "[]"), &metadata); err != nil || metadata.Name == "" {
		return "", errors.New("its metadata has no name")
	}
	return object.Ref{APIVersion: apiVersion, Kind: kind, Namespace: metadata.Namespace, Name: metadata.Name}.ID(), nil
}
