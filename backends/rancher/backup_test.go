package rancher_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

var plain ranchertest.ClusterSpec

func TestLifecycle(t *testing.T) {
	each(t, []setting{rke1, save, provisioned, counter}, ranchertest.ClusterSpec{Nodes: 3, S3: true}, func(t *testing.T, r *rig) {
		first := rancher.Metadata{Labels: map[string]string{"a": "1", "b": "2"}, Annotations: map[string]string{"why": "x y"}}
		made, err := r.resource("b", rancher.Spec{Metadata: first}).Create(r.ctx())
		must(t, err)
		b := made.Object.Value
		equal(t, "origin", made.Record.Origin, adopt.Created)
		equal(t, "mechanism", b.Mechanism, r.mechanism)
		equal(t, "has a completion time", b.CompletedAt.IsZero(), false)
		equal(t, "metadata", fmt.Sprint(b.Metadata), fmt.Sprint(first))
		if r.mechanism == rancher.EtcdBackup {
			equal(t, "location", b.Files[0].Location, b.Filename)
			equal(t, "bucket", b.Config.S3.BucketName, "backups")
		} else {
			equal(t, "files", len(b.Files), 6)
			for _, f := range b.Files {
				if !strings.HasPrefix(f.Node, r.Name+"-etcd-") || f.Size == 0 || f.Snapshot == "" || f.CreatedAt.IsZero() || !strings.HasSuffix(f.Location, f.Name) {
					t.Fatalf("incomplete file: %+v", f)
				}
			}
		}

		second := rancher.Metadata{Labels: map[string]string{"b": "3"}}
		_, err = r.later(made, second).Update(r.ctx(), made.Record)
		must(t, err)
		read, err := r.later(made, second).Read(r.ctx(), made.Record)
		must(t, err)
		equal(t, "standing", read.Standing, adopt.Held)
		equal(t, "metadata", fmt.Sprint(read.Object.Value.Metadata), fmt.Sprint(second))
		equal(t, "files", fmt.Sprint(read.Object.Value.Files), fmt.Sprint(b.Files))

		outcome, _, err := r.later(made, second).Destroy(r.ctx(), made.Record)
		must(t, err)
		equal(t, "outcome", outcome, adopt.Deleted)
		_, err = r.resource("b", rancher.Spec{}).Backend.Find(r.ctx())
		expectIs(t, err, wait.ErrNotFound)
		r.expectTaken(1)
	})
}

func TestReleasedBackupIsAdoptedAgain(t *testing.T) {
	each(t, everyMechanism, plain, func(t *testing.T, r *rig) {
		made := r.ensure("b")
		releasing := r.later(made, rancher.Metadata{})
		releasing.Policy.OnDestroy = adopt.Release
		_, _, err := releasing.Destroy(r.ctx(), made.Record)
		must(t, err)
		found, err := r.resource("b", rancher.Spec{}).Backend.Find(r.ctx())
		must(t, err)
		equal(t, "marker", found.Marker, adopt.Marker{})

		again := r.ensure("b")
		equal(t, "origin", again.Record.Origin, adopt.Adopted)
		equal(t, "UID", again.Record.UID, made.Record.UID)
		r.expectTaken(1)
	})
}

func TestAdoptionKeepsOtherLabelsAndEndsRetention(t *testing.T) {
	each(t, []setting{rke1, save}, plain, func(t *testing.T, r *rig) {
		must(t, r.Take(r.ctx(), "b", map[string]string{"team": "x"}))
		made, err := r.resource("b", rancher.Spec{Metadata: rancher.Metadata{Labels: map[string]string{"a": "1"}}}).Create(r.ctx())
		must(t, err)
		equal(t, "files", len(made.Object.Value.Files), 1)
		labels := r.stored("b").Labels
		equal(t, "labels", labels["team"]+labels["a"]+labels[adopt.ClaimLabel], "x1"+made.Record.Claim)
		if r.mechanism == rancher.EtcdBackup {
			for i := range 7 {
				must(t, r.Take(r.ctx(), fmt.Sprint("recurring-", i), nil))
			}
			equal(t, "spared by retention", r.stored("b").UID, made.Record.UID)
		}
	})
}

func TestLostRepliesTakeOneBackup(t *testing.T) {
	each(t, everyMechanism, plain, func(t *testing.T, r *rig) {
		r.faults.Times(2, faults.Writes, faults.LoseReply())
		made := r.ensure("b")
		equal(t, "origin", made.Record.Origin, adopt.Created)
		r.expectTaken(1)

		r.faults.Clear()
		r.faults.Once(faults.Writes, faults.Served(faults.HTML(http.StatusGatewayTimeout)))
		outcome, _, err := r.later(made, rancher.Metadata{}).Destroy(r.ctx(), made.Record)
		must(t, err)
		equal(t, "outcome", outcome, adopt.Deleted)
	})
}

