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

func TestFailingSaveIsReportedWithTheWayToFreeItsLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.FailNext(ranchertest.OperationFails, "")
	_, err := r.try("b")
	locked, ok := errors.AsType[*rancher.LockError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	expectError(t, err, "failing plan for "+r.Name+"-etcd-1")

	// Deleting the save would leave the lock held for good.
	r.faults.ClearLog()
	for _, name := range []string{"b", "another"} {
		_, err = r.resource(name, rancher.Spec{RetryFailed: true}).Create(r.ctx())
		expectError(t, err, "ETCDSnapshotSave "+r.ID+"/b", "lock")
	}
	r.expectNoWrite()

	_, err = kubetest.Shared(t).RunKubectl(r.ctx(), "", strings.Fields(strings.ReplaceAll(locked.Command(), "'", ""))[1:]...)
	must(t, err)
	r.Resume() // Wakes the controller.
	kubetest.Eventually(t, "the lock to be free", func() bool { return !r.Locked() })
	_, err = r.try("b")
	expectFailed(t, err, "Canceled", "failing plan")
	_, err = r.resource("b", rancher.Spec{RetryFailed: true}).Create(r.ctx())
	must(t, err)
}

func TestDeletedSaveIsKnownByItsFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, imported, plain)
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
	_, err = r.later(made, labels).Destroy(r.ctx(), made.Record)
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
