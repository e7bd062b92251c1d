package rancher_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const resourceExample = "resources/" + resourceType + "/resource.tf"

func TestRKE1OutputsAndDestroy(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, rke1, ranchertest.ClusterSpec{S3: true}, cli)
		r.Config(r.example(resourceExample))
		r.Apply().Expect("https://s3.example/backups/etcd/baseline_").ExpectNot("Warning")
		r.ExpectAttr(address, "backup_config.0.interval_hours", "12")
		r.ExpectAttr(address, "backup_config.0.s3_backup_config.0.bucket_name", "backups")
		r.expectStateWithout(ranchertest.S3SecretKey, ranchertest.S3AccessKey, r.server.Token)
		r.ExpectEmptyPlan()
		r.Destroy().Expect("Will delete", "Rancher will delete its file").ExpectNot("files remain")
		if left := r.stored(); len(left) > 0 {
			t.Errorf("destroy left %v", left)
		}
	})
}

func TestRKE2OutputsAndDestroy(t *testing.T) {
	t.Parallel()
	for _, m := range []mechanism{save, counter} {
		t.Run(m.name, func(t *testing.T) {
			tfcli.RepeatIf(t, m.name != save.name)
			t.Parallel()
			r := newRig(t, m, ranchertest.ClusterSpec{Nodes: 2, S3: true})
			r.Config(r.example(resourceExample))
			r.Apply().Expect("then restart RKE2 or K3s")
			r.ExpectAttr(address, "files.#", "4")
			r.ExpectAttr(address, "files.3.node", r.cluster.Name+"-etcd-2")
			r.ExpectAttr(address, "files.3.size", "8388608")
			r.ExpectAttr(address, "files.3.location", "s3://backups/"+r.Attr(address, "files.3.name"))
			snapshot := r.Attr(address, "files.3.snapshot")
			location, err := kubetest.Shared(t).RunKubectl(t.Context(), "",
				"get", "etcdsnapshot", "-A", "--field-selector", "metadata.name="+snapshot, "-o", "jsonpath={.items[0].snapshotFile.location}")
			must(t, err)
			r.ExpectAttr(address, "files.3.location", location)

			must(t, r.cluster.DeleteFiles(t.Context(), r.Attr(address, "files.0.name")))
			r.Plan().Expect("Files are lost")
			r.Destroy().Expect("Will delete", "The files remain", "etcd-snapshot delete")
			files, err := r.cluster.Files(t.Context())
			if err != nil || len(files) != 2 {
				t.Errorf("the files are %v, %v", files, err)
			}
			r.expectTaken(1)
		})
	}
}

func TestFailedBackupAndItsRetry(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, ranchertest.ClusterSpec{S3: true})
	r.cluster.FailNext(ranchertest.UploadFails, "the bucket does not exist")
	r.Config(r.example(resourceExample))
	r.ApplyFails().Expect("S3 upload", "the bucket does not exist", "retry_failed = true")
	r.ApplyFails().Expect("Apply will refuse", "the bucket does not exist")
	r.ImportFails(address, r.cluster.ID+":baseline").Expect("Only a finished backup can be imported", "the bucket does not exist")
	r.ExpectState()
	r.expectTaken(1)

	r.Config(r.example("rancher/retry/main.tf"))
	r.Apply().Expect("Will try again")
	r.ExpectAttr(address, "origin", "created")
	r.expectTaken(2)
}

func TestTimeOutThenKillThenUpgradeTakeOneBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.cluster.HoldAt(ranchertest.Restarting)
	r.Config(r.backup("baseline"))
	job := r.StartApply()
	job.Until(func() bool {
		files, err := r.cluster.Files(t.Context())
		return err == nil && len(files) == 1
	})
	job.Kill()

	r.timeOut().Expect("Apply will wait for it", "Timed out", "phase RestartCluster", "This waits for the same backup")
	r.ExpectState()

	r.server.Upgrade(ranchertest.V2_15)
	r.cluster.Resume()
	r.Config(r.backup("baseline"))
	r.Apply()
	r.ExpectAttr(address, "mechanism", counter.name)

	// As rancher2_cluster_v2 does when it writes the cluster from an older read.
	must(t, r.cluster.SetAnnotations(t.Context(), nil))
	r.Apply().Expect("0 added, 1 changed")
	r.ExpectEmptyPlan()
	r.expectTaken(1)
}

func TestLockedCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.cluster.FailNext(ranchertest.OperationFails, "")
	r.Config(r.backup("baseline"))
	r.ApplyFails().Expect("failing plan for", "still holds the cluster's lock", "patch etcdsnapshotsave baseline", "Do not delete the save")
	r.ExpectState()
}

func TestFailedPreflight(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.cluster.SetTokenMissing(true)
	r.Config(r.backup("baseline"))
	r.ApplyFails().Expect("1. Cancel the save", "2. Add the token", "3. Make the nodes forget", `"failure-count":null`, "4. Give the backup a new name")
}

func TestBackupWithNoTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.faults.Always(faults.PathContains("/v3/etcdbackups/"), faults.Reply(http.StatusOK, "application/json", `{"clusterId":"`+r.cluster.ID+
		`","name":"baseline","uuid":"u","status":{"conditions":[{"type":"Completed","status":"True"}]}}`))
	r.Config(r.backup("baseline"))
	r.Plan().Expect("It finished at an unknown time")
	r.Config(r.backup("baseline", `max_age = "1h"`))
	r.ApplyFails().Expect("its age is unknown", "max_age is 1h")
	r.expectNo(faults.Writes)
}