func TestTransientErrorsAreRetried(t *testing.T) {
	each(t, everyMechanism, plain, func(t *testing.T, r *rig) {
		for i, fault := range []faults.Fault{
			faults.Status(http.StatusServiceUnavailable), faults.HTML(http.StatusNotFound),
			faults.Status(http.StatusTooManyRequests), faults.Reply(http.StatusOK, "text/plain", "starting"),
		} {
			rule := r.faults.Once(faults.Skip(i, faults.Any), fault)
			defer func() { equal(t, "hits", rule.Hits(), 1) }()
		}
		r.ensure("b")
		r.expectTaken(1)
	})
}

// Each of these stages looks like success by state or by phase.
func TestUnfinishedBackupIsAwaitedAndResumed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		setting
		stage  ranchertest.Stage
		reason string
	}{
		{rke1, ranchertest.Unprocessed, "has not started"},
		{rke1, ranchertest.Saving, "is running"},
		{save, ranchertest.Unprocessed, "phase Pending"},
		{save, ranchertest.Restarting, "step Restart"},
		{save, ranchertest.Reporting, "no S3 copy from node"},
		{counter, ranchertest.Unprocessed, "has not started snapshot generation 1"},
		{counter, ranchertest.Restarting, "RestartCluster: waiting for etcd snapshot creation management plane restart"},
		{counter, ranchertest.Reporting, "no S3 copy from node"},
	} {
		t.Run(fmt.Sprint(c.name, "/", c.stage), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.setting, ranchertest.ClusterSpec{Nodes: 2, S3: true})
			r.HoldAt(c.stage)
			expectError(t, r.stopAt("b", c.reason), "last seen", c.reason)
			r.Resume()
			equal(t, "origin", r.ensure("b").Record.Origin, adopt.Adopted)
			r.expectTaken(1)
		})
	}
}

func TestFailureIsReportedNeverAdoptedAndCanBeRetried(t *testing.T) {
	t.Parallel()
	const message = "no space left on device"
	for _, c := range []struct {
		setting
		failure ranchertest.Failure
		want    string
		files   int
	}{
		{rke1, ranchertest.OperationFails, message, 0},
		{rke1, ranchertest.UploadFails, message, 0}, // Its state stays "activating".
		{save, ranchertest.OperationAborted, "phase Failed: " + message, 0},
		{save, ranchertest.OperationCanceled, "phase Canceled: " + message, 0},
		{save, ranchertest.NodeFails, "etcd-2 failed: " + message, 3},
		{save, ranchertest.EmptyFile, "etcd-2 is empty", 4},
		{save, ranchertest.UploadFails, "S3 upload", 4},
		{counter, ranchertest.OperationFails, "phase Failed: " + message, 0},
		{counter, ranchertest.NodeFails, "etcd-2 failed: " + message, 3},
		{counter, ranchertest.EmptyFile, "etcd-2 is empty", 4},
		{counter, ranchertest.UploadFails, "etcd-2 failed: " + message, 4},
	} {
		t.Run(fmt.Sprint(c.name, "/", c.failure), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.setting, ranchertest.ClusterSpec{Nodes: 2, S3: true})
			if c.setting == counter { // A bad file must not wait for the operation to end.
				r.HoldAt(ranchertest.Restarting)
			}
			r.FailNext(c.failure, message)
			made, err := r.try("b")
			expectFailed(t, err, c.want)
			equal(t, "recorded", made.Keep, false)

			r.Resume()
			if c.files > 0 {
				r.awaitFiles(c.files)
			}
			r.faults.ClearLog()
			_, err = r.try("b")
			expectFailed(t, err, c.want)
			r.expectNoWrite()

			made, err = r.resource("b", rancher.Spec{RetryFailed: true}).Create(r.ctx())
			must(t, err)
			equal(t, "origin", made.Record.Origin, adopt.Created)
			r.expectTaken(2)
		})
	}
}

func TestRetryTakesOneBackupAndRespectsTheOwner(t *testing.T) {
	each(t, everyMechanism, plain, func(t *testing.T, r *rig) {
		as := func(owner string) error {
			res := r.resource("b", rancher.Spec{RetryFailed: true})
			res.Policy.Owner = owner
			_, err := res.Create(r.ctx())
			return err
		}
		r.FailNext(ranchertest.OperationAborted, "first")
		expectFailed(t, as("one"), "first")
		expectError(t, as("two"), `owned by "one"`)
		r.FailNext(ranchertest.OperationAborted, "second")
		expectFailed(t, as("one"), "second")
		r.expectTaken(2)
	})
}

