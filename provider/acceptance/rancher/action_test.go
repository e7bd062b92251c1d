package rancher_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/faults"
)

const invoke = "-invoke=action." + resourceType + ".now"

func action(clusterID string, lines ...string) string {
	return fmt.Sprintf("action %q \"now\" {\nconfig {\ncluster_id = %q\n%s\n}\n}\n", resourceType, clusterID, strings.Join(lines, "\n"))
}

func isUpgrade(req faults.Request) bool {
	return strings.Contains(string(req.Body), `"kubernetesVersion"`)
}

func TestEachTryAtAnUpgradeGetsAFreshBackup(t *testing.T) {
	t.Parallel()
	const upgrade = "-var=kubernetes_version=v1.33.5+rke2r1"
	r := newRig(t, provisioned, plain, newest)
	r.offerRancher2()
	r.Setenv("TF_VAR_cluster_id", r.cluster.ID)
	r.Copy(examples + "actions/" + resourceType)
	r.Apply("-var=kubernetes_version=v1.32.9+rke2r1")
	r.expectTaken(0)

	r.cluster.FailNext(ranchertest.OperationFails, "no space left")
	r.ApplyFails(upgrade).Expect("then restart RKE2 or K3s", "Cannot back up cluster "+r.cluster.ID, "no space left")
	r.expectNo(isUpgrade)

	r.cluster.HoldAt(ranchertest.Saving)
	job := r.StartApply(upgrade)
	job.AwaitOutput("phase Started")
	job.Interrupt()
	job.Wait().ExpectFailure()
	r.expectNo(isUpgrade)
	r.cluster.Resume()

	file := regexp.MustCompile(`snapshots/on-demand-\S+ from node \S+ is ETCDSnapshot \S+`)
	r.faults.Once(isUpgrade, faults.Status(http.StatusInternalServerError))
	first := file.FindString(r.ApplyFails(upgrade).Expect("PATCH answered 500", ":before-upgrade-").Text)
	second := file.FindString(r.Apply(upgrade).Text)
	if first == "" || second == "" || first == second {
		t.Errorf("the two tries had the files %q and %q", first, second)
	}
	r.ExpectEmptyPlan(upgrade)

	r.cluster.SetUpdating(true)
	r.Apply("-var=kubernetes_version=v1.33.6+rke2r1", "-var=back_up=false").Expect("1 changed")
	r.expectTaken(4) // No upgrade wrote back a generation that started another.
}

func TestInvokedBackupCanBeImported(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain, newest)
	r.Config(action(r.cluster.ID))
	r.Apply(invoke).Expect("has finished", "file /opt/rke/etcd-snapshots/terraform-")
	r.expectTaken(1)
	for name := range r.stored() {
		r.Config(backup(r.cluster.ID, "baseline", name))
		r.Import(address, r.cluster.ID+":"+name).ExpectNot("Warning")
	}
	r.ExpectAttr(address, "origin", "imported")
}

func TestActionRefusalsAndTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, ranchertest.ClusterSpec{Provisioning: true}, newest)
	r.Config(action("fleet-default/shop", `name_prefix = "v1.33"`, `timeout = "2d"`))
	r.PlanFails(invoke).Expect("use its cluster_v1_id", "cannot start a backup's name", `"2d" is not a duration`)
	r.expectNo(faults.Any)

	r.Config(action("c-none"))
	r.ApplyFails(invoke).Expect("Apply will refuse", "Rancher has no cluster c-none", "Check that cluster_id")
	r.ApplyTimesOut(func(limit string) { r.Config(action(r.cluster.ID, `timeout = "`+limit+`"`)) }, invoke).
		Expect("is not ready", "raise timeout", "condition = false")
	r.expectNo(faults.Writes)
}
