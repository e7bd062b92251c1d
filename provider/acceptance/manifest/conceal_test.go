package manifest_test

import (
	"archive/zip"
	"io"
	"path/filepath"
	"testing"
)

// savedPlan returns the files of the plan "saved", unpacked.
func (f *fixture) savedPlan() (all string) {
	f.T.Helper()
	plan, err := zip.OpenReader(filepath.Join(f.Dir, "saved"))
	if err != nil {
		f.T.Fatal(err)
	}
	defer plan.Close()
	for _, file := range plan.File {
		content, err := file.Open()
		if err != nil {
			f.T.Fatal(err)
		}
		text, err := io.ReadAll(content)
		if err != nil {
			f.T.Fatal(err)
		}
		all += string(text)
	}
	return all
}

func TestMatrixSecretIsNeitherPrintedNorStored(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "Secret", "shared", "stringData: {theirs: found-value}"))
	f.write(`resource "ensure_kubernetes_manifest" "own" { manifest = file("own.yaml") }
resource "ensure_kubernetes_patch" "shared" {
  name     = "ours"
  manifest = file("shared.yaml")
}`)
	declare := func(password string) {
		for _, name := range []string{"own", "shared"} {
			f.Write(name+".yaml", f.Expand(object("v1", "Secret", name, "# It was commented-value.",
				"stringData: {password: "+password+"}", "data: {user: "+encoded("user-value")+"}")))
		}
	}
	expectLive := func(password string) {
		t.Helper()
		for _, name := range []string{"own", "shared"} {
			f.expectLive("secret/"+name, "{.data.user} {.data.password}", encoded("user-value")+" "+encoded(password))
		}
	}
	apply := func(shown ...string) {
		t.Helper()
		output := f.Plan("-out=saved").Expect(shown...).Text + f.Apply("saved").Text
		expectHidden(t, []string{"found-value", "commented-value", "user-value", "first-value", "second-value", "third-value", "drifted-value"},
			map[string]string{"the output": output, "the saved plan": f.savedPlan(), "the state": f.Read("terraform.tfstate")})
	}
	drift := func() {
		for _, name := range []string{"own", "shared"} {
			f.Kubectl("patch", "secret/"+name, "-p", `{"stringData":{"password":"drifted-value"}}`)
		}
	}

	declare("first-value")
	apply(`password = "(hidden, revision 1)"`)
	expectLive("first-value")
	f.ExpectEmptyPlan()

	declare("second-value")
	apply(`password = "(hidden, revision 1)" -> "(hidden, revision 2)"`, "2 to change")
	expectLive("second-value")

	drift()
	apply(`password = "(changed outside Terraform)" -> "(hidden, revision 2)"`, "2 to change")
	expectLive("second-value")

	// Under ignore_changes, an update writes neither the edit nor what stands for a value.
	const ignore = "\nwait_for_rollout = false\nlifecycle { ignore_changes = [manifest] }\n"
	f.edit(`{ manifest = file("own.yaml") }`, "{\nmanifest = file(\"own.yaml\")"+ignore+"}", `file("shared.yaml")`, `file("shared.yaml")`+ignore)
	declare("third-value")
	apply("2 to change")
	expectLive("second-value")

	f.edit(ignore, "\n")
	apply(`"(hidden, revision 2)" -> "(hidden, revision 3)"`)
	expectLive("third-value")
	f.ExpectEmptyPlan()

	f.Destroy()
	f.expectLive("secret/shared", "{.data}", `{"theirs":"`+encoded("found-value")+`"}`)
}
