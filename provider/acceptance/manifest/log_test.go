package manifest_test

import (
	"path/filepath"
	"strings"
	"testing"
)

// Terraform logs a configured value that differs from the planned one.
func TestMatrixTerraformsLogHasNoSecret(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "Secret", "shared", `stringData: {settings: "a: b", notes: text}`))
	f.write(`resource "ensure_kubernetes_manifest" "own" {
  manifest = file("own.yaml")
}
resource "ensure_kubernetes_patch" "shared" {
  name     = "ours"
  manifest = file("shared.yaml")
  embedded {
    path = "data.settings"
    set  = "token: ${file("password")}"
  }
  text_block {
    path = "data.notes"
    text = file("password")
  }
}`)
	declare := func(password string) {
		f.Write("password", password)
		for _, name := range []string{"own", "shared"} {
			f.Write(name+".yaml", f.Expand(object("v1", "Secret", name, "stringData: {password: "+password+"}")))
		}
	}
	f.Setenv("TF_LOG_PATH", filepath.Join(f.Dir, "trace.log"))
	const refusal = "would be written to Terraform's own log"
	for _, password := range []string{"first-value", "second-value"} {
		declare(password)
		f.Setenv("TF_LOG", "warn")
		if refused := f.PlanFails(); strings.Count(refused.Text, refusal) != 2 {
			t.Errorf("both resources should be refused:\n%s", refused)
		}
		f.Unsetenv("TF_LOG")
		f.Setenv("TF_LOG_PROVIDER", "trace")
		f.Apply()
	}

	// The log is no obstacle while the values stay.
	f.Setenv("TF_LOG", "trace")
	f.edit(`file("own.yaml")`, `file("own.yaml")`+"\nprevent_restart = true", `text = file("password")`, `text = file("password")`+"\ncomment = \";\"")
	f.Apply().Expect("2 changed")
	f.expectLive("secret/own", "{.data.password}", encoded("second-value"))
	expectHidden(t, []string{"first-value", "second-value"}, map[string]string{"the log": f.Read("trace.log")})
}
