package rancher_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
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

		// Without that state, there is no backup to adopt.
		r.setClock(tenMinutes)
		_, err = r.try("b")
		expectFailed(t, err, "file")
	})
}

func TestUploadThatIsNeverReportedFailsForGood(t *testing.T) {
	each(t, []setting{save, counter}, ranchertest.ClusterSpec{S3: true}, func(t *testing.T, r *rig) {
		r.HoldAt(ranchertest.Reporting)
		_, err := r.resource("b", rancher.Spec{}).Create(wait.WithProgress(r.ctx(), func(line string) {
			if strings.Contains(line, "so far Rancher lists no S3 copy") {
				r.setClock(tenMinutes)
			}
		}))
		expectFailed(t, err, "no S3 copy")

		// Whatever becomes of the evidence, the verdict stands.
		r.Resume()
		r.awaitFiles(2)
		_, err = r.try("b")
		expectFailed(t, err, "no S3 copy")
	})
}
