package bundle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/faults"
)

func TestRestore(t *testing.T) {
	s := newSubject(t)
	secret := func(data string) string { return document("v1", "Secret", "secret", "stringData: {"+data+"}") }
	s.deploy(configMap("pruned", "a: theirs"), configMap("stays", "a: theirs"), secret("password: theirs"))
	s.config.Policy.OnDestroy = adopt.Restore
	pruned, stays, created := configMap("pruned", "a: ours"), configMap("stays", "a: ours, b: ours"), configMap("created", "a: ours")
	s.refuse([]string{pruned, secret("password: ours")}, "secret (line 2)")

	// The old values outlive an apply that stores no state.
	expectError(t, s.try(pruned, stays, created, deployment("web", "invalid")), "web (line 4)")
	s.must(s.try(pruned, stays, created))
	s.apply(pruned, stays, created) // It prunes what the failed apply created.
	if annotations := s.live(created).GetAnnotations(); len(annotations) > 0 {
		t.Errorf("a created member has a record: %v", annotations)
	}

	p := s.plan(stays, created)
	s.expectSteps(p, "restore pruned")
	if fmt.Sprint(p.Changes[0].Fields) != "[data.a]" {
		t.Errorf("the plan restores %v", p.Changes[0].Fields)
	}
	s.apply(stays, created)
	s.expectField(pruned, "map[a:theirs]", "data")
	s.destroy()
	s.expectField(stays, "map[a:theirs]", "data")
	s.expectUnclaimed(pruned, stays)
	s.expectGone(created, inventory)
}

func TestHelmsRecords(t *testing.T) {
	s := newSubject(t)
	folder, settings := t.TempDir(), configMap("settings", "a: b")
	s.must(os.Mkdir(filepath.Join(folder, "templates"), 0o700))
	s.must(os.WriteFile(filepath.Join(folder, "Chart.yaml"), []byte("{apiVersion: v2, name: web, version: 1.0.0}"), 0o600))
	s.must(os.WriteFile(filepath.Join(folder, "templates", "all.yaml"), []byte("# The one object.\n"+settings), 0o600))
	s.cluster.Helm(t, "install", "web", folder, "-n", s.ns)
	expectRecords := func(want int) {
		t.Helper()
		if got := strings.Fields(s.kubectl("get", "secrets", "-l", "owner=helm", "-o", "name")); len(got) != want {
			t.Fatalf("Helm finds the records %q, want %d", got, want)
		}
	}
	s.config.HelmRelease, s.config.Policy.OnDestroy = "web", adopt.Restore

	s.kubectl("label", "secrets", "--all", "--overwrite", "status=pending-upgrade")
	s.refuse([]string{settings}, "pending-upgrade")
	s.kubectl("label", "secrets", "--all", "--overwrite", "status=deployed")

	s.proxy.Once(writeOf("settings"), faults.Status(403))
	expectError(t, s.try(settings), "settings (line 1)")
	expectRecords(1)
	s.apply(settings)
	expectRecords(0)

	// In a rename, the old bundle leaves the release to the new one.
	renamed := s.another(s.name)
	renamed.config = s.config
	renamed.apply(settings)
	s.destroy()
	expectRecords(0)
	renamed.config.HelmRelease = ""
	renamed.apply(settings)
	renamed.destroy()
	expectRecords(1)
}
