package manifest_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const (
	nodeRoles = "# Nodes\r\n- {rolearn: nodes, groups: [system:nodes]} # Keep\r\n"
	newNodes  = "- rolearn: more-nodes\r\n"
)

func roleBlock(role, group string) string {
	return fmt.Sprintf("embedded {\npath = \"data.mapRoles\"\nkey = \"rolearn\"\nset = yamlencode([{ rolearn = %q, groups = [%q] }])\n}", role, group)
}

func roleText(role, group string) string {
	return "- rolearn: " + role + "\r\n  groups:\r\n    - " + group + "\r\n"
}

func (f *fixture) deployRoles() {
	f.T.Helper()
	f.deploy(object("v1", "ConfigMap", "auth", fmt.Sprintf("data: {mapRoles: %q}", nodeRoles)))
}

func (f *fixture) roles() string {
	f.T.Helper()
	return f.Kubectl("get", "configmap/auth", "-o", "jsonpath=<{.data.mapRoles}>")
}

func (f *fixture) expectRoles(want string) {
	f.T.Helper()
	if got := strings.TrimSpace(f.roles()); got != "<"+want+">" {
		f.T.Fatalf("the roles are %q, want <%q>", got, want)
	}
}

func (f *fixture) setRoles(text string) {
	f.T.Helper()
	body, _ := json.Marshal(map[string]any{"data": map[string]string{"mapRoles": text}})
	f.Kubectl("patch", "configmap/auth", "-p", string(body))
}

func TestAPatchOwnsAPartOfAString(t *testing.T) {
	f := setup(t)
	f.deployRoles()
	auth := object("v1", "ConfigMap", "auth")
	f.write(patch("p", "p", auth, roleBlock("admin", "masters")))
	f.Apply().Expect("data.mapRoles > [rolearn=admin]")

	f.setRoles(nodeRoles + roleText("admin", "masters") + newNodes)
	f.ExpectEmptyPlan()
	f.edit("masters", "viewers")
	f.Apply().Expect("data.mapRoles > [rolearn=admin].groups")
	f.expectRoles(nodeRoles + roleText("admin", "viewers") + newNodes)

	f.setRoles(nodeRoles + newNodes)
	f.Apply().Expect("drifted_parts", "data.mapRoles > [rolearn=admin].groups")
	f.expectRoles(nodeRoles + newNodes + roleText("admin", "viewers"))

	// The vendor replaces the whole object, with its labels and the record.
	f.Write("vendor.yaml", f.Expand(object("v1", "ConfigMap", "auth", fmt.Sprintf("data: {mapRoles: %q}", nodeRoles+newNodes))))
	f.Kubectl("replace", "-f", filepath.Join(f.Dir, "vendor.yaml"))
	f.Apply()
	f.expectRoles(nodeRoles + newNodes + roleText("admin", "viewers"))

	// The state is lost, and then the block is renamed.
	f.Remove("terraform.tfstate")
	f.Apply().Expect("Will patch").ExpectNot("data.mapRoles >")

	f.edit(`" "p" {`, `" "renamed" {`)
	f.Apply()
	f.expectRoles(nodeRoles + newNodes + roleText("admin", "viewers"))

	f.Write("other.tf", f.Expand(patch("other", "other", auth, roleBlock("admin", "masters"))+
		patch("whole", "whole", object("v1", "ConfigMap", "auth", "data: {mapRoles: all}"))))
	f.ApplyFails().Expect(`data.mapRoles > [rolearn=admin].groups is already set by the ensure_kubernetes_patch named "p"`,
		`data.mapRoles is already set by the ensure_kubernetes_patch named "p"`)
	f.Remove("other.tf")

	f.edit(roleBlock("admin", "viewers"), "")
	f.Apply().Expect("data.mapRoles > [rolearn=admin] (removed)")
	f.expectRoles(nodeRoles + newNodes)

	f.Kubectl("delete", "configmap/auth")
	f.deployRoles()
	found := f.snapshot("configmap/auth")
	f.write(patch("renamed", "p", auth, roleBlock("admin", "masters")))
	f.Apply().Expect("will be created")
	f.expectRoles(nodeRoles + roleText("admin", "masters"))
	f.Destroy()
	f.expectAsFound(found, "configmap/auth")
}

func TestBlocksMayBeUnknownAtPlan(t *testing.T) {
	f := setup(t)
	f.deployRoles()
	write := func(role string) {
		f.write(`resource "terraform_data" "roles" { input = [`+role+`] }`, patch("p", "p", object("v1", "ConfigMap", "auth"), `
on_destroy = "release"
dynamic "embedded" {
  for_each = terraform_data.roles.output
  content {
    path = "data.mapRoles"
    key  = "rolearn"
    set  = yamlencode([{ rolearn = embedded.value, groups = ["masters"] }])
  }
}`))
	}
	for _, role := range []string{"", `"first"`, `"second"`} {
		write(role)
		f.Apply()
	}
	f.ExpectEmptyPlan()
	f.Destroy()
	f.expectRoles(nodeRoles + roleText("second", "masters"))
}

