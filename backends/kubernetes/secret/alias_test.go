package secret_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

func TestAliasesKeepWhatIsPublic(t *testing.T) {
	aliases := secret.Aliases{}.With([]secret.Name{
		{Text: "db-alice-0", Other: "db-bmjdf-0"}, {Text: "ab12", Other: "ab99"}, {Text: "1"}, {Text: "ab12"}, {Text: "db"},
	})
	for text, want := range map[string]string{
		"core/Secret/shop/db-alice-0": "core/Secret/shop/db-(hidden 1)-0",
		"data.ab12, not ab123":        "data.(hidden 2), not ab123",
		"[port=1] of v1 db":           "[port=(hidden 3)] of v1 (hidden 4)",
	} {
		if got := aliases.Hide(text); got != want || aliases.Show(got) != text {
			t.Errorf("%q is hidden as %q, want %q, and comes back as %q", text, got, want, aliases.Show(got))
		}
	}
}

func TestNumbersAndBooleansAreSealed(t *testing.T) {
	pod := func(spec, cpu string) map[string]any {
		return decoded(t, "Pod", `"spec": {`+spec+`"containers": [{"name": "a", "args": ["4711"], "resources": {"limits": {"cpu": `+cpu+`}}}]}`)
	}
	var paths []object.Path
	for _, text := range []string{"spec.priority", "spec.hostPID", "spec.containers[0].resources"} {
		path, err := object.ParsePath(text)
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	declared := pod(`"priority": 4711, "hostPID": false, `, "0.25")
	sealed := secret.Seal(declared, "salt", paths)
	expectWithout(t, sealed, ":4711", "false", "0.25")
	if diff := cmp.Diff(declared, secret.Unseal(sealed, declared)); diff != "" {
		t.Error(diff)
	}
	if secret.IsSealed(secret.Unseal(sealed, pod(`"priority": 4711, `, `"250m"`), secret.Zeros())) {
		t.Error("the object as the server stores it does not open every seal")
	}
	if !secret.IsSealed(secret.Unseal(sealed, pod("", "0.25"), secret.Zeros())) {
		t.Error(`"4711" opened the seal of 4711`)
	}
	expectWithout(t, secret.SealDrift(pod(`"priority": 9876543, `, "1"), sealed, "salt"), "9876543")
}
