package bundle_test

import (
	"fmt"
	"strings"
)

// The documents of the tests, as YAML flow mappings. A name may be followed by more metadata.

const (
	rbac          = "rbac.authorization.k8s.io/v1"
	keepAnnotated = ", annotations: {helm.sh/resource-policy: keep}"
)

var (
	inventory = configMap("ensure-bundle-addon", "")
	namespace = document("v1", "Namespace", "$NS", "")
)

func document(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, name, body)
}

func configMap(name, data string) string {
	return document("v1", "ConfigMap", name, "data: {"+data+"}")
}

func deployment(name, image string) string { return deploymentOf(name, "web", image) }

func deploymentOf(name, app, image string) string {
	return document("apps/v1", "Deployment", name, fmt.Sprintf(
		"spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %q}]}}}", app, image))
}

func job(name, image string, spec ...string) string {
	return document("batch/v1", "Job", name, fmt.Sprintf(
		"spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}, %s}", image, strings.Join(spec, ", ")))
}

func hook(name, times string, weight int) string {
	return fmt.Sprintf(`%s, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: "%d"}`, name, times, weight)
}

func binding(name, role string) string {
	return document(rbac, "RoleBinding", name, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+role+"}")
}

func volumeClaim(name string) string {
	return document("v1", "PersistentVolumeClaim", name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
}

// crd defines Widget in a group of the test's own. Its spec has the given whole numbers.
func crd(fields ...string) string {
	properties := ""
	for _, field := range fields {
		properties += field + ": {type: integer}, "
	}
	version := "served: true, schema: {openAPIV3Schema: {type: object, properties: {" +
		"status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: {type: object, properties: {" + properties + "}}}}}"
	return document("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.$NS.example.com",
		"spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, "+
			"versions: [{name: v1beta1, storage: false, "+version+"}, {name: v1, storage: true, "+version+"}]}")
}

func widget(name, spec string) string {
	return document("$NS.example.com/v1", "Widget", name, "spec: {"+spec+"}")
}

// deadWebhook refuses writes to widgets, as its Service does not exist. So the API
// server dials nothing.
func deadWebhook(failurePolicy string) string {
	return document("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS-webhook",
		`webhooks: [{name: widgets.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: `+failurePolicy+`,
  clientConfig: {service: {namespace: $NS, name: absent}},
  rules: [{apiGroups: [$NS.example.com], apiVersions: ["*"], resources: [widgets], operations: [CREATE, UPDATE, DELETE]}]}]`)
}
