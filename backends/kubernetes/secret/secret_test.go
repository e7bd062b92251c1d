package secret

import (
	"reflect"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/object"
)

type fields = map[string]any

func secretWith(section string, values fields) fields {
	return fields{"apiVersion": "v1", "kind": "Secret", "metadata": fields{"name": "db"}, section: values}
}

func TestRedactor(t *testing.T) {
	job := fields{"apiVersion": "batch/v1", "kind": "Job", "metadata": fields{"name": "payments-api"}, "spec": fields{
		"template": fields{"spec": fields{"restartPolicy": "OnFailure", "containers": []any{fields{
			"name": "migration", "image": "example.com/app:1", "args": []any{"--password=hunter2", "zz"},
			"env": []any{fields{"name": "TOKEN", "value": "env-secret"}, fields{"name": "SERVICE", "value": "payments-api"}},
		}}}},
	}}
	const message = `payments-api migration example.com/app:1 OnFailure --password=hunter2 "zz" env-secret`
	stored := secretWith("data", fields{"k": "bGl2ZS1zZWNyZXQ="})
	for name, c := range map[string]struct {
		show           bool
		declared, live fields
		text, want     string
	}{
		"declared values": {false, job, nil, message, "payments-api migration example.com/app:1 OnFailure (hidden) (hidden) (hidden)"},
		"show_values":     {true, job, nil, message, `payments-api migration example.com/app:1 OnFailure --password=hunter2 "zz" (hidden)`},
		"live values":     {false, nil, job, message, `payments-api migration example.com/app:1 OnFailure --password=hunter2 "zz" (hidden)`},
		"a live Secret":   {true, nil, stored, "live-secret is bGl2ZS1zZWNyZXQ=", "(hidden) is (hidden)"},
		"labels and annotations": {
			false, fields{"metadata": fields{"labels": fields{"a": "in-a-label"}, "annotations": fields{"name": "in-a-note"}}}, nil,
			"in-a-label in-a-note", "(hidden) (hidden)",
		},
		"a key named name": {
			false, fields{"apiVersion": "v1", "kind": "ConfigMap", "data": fields{"name": "not-public"}}, nil, "not-public", "(hidden)",
		},
	} {
		if got := Redactor(c.show, []fields{c.declared}, []fields{c.live}).Hide(c.text); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestCopiesValue(t *testing.T) {
	stored := secretWith("data", fields{"k": "bGl2ZS1zZWNyZXQ=", "pin": "MTIzNA=="})
	for annotation, want := range map[string]bool{
		"was live-secret": true, "1234": true, `{"data":{"k":"b2xkZXI="}}`: true, "stringData:\n  k: older": true,
		strings.Repeat("H4sI", 30): true, "rotated by the vault": false, "metadata: none": false, "": false,
	} {
		if got := CopiesValue(stored, annotation); got != want {
			t.Errorf("%q: got %t", annotation, got)
		}
	}
}

func TestMaskDrift(t *testing.T) {
	declared := secretWith("stringData", fields{"same": "a", "changed": "a", "removed": "a"})
	live := secretWith("data", fields{"same": "YQ==", "changed": "Yg==", "leftover": "Yw=="})
	want := secretWith("stringData", fields{"same": "a", "changed": Mask})
	want["data"] = fields{"leftover": Mask}
	got := MaskDrift(declared, live, live)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	if folded := object.Get(FoldStringData(got), "data", "changed"); folded != Mask {
		t.Errorf("the mask became %v, which a write would send", folded)
	}
}
