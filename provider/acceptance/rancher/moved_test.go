package rancher_test

import (
	"encoding/json"
	"testing"

	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

type attributes = map[string]any

// withOldState writes a state that holds rancher2_etcd_backup.baseline, under
// field: "attributes", or "attributes_flat" for a flatmap.
func (r *rig) withOldState(field string, old attributes) {
	r.t.Helper()
	r.offerRancher2()
	host := "registry.terraform.io"
	if r.IsTofu() {
		host = "registry.opentofu.org"
	}
	state, err := json.Marshal(attributes{
		"version": 4, "terraform_version": "0.13.7", "serial": 1, "lineage": "old",
		"resources": []attributes{{
			"mode": "managed", "type": "rancher2_etcd_backup", "name": "baseline", "provider": `provider["` + host + `/rancher/rancher2"]`,
			"instances": []attributes{{"schema_version": 0, field: old}},
		}},
	})
	must(r.t, err)
	r.Write("terraform.tfstate", string(state))
}

func (r *rig) oldBackup() attributes {
	return attributes{
		"id": r.cluster.ID + ":baseline", "cluster_id": r.cluster.ID, "name": "baseline", "namespace_id": "",
		"filename": "baseline.zip", "manual": false, "timeouts": nil,
		"labels":      attributes{"cattle.io/creator": "norman", "team": "platform"},
		"annotations": attributes{"lifecycle.cattle.io/create.etcdbackup-controller": "true"},
		"backup_config": []attributes{{
			"enabled": true, "interval_hours": 12, "retention": 6, "safe_timestamp": false, "timeout": 300,
			"s3_backup_config": []attributes{{
				"access_key": ranchertest.S3AccessKey, "secret_key": ranchertest.S3SecretKey, "bucket_name": "backups",
				"custom_ca": "", "endpoint": "s3.example", "folder": "etcd", "region": "eu-west-1",
			}},
		}},
	}
}

const movedExample = "migration/rancher/moved/main.tf"

func TestMoved(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, rke1, ranchertest.ClusterSpec{S3: true}, cli)
		r.take("baseline", teamLabel)
		r.withOldState("attributes", r.oldBackup())
		r.Config(r.example(movedExample))
		r.Apply().Expect("0 added, 1 changed, 0 destroyed")
		r.ExpectAttr(address, "origin", "imported")
		r.ExpectEmptyPlan()
		r.expectStateWithout(ranchertest.S3SecretKey, ranchertest.S3AccessKey)

		r.Config(r.backup("baseline"))
		r.Apply()
		if got := r.stored()["baseline"]; !got.Manual || got.Labels["team"] != "" || got.UID != r.Attr(address, "uid") {
			t.Errorf("the backup is %+v", got)
		}
		r.expectTaken(1)
	})
}

// The old resource kept a failed backup in state as a success.
func TestMovedFromAFailedBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.cluster.FailNext(ranchertest.UploadFails, "bad S3 credentials")
	r.take("baseline", nil)
	r.withOldState("attributes", r.oldBackup())
	r.Config(r.example(movedExample))
	r.PlanFails().Expect("Only a finished backup", "terraform state rm", "bad S3 credentials", "retry_failed")
	r.expectNo(faults.Writes)
}

func TestFlatmapStateIsForgottenAndAdopted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.take("baseline", nil)
	r.withOldState("attributes_flat", attributes{"id": r.cluster.ID + ":baseline", "cluster_id": r.cluster.ID, "name": "baseline"})
	const dir = "migration/rancher/forget-and-adopt/"
	r.Config(r.example(dir + "main.tf"))
	r.runScript(dir + "forget.sh")
	r.Apply().Expect("Will adopt")
	r.ExpectState(address)
	r.ExpectEmptyPlan()
	r.expectTaken(1)
}