func TestProvisioningClusterIsAwaited(t *testing.T) {
	each(t, []setting{rke1, save, provisioned, counter}, ranchertest.ClusterSpec{Provisioning: true}, func(t *testing.T, r *rig) {
		expectError(t, r.stopAt("b", "is not ready"), "waiting for the cluster agent")
		r.expectNoWrite()
		made, err := r.resource("b", rancher.Spec{}).Create(wait.WithProgress(r.ctx(), func(string) { r.SetReady() }))
		must(t, err)
		equal(t, "mechanism", made.Object.Value.Mechanism, r.mechanism)
	})
}

func TestUnsuitableClusterIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	hosted := setting{version: ranchertest.V2_15, kind: ranchertest.Hosted}
	for name, c := range map[string]struct {
		setting
		spec   ranchertest.ClusterSpec
		before func(*rig)
		want   string
	}{
		"hosted":               {hosted, plain, nil, `driver "EKS" and the provider "eks"`},
		"hosted and not ready": {hosted, ranchertest.ClusterSpec{Provisioning: true}, nil, `driver "EKS"`},
		"imported before 2.15": {setting{version: ranchertest.V2_12, kind: ranchertest.Imported}, plain, nil, "only from 2.15"},
		"no backup config":     {rke1, ranchertest.ClusterSpec{NoBackupConfig: true}, nil, "no backup configuration"},
		"RKE1 after 2.11":      {setting{version: ranchertest.V2_12}, plain, nil, "was removed with RKE1 in Rancher 2.12"},
		"deleted":              {rke1, plain, func(r *rig) { r.Remove() }, "Rancher has no cluster"},
		"active but never taken": {rke1, ranchertest.ClusterSpec{NoBackupConfig: true},
			func(r *rig) { must(r.t, r.Request(r.ctx(), "b", nil)) }, "no backup configuration"},
		"local":          {save, ranchertest.ClusterSpec{ID: "local"}, nil, "its own local cluster"},
		"operations off": {save, plain, func(r *rig) { must(r.t, r.DisableOperations(r.ctx())) }, "rancher.io/operations-enabled"},
		"imported RKE1": {rke1, plain, func(r *rig) { r.describeCluster(`"driver":"imported","provider":"rke"`) },
			`driver "imported" and the provider "rke"`},
		"no etcd": {save, plain, func(r *rig) {
			r.faults.Always(faults.PathContains("/v3/nodes"), faults.Reply(http.StatusOK, "application/json",
				fmt.Sprintf(`{"data":[{"clusterId":%q,"nodeName":"n"}]}`, r.ID)))
		}, "no etcd node"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.setting, c.spec)
			if c.before != nil {
				c.before(r)
			}
			_, err := r.try("b")
			expectError(t, err, c.want)
			r.expectNoWrite()
		})
	}
}

func TestOperationsSettingAppliesToImportedClustersOnly(t *testing.T) {
	t.Parallel()
	off := func(o *ranchertest.Options) { o.OperationsOff = true }
	r := newRig(t, save, plain, off)
	_, err := r.try("b")
	expectError(t, err, "imported-cluster-day2-ops-enabled")
	r.expectNoWrite()
	newRig(t, provisioned, plain, off).ensure("b")
}

func TestNoBackupStartsDuringAnUpdate(t *testing.T) {
	each(t, []setting{provisioned, counter}, plain, func(t *testing.T, r *rig) {
		r.SetUpdating(true)
		expectError(t, r.stopAt("b", "is being updated"), "draining etcd node")
		r.expectNoWrite()
		r.SetUpdating(false)
		r.ensure("b")
	})
}

func TestMaxAge(t *testing.T) {
	each(t, everyMechanism, plain, func(t *testing.T, r *rig) {
		spec := rancher.Spec{MaxAge: time.Hour, RetryFailed: true}
		r.HoldAt(ranchertest.Saving)
		_ = r.stopAt("b", "")
		_, err := r.resource("b", spec).Create(wait.WithProgress(r.ctx(), func(string) { r.Resume() }))
		must(t, err)
		made, err := r.resource("b", spec).Create(r.ctx())
		must(t, err)

		r.setClock(90 * time.Minute)
		r.faults.ClearLog()
		_, err = r.resource("b", spec).Create(r.ctx())
		if old, ok := errors.AsType[*rancher.AgeError](err); !ok || old.Age < 89*time.Minute || old.Age > 93*time.Minute {
			t.Fatalf("got %v", err)
		}
		r.expectNoWrite()

		spec.Prior = priorOf(made)
		_, err = r.resource("b", spec).Update(r.ctx(), made.Record)
		must(t, err)
		r.expectTaken(1)
	})
}

