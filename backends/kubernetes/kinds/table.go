package kinds

import "strings"

type value = map[string]any

var (
	metadata = optional(fields{
		"labels": userMap, "annotations": userMap,
		"finalizers": {Set: true}, "ownerReferences": {Keys: []string{"uid"}, Atomic: true},
	})
	anyKind = has(fields{"metadata": with(metadata, fields{"name": required, "namespace": required, "generateName": required})})
)

func kind(top fields) *Rule { return with(anyKind, top) }
func spec(of fields) *Rule  { return kind(fields{"spec": has(of)}) }

var (
	// Replicas that are no longer declared belong to an autoscaler.
	replicas = &Rule{Required: true, Defaults: []any{int64(1)}, Export: true}
	workload = has(fields{
		"selector": {Required: true, Atomic: true, fields: labelSelector.fields},
		"template": podTemplate, "replicas": replicas, "revisionHistoryLimit": number(10),
	})
	jobSpec = has(fields{
		"template": podTemplate, "selector": labelSelector, "backoffLimit": number(6), "completionMode": defaults("NonIndexed"),
		"manualSelector": defaults(false), "suspend": defaults(false), "podReplacementPolicy": defaults("TerminatingOrFailed"),
	})
)

func workloadKind(more fields) *Rule { return kind(fields{"spec": with(workload, more)}) }

func strategy(below fields, wholeDefaults ...any) *Rule {
	return &Rule{
		OmitEmpty: true, Excludes: onlyWithType("rollingUpdate", "RollingUpdate"), Defaults: wholeDefaults, fields: below,
	}
}

func rolling(limits value) value { return value{"type": "RollingUpdate", "rollingUpdate": limits} }

var (
	// "Cg==" is an encoded line break, which older generators write.
	caBundle     = &Rule{Placeholders: []any{"", "Cg=="}}
	clientConfig = &Rule{Required: true, Excludes: oneOf("url", "service"), fields: fields{
		"caBundle": caBundle, "service": {Unit: true, Needs: []string{"name", "namespace"}, fields: fields{"port": number(443)}},
	}}
	webhooks = kind(fields{"webhooks": {
		Keys: []string{"name"}, Needs: []string{"clientConfig", "sideEffects", "admissionReviewVersions"},
		fields: fields{
			"clientConfig": clientConfig, "sideEffects": required, "admissionReviewVersions": required,
			"rules": has(fields{"scope": defaults("*")}), "matchConditions": keyed("name", nil),
		},
	}})

	roleBinding = kind(fields{"roleRef": atomic(fields{"apiGroup": defaults(rbac)}), "subjects": has(fields{
		"apiGroup": {DefaultFrom: func(subject value) any { return map[bool]string{false: rbac}[subject["kind"] == "ServiceAccount"] }},
	})})

	metric  = has(fields{"target": has(fields{"value": quantity, "averageValue": quantity})})
	scaling = has(fields{"tolerance": quantity})
	traffic = has(fields{"ports": has(fields{"protocol": defaults("TCP")})})
)

const rbac = "rbac.authorization.k8s.io"

