package rancher_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestFilesGoToTheirOwnBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	must(t, r.Take(r.ctx(), "pre", nil))
	must(t, r.Take(r.ctx(), "pre-upgrade", nil))
	r.awaitFiles(2)
	must(t, r.DeleteFiles(r.ctx(), "pre-"+r.Name))
	_ = r.stopAt("pre", "no file from node")
	equal(t, "files", len(r.ensure("pre-upgrade").Object.Value.Files), 1)
}

func TestLostFilesAreReportedAndNotRetaken(t *testing.T) {
	each(t, []setting{save, counter}, plain, func(t *testing.T, r *rig) {
		made := r.ensure("b")
		must(t, r.DeleteFiles(r.ctx(), ""))
		read, err := r.later(made, rancher.Metadata{}).Read(r.ctx(), made.Record)
		must(t, err)
		b := read.Object.Value
		equal(t, "progress", b.Progress, rancher.Finished)
		equal(t, "files", len(b.Files), 0)
		equal(t, "lost", fmt.Sprint(b.Lost), "["+made.Object.Value.Files[0].Name+"]")

		// Without that state there is no backup to adopt, and none to try again.
		r.faults.ClearLog()
		_, err = r.resource("b", rancher.Spec{RetryFailed: true}).Create(r.ctx())
		expectFailed(t, err, "no longer lists any of its files")
		r.expectNoWrite()
	})
}

func TestLateFilesAreNeverAFailure(t *testing.T) {
	each(t, []setting{save, counter}, ranchertest.ClusterSpec{Nodes: 2}, func(t *testing.T, r *rig) {
		r.HoldAt(ranchertest.Reporting)
		r.faults.Once(faults.Skip(4, faults.PathContains("/v3/nodes")), faults.Before(r.Resume))
		ctx := wait.WithProgress(r.ctx(), func(line string) {
			if strings.Contains(line, "so far Rancher lists") {
				r.setClock(tenMinutes)
			}
		})
		made, err := r.resource("b", rancher.Spec{}).Create(ctx)
		must(t, err)
		equal(t, "files", len(made.Object.Value.Files), 2)
	})
}

func TestFilesThatStayMissingAreReportedButNotRecorded(t *testing.T) {
	each(t, []setting{save, counter}, ranchertest.ClusterSpec{Nodes: 2}, func(t *testing.T, r *rig) {
		r.HoldAt(ranchertest.Reporting)
		_, err := r.resource("b", rancher.Spec{RetryFailed: true}).Create(wait.WithProgress(r.ctx(), func(line string) {
			if strings.Contains(line, "no file from node") {
				r.setClock(2 * time.Hour)
			}
		}))
		expectFailed(t, err, "no file from node")
		equal(t, "writes", r.faults.Count(faults.Writes), 1)

		r.Resume()
		r.awaitFiles(2)
		r.ensure("b")
		r.expectTaken(1)
	})
}

func TestRetryNeverReplacesABackupThatOnceSucceeded(t *testing.T) {
	each(t, []setting{save, counter}, ranchertest.ClusterSpec{Nodes: 2}, func(t *testing.T, r *rig) {
		made := r.ensure("b")
		must(t, r.DeleteFiles(r.ctx(), made.Object.Value.Files[0].Name))
		r.setClock(2 * time.Hour)
		again, err := r.resource("b", rancher.Spec{RetryFailed: true}).Create(r.ctx())
		must(t, err)
		equal(t, "lost", fmt.Sprint(again.Object.Value.Lost), "["+made.Object.Value.Files[0].Name+"]")
		r.expectTaken(1)
	})
}

func TestRetryLeavesSomeoneElsesSaveWhoseFileIsGone(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	must(t, r.Take(r.ctx(), "b", nil))
	r.awaitFiles(1)
	must(t, r.DeleteFiles(r.ctx(), ""))
	r.setClock(2 * time.Hour)
	_, err := r.resource("b", rancher.Spec{RetryFailed: true}).Create(r.ctx())
	expectFailed(t, err, "no file from node")
	r.expectNoWrite()
}

func TestPrunedS3CopyIsReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, ranchertest.ClusterSpec{S3: true, S3Retention: 1})
	first := r.ensure("first")
	r.ensure("second")
	kubetest.Eventually(t, "the first S3 copy to be reported lost", func() bool {
		read, err := r.later(first, rancher.Metadata{}).Read(r.ctx(), first.Record)
		return err == nil && slices.Equal(read.Object.Value.Lost, []string{"s3://backups/" + first.Object.Value.Files[0].Name})
	})
}

func TestRequestsOfOneClusterTakeTurns(t *testing.T) {
	each(t, []setting{save, counter}, ranchertest.ClusterSpec{Nodes: 2}, func(t *testing.T, r *rig) {
		var mu sync.Mutex
		var listed []int // How many files Rancher listed at each request.
		r.faults.Always(func(req faults.Request) bool {
			return req.Method == http.MethodPost || strings.Contains(string(req.Body), `"etcdSnapshotCreate":{`)
		}, faults.Before(func() {
			files, _ := r.Files(t.Context())
			mu.Lock()
			defer mu.Unlock()
			listed = append(listed, len(files))
		}))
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
		equal(t, "files listed at each request", fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(listed)))), "[0 2 4]")
		r.expectTaken(3)
	})
}

func TestS3RetentionBelowTheNumberOfNodes(t *testing.T) {
	each(t, []setting{save, provisioned}, ranchertest.ClusterSpec{Nodes: 3, S3: true, S3Retention: 2}, func(t *testing.T, r *rig) {
		r.HoldAt(ranchertest.Saving)
		_ = r.stopAt("b", "phase")
		r.Resume()
		kubetest.Eventually(t, "the last upload to prune another", func() bool {
			files, err := r.Files(r.ctx())
			return err == nil && len(files) == 5 && r.AllListed()
		})
		if r.kind == ranchertest.Imported { // Rancher does not know its retention, so the copy may only be late.
			_ = r.stopAt("b", "no S3 copy")
			r.setClock(tenMinutes)
		}
		equal(t, "files", len(r.ensure("b").Object.Value.Files), 5)
		r.expectTaken(1)
	})
}

func TestMissingS3CopyThatTheRetentionDoesNotExplain(t *testing.T) {
	t.Parallel()
	r := newRig(t, provisioned, ranchertest.ClusterSpec{Nodes: 2, S3: true})
	r.HoldAt(ranchertest.Reporting)
	_, err := r.resource("b", rancher.Spec{}).Create(wait.WithProgress(r.ctx(), func(line string) {
		if strings.Contains(line, "lists no S3 copy from node "+r.Name+"-etcd-2") {
			r.setClock(2 * time.Hour)
		}
	}))
	expectFailed(t, err, "no S3 copy")
}
