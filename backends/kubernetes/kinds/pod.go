package kinds

import (
	"maps"
	"strings"
)

var (
	expressions   = has(fields{"values": unordered})
	labelSelector = atomic(fields{"matchLabels": userMap, "matchExpressions": expressions})
	resources     = optional(fields{"limits": quantities, "requests": quantities, "claims": keyed("name", nil)})

	fieldRef         = atomic(fields{"apiVersion": defaults("v1")})
	resourceFieldRef = atomic(fields{"divisor": {Quantity: true, Defaults: []any{"0"}}})
)

var (
	actions = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}
	port    = []string{"port"}
	handler = &Rule{
		Unit: true, Needs: actions, Excludes: oneOf(actions...),
		fields: fields{
			"httpGet": {Unit: true, Needs: port, fields: fields{"scheme": defaults("HTTP"), "path": defaults("/")}},
			"grpc":    {Unit: true, Needs: port, fields: fields{"service": defaults("")}},
			"exec":    {Unit: true}, "tcpSocket": {Unit: true, Needs: port}, "sleep": {Unit: true},
		},
	}
	probe = with(handler, fields{
		"timeoutSeconds": number(1), "periodSeconds": number(10), "successThreshold": number(1), "failureThreshold": number(3),
	})
	profile         = &Rule{Unit: true, Excludes: onlyWithType("localhostProfile", "Localhost")}
	securityContext = optional(fields{"seccompProfile": profile, "appArmorProfile": profile, "supplementalGroups": unordered})
)

var containers = &Rule{Keys: []string{"name"}, Needs: []string{"image"}, fields: fields{
	"image":                    required,
	"imagePullPolicy":          {DefaultFrom: defaultPullPolicy},
	"terminationMessagePath":   defaults("/dev/termination-log"),
	"terminationMessagePolicy": defaults("File"),
	"env": {Keys: []string{"name"}, Excludes: oneOf("value", "valueFrom"), fields: fields{
		"valueFrom": {Unit: true, Excludes: oneSource, fields: fields{
			"secretKeyRef": atomic(nil), "configMapKeyRef": atomic(nil), "fieldRef": fieldRef,
			"resourceFieldRef": resourceFieldRef, "fileKeyRef": atomic(fields{"optional": defaults(false)}),
		}},
	}},
	"ports": {Keys: []string{"containerPort", "protocol"}, Excludes: samePortName, fields: fields{"protocol": defaults("TCP")}},
	"volumeMounts": {
		Keys: []string{"mountPath"}, Needs: []string{"name"}, Excludes: oneOf("subPath", "subPathExpr"),
		fields: fields{"name": required},
	},
	"volumeDevices":   keyed("devicePath", nil),
	"resources":       resources,
	"securityContext": securityContext,
	"lifecycle":       has(fields{"postStart": handler, "preStop": handler}),
	"livenessProbe":   probe, "readinessProbe": probe, "startupProbe": probe,
}}