func TestMaxAgeAndRestore(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.take("baseline", nil)
	r.faults.Always(faults.Any, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		w.Header().Set("Date", time.Now().Add(3*time.Hour).UTC().Format(http.TimeFormat))
		next.ServeHTTP(w, req)
	})
	r.Config(r.backup("baseline", `max_age = "1h"`))
	r.ApplyFails().Expect("Apply will refuse", "max_age is 1h", "Give the backup a new name").ExpectMatch(`is (2h59|3h0)m\d+s old`)
	r.expectNo(faults.Writes)

	r.Config(r.backup("baseline", `max_age = "4h"`, `on_destroy = "restore"`))
	r.Apply()
	r.Config(r.backup("baseline", `max_age = "1h"`, `on_destroy = "restore"`))
	r.Apply().Expect("0 added, 1 changed").ExpectNot("Warning")
	r.Destroy().Expect("Will stay")
	if got, kept := r.stored()["baseline"]; !kept || got.Labels[adopt.ClaimLabel] != "" {
		t.Errorf("restore did not release the backup: %+v", got)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	r := newRig(t, mechanism{version: ranchertest.V2_12}, plain)
	hosted, err := r.server.AddCluster(t.Context(), ranchertest.ClusterSpec{Kind: ranchertest.Hosted})
	must(t, err)
	r.Config(r.backup("retired"), backup(hosted.ID, "hosted", "b"), backup("c-none", "none", "b"))
	r.ApplyFails().Expect("Apply will refuse", "was removed with RKE1 in Rancher 2.12", "still works for RKE2 and K3s",
		`the provider "eks"`, "Rancher has no cluster c-none")
	r.expectNo(faults.Writes)

	r.faults.ClearLog()
	r.Config(
		backup("fleet-default/shop", "a", "v1.33"),
		r.backup("b", `labels = { "cattle.io/creator" = "me", ok = "not a value" }`),
		r.backup("c", `filename = "x"`),
		r.backup("d", `manual = false`),
		r.backup("e", `max_age = "2d"`),
	)
	r.PlanFails().Expect("use its cluster_v1_id", "lower-case letters", "Rancher or the provider writes that key",
		`invalid labels["ok"]`, `"filename"`, `"manual"`, `"2d" is not a duration`)
	r.expectNo(faults.Any)
}

func TestAdoptionPreviewAndDrift(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.take("baseline", map[string]string{"theirs": "1"})
	r.Config(r.example(resourceExample))
	r.Apply().Expect("Will adopt", "made manual", `labels["team"]`, "from = rancher2_etcd_backup.")
	r.ExpectEmptyPlan()

	labels := r.stored()["baseline"].Labels
	labels["team"] = "other"
	must(t, r.cluster.SetLabels(t.Context(), "baseline", labels))
	r.Apply().Expect("1 changed")
	r.Destroy().Expect("Will stay")
	if got := r.stored()["baseline"]; got.Labels["team"] != "platform" || got.Labels["theirs"] != "1" || !got.Manual {
		t.Errorf("the backup is %+v", got)
	}
}

func TestVanishedBackupIsNotTakenAgainSilently(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, plain)
	r.Config(r.backup("baseline"))
	r.Apply()
	must(t, r.cluster.Delete(t.Context(), "baseline"))
	r.ExpectEmptyPlan().Expect("The ETCDSnapshotSave is gone")
	must(t, r.cluster.DeleteFiles(t.Context(), ""))
	r.Plan().Expect("Backup is gone", "holds newer data", "1 to add")
}

// A snapshot that rancher2_cluster_v2's write started would
// upgrade etcd nodes without draining them. So each upgrade must start exactly one.
func TestBackupBeforeUpgrade(t *testing.T) {
	t.Parallel()
	const cluster = "rancher2_cluster_v2.shop"
	r := newRig(t, counter, plain)
	r.offerRancher2()
	r.Setenv("TF_VAR_cluster_id", r.cluster.ID)
	r.Copy(examples + "backup-before-upgrade")
	expectGeneration := func(want int64) {
		t.Helper()
		if got, _, err := r.cluster.Counter(t.Context()); err != nil || got != want {
			t.Fatalf("the generation is %d, want %d: %v", got, want, err)
		}
	}
	r.Apply("-var=kubernetes_version=v1.32.9+rke2r1")
	expectGeneration(0)

	r.cluster.FailNext(ranchertest.OperationFails, "no space left")
	r.ApplyFails("-var=kubernetes_version=v1.33.5+rke2r1").Expect("no space left")
	r.ExpectAttr(cluster, "kubernetes_version", "v1.32.9+rke2r1")

	must(t, r.cluster.SetGeneration(t.Context(), 7)) // A snapshot from Rancher's UI.
	r.Apply("-var=kubernetes_version=v1.33.5+rke2r1", "-var=attempt=2").Expect("snapshots/on-demand-")
	r.ExpectAttr(cluster, "kubernetes_version", "v1.33.5+rke2r1")
	if writes := r.faults.Count(func(req faults.Request) bool {
		return strings.Contains(string(req.Body), `"kubernetesVersion":"v1.33.5+rke2r1"`) && strings.Contains(string(req.Body), `"generation":7`)
	}); writes != 1 {
		t.Fatalf("%d upgrades wrote back the generation that they had read", writes)
	}
	r.Apply("-var=kubernetes_version=v1.33.5+rke2r1", "-var=attempt=2").Expect("0 added, 1 changed") // Writes the dropped record.
	r.expectTaken(4)
}

// timeOut applies the backup "baseline" with a short time limit.
func (r *rig) timeOut() tfcli.Result {
	return r.ApplyTimesOut(func(limit string) { r.Config(r.backup("baseline", `timeouts { create = "`+limit+`" }`)) })
}
