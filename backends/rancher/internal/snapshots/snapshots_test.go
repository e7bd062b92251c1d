package snapshots

import "testing"

func TestFileNamesAreReadExactly(t *testing.T) {
	for name, want := range map[string]bool{
		"pre-n1-1700000000": true, "pre-n1-1700000000.zip": true,
		"pre-upgrade-n1-1700000000": false, "pre-n1-n1-1700000000": false, "pre-n1-": false, "etcd-snapshot-n1-1700000000": false,
	} {
		if got := (Copy{Name: name, NodeName: "n1"}).HasPrefix("pre"); got != want {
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