func defaultPullPolicy(container map[string]any) any {
	image, _ := container["image"].(string)
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

var (
	// The usual sources of a volume, and the fields that say where their data is.
	sources  = []string{"secret", "configMap", "projected", "hostPath", "csi", "persistentVolumeClaim", "nfs"}
	location = []string{"name", "secretName", "sources", "path", "driver", "claimName", "server"}

	files = &Rule{Unit: true, Needs: location, fields: fields{
		"defaultMode": number(0o644),
		"items":       has(fields{"mode": keepsZero, "fieldRef": fieldRef, "resourceFieldRef": resourceFieldRef}),
	}}
	claimSpec = has(fields{
		"accessModes": unordered, "resources": resources, "selector": labelSelector, "dataSource": atomic(nil),
		"volumeMode": defaults("Filesystem"), "volumeName": {Placeholders: []any{""}},
	})
	volumes = &Rule{Keys: []string{"name"}, Needs: sources, Excludes: oneSource, each: &Rule{Unit: true, Needs: location}, fields: fields{
		"name":   {},
		"secret": files, "configMap": files, "downwardAPI": files,
		"projected": with(files, fields{"sources": has(fields{
			"secret": files, "configMap": files, "downwardAPI": files,
			"serviceAccountToken": has(fields{"expirationSeconds": number(3600)}),
		})}),
		"emptyDir":  {Unit: true, Defaults: []any{value{}}, Export: true, fields: fields{"sizeLimit": quantity}},
		"hostPath":  {Unit: true, Needs: location, fields: fields{"type": defaults("")}},
		"ephemeral": {Unit: true, fields: fields{"volumeClaimTemplate": has(fields{"metadata": metadata, "spec": claimSpec})}},
		"csi":       {Unit: true, Needs: location, fields: fields{"volumeAttributes": userMap, "nodePublishSecretRef": atomic(nil)}},
		"cephfs":    {Unit: true, fields: fields{"monitors": unordered}},
		"rbd":       {Unit: true, fields: fields{"monitors": unordered}},
		"fc":        {Unit: true, fields: fields{"targetWWNs": unordered}},
	}}
)

var (
	nodeTerm     = has(fields{"matchExpressions": expressions, "matchFields": expressions})
	nodeAffinity = has(fields{
		"requiredDuringSchedulingIgnoredDuringExecution":  atomic(fields{"nodeSelectorTerms": nodeTerm}),
		"preferredDuringSchedulingIgnoredDuringExecution": has(fields{"preference": nodeTerm}),
	})
	podTerm     = has(fields{"labelSelector": labelSelector, "namespaceSelector": labelSelector, "namespaces": unordered})
	podAffinity = has(fields{
		"requiredDuringSchedulingIgnoredDuringExecution":  podTerm,
		"preferredDuringSchedulingIgnoredDuringExecution": has(fields{"podAffinityTerm": podTerm}),
	})
)

var podSpec = &Rule{Pod: true, Excludes: oneServiceAccount, fields: fields{
	"containers":       {Required: true, Keys: containers.Keys, Needs: containers.Needs, fields: containers.fields},
	"initContainers":   containers,
	"volumes":          volumes,
	"imagePullSecrets": keyed("name", nil),
	"schedulingGates":  keyed("name", nil),
	"hostAliases":      keyed("ip", nil),
	"resourceClaims":   {Keys: []string{"name"}, Excludes: oneOf("resourceClaimName", "resourceClaimTemplateName")},
	"topologySpreadConstraints": {
		Keys:   []string{"topologyKey", "whenUnsatisfiable"},
		fields: fields{"labelSelector": labelSelector, "matchLabelKeys": unordered},
	},
	"nodeSelector":    {Atomic: true, OmitEmpty: true, each: &Rule{}},
	"affinity":        has(fields{"nodeAffinity": nodeAffinity, "podAffinity": podAffinity, "podAntiAffinity": podAffinity}),
	"tolerations":     has(fields{"tolerationSeconds": keepsZero, "operator": {Defaults: []any{"Equal"}, Export: true}}),
	"securityContext": securityContext,
	"resources":       resources,
	"overhead":        quantities,

	"serviceAccountName": {Alias: "serviceAccount", Governs: []string{"serviceAccount"}},
	"serviceAccount": {
		Alias: "serviceAccountName", Governs: []string{"serviceAccountName"},
		DefaultFrom: func(spec map[string]any) any { return spec["serviceAccountName"] },
	},
	"dnsPolicy":                     defaults("ClusterFirst"),
	"restartPolicy":                 defaults("Always"),
	"schedulerName":                 defaults("default-scheduler"),
	"terminationGracePeriodSeconds": number(30),
}}

var podTemplate = &Rule{Pod: true, fields: fields{"metadata": metadata, "spec": podSpec}}

// with returns a copy of f that has more fields.
func with(f *Rule, more fields) *Rule {
	extended := *f
	extended.fields = maps.Clone(f.fields)
	maps.Copy(extended.fields, more)
	return &extended
}
