package rancher_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestRKE2IsNeverGivenAnEtcdBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, setting{version: ranchertest.V2_11, kind: ranchertest.Provisioned}, plain)
	equal(t, "mechanism", r.ensure("b").Object.Value.Mechanism, rancher.SnapshotGeneration)
	equal(t, "etcdBackup requests", r.faults.Count(faults.PathContains("etcdbackups")), 0)
}

func TestRKE1SendsOnlyWhatTakesEffect(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	made := r.ensure("b")
	equal(t, "manual", r.stored("b").Manual, true)
	equal(t, "location", made.Object.Value.Files[0].Location, "/opt/rke/etcd-snapshots/"+made.Object.Value.Filename)
	_, err := r.later(made, rancher.Metadata{}).Update(r.ctx(), made.Record)
	must(t, err)
	for _, write := range r.faults.Requests(faults.Writes) {
		body := string(write.Body)
		if strings.Contains(body, "backupConfig") || strings.Contains(body, "filename") ||
			write.Method == http.MethodPut && strings.Contains(body, `"name"`) {
			t.Errorf("%s sent %s", write, body)
		}
	}
}

func TestRKE1Queue(t *testing.T) {
	t.Parallel()
	for noRecurring, reason := range map[bool]string{false: "is queued", true: "backup other of this cluster has not ended"} {
		r := newRig(t, rke1, ranchertest.ClusterSpec{NoRecurring: noRecurring})
		r.HoldAt(ranchertest.Saving)
		must(t, r.Request(r.ctx(), "other", nil))
		_ = r.stopAt("other", "is running")
		_ = r.stopAt("b", reason)
		r.Resume()
		r.ensure("b")
		r.expectTaken(2)
	}
}

// Rancher writes the result once, from the copy that it read before the snapshot.
func TestRunningRKE1BackupIsNotWrittenTo(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.HoldAt(ranchertest.Saving)
	must(t, r.Request(r.ctx(), "b", nil))
	_ = r.stopAt("b", "is running")
	r.expectNoWrite()
	made, err := r.resource("b", rancher.Spec{}).Create(wait.WithProgress(r.ctx(), func(string) { r.Resume() }))
	must(t, err)
	equal(t, "claim", r.stored("b").Labels[adopt.ClaimLabel], made.Record.Claim)
	r.expectTaken(1)
}

func TestJoinedRKE1BackupIsNotTakenAgain(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*rig){
		"disk full":           func(r *rig) { r.FailNext(ranchertest.OperationFails, "disk full"); r.Resume() },
		"deleted or replaced": func(r *rig) { _ = r.Delete(t.Context(), "b") },
	} {
		r := newRig(t, rke1, plain)
		r.HoldAt(ranchertest.Saving)
		must(t, r.Request(r.ctx(), "b", nil))
		_, err := r.resource("b", rancher.Spec{RetryFailed: true}).Create(wait.WithProgress(r.ctx(), func(string) { spoil(r) }))
		expectError(t, err, want)
		r.expectNoWrite()
	}
}

// With recurring backups off, Rancher starts a backup at once or never.
func TestRKE1QueueThatNeverMoves(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, ranchertest.ClusterSpec{NoRecurring: true})
	r.HoldAt(ranchertest.Saving)
	must(t, r.Request(r.ctx(), "first", nil))
	_ = r.stopAt("first", "is running")
	must(t, r.Request(r.ctx(), "queued", nil))
	_ = r.stopAt("queued", "is queued")
	r.Resume()
	// A missing "enabled" means off too.
	r.describeCluster(`"actions":{"backupEtcd":"x"},"rancherKubernetesEngineConfig":{"services":{"etcd":{"backupConfig":{}}}}`)
	r.setClock(tenMinutes)
	_, err := r.try("b")
	expectError(t, err, "backup queued", "never start")
	r.expectNoWrite()
}

func TestRKE1BackupPastItsTimeoutIsNotAwaited(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, ranchertest.ClusterSpec{NoRecurring: true})
	r.HoldAt(ranchertest.Saving)
	must(t, r.Request(r.ctx(), "hung", nil))
	_ = r.stopAt("hung", "is running")
	r.faults.Once(faults.Writes, faults.Status(http.StatusTeapot))
	r.setClock(tenMinutes)
	_, err := r.try("b")
	expectError(t, err, "418")
}

func TestRetiredTypeIsNotAbsence(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	made := r.ensure("b")
	r.server.Upgrade(ranchertest.V2_12)
	_, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
	expectIs(t, err, rancher.ErrRetired)
	r.Remove()
	_, err = r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
	expectIs(t, err, wait.ErrNotFound)
}

func TestForbiddenIsGoneOnlyAfterOurOwnDelete(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, ranchertest.ClusterSpec{Owner: "ops"})
	r.connect(rancher.Config{TokenKey: r.server.AddUser("ops")})
	first, second := r.ensure("first"), r.ensure("second")

	r.faults.Once(faults.Method(http.MethodDelete), faults.After(r.Remove))
	outcome, _, err := r.later(first, rancher.Metadata{}).Destroy(r.ctx(), first.Record)
	must(t, err)
	equal(t, "outcome", outcome, adopt.Deleted)

	_, err = r.later(second, rancher.Metadata{}).Read(r.ctx(), second.Record)
	expectIs(t, err, rancher.ErrDenied)
	_, _, err = r.later(second, rancher.Metadata{}).Destroy(r.ctx(), second.Record)
	expectIs(t, err, rancher.ErrDenied)
}

func TestBackupBeingDeletedIsAwaitedThenTakenAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	made := r.ensure("b")
	r.HoldAt(ranchertest.Removing)
	r.faults.Once(faults.Method(http.MethodDelete), faults.Served(faults.Status(http.StatusBadRequest)))
	_, _, err := r.later(made, rancher.Metadata{}).Destroy(r.ctx(), made.Record)
	expectError(t, err, "400")
	_ = r.stopAt("b", "being deleted")
	r.Resume()
	equal(t, "origin", r.ensure("b").Record.Origin, adopt.Created)
}

func TestRKE1BackupThatRancherGaveUpOnHasFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.faults.Always(faults.On(http.MethodGet, "etcdbackups"), faults.Reply(http.StatusOK, "application/json", fmt.Sprintf(
		`{"clusterId":%q,"name":"b","state":"failed","status":{"conditions":[{"type":"Completed","status":"Unknown"}]}}`, r.ID)))
	_, err := r.try("b")
	expectFailed(t, err)
}
