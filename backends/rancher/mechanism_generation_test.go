package rancher_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

// recordPrefix is spelled out because records outlive the provider that wrote them.
const recordPrefix = "backup.terraform-provider-ensure/"

func (r *rig) expectGeneration(want int64) {
	r.t.Helper()
	generation, _, err := r.Counter(r.ctx())
	must(r.t, err)
	equal(r.t, "generation", generation, want)
}

func TestCounterRecordsTheRequestInTheSameWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	made := r.ensure("b")
	first := string(r.faults.Requests(faults.Writes)[0].Body)
	for _, part := range []string{recordPrefix + "b", made.Record.Claim, `"etcdSnapshotCreate":{"generation":1}`, "resourceVersion"} {
		if !strings.Contains(first, part) {
			t.Errorf("the first write lacks %s: %s", part, first)
		}
	}
	_, err := r.later(made, rancher.Metadata{}).Destroy(r.ctx(), made.Record)
	must(t, err)
	r.expectGeneration(1)
}

func TestSaveLeavesTheCounterAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.ensure("b")
	r.expectGeneration(0)
}

func TestCounterRequestsTakeTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, ranchertest.ClusterSpec{Nodes: 2})
	made, errs := make([]result, 3), make([]error, 3)
	var done sync.WaitGroup
	for i := range made {
		res, ctx := r.resource(fmt.Sprint("b", i), rancher.Spec{}), r.ctx()
		done.Go(func() { made[i], errs[i] = res.Create(ctx) })
	}
	done.Wait()
	distinct := map[string]bool{}
	for i := range made {
		must(t, errs[i])
		for _, f := range made[i].Object.Value.Files {
			distinct[f.Name] = true
		}
	}
	equal(t, "distinct files", len(distinct), 6)
	r.expectTaken(3)
}

func TestCounterWaitsForSomeoneElsesSnapshot(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.HoldAt(ranchertest.Restarting)
	must(t, r.SetGeneration(r.ctx(), 7))
	r.awaitFiles(1)
	theirs, err := r.Files(r.ctx())
	must(t, err)
	_ = r.stopAt("b", "another snapshot of this cluster comes first")
	r.expectNoWrite()
	r.Resume()
	if got := r.ensure("b").Object.Value.Files[0].Name; got == theirs[0] {
		t.Fatalf("was credited with the earlier file %s", got)
	}
	r.expectGeneration(8)
}

// Rancher forgets a request when the next is made, so the next must record it.
func TestCounterKeepsTheVerdictOfAnAbandonedRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.HoldAt(ranchertest.Saving)
	_ = r.stopAt("abandoned", "phase Started")
	r.FailNext(ranchertest.OperationFails, "etcd is down")
	r.Resume()
	r.ensure("next")
	_, err := r.try("abandoned")
	expectFailed(t, err, "etcd is down")
}

func TestCounterRequestOvertakenFromOutside(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.HoldAt(ranchertest.Restarting)
	_ = r.stopAt("b", "RestartCluster")
	r.awaitFiles(1)
	own, err := r.Files(r.ctx())
	must(t, err)
	must(t, r.SetGeneration(r.ctx(), 2))
	r.Resume()
	r.awaitFiles(2)
	equal(t, "file", r.ensure("b").Object.Value.Files[0].Name, own[0])
	r.expectTaken(2)
}

func TestCounterRequestWithdrawnFromOutsideFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.HoldAt(ranchertest.Unprocessed)
	_ = r.stopAt("b", "has not started")
	must(t, r.SetGeneration(r.ctx(), 0))
	_ = r.stopAt("b", "no file from node")
	r.setClock(2 * time.Hour)
	_, err := r.try("b")
	expectFailed(t, err, "no file from node")
}