func TestABadBlockIsRefusedBeforeAnyWrite(t *testing.T) {
	f := setup(t)
	f.deployRoles()
	found, auth := f.snapshot("configmap/auth"), object("v1", "ConfigMap", "auth")
	f.write(
		patch("a", "a", auth, strings.Replace(roleBlock("admin", "masters"), `"rolearn"`, `"roleARN"`, 1)),
		patch("b", "b", auth, "embedded {\npath = \"data.mapRoles\"\n}"),
		patch("c", "c", auth, "embedded {\npath = \"data.mapRoles\"\nremove = [\"[0]\"]\n}"),
		patch("d", "d", object("v1", "ConfigMap", "auth", "data: {mapRoles: all}"), roleBlock("admin", "masters")),
	)
	f.ApplyFails().Expect(`key is "roleARN"`, "needs set or remove", "by its position", "but the manifest also sets it")

	f.write(patch("a", "a", auth, "text_block {\npath = \"data.mapRoles\"\ntext = \"a\"\nbefore = \"nowhere\"\n}"))
	f.ApplyFails().Expect("data.mapRoles cannot be edited: no line contains the text that the argument")
	f.expectAsFound(found, "configmap/auth")
}

func TestWhatABlockAddsToASecretIsNeitherPrintedNorStored(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "Secret", "s", `stringData: {a: "theirs: found-value\n"}`))
	f.write(patch("p", "p", object("v1", "Secret", "s"),
		"embedded {\npath = \"data.a\"\nset = file(\"ours\")\n}", "text_block {\npath = \"data.b\"\ntext = file(\"ours\")\n}"))
	apply := func(value string, shown ...string) {
		t.Helper()
		f.Write("ours", "ours: "+value+"\n")
		output := f.Plan("-out=saved").Expect(shown...).Text + f.Apply("saved").Text
		expectHidden(t, []string{"found-value", "first-value", "second-value"},
			map[string]string{"the output": output, "the saved plan": f.savedPlan(), "the state": f.Read("terraform.tfstate")})
		f.expectLive("secret/s", "{.data.a} {.data.b}", encoded("theirs: found-value\nours: "+value+"\n")+" "+
			encoded("# BEGIN ensure_kubernetes_patch p\nours: "+value+"\n# END ensure_kubernetes_patch p\n"))
		f.ExpectEmptyPlan()
	}
	apply("first-value", `"(hidden, revision 1)"`)
	apply("second-value", `"(hidden, revision 1)" -> "(hidden, revision 2)"`)
	f.Kubectl("patch", "secret/s", "-p", `{"stringData":{"a":"theirs: found-value\n"}}`)
	apply("second-value", "data.a > ours")
	f.edit(`name = "p"`, "name = \"p\"\nwait_for_rollout = false\nlifecycle { ignore_changes = [embedded, text_block] }")
	apply("second-value", "1 to change")
	f.Destroy()
	f.expectLive("secret/s", "{.data}", `{"a":"`+encoded("theirs: found-value\n")+`"}`)
}

func TestASecretsStringIsEditedWithoutItsOldValues(t *testing.T) {
	const old = `{"auths": {"old.example": {"auth": "hunter2-old"}}}`
	f := setup(t)
	f.deploy(object("v1", "Secret", "pull", fmt.Sprintf("stringData: {config: %q}", old)))
	found := f.snapshot("secret/pull")
	f.write(patch("p", "p", object("v1", "Secret", "pull"), "show_values = true",
		"embedded {\npath = \"data.config\"\nset = sensitive(jsonencode({ auths = { \"old.example\" = { auth = \"swordfish\" } } }))\n}"))
	refused := f.ApplyFails()
	refused.Expect(`auths["old.example"].auth`, "never recorded")

	f.edit("old.example", "new.example")
	applied := f.Apply()
	want := old[:len(old)-2] + `, "new.example": {"auth": "swordfish"}}}`
	f.expectLive("secret/pull", "{.data.config}", base64.StdEncoding.EncodeToString([]byte(want)))
	f.ExpectEmptyPlan()
	record := f.get("secret/pull", `{.metadata.annotations.restore\.patch\.terraform-provider-ensure/p}`)
	state := f.Read("terraform.tfstate")
	printed := refused.Text + applied.Text + record + f.Destroy().Text
	if strings.Contains(printed+state, "hunter2") || strings.Contains(printed, "swordfish") || strings.Contains(printed+state, base64.StdEncoding.EncodeToString([]byte(old))[:40]) {
		t.Errorf("a value is in\n%s\n%s", printed, state)
	}
	f.expectAsFound(found, "secret/pull")
}
