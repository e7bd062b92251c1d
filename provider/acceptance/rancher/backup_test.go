package rancher_test

import (
	"net/http"
	"testing"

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
			t.Parallel()
			r := newRig(t, m, ranchertest.ClusterSpec{Nodes: 2, S3: true})
			r.Config(r.example(resourceExample))
			r.Apply().Expect("can disturb the cluster's control plane")
			r.ExpectAttr(address, "files.#", "4")
			r.ExpectAttr(address, "files.3.node", r.cluster.Name+"-etcd-2")
			r.ExpectAttr(address, "files.3.size", "8388608")
			r.ExpectAttr(address, "files.3.location", "s3://backups/"+r.Attr(address, "files.3.name"))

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

	r.timeOut().Expect("Apply will wait for it", "Timed out", "phase RestartCluster", "takes no second one")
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

func TestProvisioningClusterIsAwaited(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, ranchertest.ClusterSpec{Provisioning: true})
	r.timeOut().Expect("Timed out", "is not ready", "waiting for the cluster agent")
	r.expectNo(faults.Writes)

	r.Config(r.backup("baseline"))
	r.Setenv("TF_LOG_PROVIDER", "debug")
	r.Plan("-out=plan")
	job := r.StartApply("plan")
	job.AwaitOutput("waiting for the cluster agent")
	r.cluster.SetReady()
	job.Wait().ExpectSuccess()
	r.expectTaken(1)
}

func TestCounterRequestsTakeTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.Config(r.backup("a"), r.backup("b"))
	r.Apply()
	r.expectTaken(2)
	a, b := resourceType+".a", resourceType+".b"
	r.ExpectAttr(a, "files.#", "1")
	r.ExpectAttr(b, "files.#", "1")
	if file := r.Attr(a, "files.0.name"); file == r.Attr(b, "files.0.name") {
		t.Errorf("both backups are credited with %s", file)
	}
}

// Once a cluster is deleted, Rancher answers 403 to its owner for all that was in it.
func TestForbiddenIsGoneOnlyAfterOurOwnDelete(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, ranchertest.ClusterSpec{Owner: "ops"})
	r.Setenv("RANCHER_TOKEN_KEY", r.server.AddUser("ops"))
	r.Config(r.backup("baseline"), r.backup("other"))
	r.Apply()

	r.faults.Once(faults.Method(http.MethodDelete), faults.After(r.cluster.Remove))
	r.Config(r.backup("baseline"))
	r.Apply().Expect("1 destroyed")
	r.DestroyFails().Expect("The state is kept", "terraform state rm")
	r.ExpectState(address)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	r := newRig(t, mechanism{version: ranchertest.V2_12}, plain)
	hosted, err := r.server.AddCluster(t.Context(), ranchertest.ClusterSpec{Kind: ranchertest.Hosted})
	must(t, err)
	r.Config(r.backup("retired"), backup(hosted.ID, "hosted", "b"), backup("c-none", "none", "b"))
	r.ApplyFails().Expect("Apply will refuse", "left with RKE1 in Rancher 2.12", "RKE2 and K3s clusters are backed up by this same resource",
		`is of kind "eks"`, "Rancher has no cluster c-none")
	r.expectNo(faults.Writes)

	r.faults.ClearLog()
	r.Config(
		backup("fleet-default/shop", "a", "v1.33"),
		r.backup("b", `labels = { "cattle.io/creator" = "me", ok = "not a value" }`),
		r.backup("c", `filename = "x"`),
		r.backup("d", `manual = false`),
	)
	r.PlanFails().Expect("use its cluster_v1_id", "lower-case letters", "Rancher or the provider writes that key",
		`invalid labels["ok"]`, `"filename"`, `"manual"`)
	r.expectNo(faults.Any)
}

func TestAdoptionForecastAndLabelDrift(t *testing.T) {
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

func TestBackupBeforeUpgrade(t *testing.T) {
	t.Parallel()
	const cluster = "rancher2_cluster_v2.shop"
	r := newRig(t, save, plain)
	r.offerRancher2()
	r.Setenv("TF_VAR_cluster_id", r.cluster.ID)
	r.Copy(examples + "backup-before-upgrade")
	r.Apply("-var=kubernetes_version=v1.32.9+rke2r1")

	r.cluster.FailNext(ranchertest.EmptyFile, "")
	r.ApplyFails("-var=kubernetes_version=v1.33.4+rke2r1").Expect("is empty")
	r.ExpectAttr(cluster, "kubernetes_version", "v1.32.9+rke2r1")

	r.Apply("-var=kubernetes_version=v1.33.5+rke2r1").Expect("snapshots/before-v1-33-5-rke2r1-")
	r.ExpectAttr(cluster, "kubernetes_version", "v1.33.5+rke2r1")
	if _, kept := r.stored()["before-v1-32-9-rke2r1"]; !kept {
		t.Error("the next name deleted the earlier backup")
	}
}

// timeOut applies the backup "baseline" with a short time limit.
func (r *rig) timeOut() tfcli.Result {
	return r.ApplyTimesOut(func(limit string) { r.Config(r.backup("baseline", `timeouts { create = "`+limit+`" }`)) })
}
