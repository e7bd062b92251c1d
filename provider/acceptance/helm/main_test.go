// Package helm_test tests ensure_helm_release through the real CLI against a real control
// plane. The Helm CLI says what is right.
package helm_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider/acceptance/internal/kubefixture"
)

const (
	address  = "ensure_helm_release.web"
	examples = "../../../examples/"
)

func TestMain(m *testing.M) { kubetest.Main(m) }

// fixture is a workspace and a namespace for one test. In the texts that its methods
// take, $NS is that namespace.
type fixture struct{ *kubefixture.Fixture }

func setup(t *testing.T, options ...tfcli.Option) *fixture {
	t.Helper()
	t.Parallel()
	return &fixture{kubefixture.New(t, append([]tfcli.Option{tfcli.CLI("terraform")}, options...)...)}
}

// release writes the configuration: a release named web, with these arguments.
func (f *fixture) release(arguments ...string) {
	f.Write("main.tf", f.Expand(block("web", arguments...)))
}

func block(name string, arguments ...string) string {
	return fmt.Sprintf("resource \"ensure_helm_release\" %[1]q {\nname = %[1]q\nnamespace = \"$NS\"\n%s\n}\n", name, strings.Join(arguments, "\n"))
}

func at(folder string) string { return fmt.Sprintf("chart = %q", folder) }

// copyExample adds an example's file, with this test's namespace and chart for its own.
func (f *fixture) copyExample(path, chart string) {
	f.T.Helper()
	text, err := os.ReadFile(examples + path)
	f.must(err)
	f.Write(filepath.Base(path), strings.NewReplacer("shop", f.NS, "${path.module}/../chart", chart).Replace(string(text)))
}

func (f *fixture) must(err error) {
	f.T.Helper()
	if err != nil {
		f.T.Fatal(err)
	}
}

func (f *fixture) helm(args ...string) string {
	f.T.Helper()
	return f.Cluster.Helm(f.T, append(args, "--namespace", f.NS)...)
}

func (f *fixture) get(object, path string) string {
	f.T.Helper()
	return f.Kubectl("get", object, "-o", "jsonpath={"+path+"}")
}

func (f *fixture) expect(what, got, want string) {
	f.T.Helper()
	if got != want {
		f.T.Errorf("%s is %q, want %q", what, got, want)
	}
}

func (f *fixture) password() string {
	f.T.Helper()
	plain, err := base64.StdEncoding.DecodeString(f.get("secret/web", ".data.password"))
	if err != nil || len(plain) != 24 {
		f.T.Fatalf("the password is %q: %v", plain, err)
	}
	return string(plain)
}

// expectHidden looks for secrets in the state, with its record unpacked, and in the plan file "saved".
func (f *fixture) expectHidden(secrets ...string) {
	f.T.Helper()
	record, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(f.Attr(address, "record"))))
	f.must(err)
	saved := f.Read("saved")
	archive, err := zip.NewReader(strings.NewReader(saved), int64(len(saved)))
	f.must(err)
	plan, err := archive.Open("tfplan")
	f.must(err)
	for name, reader := range map[string]io.Reader{"state": strings.NewReader(f.Read("terraform.tfstate")), "record": record, "plan": plan} {
		text, err := io.ReadAll(reader)
		f.must(err)
		for _, secret := range secrets {
			if bytes.Contains(text, []byte(secret)) || bytes.Contains(text, []byte(base64.StdEncoding.EncodeToString([]byte(secret)))) {
				f.T.Errorf("the %s holds %q", name, secret)
			}
		}
	}
}

// web is a chart that draws a password, and puts it and a value where a careless chart would.
func web(version string) charttest.Files {
	return charttest.New("web", version, charttest.Files{
		"values.yaml": "{image: 'nginx:1', debug: false, token: none, hosts: []}",
		"templates/secret.yaml": `{{- $password := randAlphaNum 24 }}
apiVersion: v1
kind: Secret
metadata: {name: web, annotations: {}}
data: {password: {{ b64enc $password }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  url: "db://admin:{{ $password }}@db"
  token: "Bearer {{ .Values.token }}"
  encoded: {{ printf "x%s" .Values.token | b64enc | quote }}
  hosts: {{ join " " .Values.hosts | quote }}
  revision: "{{ .Release.Revision }}"
`,
		"templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {drawn: {{ randAlphaNum 12 | sha256sum | quote }}}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          {{- if .Values.debug }}
          env: [{name: DEBUG, value: "1"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: debug}
          {{- end }}
`,
		"templates/hooks.yaml": `{{- range $hook := list "post-install" "pre-upgrade" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $hook }}, annotations: {helm.sh/hook: {{ $hook }}}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: hook, image: busybox}]}}}
{{- end }}
`,
		"templates/NOTES.txt": "Revision {{ .Release.Revision }} is installed.\nUse the token {{ upper .Values.token }}.\n",
	})
}
