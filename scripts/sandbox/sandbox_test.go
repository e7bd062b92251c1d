package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

// The test binary is also the command under test.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SANDBOX") != "" {
		os.Exit(run(os.Args[1:]))
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs the sandbox with an ambient credential that would make the
// provider fail, and checks at the end that it left no file behind.
func start(t *testing.T, args ...string) *tfcli.Job {
	t.Helper()
	tfcli.SkipIfShort(t)
	provider, err := tfcli.ProviderBinary()
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	tmp, err := os.MkdirTemp("", "sb") // Short, for the plugins' sockets.
	check(t, err)
	t.Cleanup(func() {
		if left, _ := os.ReadDir(tmp); len(left) > 0 && !t.Failed() {
			t.Errorf("left behind: %v", left)
		}
		check(t, os.RemoveAll(tmp))
	})
	cmd := exec.CommandContext(context.Background(), self, args...)
	cmd.Env = append(tfcli.CleanEnv(t.TempDir()), "BE_THE_SANDBOX=1", "ENSURE_TEST_PROVIDER="+provider, "TMPDIR="+tmp, "KUBE_TOKEN=ambient")
	return tfcli.StartJob(t, "sandbox "+strings.Join(args, " "), cmd)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	cli := tfcli.DefaultCLI()
	name, _, _ := strings.Cut(cli, "@")
	result := start(t, "-demo", "-cli", cli).Wait().ExpectSuccess()
	if !strings.HasPrefix(cli, "terraform@0.13") { // It shows no warnings from a plan.
		result.Expect("Warning: Will adopt")
	}
	result.Expect("SIMULATED", "==> "+name+" init", "6 added", "No changes.", "6 destroyed", releaseSummary, `
		Deployment web              existed  adopted  left in place, as it was
		ConfigMap greeter           existed  adopted  left in place, as it was
		Deployment greeter          absent   created  deleted
		Service greeter             absent   created  deleted
		Deployment coredns          existed  patched  left in place, as it was
		vRack attachment shop       existed  adopted  left in place, as it was
		vRack attachment analytics  absent   created  deleted
		etcd backup before-upgrade  absent   created  deleted`)
}

func TestDemoFailsWhenAPromiseIsBroken(t *testing.T) {
	good := func() story {
		empty := func() survey { return survey{map[string]string{}, "a"} }
		s := story{empty(), empty(), empty(), map[string]string{}}
		for _, step := range steps {
			s.applied.objects[step.object] = "new"
			if step.action != "created" {
				s.before.objects[step.object], s.destroyed.objects[step.object] = "old", "old"
			}
		}
		return s
	}
	check(t, good().check())
	const adopted, created = "Deployment web", "Service greeter"
	for name, spoil := range map[string]func(*story){
		"deleted":       func(s *story) { delete(s.destroyed.objects, adopted) },
		"not restored":  func(s *story) { s.destroyed.objects[adopted] = "new" },
		"never changed": func(s *story) { s.applied.objects[adopted] = "old" },
		"never created": func(s *story) { delete(s.applied.objects, created) },
		"left behind":   func(s *story) { s.destroyed.objects[created] = "new" },
		"wrong origin":  func(s *story) { s.outputs["origin."+adopted] = "created" },
		"restarted":     func(s *story) { s.destroyed.webPods = "b" },
	} {
		s := good()
		spoil(&s)
		if s.check() == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

// processes maps each live process's ID to its parent's.
func processes(t *testing.T) map[string]string {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()
	check(t, err)
	parents := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); !strings.HasPrefix(fields[2], "Z") {
			parents[fields[0]] = fields[1]
		}
	}
	return parents
}

func TestCtrlCDuringApplyStopsEverything(t *testing.T) {
	t.Parallel()
	job := start(t, "-demo")
	job.AwaitOutput("Creating...")
	parents := processes(t)
	family := []string{strconv.Itoa(job.PID())}
	for i := 0; i < len(family); i++ {
		for child, parent := range parents {
			if parent == family[i] {
				family = append(family, child)
			}
		}
	}
	if len(family) < 4 {
		t.Fatalf("found %d processes, want at least the sandbox and a control plane", len(family))
	}

	job.Interrupt()
	if result := job.Wait().Expect("Stopped the backends").ExpectNot("What happened"); result.ExitCode != 130 {
		t.Errorf("exit code = %d", result.ExitCode)
	}
	kubetest.Eventually(t, "every process to end", func() bool {
		alive := processes(t)
		return !slices.ContainsFunc(family, func(pid string) bool { return alive[pid] != "" })
	})
}

func TestAnotherShellReachesTheSandbox(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, tfcli.CopyModule(dir, "../../examples/quickstart"))
	check(t, tfcli.CopyModule(filepath.Join(dir, "module"), "../../examples/sandbox/module"))
	file := filepath.Join(dir, "env")
	sandbox := start(t, "-env", file)
	sandbox.AwaitOutput("Ctrl-C stops")

	shell := exec.Command("sh", "-ec", `. "$0"
		(cd module; terraform init; terraform test -no-color)
		terraform init
		terraform apply -no-color -auto-approve -var cluster_id=`+rke2Cluster+`
		kubectl get deployments -o name`, file)
	shell.Dir, shell.Env = dir, append(tfcli.CleanEnv(dir), "KUBE_TOKEN=ambient")
	tfcli.StartJob(t, "a shell", shell).Wait().ExpectSuccess().Expect("1 passed, 0 failed", "5 added", "deployment.apps/worker")

	sandbox.Interrupt()
	sandbox.Wait().ExpectSuccess().Expect("export OVH_ENDPOINT='http://127.0.0.1:")
}

func TestCommandGetsTheVariablesAndKeepsItsExitCode(t *testing.T) {
	t.Setenv("KUBE_TOKEN", "ambient")
	env := environment{variables: []string{"OVH_ENDPOINT=it's $HOME"}, bin: t.TempDir()}
	err := runCommand(t.Context(), env, []string{"sh", "-c", `test "$KUBE_TOKEN$OVH_ENDPOINT" = "$0" && exit 7`, "it's $HOME"})
	if exited, ok := errors.AsType[*exec.ExitError](err); !ok || exited.ExitCode() != 7 {
		t.Errorf("got %v, want exit status 7", err)
	}
}
