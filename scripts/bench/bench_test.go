//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	runs  = flag.Int("runs", 3, "how many times to repeat each measurement")
	sizes = flag.String("sizes", "1,20,200", "the numbers of Deployments")
)

func median[S any](samples []S, of func(S) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func medians(samples []sample) sample {
	return sample{
		wall:        median(samples, func(s sample) float64 { return s.wall }),
		coreCPU:     median(samples, func(s sample) float64 { return s.coreCPU }),
		providerCPU: median(samples, func(s sample) float64 { return s.providerCPU }),
		requests:    median(samples, func(s sample) float64 { return s.requests }),
		providerMiB: median(samples, func(s sample) float64 { return s.providerMiB }),
	}
}

func heading(columns ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func BenchmarkLifecycle(b *testing.B) {
	r := newRig(b)
	heading("Objects", "Operation", "Resource", "Wall s", "× faster", "Terraform CPU s", "Provider CPU s", "× less CPU", "Requests each", "Provider MiB")
	for size := range strings.SplitSeq(*sizes, ",") {
		objects, err := strconv.Atoi(size)
		r.must(err)
		steps := []struct{ name, command, image string }{
			{"create", "apply", "nginx:1"}, {"no-op plan", "plan", "nginx:1"}, {"update", "apply", "nginx:2"}, {"destroy", "destroy", "nginx:2"},
		}
		samples := map[string][]sample{}
		for range *runs {
			for _, s := range subjects {
				w := r.workspace(s)
				for _, step := range steps {
					w.configure(workload{objects, 3, step.image})
					samples[step.name+s.name] = append(samples[step.name+s.name], w.run(step.command))
				}
			}
		}
		for _, step := range steps {
			base := medians(samples[step.name+peer.name])
			for _, s := range subjects {
				m := medians(samples[step.name+s.name])
				fmt.Printf("| %d | %s | %s | %.2f | %.2f | %.2f | %.2f | %.2f | %.2f | %.0f |\n", objects, step.name, s.name,
					m.wall, base.wall/m.wall, m.coreCPU, m.providerCPU,
					(base.coreCPU+base.providerCPU)/(m.coreCPU+m.providerCPU), m.requests/float64(objects), m.providerMiB)
			}
		}
	}
}

// BenchmarkLag times from a pod's becoming ready until apply returns. The applies
// mostly sleep, so the runs overlap, a second and a half apart.
func BenchmarkLag(b *testing.B) {
	r := newRig(b)
	heading("Pods ready after", peer.name+" s", deployment.name+" s", "× faster")
	for _, after := range []string{"5s", "17s", "46s"} {
		lag := map[bool]float64{}
		for _, s := range []subject{peer, deployment} {
			lags := make([]float64, *runs)
			var all sync.WaitGroup
			for i := range lags {
				w := r.workspace(s)
				w.configure(workload{1, 3, "slow:" + after})
				all.Go(func() {
					if err := w.cli.Command(b.Context(), "apply", "-auto-approve").Run(); err != nil {
						b.Error(err)
					}
					for _, ready := range r.cluster.Kubelet.ReadyTimes(w.namespace) {
						lags[i] = time.Since(ready).Seconds()
					}
				})
				time.Sleep(1500 * time.Millisecond)
			}
			all.Wait()
			lag[s.peer != ""] = median(lags, func(v float64) float64 { return v })
		}
		fmt.Printf("| %s | %.2f | %.2f | %.0f |\n", after, lag[true], lag[false], lag[true]/lag[false])
	}
}

// BenchmarkGrowth does ten times the work. Each create runs once.
func BenchmarkGrowth(b *testing.B) {
	r := newRig(b)
	heading("Work", "Operation", "Terraform CPU s", "Provider CPU s", "Provider MiB")
	for _, c := range []struct {
		subject
		workload
		what string
	}{
		{deployment, workload{1, 50, "nginx:1"}, "A Deployment with 50 env vars"},
		{deployment, workload{1, 500, "nginx:1"}, "A Deployment with 500 env vars"},
		{configMaps, workload{200, 3, ""}, "200 ConfigMap manifests"},
		{configMaps, workload{2000, 3, ""}, "2,000 ConfigMap manifests"},
	} {
		w := r.workspace(c.subject)
		w.configure(c.workload)
		row := func(operation string, m sample) {
			fmt.Printf("| %s | %s | %.2f | %.2f | %.0f |\n", c.what, operation, m.coreCPU, m.providerCPU, m.providerMiB)
		}
		row("create", w.run("apply"))
		var plans []sample
		for range *runs {
			plans = append(plans, w.run("plan"))
		}
		row("no-op plan", medians(plans))
	}
}

func BenchmarkBinarySize(b *testing.B) {
	heading("Provider", "Binary MB")
	for name, s := range map[string]subject{peer.name: peer, "ensure": deployment} {
		binary, err := providerBinary(s)
		if err != nil {
			b.Fatal(err)
		}
		info, err := os.Stat(binary)
		if err != nil {
			b.Fatal(err)
		}
		fmt.Printf("| %s | %.1f |\n", name, float64(info.Size())/1e6)
	}
}
