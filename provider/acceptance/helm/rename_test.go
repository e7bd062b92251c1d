package helm_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestRenamingTheBlockOfAnAdoptedRelease(t *testing.T) {
	f := setup(t)
	files := web("1.0.0")
	files["templates/web.yaml"] = strings.Replace(files["templates/web.yaml"], "annotations: {", `annotations: {revision: "{{ .Release.Revision }}", `, 1)
	folder := files.Folder(t)
	f.helm("install", "web", folder, "--no-hooks", "--wait")
	pods, password := f.Pods(), f.password()

	// The old block is destroyed before the gate that it depends on is updated. With
	// create_before_destroy, it is destroyed after its user is.
	rename := func(label, gate string, more ...string) {
		f.release(append(more, at(folder), "depends_on = [terraform_data.gate]")...)
		f.Edit("main.tf", `"ensure_helm_release" "web"`, fmt.Sprintf(`"ensure_helm_release" %q`, label))
		f.Write("gate.tf", fmt.Sprintf(`resource "terraform_data" "gate" { input = %q }
resource "terraform_data" "user" { input = ensure_helm_release.%s.claim }`, gate, label))
	}
	expectUntouched := func() {
		t.Helper()
		f.expect("the pods", f.Pods(), pods)
		f.expect("the password", f.password(), password)
		f.expect("Helm's list", f.helm("list", "--short"), "")
		f.ExpectObjects("jobs")
		f.ExpectEmptyPlan()
	}
	rename("first", "1")
	f.Apply()

	rename("moved", "1")
	f.Write("moved.tf", "moved {\nfrom = ensure_helm_release.first\nto = ensure_helm_release.moved\n}\n")
	f.Apply().Expect("0 added, 0 changed, 0 destroyed")
	f.Remove("moved.tf")

	rename("early", "2", "lifecycle { create_before_destroy = true }")
	f.Apply().ExpectMatch(`moved: Destruction complete.*early: Creating`).ExpectNot("new or edited")
	expectUntouched()

	rename("late", "3")
	f.Apply().ExpectMatch(`late: Creation complete.*early: Destroying`)
	expectUntouched()

	f.Destroy()
	f.expect("the pods", f.Pods(), pods)
	f.helm("uninstall", "web", "--no-hooks")
	f.ExpectObjects("deployments,configmaps,secrets")
}
