package helm_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
)

// careless puts secrets in names, keys and numbers.
var careless = charttest.New("careless", "1.0.0", charttest.Files{"templates/all.yaml": `
{{- $found := "none" }}
{{- if .Values.lookup }}{{ $found = (lookup "v1" "Secret" .Release.Namespace "found").data.user | b64dec }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: "of-{{ .Values.user }}", labels: {user: {{ .Values.user }}}}
data: {"{{ upper .Values.user }}": a, "{{ $found }}.conf": b, public: c}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "hash-{{ sha256sum .Values.user | trunc 12 }}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "drawn-{{ randAlpha 12 | lower }}", labels: {drawn: "yes"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  revisionHistoryLimit: {{ .Values.pin }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostPID: {{ .Values.flag }}
      containers:
        - name: web
          image: nginx
          env: [{name: "FOR_{{ upper .Values.user }}", value: ""}]
          resources: {limits: {cpu: {{ .Values.pin }}, memory: {{ .Values.memory }}}}
`})

func TestSecretsInNamesKeysAndNumbers(t *testing.T) {
	f := setup(t)
	f.Setenv("TF_LOG_PROVIDER", "debug")
	f.Kubectl("create", "secret", "generic", "found", "--from-literal=user=looked-up")
	f.release(at(careless.Folder(t)), "show_values = true", `values = ["lookup: true"]`,
		`set_sensitive = [for name, value in jsondecode(file("secrets")) : { name = name, value = value }]`)
	private := []string{"looked-up", `"hostPID":false`}
	use := func(user string, pin int) {
		f.Write("secrets", fmt.Sprintf(`{"user": %q, "pin": %d, "flag": false, "memory": "1024Mi"}`, user, pin))
		private = append(private, user, strings.ToUpper(user), fmt.Sprintf("%.6x", sha256.Sum256([]byte(user))), fmt.Sprint(pin))
	}
	apply := func(want ...string) {
		t.Helper()
		f.Plan("-out=saved").ExpectNot(private...).Expect(want...)
		f.Apply("saved").ExpectNot(private...)
		f.expectHidden(private...)
	}
	use("alice", 73915246)
	apply()
	drawn := strings.TrimPrefix(strings.TrimSpace(f.Kubectl("get", "configmaps", "-l", "drawn", "-o", "name")), "configmap/drawn-")
	private = append(private, drawn)
	f.expectHidden(private...)
	f.ExpectEmptyPlan().ExpectNot(private...)

	f.Edit("main.tf", "lookup: true", "lookup: false") // A plan lists the changes only of a chart that reads nothing.
	apply()
	f.expect("the keys", f.get("configmap/of-alice", ".data"), `{"ALICE":"a","none.conf":"b","public":"c"}`)
	f.Kubectl("patch", "configmap/of-alice", "-p", `{"data":{"ALICE":"edited"}}`)
	f.Kubectl("patch", "deployment/web", "-p", `{"spec":{"revisionHistoryLimit":46820357}}`)
	private = append(private, "46820357")
	apply(f.Expand("core/ConfigMap/$NS/of-(hidden"), "spec.revisionHistoryLimit (drift)")
	f.expect("the key", f.get("configmap/of-alice", ".data.ALICE"), "a")

	// The server quotes the number that it refuses. The next apply prunes what the failed one created.
	use("mallory", -58204913)
	f.ApplyFails().Expect("revisionHistoryLimit").ExpectNot(private...)
	use("robert", 19283746)
	apply()
	f.expect("the variables", f.get("deployment/web", ".spec.template.spec.containers[0].env[*].name"), "FOR_ROBERT")
	f.ExpectObjects("configmaps", "configmap/of-robert", fmt.Sprintf("configmap/hash-%.6x", sha256.Sum256([]byte("robert"))),
		"configmap/drawn-"+drawn, "configmap/ensure-bundle-helm.web")

	f.Kubectl("delete", "secret", "ensure-release-web")
	f.Apply()
	f.expectHidden(private...)
	f.Destroy().ExpectNot(private...)
	f.ExpectObjects("configmaps,deployments")
}

// Every value then counts as sensitive. What says how the objects belong together stays readable.
func TestHooksAndAutoscalersOfAChartThatRefusesOtherSecrets(t *testing.T) {
	f := setup(t)
	files := small("1.0.0")
	files["templates/rest.yaml"] = `{{ if ne (len (regexFind "^key-[a-z]+" .Values.token)) 10 }}{{ fail (print "bad " (upper .Values.token)) }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: "x{{ sha256sum .Values.token | trunc 12 }}", annotations: {helm.sh/hook: "post-install,pre-delete"}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: scaler}
spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: nginx, resources: {limits: {cpu: 0.5}}}]}}`
	f.release(at(files.Folder(t)), "wait = false", `set_sensitive = [{ name = "token", value = file("token") }]`)
	f.Write("token", "wrong-token")
	f.PlanFails().Expect("bad (hidden)").ExpectNot("WRONG")

	f.Write("token", "key-secret")
	f.Plan("-out=saved")
	f.Apply("saved")
	f.expectHidden("key-secret", fmt.Sprintf("%.6x", sha256.Sum256([]byte("key-secret"))))
	f.ExpectEmptyPlan()
}
