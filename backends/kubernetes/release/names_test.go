package release

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

func TestOnlyNamesThatDependOnASensitiveValueGetAnAlias(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: "
	for _, test := range []struct{ value, template, message, want string }{
		{"alice", pod + `{containers: [{name: app, image: "repo/{{ .Values.v }}:1"}]}}`, "web: repo/alice:1", "web: repo/(hidden 1):1"},
		{"alice", pod + `{serviceAccountName: "as-{{ .Values.v }}"}}`, "as-alice", "as-(hidden 1)"},
		{"80", pod + `{containers: [{name: app, ports: [{containerPort: {{ .Values.v }}}]}]}}`, "[containerPort=80]", "[containerPort=(hidden 1)]"},
		{"2", pod + `{priority: {{ .Values.v }}}}`, "1 of 2 pods", "1 of 2 pods"},
		{"alice", `{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: { {{ b64enc .Values.v | trimAll "=" }}: a}}`, "data.YWxpY2U", "data.(hidden 1)"},
		{"alice", `{apiVersion: example.com/v1, kind: Team, metadata: {name: web}, users: [{id: {{ .Values.v }}}]}`, "users[id=alice]", "users[id=(hidden 1)]"},
		{"true", `{{ if .Values.v }}` + pod + `{nodeSelector: {disk: ssd}}}{{ end }}`, "web: nodeSelector.disk", "web: nodeSelector.disk"},
	} {
		arguments := values.Arguments{SetWriteOnly: []values.Set{{Name: "v", Value: test.value}}}
		merged, err := values.Merge(arguments)
		if err != nil {
			t.Fatal(err)
		}
		c := charttest.New("c", "1.0.0", charttest.Files{"templates/a.yaml": test.template}).Load(t)
		in := chart.Input{Release: chart.Release{Name: "a", Namespace: "b"}, Values: merged, Cluster: &charttest.Cluster{}}
		out, err := c.Render(t.Context(), in)
		if err == nil {
			err = markSensitive(t.Context(), c, in, out, arguments)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := (secret.Aliases{}).With(out.Names).Hide(test.message); got != test.want {
			t.Errorf("with %s, %q becomes %q, want %q", test.template, test.message, got, test.want)
		}
	}
}
