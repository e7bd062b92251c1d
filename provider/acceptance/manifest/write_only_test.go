package manifest_test

import (
	"archive/zip"
	"io"
	"path/filepath"
	"testing"
)

// unzipped returns all that a saved plan holds.
func (f *fixture) unzipped(name string) (text string) {
	f.T.Helper()
	archive, err := zip.OpenReader(filepath.Join(f.Dir, name))
	if err != nil {
		f.T.Fatal(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		r, err := file.Open()
		if err != nil {
			f.T.Fatal(err)
		}
		content, _ := io.ReadAll(r)
		text += string(content)
	}
	return text
}

func TestMatrixWriteOnlyData(t *testing.T) {
	f := setup(t)
	if !f.AtLeast("1.11") {
		f.write(block("api", object("v1", "Secret", "api"), `data_wo = { token = "t" }`))
		f.PlanFails().Expect("Write-only", "1.11")
		return
	}
	const found, first, second, third = "found-password-0", "first-token-1", "second-token-2", "third-token-3"
	f.Setenv("TF_LOG", "trace")
	f.Setenv("TF_LOG_PATH", filepath.Join(f.Dir, "trace.log"))
	f.deploy(object("v1", "Secret", "api", "stringData: {token: "+found+", kept: "+found+"}"))
	f.copyExample("manifest/rotate-password", "main.tf")
	f.edit("{ token = var.api_token }", `{ token = var.api_token, kept = var.api_token, "extra.key" = var.api_token }`+"\ncreate_only = [\"data.kept\"]")
	frozen := block("frozen", object("v1", "Secret", "frozen", "immutable: true"), `if_immutable = "replace"`, "data_wo = { a = var.api_token }")
	f.write(f.Read("main.tf"), frozen)
	var output string
	apply := func(token, wantToken, wantExtra string) {
		t.Helper()
		f.Setenv("TF_VAR_api_token", token)
		output += f.Plan("-out=plan").Text + f.unzipped("plan") + f.Apply("plan").Text + f.Read("terraform.tfstate")
		f.expectLive("secret/api", `{.data.kept},{.data.token},{.data.extra\.key}`, encoded(found)+","+encoded(wantToken)+","+encoded(wantExtra))
	}
	apply(first, first, first)

	f.Setenv("TF_VAR_api_token", second)
	output += f.ExpectEmptyPlan().Text

	// A missing key is drift, and only that key is written, even beside another edit.
	f.Kubectl("patch", "secret/api", "-p", `{"data":{"extra.key":null}}`)
	output += f.ExpectChanges().Expect("extra.key").Text
	f.edit(`name = "api",`, `name = "api", labels = { a = "b" },`)
	apply(second, first, second)

	f.edit("data_wo_revision = 1", "data_wo_revision = 2", `, "extra.key" = var.api_token`, "", "{ a = ", "{ b = ")
	apply(third, third, "")
	f.expectLive("secret/frozen", "{.data.a},{.data.b}", ","+encoded(third))
	output += f.ExpectEmptyPlan().Text
	expectHidden(t, []string{found, first, second, third}, map[string]string{"the output, a plan or a state": output, "the log": f.Read("trace.log")})
}
