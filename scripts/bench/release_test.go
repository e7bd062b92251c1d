//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	chartMembers = flag.Int("chart-members", 500, "the number of ConfigMaps in a release")
	realChart    = flag.String("chart", "", "the folder of a chart with its subcharts, for BenchmarkChart")
	chartValue   = flag.String("chart-value", "commonLabels.stage", "a text value of that chart, which the upgrade changes")
)

// An upgrade changes a value, as hashicorp/helm does not notice an edited template.
const release = `resource "helm_release" "bench" {
  name      = "bench"
  namespace = local.namespace
  chart     = "./chart"
  values    = [file("values.yaml")]
}
`

var (
	helmCLI  = subject{name: "Helm CLI"}
	releases = []subject{
		{"ensure", "", strings.Replace(release, "helm_release", "ensure_helm_release", 1)},
		{"hashicorp/helm", "helm", release},
		{"hashicorp/helm, qps 500", "helm", release + "provider \"helm\" {\nqps = 500\nburst_limit = 1000\n}\n"},
		helmCLI,
	}
)

// Helm waits, as both providers do. It has no plan: its dry run renders, and finds no drift.
var releaseSteps = []struct{ name, value, terraform, helm string }{
	{"Install", "one", "apply", "helm install bench chart --values values.yaml --wait"},
	{"No-op plan", "one", "plan", "helm upgrade bench chart --values values.yaml --dry-run=server"},
	{"Upgrade", "two", "apply", "helm upgrade bench chart --values values.yaml --wait"},
	{"Destroy", "two", "destroy", "helm uninstall bench --wait"},
}

// releaseSamples is keyed by the names of a step and a subject.
type releaseSamples map[[2]string][]sample

// measure takes the chart of w through each step, which sets the value at a path such as "a.b".
func (all releaseSamples) measure(w *workspace, path string) {
	for _, step := range releaseSteps {
		values := "{" + strings.ReplaceAll(path, ".", ": {") + ": " + step.value + strings.Repeat("}", strings.Count(path, ".")+1)
		w.must(os.WriteFile(filepath.Join(w.cli.Dir, "values.yaml"), []byte(values), 0o600))
		key := [2]string{step.name, w.subject.name}
		if w.subject == helmCLI {
			all[key] = append(all[key], w.runTool(step.helm))
		} else {
			all[key] = append(all[key], w.run(step.terraform))
		}
	}
}

func (all releaseSamples) print(title string) {
	heading(title, "Tool", "Wall s", "Ours is × faster", "CPU s", "Requests")
	for _, step := range releaseSteps {
		ours := medians(all[[2]string{step.name, releases[0].name}])
		for _, s := range releases {
			m := medians(all[[2]string{step.name, s.name}])
			fmt.Printf("| %s | %s | %.2f | %.2f | %.2f | %.0f |\n", step.name, s.name, m.wall, m.wall/ours.wall, m.coreCPU+m.providerCPU, m.requests)
		}
	}
}

// BenchmarkRelease times whole commands beside hashicorp/helm's and Helm's, in turns.
// The upgrade changes a tenth of the ConfigMaps.
func BenchmarkRelease(b *testing.B) {
	r, samples := newRig(b), releaseSamples{}
	for range *runs {
		for _, s := range releases {
			w := r.workspace(s)
			w.setContent(chart(*chartMembers, "{{ .Values.version }}"))
			samples.measure(w, "version")
		}
	}
	samples.print(fmt.Sprint(*chartMembers, " ConfigMaps"))
}

// BenchmarkChart does the same with a real chart. Each install gets a new cluster, because
// CRDs outlast a release. No pod really runs there, so the chart's webhooks are not called.
func BenchmarkChart(b *testing.B) {
	if *realChart == "" {
		b.Skip("needs -chart")
	}
	samples := releaseSamples{}
	for range *runs {
		for _, s := range releases {
			w := newRig(b, "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook").workspace(s)
			w.configure(workload{})
			w.must(os.CopyFS(filepath.Join(w.cli.Dir, "chart"), os.DirFS(*realChart)))
			samples.measure(w, *chartValue)
			w.cluster.Stop()
		}
	}
	samples.print(filepath.Base(*realChart))
}
