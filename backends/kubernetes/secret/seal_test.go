package secret_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

func decoded(t *testing.T, kind, fields string) (content map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(`{"apiVersion": "v1", "kind": "`+kind+`", `+fields+`}`), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func expectWithout(t *testing.T, content any, values ...string) {
	t.Helper()
	text, err := json.Marshal(content)
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		if strings.Contains(string(text), value) {
			t.Errorf("%s has %q", text, value)
		}
	}
}

func TestSealedValuesComeBackFromAnySpelling(t *testing.T) {
	declared := decoded(t, "Secret", `"metadata": {"annotations": {"copy": "it is hunter22", "note": "public"}},
		"stringData": {"a": "hunter22", "empty": ""}, "data": {"b": "c2Vjb25k"}`)
	live := decoded(t, "Secret", `"metadata": {"annotations": {"copy": "it is hunter22"}}, "data": {"a": "aHVudGVyMjI=", "b": "c2Vjb25k"}`)
	sealed := secret.Seal(declared, "salt", nil)
	expectWithout(t, sealed, "hunter22", "c2Vjb25k")
	for _, source := range []map[string]any{declared, live} {
		if diff := cmp.Diff(declared, secret.Unseal(sealed, source)); diff != "" {
			t.Error(diff)
		}
	}
	if !secret.IsSealed(secret.Unseal(sealed, decoded(t, "Secret", `"stringData": {"a": "other", "b": "second"}`))) {
		t.Error("a value that changed came back")
	}
	if !cmp.Equal(sealed, secret.Seal(sealed, "salt", nil)) || cmp.Equal(sealed, secret.Seal(declared, "pepper", nil)) {
		t.Error("sealing twice changed a seal, or another salt did not")
	}
}

func TestSensitiveFieldsOfAnyKind(t *testing.T) {
	path, err := object.ParsePath("data.token")
	if err != nil {
		t.Fatal(err)
	}
	declared := decoded(t, "ConfigMap", `"data": {"token": "generated", "mode": "public"}`)
	sealed := secret.Seal(declared, "salt", []object.Path{path})
	drifted := secret.SealDrift(decoded(t, "ConfigMap", `"data": {"token": "rotated", "mode": "public"}`), sealed, "salt")
	expectWithout(t, []any{sealed, drifted}, "generated", "rotated")
	if object.String(drifted, "data", "mode") != "public" || !cmp.Equal(declared, secret.Unseal(sealed, declared)) {
		t.Errorf("sealed as %v, and with drift as %v", sealed, drifted)
	}
}

func TestLabelsCountEdits(t *testing.T) {
	_, first := secret.Labels(nil).Hide(decoded(t, "Secret", `"stringData": {"a": "one", "b": "second"}`), "salt")
	edited := decoded(t, "Secret", `"stringData": {"a": "two"}, "data": {"b": "c2Vjb25k"}`)
	hidden, second := first.Hide(edited, "pepper")
	if diff := cmp.Diff(decoded(t, "Secret", `"stringData": {"a": "(hidden, revision 2)"}, "data": {"b": "(hidden, revision 1)"}`), hidden); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(edited, secret.Unseal(second.Seal(hidden), edited)); diff != "" {
		t.Error(diff)
	}
	if got := object.String(first.Seal(hidden), "stringData", "a"); got != secret.Mask {
		t.Errorf("a label that stands for nothing became %q", got)
	}
}
