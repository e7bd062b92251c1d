package rancher_test

import (
	"errors"
	"fmt"
	"strings"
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
}

func TestEmptyRequestIsLeftAsItWasFound(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.HoldAt(ranchertest.Restarting)
	must(t, r.SetEmptyRequest(r.ctx()))
	r.awaitFiles(1)
	r.Resume()
	r.ensure("a")
	r.ensure("b")
	request, err := kubetest.Shared(t).RunKubectl(r.ctx(), "",
		"get", "clusters.provisioning.cattle.io", "-n", "fleet-default", r.Name, "-o", "jsonpath={.spec.rkeConfig.etcdSnapshotCreate}")
	must(t, err)
	equal(t, "request", request, "{}")
	r.expectTaken(3)
}

// rancher2_cluster_v2 writes back the generation that it read at plan. Any
// difference from the live one starts a snapshot, in the middle of its upgrade.
func TestStaleWriteOfTheGenerationStartsNothing(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]func(*rig){
		"none": func(*rig) {},
		"left by the UI": func(r *rig) {
			must(r.t, r.SetGeneration(r.ctx(), 4))
			r.awaitFiles(1)
		},
		"left by a killed run": func(r *rig) {
			r.HoldAt(ranchertest.Saving)
			_ = r.stopAt("a", "phase Started")
			r.Resume()
			r.newRun()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, counter, plain)
			before(r)
			atPlan, _, err := r.Counter(r.ctx())
			must(t, err)
			a, b := r.ensure("a"), r.ensure("b")
			equal(t, "the same file", a.Object.Value.Files[0].Name == b.Object.Value.Files[0].Name, false)
			r.expectGeneration(atPlan)
		})
	}
}

func TestCounterWaitsForSomeoneElsesSnapshot(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.HoldAt(ranchertest.Restarting)
	must(t, r.SetGeneration(r.ctx(), 7))
	r.awaitFiles(1)
	theirs, err := r.Files(r.ctx())
	must(t, err)
	_ = r.stopAt("b", "another snapshot of this cluster must finish first")
	r.expectNoWrite()
	r.Resume()
	if got := r.ensure("b").Object.Value.Files[0].Name; got == theirs[0] {
		t.Fatalf("was credited with the earlier file %s", got)
	}
	r.expectTaken(2)
}

// Rancher forgets a request when the next is made, so the next must record it.
func TestCounterKeepsTheResultOfAnAbandonedRequest(t *testing.T) {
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
	r.setClock(3 * time.Hour)
	_, err := r.try("b")
	expectFailed(t, err, "no file from node")
}

func TestCounterGoesOnAfterFilesThatNeverCome(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	r.HoldAt(ranchertest.Unprocessed)
	r.setClock(-tenMinutes)
	_ = r.stopAt("withdrawn", "has not started")
	must(t, r.SetGeneration(r.ctx(), 0))
	r.Resume()
	_, err := r.resource("b", rancher.Spec{}).Create(wait.WithProgress(r.ctx(), func(line string) {
		if strings.Contains(line, "backup withdrawn of this cluster must finish first") {
			r.setClock(-time.Minute)
		}
	}))
	must(t, err)
	_ = r.stopAt("withdrawn", "no file from node") // It is not credited with the later file.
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
	equal(t, "new name", r.ensure("c").Object.Value.Mechanism, rancher.SnapshotGeneration)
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

func TestNoSnapshotIsTakenThatCouldNotBeChecked(t *testing.T) {
	each(t, []setting{save, counter}, plain, func(t *testing.T, r *rig) {
		r.faults.Always(func(req faults.Request) bool { return strings.HasSuffix(req.Path, "/etcdsnapshots") }, faults.Status(403))
		_, err := r.try("b")
		expectIs(t, err, rancher.ErrDenied)
		r.expectNoWrite()
	})
}

// These are the rules that Rancher gives a Cluster Owner in the workspace: by name only.
const ownerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: own-NAME, namespace: fleet-default }
rules:
  - { apiGroups: [provisioning.cattle.io], resources: [clusters], resourceNames: [NAME], verbs: ["*"] }
  - { apiGroups: [rke.cattle.io], resources: [etcdsnapshots], resourceNames: [NAME-snapshot], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: own-NAME, namespace: fleet-default }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: own-NAME }
subjects: [{ kind: User, name: owner }]
`

func (r *rig) becomeClusterOwner(provisioningName string) {
	r.connect(rancher.Config{TokenKey: r.server.AddUser("owner")})
	_, err := kubetest.Shared(r.t).RunKubectl(r.ctx(), strings.ReplaceAll(ownerRole, "NAME", provisioningName), "create", "-f", "-")
	must(r.t, err)
}

func TestClusterOwnerIsToldWhichPermissionIsMissing(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, ranchertest.ClusterSpec{Owner: "owner"})
	r.becomeClusterOwner(r.Name)
	kubetest.Eventually(t, "the missing permission to be named", func() bool {
		_, err := r.client.MechanismFor(r.ctx(), r.ID)
		denied, ok := errors.AsType[*rancher.PermissionError](err)
		return ok && denied.Permission == "list etcdsnapshots.rke.cattle.io in namespace fleet-default"
	})
	_, err := r.try("b")
	expectError(t, err, "get rkecontrolplanes.rke.cattle.io in namespace fleet-default")
	r.expectNoWrite()
}

func TestImportedClustersProvisioningObjectIsFoundByID(t *testing.T) {
	t.Parallel()
	r := newRig(t, save, ranchertest.ClusterSpec{Owner: "owner", Provisioning: true})
	r.becomeClusterOwner(r.ID)
	kubetest.Eventually(t, "the cluster to be read without a list", func() bool {
		_, err := r.client.MechanismFor(r.ctx(), r.ID)
		return err != nil && strings.Contains(err.Error(), "is not ready")
	})
}

// The roles are those of the manual.
func TestLeastPrivilege(t *testing.T) {
	each(t, []setting{save, counter, provisioned}, ranchertest.ClusterSpec{Owner: "ops"}, func(t *testing.T, r *rig) {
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
		outcome, _, err := r.later(made, rancher.Metadata{}).Destroy(r.ctx(), made.Record)
		must(t, err)
		equal(t, "outcome", outcome, adopt.Deleted)
	})
}
