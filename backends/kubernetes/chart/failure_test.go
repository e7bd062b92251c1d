package chart_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
)

func TestAChartsOwnErrorShowsNothingThatItMadeOfASecret(t *testing.T) {
	const found = `{{ $s := (lookup "v1" "Secret" "prod" "db").data.password | b64dec }}`
	cluster := &charttest.Cluster{Objects: []map[string]any{{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "db", "namespace": "prod"},
		"data": map[string]any{"password": "aHVudGVyMi1odW50ZXIy"},
	}}}
	for _, c := range []struct {
		template  string
		sensitive bool
		want      string
	}{
		{found + `{{ fail (print "bad " (upper $s) ", try again") }}`, false, "): bad (hidden) try again"},
		{found + `{{ required (print "one\nof " (sha256sum $s)) nil }}`, false, "): one\nof (hidden)"},
		{found + `{{ tpl "{{ fail (print ` + "`in ` " + `(trunc 6 .s)) }}" (dict "s" $s) }}`, false, "): in (hidden)"},
		{`{{ fail (print "bad " (upper .Values.token) " in " .Release.Namespace) }}`, true, "): bad (hidden) in prod"},
		{`{{ fail (print "only " (add 40 2)) }}`, false, "): only 42"},
	} {
		in := input(t, "token: a-token")
		in.Release.Namespace, in.Cluster, in.HasSecrets = "prod", cluster, c.sensitive
		_, err := charttest.New("c", "1.0.0", files{"templates/a.yaml": c.template}).Load(t).Preview(t.Context(), in)
		wantError(t, err, c.want)
	}

	// A value that an earlier apply drew.
	drawn := files{"templates/a.yaml": `{{ $s := randAlphaNum 12 }}{{ if ne (len .Values) 0 }}{{ fail (print "drew " (upper $s)) }}{{ end }}`}
	r := newRelease(t, drawn)
	r.apply("")
	r.in.Values = map[string]any{"fails": true}
	_, err := r.files.Load(t).Preview(t.Context(), r.in)
	wantError(t, err, "): drew (hidden)")
}
