package rancher

import (
	"slices"
	"testing"
	"time"
)

func TestFileNamesAreReadExactly(t *testing.T) {
	for name, want := range map[string]bool{
		"pre-n1-1700000000": true, "pre-n1-1700000000.zip": true,
		"pre-upgrade-n1-1700000000": false, "pre-n1-n1-1700000000": false, "pre-n1-": false, "etcd-snapshot-n1-1700000000": false,
	} {
		if got := (result{Name: name, NodeName: "n1"}).hasPrefix("pre"); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestNodeMessagesAreReadable(t *testing.T) {
	for message, want := range map[string]string{"YWNjZXNzIGRlbmllZA==": "access denied", "access denied": "access denied", "Fail": "Fail"} {
		if got := readable(message); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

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
		if got := save.made(result{Name: "on-demand-n1-1", NodeName: "n1", CreatedAt: start.Add(offset)}); got != want {
			t.Errorf("a file at %v: got %v, want %v", offset, got, want)
		}
	}
}
