//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

const (
	// Only the providers use a service account, so the log has their requests alone.
	auditPolicy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseStarted", "ResponseComplete"],
		"rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]}`
)

var listRequests = flag.Bool("requests", false, "print each command's requests, by verb and resource")

var peerReleases = map[string]string{"kubernetes": "3.1.0", "helm": "3.1.2"}

// rig is a control plane that logs requests, and a meter for providers.
type rig struct {
	b        *testing.B
	cluster  *kubetest.Cluster
	access   kubetest.Access
	auditLog string
	listed   int // How many bytes of the log -requests has printed.
	meter    string
}

func newRig(b *testing.B, apiServerFlags ...string) *rig {
	dir := b.TempDir()
	r := &rig{b: b, auditLog: filepath.Join(dir, "audit.log"), meter: filepath.Join(dir, "meter")}
	policy := filepath.Join(dir, "policy.json")
	r.must(os.WriteFile(policy, []byte(auditPolicy), 0o600))
	r.must(exec.Command("go", "build", "-o", r.meter, "./meter").Run())
	r.cluster = kubetest.New(b, kubetest.Options{APIServerFlags: append([]string{
		"--audit-policy-file=" + policy, "--audit-log-path=" + r.auditLog, "--audit-log-maxsize=10000",
	}, apiServerFlags...)})
	r.access = r.cluster.User(b, "", kubetest.Rule("*", "*", "*"))
	return r
}

func (r *rig) must(err error) {
	r.b.Helper()
	if err != nil {
		r.b.Fatal(err)
	}
}

// requests counts all that the server has logged. Under -requests it also prints those
// that are new.
func (r *rig) requests() int {
	log, err := os.ReadFile(r.auditLog)
	r.must(err)
	if *listRequests && len(log) > r.listed {
		r.list(log[r.listed:])
		r.listed = len(log)
	}
	return bytes.Count(log, []byte("\n"))
}

func (r *rig) list(log []byte) {
	counts := map[string]int{}
	for line := range bytes.Lines(log) {
		var event struct {
			Verb, RequestURI string
			ObjectRef        struct{ Resource string }
		}
		r.must(json.Unmarshal(line, &event))
		if strings.Contains(event.RequestURI, "dryRun") {
			event.Verb += " (dry run)"
		}
		counts[event.Verb+" "+cmp.Or(event.ObjectRef.Resource, "discovery")]++
	}
	fmt.Println(counts)
}

// workspace is one subject in a namespace of its own.
type workspace struct {
	*rig
	subject   subject
	cli       *tfcli.Runner
	namespace string
	meterLog  string
}

func providerBinary(s subject) (string, error) {
	if s.peer != "" {
		return tools.Path("terraform-provider-" + s.peer + "@" + peerReleases[s.peer])
	}
	return tfcli.ProviderBinary()
}

func (r *rig) workspace(s subject) *workspace {
	w := &workspace{rig: r, subject: s, namespace: r.cluster.Namespace(r.b), meterLog: filepath.Join(r.b.TempDir(), "meter.log")}
	binary, err := providerBinary(s)
	r.must(err)
	source := tfcli.Source
	if s.peer != "" {
		source = "hashicorp/" + s.peer
	}
	w.cli, err = tfcli.Open(tfcli.Provider(source, "1.0.0", r.meter), tfcli.Env(r.access.Env()...),
		tfcli.Env("METER_PROVIDER="+binary, "METER_LOG="+w.meterLog))
	r.must(err)
	r.b.Cleanup(w.cli.Close)
	return w
}

func (w *workspace) configure(load workload) {
	w.must(os.WriteFile(filepath.Join(w.cli.Dir, "main.tf"), []byte(w.subject.files(w.namespace, load)), 0o600))
}

// sample is the cost of one command. Times are in seconds.
type sample struct {
	wall, coreCPU, providerCPU, requests, providerMiB float64
	peakMiB                                           float64 // Of Terraform or of a provider, whichever is larger.
}

// run measures a command, which must succeed. For a plan that means no changes.
func (w *workspace) run(command string) sample {
	args := []string{command, "-no-color", "-auto-approve"}
	if command == "plan" {
		args[2] = "-detailed-exitcode"
	}
	w.must(os.WriteFile(w.meterLog, nil, 0o600))
	cmd := w.cli.Command(w.b.Context(), args...)
	before, start := w.requests(), time.Now()
	output, err := cmd.CombinedOutput()
	s := sample{wall: time.Since(start).Seconds(), requests: float64(w.requests() - before)}
	if err != nil {
		w.b.Fatalf("%s: %s: %v\n%s", w.subject.name, command, err, output[max(0, len(output)-3000):])
	}
	log, err := os.ReadFile(w.meterLog)
	w.must(err)
	for line := range strings.Lines(string(log)) { // Terraform starts a provider several times.
		var nanoseconds, kib float64
		_, err := fmt.Sscan(line, &nanoseconds, &kib)
		w.must(err)
		s.providerCPU, s.providerMiB = s.providerCPU+nanoseconds/1e9, max(s.providerMiB, kib/1024)
	}
	s.peakMiB = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // It counts bytes.
		s.peakMiB /= 1024
	}
	s.coreCPU = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds() - s.providerCPU
	return s
}
