//go:build bench

package bench

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/internal/tools"
)

var (
	members = flag.Int("members", 1000, "the number of ConfigMaps in a bundle")
	upgrade = flag.String("upgrade", "", "two install files, with a comma between them, for BenchmarkUpgradePlan")
)

var asBundle = subject{"ensure, bundle", "", `resource "ensure_kubernetes_bundle" "settings" {
  name      = "settings"
  namespace = local.namespace
  content   = file("chart/templates/all.yaml")
}
`}

// chart returns ConfigMaps of 400 bytes. Every tenth holds the version.
func chart(count int, version string) string {
	var text strings.Builder
	for i := range count {
		value := "one"
		if i%10 == 0 {
			value = version
		}
		document := fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings-%d\ndata:\n  version: %s\n  text: ", i, value)
		text.WriteString(document + strings.Repeat("x", 399-len(document)) + "\n")
	}
	return text.String()
}

// setContent writes the one file that the bundle, Helm and kubectl all read.
func (w *workspace) setContent(content string) {
	w.configure(workload{})
	dir := filepath.Join(w.cli.Dir, "chart")
	w.must(errors.Join(
		os.MkdirAll(filepath.Join(dir, "templates"), 0o700),
		os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: settings, version: 1.0.0}"), 0o600),
		os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(content), 0o600),
	))
}

// runTool measures helm or kubectl, with the credentials that the provider has.
func (w *workspace) runTool(command string) sample {
	args := strings.Fields(command)
	path, err := tools.Path(args[0])
	w.must(err)
	kubeconfig := filepath.Join(w.cli.Home(), "kubeconfig")
	w.must(os.WriteFile(kubeconfig, []byte(w.access.KubeconfigText()), 0o600))
	cmd := exec.CommandContext(w.b.Context(), path, append(args[1:], "--namespace", w.namespace)...)
	cmd.Dir, cmd.Env = w.cli.Dir, []string{"KUBECONFIG=" + kubeconfig, "HOME=" + w.cli.Home(), "PATH=" + os.Getenv("PATH")}
	before, start := w.requests(), time.Now()
	output, err := cmd.CombinedOutput()
	s := sample{wall: time.Since(start).Seconds(), requests: float64(w.requests() - before)}
	if err != nil {
		w.b.Fatalf("%s: %v\n%s", command, err, output[max(0, len(output)-3000):])
	}
	s.coreCPU = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return s
}

var bundleSteps = []struct{ name, version, command, beside string }{
	{"Install", "one", "apply", "helm install settings chart"},
	{"No-op plan", "one", "plan", "kubectl diff --server-side --field-manager=helm -f applied.yaml"},
	{"Change a tenth", "two", "apply", "helm upgrade settings chart"},
	{"Destroy", "two", "destroy", "helm uninstall settings"},
}

// BenchmarkBundle times whole commands beside Helm's and kubectl's, in turns.
func BenchmarkBundle(b *testing.B) {
	r := newRig(b)
	ours, theirs := map[string][]sample{}, map[string][]sample{}
	var kubectlApplies []sample
	for range *runs {
		bundle, helm, kubectl := r.workspace(asBundle), r.workspace(asBundle), r.workspace(asBundle)
		kubectl.setContent(chart(*members, "one"))
		kubectlApplies = append(kubectlApplies, kubectl.runTool("kubectl apply --server-side -f chart/templates/all.yaml"))
		for _, step := range bundleSteps {
			content := chart(*members, step.version)
			bundle.setContent(content)
			helm.setContent(content)
			// With what Helm adds, so that kubectl finds no difference.
			applied := strings.ReplaceAll(content, "metadata:\n", "metadata:\n  labels: {app.kubernetes.io/managed-by: Helm}\n"+
				"  annotations: {meta.helm.sh/release-name: settings, meta.helm.sh/release-namespace: "+helm.namespace+"}\n")
			r.must(os.WriteFile(filepath.Join(helm.cli.Dir, "applied.yaml"), []byte(applied), 0o600))
			ours[step.name] = append(ours[step.name], bundle.run(step.command))
			theirs[step.name] = append(theirs[step.name], helm.runTool(step.beside))
		}
	}
	heading(fmt.Sprint(*members, " ConfigMaps"), "Bundle s", "Beside it", "Its s", "× faster", "Bundle requests", "Its requests", "Bundle CPU s", "Its CPU s")
	row := func(step, beside string, its []sample) {
		a, z := medians(ours[step]), medians(its)
		fmt.Printf("| %s | %.2f | %s | %.2f | %.2f | %.0f | %.0f | %.2f | %.2f |\n", step, a.wall, strings.Join(strings.Fields(beside)[:2], " "),
			z.wall, z.wall/a.wall, a.requests, z.requests, a.coreCPU+a.providerCPU, z.coreCPU)
	}
	row(bundleSteps[0].name, "kubectl apply", kubectlApplies)
	for _, step := range bundleSteps {
		row(step.name, step.beside, theirs[step.name])
	}
}

func bundleRow(what, operation string, m sample) {
	fmt.Printf("| %s | %s | %.2f | %.2f | %.2f | %.0f | %.0f | %.0f |\n", what, operation, m.wall, m.coreCPU, m.providerCPU, m.requests, m.peakMiB, m.providerMiB)
}

func bundleHeading() {
	heading("Members", "Operation", "Wall s", "Terraform CPU s", "Provider CPU s", "Requests", "Largest process MiB", "Provider MiB")
}

// BenchmarkBundleGrowth does ten times the work, once.
func BenchmarkBundleGrowth(b *testing.B) {
	r := newRig(b)
	bundleHeading()
	for _, count := range []int{*members, 10 * *members} {
		w := r.workspace(asBundle)
		for _, step := range bundleSteps {
			w.setContent(chart(count, step.version))
			bundleRow(fmt.Sprint(count), step.name, w.run(step.command))
		}
	}
}

// BenchmarkUpgradePlan installs one version of a real add-on, and upgrades it to another.
func BenchmarkUpgradePlan(b *testing.B) {
	if *upgrade == "" {
		b.Skip("needs -upgrade")
	}
	w := newRig(b).workspace(asBundle)
	bundleHeading()
	for file := range strings.SplitSeq(*upgrade, ",") {
		content, err := os.ReadFile(file)
		w.must(err)
		w.setContent(string(content))
		bundleRow(filepath.Base(file), "plan and apply", w.run("apply"))
		bundleRow(filepath.Base(file), "no-op plan", w.run("plan"))
		state, err := os.Stat(filepath.Join(w.cli.Dir, "terraform.tfstate"))
		w.must(err)
		defer fmt.Printf("\nThe state of %s is %.3f times its size.\n", filepath.Base(file), float64(state.Size())/float64(len(content)))
	}
}
