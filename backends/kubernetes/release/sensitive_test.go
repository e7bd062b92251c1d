package release

import (
	"slices"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
	"terraform-provider-ensure/backends/kubernetes/object"
)

func TestEveryFieldThatASensitiveValueReachesIsFound(t *testing.T) {
	const manifest = `
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data: {public: text, plain: {{ quote .Values.token }}, hashed: {{ print .Values.token | sha256sum | quote }}}`
	for _, test := range []struct {
		token, guard string
		public       bool
	}{
		{"zzz", "", true},
		{"9", "", true},
		{"!!!", "", true},
		{"пароль", "", true},
		{"only", `{{ if ne .Values.token "only" }}{{ fail "refused" }}{{ end }}`, false},
	} {
		c := charttest.New("c", "1.0.0", charttest.Files{"templates/a.yaml": test.guard + manifest}).Load(t)
		in := chart.Input{Release: chart.Release{Name: "a", Namespace: "b"}, Values: map[string]any{"token": test.token}, Cluster: &charttest.Cluster{}}
		out, err := c.Render(t.Context(), in)
		if err == nil {
			err = markSensitive(t.Context(), c, in, out, values.Arguments{SetSensitive: []values.Set{{Name: "token", Value: test.token}}})
		}
		if err != nil {
			t.Fatal(err)
		}
		has := func(path string) bool {
			return slices.ContainsFunc(out.Objects[0].Sensitive, func(p object.Path) bool { return p.String() == path })
		}
		if !has("data.plain") || !has("data.hashed") || has("data.public") == test.public {
			t.Errorf("with %q, the sensitive fields are %v", test.token, out.Objects[0].Sensitive)
		}
	}
}
