package ranchertest_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rancher/norman/clientbase"
	"github.com/rancher/norman/types"

	"terraform-provider-ensure/backends/rancher/ranchertest"
)

// These tests use Norman's stock client, with its discovery and its links, so
// that the simulator is not merely what our own client expects.

type backup struct {
	types.Resource
	State, Transitioning, Filename string
	Manual                         bool
	Labels                         map[string]string
	BackupConfig                   struct{ S3BackupConfig map[string]string }
}

type fields = map[string]any

func start(t *testing.T, version ranchertest.Version) (*ranchertest.Cluster, clientbase.APIBaseClient) {
	t.Helper()
	server, err := ranchertest.Start(t.Context(), ranchertest.Options{Version: version, Step: time.Millisecond})
	must(t, err)
	t.Cleanup(server.Close)
	cluster, err := server.AddCluster(t.Context(), ranchertest.ClusterSpec{S3: true})
	must(t, err)
	client, err := clientbase.NewAPIClient(&clientbase.ClientOpts{URL: server.URL + "/v3", TokenKey: server.Token})
	must(t, err)
	return cluster, client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStatesMislead(t *testing.T) {
	cluster, client := start(t, ranchertest.V2_11)
	await := func(name, want string) (b backup) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); b.State+"/"+b.Transitioning != want; time.Sleep(time.Millisecond) {
			must(t, client.ByID("etcdBackup", cluster.ID+":"+name, &b))
			if time.Now().After(deadline) {
				t.Fatalf("%s is %s/%s, want %s", name, b.State, b.Transitioning, want)
			}
		}
		return b
	}
	cluster.HoldAt(ranchertest.Unprocessed)
	must(t, client.Create("etcdBackup", fields{"clusterId": cluster.ID, "name": "a", "filename": "mine"}, nil))
	await("a", "active/no")
	cluster.HoldAt(ranchertest.Saving)
	await("a", "activating/error")
	must(t, client.Create("etcdBackup", fields{"clusterId": cluster.ID, "name": "b"}, nil))
	await("b", "creating/yes")
	cluster.FailNext(ranchertest.OperationFails, "no")
	cluster.HoldAt(ranchertest.Removing)
	failed := await("a", "error/error")
	await("b", "active/no")
	if s3 := failed.BackupConfig.S3BackupConfig; failed.Filename == "mine" || s3["accessKey"] == "" || s3["secretKey"] != "" {
		t.Errorf("the backup is %+v", failed)
	}
	must(t, client.Delete(&failed.Resource))
	await("a", "removing/yes")
}

func TestWrites(t *testing.T) {
	cluster, client := start(t, ranchertest.V2_11)
	cluster.HoldAt(ranchertest.Unprocessed)
	var made, updated backup
	must(t, client.Create("etcdBackup", fields{"clusterId": cluster.ID, "name": "a", "labels": fields{"old": "1"}}, &made))
	must(t, client.Update("etcdBackup", &made.Resource, fields{"manual": true, "filename": "x", "labels": fields{"new": "2"}}, &updated))
	if !updated.Manual || updated.Filename != "" || fmt.Sprint(updated.Labels) != "map[cattle.io/creator:norman new:2]" {
		t.Errorf("the backup is %+v", updated)
	}
	for want, body := range map[int]fields{
		http.StatusConflict:            {"clusterId": cluster.ID, "name": "a"},
		http.StatusUnprocessableEntity: {"clusterId": cluster.ID, "name": "Not_A_Label"},
		http.StatusNotFound:            {"clusterId": "c-none", "name": "a"},
	} {
		err := client.Create("etcdBackup", body, nil)
		if refusal, ok := errors.AsType[*clientbase.APIError](err); !ok || refusal.StatusCode != want {
			t.Errorf("%v gave %v, want %d", body, err, want)
		}
	}
	var owner types.Resource
	must(t, client.ByID("cluster", cluster.ID, &owner))
	must(t, client.Action("cluster", "backupEtcd", &owner, nil, &made))
	if !strings.HasPrefix(made.ID, cluster.ID+":"+cluster.ID+"-m") || !made.Manual {
		t.Errorf("the action made %+v", made)
	}
}

func TestEtcdBackupLeavesIn212(t *testing.T) {
	_, client := start(t, ranchertest.V2_12)
	if _, ok := client.Types["etcdBackup"]; ok || client.Types["cluster"].ID == "" {
		t.Errorf("the schemas are %v", client.Types)
	}
}
