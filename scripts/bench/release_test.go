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

var chartMembers = flag.Int("chart-members", 500, "the number of ConfigMaps in a release")

// The version is a value, as hashicorp/helm does not notice an edited template.
const release = `resource "helm_release" "settings" {
  name      = "settings"
  namespace = local.namespace
  chart     = "./chart"
  values    = [file("values.yaml")]
}
`

var releases = []subject{
	{"ensure", "", strings.Replace(release, "helm_release", "ensure_helm_release", 1)},
	{"hashicorp/helm", "helm", release},
	{"hashicorp/helm, qps 500", "helm", release + "provider \"helm\" {\nqps = 500\nburst_limit = 1000\n}\n"},
}

// BenchmarkRelease times whole commands beside hashicorp/helm's, in turns.
func BenchmarkRelease(b *testing.B) {
	r := newRig(b)
	samples := map[string][]sample{}
	for range *runs {
		for _, s := range releases {
			w := r.workspace(s)
			w.setContent(chart(*chartMembers, "{{ .Values.version }}"))
			for _, step := range bundleSteps {
				r.must(os.WriteFile(filepath.Join(w.cli.Dir, "values.yaml"), []byte("version: "+step.version), 0o600))
				samples[step.name+s.name] = append(samples[step.name+s.name], w.run(step.command))
			}
		}
	}
	heading(fmt.Sprint(*chartMembers, " ConfigMaps"), "Provider", "Wall s", "Ours is × faster", "Requests")
	for _, step := range bundleSteps {
		ours := medians(samples[step.name+releases[0].name])
		for _, s := range releases {
			m := medians(samples[step.name+s.name])
			fmt.Printf("| %s | %s | %.2f | %.2f | %.0f |\n", step.name, s.name, m.wall, m.wall/ours.wall, m.requests)
		}
	}
}
