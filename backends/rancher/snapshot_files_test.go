package rancher

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/rancher/internal/snapshots"
)

func TestOnlyEtcdNodesOfTheTimeAreAwaited(t *testing.T) {
	got := etcdNodes([]node{
		{NodeName: "old", Etcd: true, Created: "2026-01-01T00:00:00Z"},
		{NodeName: "added-since", Etcd: true, Created: "2026-03-01T00:00:00Z"},
		{NodeName: "worker", Created: "2026-01-01T00:00:00Z"},
	}, time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC))
	if !slices.Equal(got, []string{"old"}) {
		t.Errorf("got %v", got)
	}
}

func TestOthersSaveIsCreditedOnlyWithFilesOfItsTime(t *testing.T) {
	start := time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC)
	var save snapshotSave
	save.Metadata.CreationTimestamp, save.Status.Phase, save.Status.LastUpdated = start, "Succeeded", start.Add(time.Minute)
	for offset, want := range map[time.Duration]bool{-time.Second: false, 30 * time.Second: true, time.Hour: false} {
		if got := save.made(snapshots.Copy{Name: "on-demand-n1-1", NodeName: "n1", CreatedAt: start.Add(offset)}); got != want {
			t.Errorf("a file at %v: got %v, want %v", offset, got, want)
		}
	}
}

func TestS3RetentionIsReadWhereverItIsSet(t *testing.T) {
	for config, want := range map[string]int{
		`"etcd":{"s3":{}}`:                                                             5,
		`"etcd":{"s3":{},"snapshotRetention":3}`:                                       3,
		`"etcd":{"s3":{"retention":2},"snapshotRetention":3}`:                          2,
		`"etcd":{"snapshotRetention":3},"machineGlobalConfig":{"etcd-s3-retention":1}`: 1,
		`"machineGlobalConfig":{"etcd-s3-retention":"4"}`:                              4,
	} {
		var p provisioningCluster
		if err := json.Unmarshal([]byte(`{"spec":{"rkeConfig":{`+config+`}}}`), &p); err != nil || p.s3Retention() != want {
			t.Errorf("%s: got %d, want %d: %v", config, p.s3Retention(), want, err)
		}
	}
}

func TestAnImportedClustersUploadMayBeListedAfterItsFile(t *testing.T) {
	h := &handle{client: &Client{api: &api.Client{}}, cluster: &cluster{}}
	for age, want := range map[time.Duration]bool{-time.Hour: true, time.Hour: false} {
		if got := h.uploadsNeeded(snapshots.List{{Listed: time.Now().Add(-age)}}, 0) > 0; got != want {
			t.Errorf("for a file that was listed %v ago, an upload is awaited: %t", age, got)
		}
	}
}
