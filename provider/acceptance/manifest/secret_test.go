package manifest_test

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// expectHidden requires that no text has a secret, in plain or as base64.
func expectHidden(t *testing.T, secrets []string, texts map[string]string) {
	t.Helper()
	for where, text := range texts {
		for _, secret := range secrets {
			if strings.Contains(text, secret) || strings.Contains(text, encoded(secret)) {
				t.Errorf("%s has %q", where, secret)
			}
		}
	}
}

func TestKeepThePassword(t *testing.T) {
	f := setup(t)
	const live, tampered, first, second = "live-password-1", "tampered-user-2", "initial-password-3", "initial-password-4"
	f.Setenv("TF_LOG_PROVIDER", "trace")
	f.Setenv("TF_LOG_PATH", filepath.Join(f.Dir, "trace.log"))
	f.deploy(object("v1", "Secret", "database", "stringData: {password: "+live+"}"))
	f.copyExample("manifest/keep-password", "main.tf")
	f.Setenv("TF_VAR_initial_password", first)
	output := f.Apply().Expect("Will adopt Secret", "data.username").ExpectNot("data.password").Text

	f.Setenv("TF_VAR_initial_password", second)
	output += f.ExpectEmptyPlan().Text

	f.Kubectl("patch", "secret/database", "-p", `{"stringData":{"username":"`+tampered+`"}}`)
	output += f.Apply().Expect("1 changed").Text
	f.expectLive("secret/database", "{.data.username} {.data.password}", encoded("shop")+" "+encoded(live))
	expectHidden(t, []string{live, tampered}, map[string]string{"state": f.Read("terraform.tfstate") + f.Read("terraform.tfstate.backup")})
	expectHidden(t, []string{live, tampered, first, second}, map[string]string{"the output": output, "the log": f.Read("trace.log")})

	f.Kubectl("delete", "secret/database")
	f.Apply()
	f.expectLive("secret/database", "{.data.password}", encoded(second))
}

func TestSecretDriftIsMasked(t *testing.T) {
	f := setup(t)
	const theirs = "set-by-someone-else"
	f.deploy(object("v1", "Secret", "locked", "immutable: true", "stringData: {k: "+theirs+"}"))
	f.write(
		block("plain", object("v1", "Secret", "plain", "stringData:", "  a: one", "  b: two")),
		block("ignored", object("v1", "Secret", "ignored", "data: {a: "+encoded("one")+"}"), "lifecycle { ignore_changes = [manifest] }"),
	)
	f.Apply()
	f.edit("stringData:\n  a: one\n  b: two", "data: {a: "+encoded("one")+", b: "+encoded("two")+"}")
	f.ExpectEmptyPlan()

	for _, name := range []string{"plain", "ignored"} {
		f.Kubectl("patch", "secret", name, "-p", `{"stringData":{"a":"`+theirs+`"}}`)
	}
	f.edit("lifecycle {", "on_destroy = \"release\"\nlifecycle {")
	f.Write("locked.tf", f.Expand(block("locked", object("v1", "Secret", "locked", "stringData: {k: ours}"))))
	applied := f.ApplyFails().Expect(`a = "(changed outside Terraform)"`, "data is immutable, and the configuration changes data.k")
	expectHidden(t, []string{theirs}, map[string]string{"the output": applied.Text, "state": f.Read("terraform.tfstate")})
	f.expectLive("secret/plain", "{.data.a}", encoded("one"))
	f.expectLive("secret/ignored", "{.data.a}", encoded(theirs))
}