func TestRacingOwnersTakeOneBackup(t *testing.T) {
	each(t, everyMechanism, plain, func(t *testing.T, r *rig) {
		// Both have seen no backup before either writes. Each has its own client, as two runs would.
		var arrived, done sync.WaitGroup
		arrived.Add(2)
		r.faults.Times(2, faults.Writes, faults.Before(func() { arrived.Done(); arrived.Wait() }))
		owners, errs := []string{"one", "two"}, make([]error, 2)
		for i, owner := range owners {
			r.newRun()
			res, ctx := r.resource("b", rancher.Spec{}), r.ctx()
			res.Policy.Owner = owner
			done.Go(func() { _, errs[i] = res.Create(ctx) })
		}
		done.Wait()
		winner := 0
		if errs[0] != nil {
			winner = 1
		}
		must(t, errs[winner])
		expectError(t, errs[1-winner], fmt.Sprintf("owned by %q", owners[winner]))
		r.expectTaken(1)
	})
}

func TestRKE1AdopterNoticesBeingOverwritten(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	must(t, r.Take(r.ctx(), "b", nil))
	// The third look is the last: one before the write, and two after.
	r.faults.Once(faults.Skip(2, faults.On(http.MethodGet, "etcdbackups")), faults.Before(func() {
		if err := r.SetLabels(t.Context(), "b", map[string]string{adopt.OwnerLabel: "rival", adopt.ClaimLabel: "x"}); err != nil {
			t.Error(err)
		}
	}))
	_, err := r.try("b")
	expectError(t, err, `owned by "rival"`)
}

func TestDeleteYieldsToAClaimThatLandsFirst(t *testing.T) {
	each(t, []setting{save, counter}, plain, func(t *testing.T, r *rig) {
		made := r.ensure("b")
		rival, ctx := r.resource("b", rancher.Spec{}), r.ctx()
		r.faults.Once(faults.Writes, faults.Before(func() {
			if _, err := rival.Create(ctx); err != nil {
				t.Error(err)
			}
		}))
		outcome, _, err := r.later(made, rancher.Metadata{}).Destroy(ctx, made.Record)
		must(t, err)
		equal(t, "outcome", outcome, adopt.LeftTaken)
	})
}

func TestBackupDeletedWhileRunningIsNotTakenAgain(t *testing.T) {
	each(t, []setting{rke1, save}, plain, func(t *testing.T, r *rig) {
		r.HoldAt(ranchertest.Saving)
		_, err := r.resource("b", rancher.Spec{}).Create(wait.WithProgress(r.ctx(), func(string) { _ = r.Delete(t.Context(), "b") }))
		expectError(t, err, "deleted or replaced before it was seen to finish")
		equal(t, "writes", r.faults.Count(faults.Writes), 1)
	})
}

func TestFinishedFollowsPagesAndSkipsTheRest(t *testing.T) {
	t.Parallel()
	for _, s := range everyMechanism {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, s, plain, func(o *ranchertest.Options) { o.PageSize = 1 })
			neighbour, err := r.server.AddCluster(r.ctx(), ranchertest.ClusterSpec{Kind: s.kind})
			must(t, err)
			_, err = resource{Backend: r.client.Backup(rancher.Ref{ClusterID: neighbour.ID, Name: "n"}, rancher.Spec{}), Ledger: new(adopt.Ledger)}.Create(r.ctx())
			must(t, err)
			r.ensure("b")
			r.ensure("a")
			r.FailNext(ranchertest.OperationAborted, "no")
			_, err = r.try("failed")
			expectFailed(t, err)

			refs, err := r.client.Finished(r.ctx(), r.ID)
			must(t, err)
			equal(t, "backups", fmt.Sprint(refs), fmt.Sprint([]rancher.Ref{{ClusterID: r.ID, Name: "a"}, {ClusterID: r.ID, Name: "b"}}))
		})
	}
}

func TestStrippedMarkerIsPutBack(t *testing.T) {
	each(t, []setting{rke1, save}, plain, func(t *testing.T, r *rig) {
		made := r.ensure("b")
		before := r.stored("b").Labels
		must(t, r.SetLabels(r.ctx(), "b", nil))
		read, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
		must(t, err)
		equal(t, "standing", read.Standing, adopt.Missing)
		_, err = r.later(made, rancher.Metadata{}).Update(r.ctx(), made.Record)
		must(t, err)
		delete(before, "cattle.io/creator")
		equal(t, "labels restored", maps.Equal(before, r.stored("b").Labels), true)
	})
}
