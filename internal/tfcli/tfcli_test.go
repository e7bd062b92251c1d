package tfcli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

// otherProvider offers another provider under our address, so that these tests check
// the harness alone.
func otherProvider(t *testing.T) tfcli.Option {
	t.Helper()
	tfcli.SkipIfShort(t)
	binary, err := tools.Path("terraform-provider-kubernetes")
	if err != nil {
		t.Fatal(err)
	}
	return tfcli.Provider(tfcli.Source, "0.0.1", binary)
}

func TestWorkspaceRunsModulesAndReadsState(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"terraform", "tofu"} {
		for mode, install := range map[string]tfcli.Option{"overrides": tfcli.Env(), "mirror": tfcli.Mirror()} {
			t.Run(cli+"/"+mode, func(t *testing.T) {
				t.Parallel()
				w := tfcli.New(t, tfcli.CLI(cli), install, otherProvider(t))
				w.Config(`module "m" { source = "./child" }`)
				w.Write("child/main.tf", `resource "terraform_data" "x" {
					for_each = toset(["a"])
					input    = { list = [1, 2] }
				}`)
				w.Apply().Expect("1   added").ExpectNot("Warning")
				const address = `module.m.terraform_data.x["a"]`
				w.ExpectState(address)
				w.ExpectAttr(address, "input.value.list.1", "2")
				w.ExpectEmptyPlan().ExpectNot("Warning")
			})
		}
	}
}

func TestKilledAndInterruptedJobs(t *testing.T) {
	t.Parallel()
	w := tfcli.New(t, tfcli.CLI("terraform"), otherProvider(t))
	w.Config(`resource "terraform_data" "x" {
		provisioner "local-exec" { command = "sleep 600" }
	}`)
	job := w.StartApply()
	job.AwaitOutput("Executing")
	if code := job.Kill().ExitCode; code != -1 {
		t.Errorf("exit code after Kill = %d", code)
	}
	job = w.StartApply()
	job.AwaitOutput("Executing")
	job.Interrupt()
	job.Wait().ExpectFailure()
	if !w.Tainted("terraform_data.x") {
		t.Error("the interrupted instance is not tainted")
	}
}

// recorder keeps the errors that would fail a test.
type recorder struct {
	testing.TB
	errors []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

// The provisioner writes a report where the race detector would.
func TestARaceReportFailsTheTest(t *testing.T) {
	t.Parallel()
	tfcli.SkipIfShort(t)
	r := &recorder{}
	t.Run("workspace", func(t *testing.T) {
		r.TB = t
		w := tfcli.New(r, tfcli.CLI("terraform"), otherProvider(t))
		w.Config(`resource "terraform_data" "x" {
			provisioner "local-exec" { command = "echo DATA RACE > $${GORACE##*log_path=}.7" }
		}`)
		w.Apply()
	})
	if len(r.errors) != 1 || !strings.Contains(r.errors[0], "DATA RACE") {
		t.Errorf("the errors are %q", r.errors)
	}
}

func TestCleanEnvDropsAmbientSettings(t *testing.T) {
	for _, name := range []string{"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "OVH_ENDPOINT", "RANCHER_URL", "ENSURE_OWNER", "TF_LOG", "https_proxy", "HOME"} {
		t.Setenv(name, "ambient")
	}
	env := tfcli.CleanEnv("/elsewhere")
	for _, pair := range env {
		if strings.HasSuffix(pair, "=ambient") {
			t.Errorf("kept %s", pair)
		}
	}
	if !slices.Contains(env, "HOME=/elsewhere") {
		t.Error("HOME was not replaced")
	}
}