// table is keyed by group and kind.
var table = map[string]*Rule{
	"/Pod":                   kind(fields{"spec": podSpec}),
	"/PodTemplate":           kind(fields{"template": podTemplate}),
	"/ReplicationController": spec(fields{"template": podTemplate, "replicas": replicas}),
	"/ConfigMap":             kind(fields{"data": userMap, "binaryData": userMap}),
	"/Secret":                kind(fields{"data": userMap, "stringData": userMap, "type": defaults("Opaque")}),
	"/Namespace":             kind(fields{"spec": defaults(value{"finalizers": []any{"kubernetes"}})}),
	"/PersistentVolumeClaim": kind(fields{"spec": claimSpec}),
	"/PersistentVolume":      spec(fields{"capacity": quantities, "accessModes": unordered, "volumeMode": defaults("Filesystem")}),
	"/ResourceQuota":         spec(fields{"hard": quantities}),
	"/LimitRange": spec(fields{"limits": has(fields{
		"max": quantities, "min": quantities, "default": quantities, "defaultRequest": quantities, "maxLimitRequestRatio": quantities,
	})}),
	"/Service": spec(fields{
		"selector": {Atomic: true, OmitEmpty: true, each: &Rule{}},
		"ports": {Keys: []string{"port", "protocol"}, Excludes: servicePortClash, fields: fields{
			"protocol":   defaults("TCP"),
			"targetPort": {DefaultFrom: func(port value) any { return port["port"] }},
			"nodePort":   {Placeholders: []any{int64(0)}},
		}},
		"clusterIP": {
			Placeholders: []any{""},
			Permanent:    func(ip any, spec value) bool { return ip == "None" && spec["type"] != "ExternalName" },
		},
		"type": {Defaults: []any{"ClusterIP"}, Governs: []string{
			"nodePort", "healthCheckNodePort", "externalTrafficPolicy", "allocateLoadBalancerNodePorts", "loadBalancerClass",
		}},
		"sessionAffinity":       {Defaults: []any{"None"}, Governs: []string{"sessionAffinityConfig"}},
		"ipFamilyPolicy":        {Defaults: []any{"SingleStack"}, Sticky: true},
		"internalTrafficPolicy": defaults("Cluster"), "externalTrafficPolicy": defaults("Cluster"),
		"allocateLoadBalancerNodePorts": defaults(true),
	}),

	"apps/ReplicaSet": workloadKind(nil),
	"apps/Deployment": workloadKind(fields{
		"progressDeadlineSeconds": number(600),
		"strategy": strategy(fields{
			"type":          defaults("RollingUpdate"),
			"rollingUpdate": optional(fields{"maxSurge": defaults("25%"), "maxUnavailable": defaults("25%")}),
		}),
	}),
	"apps/DaemonSet": workloadKind(fields{
		"updateStrategy": strategy(nil, rolling(value{"maxSurge": int64(0), "maxUnavailable": int64(1)})),
	}),
	"apps/StatefulSet": workloadKind(fields{
		"serviceName": defaults(""), "podManagementPolicy": defaults("OrderedReady"),
		"persistentVolumeClaimRetentionPolicy": defaults(value{"whenDeleted": "Retain", "whenScaled": "Retain"}),
		"updateStrategy": strategy(nil,
			rolling(value{"partition": int64(0)}), rolling(value{"partition": int64(0), "maxUnavailable": int64(1)})),
		"volumeClaimTemplates": has(fields{
			"apiVersion": defaults("v1"), "kind": defaults("PersistentVolumeClaim"), "spec": claimSpec,
			"status": defaults(value{"phase": "Pending"}),
			// hashicorp/kubernetes writes this namespace. Kubernetes ignores it, but it cannot be removed.
			"metadata": with(metadata, fields{"namespace": defaults("default")}),
		}),
	}),
	"batch/Job": kind(fields{"spec": jobSpec}),
	"batch/CronJob": spec(fields{
		"jobTemplate":       has(fields{"metadata": metadata, "spec": has(fields{"template": podTemplate})}),
		"concurrencyPolicy": defaults("Allow"), "suspend": defaults(false),
		"successfulJobsHistoryLimit": number(3), "failedJobsHistoryLimit": number(1),
	}),

	"autoscaling/HorizontalPodAutoscaler": spec(fields{
		"metrics":  has(fields{"resource": metric, "containerResource": metric, "pods": metric, "object": metric, "external": metric}),
		"behavior": has(fields{"scaleUp": scaling, "scaleDown": scaling}),
	}),
	"networking.k8s.io/NetworkPolicy":   spec(fields{"podSelector": labelSelector, "ingress": traffic, "egress": traffic}),
	"node.k8s.io/RuntimeClass":          kind(fields{"overhead": has(fields{"podFixed": quantities})}),
	"storage.k8s.io/StorageClass":       kind(fields{"parameters": userMap}),
	"storage.k8s.io/CSIStorageCapacity": kind(fields{"capacity": quantity, "maximumVolumeSize": quantity}),

	rbac + "/ClusterRole": kind(fields{"rules": {Placeholders: []any{[]any{}}, PlaceholderBeside: "aggregationRule"}}),
	rbac + "/RoleBinding": roleBinding, rbac + "/ClusterRoleBinding": roleBinding,

	"admissionregistration.k8s.io/MutatingWebhookConfiguration":   webhooks,
	"admissionregistration.k8s.io/ValidatingWebhookConfiguration": webhooks,
	"apiregistration.k8s.io/APIService":                           kind(fields{"spec": {Excludes: noCAIfInsecure, fields: fields{"caBundle": caBundle}}}),
	"apiextensions.k8s.io/CustomResourceDefinition": spec(fields{
		"conversion": {
			Unit: true, Needs: []string{"strategy"}, Defaults: []any{value{"strategy": "None"}},
			Excludes: onlyWith("strategy", "webhook", "Webhook"),
			fields: fields{"webhook": {Unit: true, Needs: []string{"conversionReviewVersions"}, fields: fields{
				"clientConfig": {Excludes: clientConfig.Excludes, fields: clientConfig.fields},
			}}},
		},
		"names": has(fields{
			"listKind": {DefaultFrom: func(names value) any { return kindIn(names) + "List" }},
			"singular": {DefaultFrom: func(names value) any { return strings.ToLower(kindIn(names)) }},
		}),
	}),
}

func kindIn(names value) string {
	name, _ := names["kind"].(string)
	return name
}
