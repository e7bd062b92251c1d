package rancher_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func lockOf(t *testing.T, err error) *rancher.LockError {
	t.Helper()
	locked, ok := errors.AsType[*rancher.LockError](err)
	if !ok {
		t.Fatalf("want a LockError, got %v", err)
	}
	return locked
}

// shell runs a kubectl command from the advice, which may pipe into xargs.
func (r *rig) shell(command string) {
	r.t.Helper()
	var piped string
	for part := range strings.SplitSeq(strings.ReplaceAll(command, "'", ""), " | xargs ") {
		var err error
		piped, err = kubetest.Shared(r.t).RunKubectl(r.ctx(), "", strings.Fields(part + " " + piped)[1:]...)
		must(r.t, err)
	}
}

func (r *rig) cancel(locked *rancher.LockError) {
	r.t.Helper()
	r.shell(locked.CancelCommand())
	r.Resume() // Wakes the controller.
	kubetest.Eventually(r.t, "the lock to be free", func() bool { return !r.Locked() })
}

func TestFailingSaveIsReportedWithTheWayToFreeItsLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.FailNext(ranchertest.OperationFails, "")
	_, err := r.try("b")
	locked := lockOf(t, err)
	expectError(t, err, "failing plan for "+r.Name+"-etcd-1")

	// Deleting the save would leave the lock held for good.
	r.faults.ClearLog()
	for _, name := range []string{"b", "another"} {
		_, err = r.resource(name, rancher.Spec{RetryFailed: true}).Create(r.ctx())
		expectError(t, err, "ETCDSnapshotSave "+r.ID+"/b", "lock")
	}
	r.expectNoWrite()

	r.cancel(locked)
	_, err = r.try("b")
	expectFailed(t, err, "Canceled", "failing plan")
	_, err = r.resource("b", rancher.Spec{RetryFailed: true}).Create(r.ctx())
	must(t, err)
}

func TestDeletedSaveIsKnownByItsFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	made := r.ensure("b")
	must(t, r.DisableOperations(r.ctx()))
	r.faults.ClearLog()
	read, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
	must(t, err)
	b := read.Object.Value
	equal(t, "read", fmt.Sprint(read.Standing, b.SaveDeleted, b.Files), fmt.Sprint(adopt.Held, true, made.Object.Value.Files))

	labels := rancher.Metadata{Labels: map[string]string{"a": "1"}}
	updated, err := r.later(made, labels).Update(r.ctx(), made.Record)
	must(t, err)
	equal(t, "label", updated.Object.Value.Metadata.Labels["a"], "1")
	_, _, err = r.later(made, labels).Destroy(r.ctx(), made.Record)
	must(t, err)
	r.expectNoWrite()

	must(t, r.DeleteFiles(r.ctx(), ""))
	_, err = r.later(made, labels).Read(r.ctx(), made.Record)
	expectIs(t, err, wait.ErrNotFound)
}

func TestSaveNeedsNoPermissionToListSaves(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.faults.Always(func(req faults.Request) bool {
		return !faults.Writes(req) && strings.HasSuffix(req.Path, "/etcdsnapshotsaves")
	}, faults.Status(403))
	r.ensure("b")
}

func TestFailedPreflightMustBeForgottenBeforeASaveWorks(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.SetTokenMissing(true)
	_, err := r.try("first")
	r.cancel(lockOf(t, err))
	r.SetTokenMissing(false)

	_, err = r.try("second")
	locked := lockOf(t, err)
	equal(t, "cause", locked.Cause, rancher.FailedPreflight)
	r.cancel(locked)
	r.shell(locked.ForgetCommand())
	r.ensure("third")
}

func TestSaveThatWaitsForAnAgentIsReportedWithItsLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.SetAgentMissing(true)
	expectError(t, r.stopAt("b", "system-agents"), "holds the cluster's lock")

	r.setClock(tenMinutes)
	r.faults.ClearLog()
	for _, name := range []string{"b", "another"} {
		_, err := r.resource(name, rancher.Spec{RetryFailed: true}).Create(r.ctx())
		equal(t, "cause", lockOf(t, err).Cause, rancher.MissingAgent)
		expectError(t, err, "ETCDSnapshotSave "+r.ID+"/b")
	}
	r.expectNoWrite()

	r.SetAgentMissing(false) // It was never recorded as failed, so it can still finish.
	r.awaitFiles(1)
	r.ensure("b")
	r.expectTaken(1)
}

func TestScheduledSnapshotsPruneNoBackup(t *testing.T) {
	each(t, []setting{save, provisioned}, plain, func(t *testing.T, r *rig) {
		made := r.ensure("etcd-snapshot-before-upgrade")
		must(t, r.PruneBySchedule(r.ctx()))
		read, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
		must(t, err)
		equal(t, "files", len(read.Object.Value.Files), 1)
	})
}

// Earlier releases saved provisioned clusters too, and began file names with the backup's name.
func TestSaveOfAnEarlierReleaseIsAdoptedRefreshedAndDeleted(t *testing.T) {
	each(t, []setting{save, counter}, plain, func(t *testing.T, r *rig) {
		r.server.Upgrade(ranchertest.V2_15)
		_, err := kubetest.Shared(t).RunKubectl(r.ctx(), strings.ReplaceAll(`
apiVersion: operation.cattle.io/v1alpha1
kind: ETCDSnapshotSave
metadata:
  name: b
  namespace: ID
  labels: { terraform-provider-ensure/claim: abcdefgh234567 }
  annotations: { terraform-provider-ensure/file-prefix: b-abcdefgh }
spec: { clusterRef: { apiVersion: management.cattle.io/v3, kind: Cluster, name: ID }, args: { name: b-abcdefgh }, ttl: -1 }
`, "ID", r.ID), "create", "-f", "-")
		must(t, err)
		r.Resume() // Wakes the controller.
		made := r.ensure("b")
		equal(t, "made", fmt.Sprint(made.Record.Origin, made.Object.Value.Mechanism), fmt.Sprint(adopt.Adopted, rancher.SnapshotSave))
		read, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
		must(t, err)
		equal(t, "old prefix", strings.HasPrefix(read.Object.Value.Files[0].Name, "b-abcdefgh-"), true)
		refs, err := r.client.Finished(r.ctx(), r.ID)
		must(t, err)
		equal(t, "listed", len(refs), 1)

		deleting := r.later(made, rancher.Metadata{})
		deleting.Policy.OnDestroy = adopt.Delete
		_, _, err = deleting.Destroy(r.ctx(), made.Record)
		must(t, err)
		equal(t, "left", r.stored("b").UID, "")
		r.expectTaken(1)
	})
}

func TestSkippedSaveOfAProvisionedClusterIsNoBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, provisioned, plain)
	must(t, r.Take(r.ctx(), "b", nil))
	r.setClock(tenMinutes)
	_, err := r.try("b")
	expectFailed(t, err, "skips the saves of a provisioned cluster")
	r.expectNoWrite()
}

func TestCounterIsNotRaisedBehindAStuckSave(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.server.Upgrade(ranchertest.V2_15)
	r.SetAgentMissing(true)
	must(t, r.Request(r.ctx(), "theirs", nil))
	r.setClock(tenMinutes)
	_, err := r.try("b")
	equal(t, "save", lockOf(t, err).Save.Name, "theirs")
	r.expectNoWrite()
}
