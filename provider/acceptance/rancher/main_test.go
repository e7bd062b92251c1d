// Package rancher_test runs ensure_rancher_etcd_backup through the real CLI. What
// holds for every resource is in the conformance suite.
package rancher_test

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const (
	resourceType = "ensure_rancher_etcd_backup"
	address      = resourceType + ".baseline"
	examples     = "../../../examples/"
)

func TestMain(m *testing.M) {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		serveRancher2()
		return
	}
	cleanup, err := tfcli.IsolateProcess()
	if err != nil {
		log.Fatal(err)
	}
	defer cleanup()
	kubetest.Main(m)
}

// mechanism is a Rancher and a kind of cluster that lead to one way of backing up.
type mechanism struct {
	name    string
	version ranchertest.Version
	kind    ranchertest.Kind
}

var (
	rke1    = mechanism{"etcd_backup", ranchertest.V2_11, ranchertest.RKE1}
	save    = mechanism{"snapshot_save", ranchertest.V2_15, ranchertest.Imported}
	counter = mechanism{"snapshot_generation", ranchertest.V2_12, ranchertest.Provisioned}
	// provisioned is offered saves too.
	provisioned = mechanism{counter.name, ranchertest.V2_15, ranchertest.Provisioned}

	everyMechanism = []mechanism{rke1, save, counter}
)

// newest runs what only recent Terraform has, whichever CLI is under test.
var newest = tfcli.CLI("terraform")

// simulator is a Rancher of the test's own, with one cluster.
type simulator struct {
	server  *ranchertest.Server
	cluster *ranchertest.Cluster
	faults  *faults.Injector
}

func newSimulator(t *testing.T, m mechanism, spec ranchertest.ClusterSpec) *simulator {
	t.Helper()
	s := new(simulator)
	opts := ranchertest.Options{Version: m.version, TLS: true, Step: 5 * time.Millisecond, PageSize: 2}
	opts.Wrap = func(next http.Handler) http.Handler {
		s.faults = faults.New(t, next)
		return s.faults
	}
	if m.kind != ranchertest.RKE1 {
		opts.Kube = kubetest.Shared(t).Config
	}
	var err error
	s.server, err = ranchertest.Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(s.server.Close)
	spec.Kind = m.kind
	s.cluster, err = s.server.AddCluster(t.Context(), spec)
	must(t, err)
	return s
}

// rig is a workspace whose environment points at a simulator.
type rig struct {
	*tfcli.Workspace
	*simulator
	t *testing.T
}

func newRig(t *testing.T, m mechanism, spec ranchertest.ClusterSpec, options ...tfcli.Option) *rig {
	t.Helper()
	s := newSimulator(t, m, spec)
	return &rig{tfcli.New(t, append(options, tfcli.Env(s.server.Env()...))...), s, t}
}

var plain ranchertest.ClusterSpec

func backup(clusterID, label, name string, lines ...string) string {
	return fmt.Sprintf("resource %q %q {\ncluster_id = %q\nname = %q\n%s\n}\n",
		resourceType, label, clusterID, name, strings.Join(lines, "\n"))
}

// backup writes a block that is called as its backup is.
func (r *rig) backup(name string, lines ...string) string {
	return backup(r.cluster.ID, name, name, lines...)
}

// example returns a published file, for this test's cluster.
func (r *rig) example(path string) string {
	return strings.NewReplacer("c-m-4x7kq2zp", r.cluster.ID, "c-7kq2z", r.cluster.ID).Replace(readFile(r.t, examples+path))
}

// runScript runs an example's one terraform command.
func (r *rig) runScript(path string) { r.Run(strings.Fields(r.example(path))[1:]...) }

func (r *rig) take(name string, labels map[string]string) {
	r.t.Helper()
	must(r.t, r.cluster.Take(r.t.Context(), name, labels))
}

func (r *rig) stored() map[string]ranchertest.Backup {
	r.t.Helper()
	all, err := r.cluster.Backups(r.t.Context())
	must(r.t, err)
	return all
}

func (r *rig) expectTaken(want int) {
	r.t.Helper()
	if got := r.cluster.Taken(); got != want {
		r.t.Fatalf("%d backups were started, want %d", got, want)
	}
}

func (r *rig) expectNo(match faults.Match) {
	r.t.Helper()
	if got := r.faults.Requests(match); len(got) > 0 {
		r.t.Fatalf("unexpected requests: %v", got)
	}
}

func (r *rig) expectStateWithout(secrets ...string) {
	r.t.Helper()
	for _, secret := range secrets {
		if strings.Contains(r.Read("terraform.tfstate"), secret) {
			r.t.Errorf("the state holds %s", secret)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
