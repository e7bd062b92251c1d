package chart_test

import (
	"bytes"
	"testing"
)

// A password has quotes when it is drawn, and none when it is found.
const respelledSecret = `{{- $found := dig "data" dict (lookup "v1" "Secret" "prod" "s") }}
apiVersion: v1
kind: Secret
metadata: {name: s}
data:
  user: {{ .Values.user | default "admin" | b64enc }}
{{- range .Values.passwords | default (list "first") }}
  {{ . }}: {{ get $found . | default (randAlphaNum 20 | b64enc | quote) }}
{{- end }}
`

func TestAChecksumStaysWhenTheChartFindsItsOwnSecret(t *testing.T) {
	r := newRelease(t, files{"templates/web.yaml": workload(checksum), "templates/secret.yaml": respelledSecret})
	r.apply("")
	expect(t, r.apply("replicas: 2"), "web spec.replicas")

	record := r.in.Draws
	r.cluster.Objects = nil
	expect(t, r.apply("replicas: 2"))
	if !bytes.Equal(record, r.in.Draws) {
		t.Error("writing the same Secret again changed the record")
	}

	expect(t, r.apply("{replicas: 2, passwords: [first, second]}"), "s data.second", sumField)
	expect(t, r.apply("{replicas: 2, passwords: [first, second], user: root}"), "s data.user", sumField)
}
