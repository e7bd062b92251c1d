package rancher_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestMain(m *testing.M) { kubetest.Main(m) }

// setting is a Rancher and a kind of cluster, which together decide the mechanism.
type setting struct {
	name      string
	version   ranchertest.Version
	kind      ranchertest.Kind
	mechanism rancher.Mechanism
}

var (
	rke1    = setting{"rke1", ranchertest.V2_11, ranchertest.RKE1, rancher.EtcdBackup}
	save    = setting{"save", ranchertest.V2_15, ranchertest.Imported, rancher.SnapshotSave}
	counter = setting{"counter", ranchertest.V2_12, ranchertest.Provisioned, rancher.SnapshotGeneration}
	// provisioned is offered saves too.
	provisioned = setting{"provisioned", ranchertest.V2_15, ranchertest.Provisioned, rancher.SnapshotGeneration}

	everyMechanism = []setting{rke1, save, counter}
)

type (
	result   = adopt.Result[rancher.Backup]
	resource = adopt.Resource[rancher.Backup]
)

// rig is a Rancher of the test's own, with one cluster.
type rig struct {
	*ranchertest.Cluster
	setting
	t      testing.TB
	server *ranchertest.Server
	faults *faults.Injector
	client *rancher.Client
	clock  *faults.Rule
}

func newRig(t testing.TB, s setting, spec ranchertest.ClusterSpec, adjust ...func(*ranchertest.Options)) *rig {
	t.Helper()
	r := &rig{t: t, setting: s}
	opts := ranchertest.Options{Version: s.version, Step: 5 * time.Millisecond, Wrap: func(next http.Handler) http.Handler {
		r.faults = faults.New(t, next)
		return r.faults
	}}
	if s.kind == ranchertest.Provisioned || s.kind == ranchertest.Imported {
		opts.Kube = kubetest.Shared(t).Config
	}
	for _, f := range adjust {
		f(&opts)
	}
	var err error
	r.server, err = ranchertest.Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(r.server.Close)
	spec.Kind = s.kind
	r.Cluster, err = r.server.AddCluster(t.Context(), spec)
	must(t, err)
	r.connect(rancher.Config{TokenKey: r.server.Token, CACerts: r.server.CACert})
	return r
}

// each runs a test in parallel in each setting.
func each(t *testing.T, settings []setting, spec ranchertest.ClusterSpec, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, s := range settings {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, s, spec))
		})
	}
}

func (r *rig) connect(config rancher.Config) {
	r.t.Helper()
	config.APIURL = r.server.URL + "/v3"
	var err error
	r.client, err = rancher.NewClient(config)
	must(r.t, err)
}

// resource is a backup as a new run sees it.
func (r *rig) resource(name string, spec rancher.Spec) resource {
	return resource{
		Backend: r.client.Backup(rancher.Ref{ClusterID: r.ID, Name: name}, spec),
		Policy:  adopt.Policy{IfExists: adopt.Adopt, OnDestroy: adopt.Auto},
		Ledger:  new(adopt.Ledger),
	}
}

// newRun forgets what the client has seen.
func (r *rig) newRun() { r.connect(rancher.Config{TokenKey: r.server.Token}) }

// later is the resource of a later run, which has made in its state.
func (r *rig) later(made result, metadata rancher.Metadata) resource {
	return r.resource(made.Object.Value.Ref.Name, rancher.Spec{Metadata: metadata, Prior: priorOf(made)})
}

func priorOf(made result) rancher.Prior {
	b := made.Object.Value
	prior := rancher.Prior{
		Mechanism: b.Mechanism, UID: made.Record.UID, Marker: made.Object.Marker, Metadata: b.Metadata, CompletedAt: b.CompletedAt,
	}
	for _, f := range b.Files {
		prior.FileNames, prior.Locations = append(prior.FileNames, f.Name), append(prior.Locations, f.Location)
	}
	return prior
}

// describeCluster replaces the cluster under /v3 by a ready one with these JSON fields.
func (r *rig) describeCluster(fields string) {
	r.faults.Always(faults.PathContains("/v3/clusters/"), faults.Reply(http.StatusOK, "application/json",
		fmt.Sprintf(`{"id":%q,"conditions":[{"type":"Ready","status":"True"}],%s}`, r.ID, fields)))
}

func (r *rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	r.t.Cleanup(cancel)
	return ctx
}

func (r *rig) try(name string) (result, error) {
	return r.resource(name, rancher.Spec{}).Create(r.ctx())
}

func (r *rig) ensure(name string) result {
	r.t.Helper()
	made, err := r.try(name)
	must(r.t, err)
	return made
}

// stopAt starts a backup, and stops as soon as it is waiting for the given
// reason. It fails the test if the backup ends first.
func (r *rig) stopAt(name, reason string) error {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.ctx())
	defer cancel()
	made, err := r.resource(name, rancher.Spec{}).Create(wait.WithProgress(ctx, func(line string) {
		if strings.Contains(line, reason) {
			cancel()
		}
	}))
	if !errors.Is(err, context.Canceled) || made.Keep {
		r.t.Fatalf("want a wait for %q and nothing recorded, got Keep=%v, %v", reason, made.Keep, err)
	}
	return err
}

func (r *rig) expectTaken(want int) {
	r.t.Helper()
	equal(r.t, "backups started", r.Taken(), want)
}

func (r *rig) expectNoWrite() {
	r.t.Helper()
	if writes := r.faults.Requests(faults.Writes); len(writes) > 0 {
		r.t.Fatalf("unexpected writes: %v", writes)
	}
}

func (r *rig) awaitFiles(n int) {
	r.t.Helper()
	kubetest.Eventually(r.t, "the files to be listed", func() bool {
		files, err := r.Files(r.t.Context())
		return err == nil && len(files) == n
	})
}

func (r *rig) stored(name string) ranchertest.Backup {
	r.t.Helper()
	all, err := r.Backups(r.t.Context())
	must(r.t, err)
	return all[name]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func expectError(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("want an error with %q, got %v", text, err)
		}
	}
}

func expectIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("want %v, got %v", want, err)
	}
}

func expectFailed(t testing.TB, err error, texts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*rancher.FailedError](err); !ok {
		t.Fatalf("want a FailedError, got %v", err)
	}
	expectError(t, err, texts...)
}

const tenMinutes = 10 * time.Minute

// setClock puts Rancher's clock, as its Date header shows it, ahead of ours.
// Fault rules that are added later never fire.
func (r *rig) setClock(ahead time.Duration) {
	if r.clock != nil {
		r.clock.Clear()
	}
	r.clock = r.faults.Always(faults.Any, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		// A proxied reply's own Date is added after this one, and Get reads the first.
		w.Header().Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
		next.ServeHTTP(w, req)
	})
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