func TestCounterGivesUpOnResultsThatNeverCome(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, ranchertest.ClusterSpec{Nodes: 2})
	r.HoldAt(ranchertest.Reporting)
	_, err := r.resource("b", rancher.Spec{}).Create(wait.WithProgress(r.ctx(), func(line string) {
		if strings.Contains(line, "so far Rancher lists") {
			r.setClock(tenMinutes)
		}
	}))
	expectFailed(t, err, "no file from node "+r.Name+"-etcd-2")
}

func TestCounterNeverReusesAGeneration(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.ensure("a")
	must(t, r.SetGeneration(r.ctx(), 0))
	r.ensure("b")
	r.expectGeneration(2)
}

func TestUpgradingRancherTakesNoSecondBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	made := r.ensure("b")
	r.server.Upgrade(ranchertest.V2_15)
	_, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
	must(t, err)
	equal(t, "old name", r.ensure("b").Object.Value.Mechanism, rancher.SnapshotGeneration)
	r.expectTaken(1)
	equal(t, "new name", r.ensure("c").Object.Value.Mechanism, rancher.SnapshotSave)
	refs, err := r.client.Finished(r.ctx(), r.ID)
	must(t, err)
	equal(t, "listed", len(refs), 2)
}

func TestDroppedRecordIsRestoredFromItsFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	made := r.ensure("b")
	must(t, r.SetAnnotations(r.ctx(), nil))
	read, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
	must(t, err)
	equal(t, "standing", read.Standing, adopt.Missing)
	_, err = r.later(made, rancher.Metadata{}).Update(r.ctx(), made.Record)
	must(t, err)
	found, err := r.resource("b", rancher.Spec{}).Backend.Find(r.ctx())
	must(t, err)
	equal(t, "restored", fmt.Sprint(found.UID, found.Value.Files), fmt.Sprint(made.Record.UID, made.Object.Value.Files))
	r.expectTaken(1)

	must(t, r.SetAnnotations(r.ctx(), nil))
	must(t, r.DeleteFiles(r.ctx(), ""))
	_, err = r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
	expectIs(t, err, wait.ErrNotFound)
}

func TestDamagedRecordStopsOnlyItsOwnBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	must(t, r.SetAnnotations(r.ctx(), map[string]string{recordPrefix + "b": "{"}))
	_, err := r.try("b")
	expectError(t, err, recordPrefix+"b", "not a backup's record")
	r.expectNoWrite()
	r.ensure("c")
}

func TestNoSnapshotIsTakenThatCouldNotBeJudged(t *testing.T) {
	each(t, []setting{save, counter}, plain, func(t *testing.T, r *rig) {
		r.faults.Always(func(req faults.Request) bool { return strings.HasSuffix(req.Path, "/etcdsnapshots") }, faults.Status(403))
		_, err := r.try("b")
		expectIs(t, err, rancher.ErrDenied)
		r.expectNoWrite()
	})
}

// The roles are those of the manual.
func TestLeastPrivilege(t *testing.T) {
	each(t, []setting{save, counter}, ranchertest.ClusterSpec{Owner: "ops"}, func(t *testing.T, r *rig) {
		r.connect(rancher.Config{TokenKey: r.server.AddUser("ops")})
		roles := strings.NewReplacer("c-m-4x7kq2zp", r.ID, "shop-prod", r.Name, "u-b4qkhsnliz", "ops").
			Replace(readFile(t, "../../examples/rancher/least-privilege/roles.yaml"))
		_, err := kubetest.Shared(t).RunKubectl(r.ctx(), roles, "create", "-f", "-")
		must(t, err)
		kubetest.Eventually(t, "the roles to take effect", func() bool {
			_, err := r.client.Finished(r.ctx(), r.ID)
			return err == nil
		})
		made := r.ensure("b")
		_, err = r.later(made, rancher.Metadata{}).Update(r.ctx(), made.Record)
		must(t, err)
		outcome, err := r.later(made, rancher.Metadata{}).Destroy(r.ctx(), made.Record)
		must(t, err)
		equal(t, "outcome", outcome, adopt.Deleted)
	})
}
