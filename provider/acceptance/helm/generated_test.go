package helm_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
)

func TestRestartsFollowOnlyRealChanges(t *testing.T) {
	f := setup(t)
	folder := charttest.New("web", "1.0.0", charttest.Files{
		"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: {{ .Values.password | default (randAlpha 24) }}}}`,
		"templates/tls.yaml":    `{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {cert: {{ (genSelfSignedCert "web" nil nil 10).Cert | b64enc }}}}`,
		"templates/other.yaml":  configMap("other", "{{ .Values.other }}"),
		"templates/web.yaml": `{{ range $name := list "option" "checksum" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  replicas: 0
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata:
      labels: {app: {{ $name }}}
      {{- if eq $name "checksum" }}
      annotations: {checksum: {{ include (print $.Template.BasePath "/secret.yaml") $ | sha256sum | quote }}}
      {{- end }}
    spec:
      containers: [{name: web, image: nginx, envFrom: [{secretRef: {name: {{ ternary "web" "unrelated" (eq $name "option") }}}}]}]
{{ end }}`,
	}).Folder(t)
	generations := func() string {
		return f.Kubectl("get", "deployments", "-o", "jsonpath={.items[*].metadata.generation}")
	}
	configure := func(more ...string) { f.release(append(more, at(folder), "restart_on_change = true")...) }
	configure()
	f.Apply()
	password, before := f.password(), generations()
	f.ExpectEmptyPlan().Expect("Certificates expire", "Secret tls, data.cert")

	configure(`values = ["other: edited"]`)
	f.Apply().ExpectNot("pods restart")
	f.expect("the password", f.password(), password)
	f.expect("the generations", generations(), before)

	templates := func() [2]string {
		const path = ".spec.template.metadata.annotations"
		return [2]string{f.get("deployment/option", path), f.get("deployment/checksum", path)}
	}
	for _, edit := range []string{`regenerate = "1"`, `set_sensitive = [{ name = "password", value = "chosen-by-the-user-later" }]`} {
		before := templates()
		configure(edit)
		f.Apply()
		if after := templates(); after[0] == before[0] || after[1] == before[1] {
			t.Errorf("with %s, the pods' annotations went from %q to %q", edit, before, after)
		}
		f.ExpectEmptyPlan()
	}
	f.expect("the password", f.password(), "chosen-by-the-user-later")
}
