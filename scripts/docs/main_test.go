package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestUpdateMendsWhatCheckReportsAndKeepsGuides(t *testing.T) {
	dir := t.TempDir()
	old := &fstest.MapFile{Data: []byte("old")}
	if err := os.CopyFS(dir, fstest.MapFS{"index.md": old, "resources/gone.md": old, "resources/same.md": old, "guides/a.md": old}); err != nil {
		t.Fatal(err)
	}
	fresh := pages{"index.md": "new", "resources/same.md": "old", "list-resources/added.md": "new"}

	for range 2 { // Checking changes nothing.
		if err := update(dir, fresh, true); err == nil || !strings.Contains(err.Error(), ": index.md, list-resources/added.md, resources/gone.md;") {
			t.Fatalf("check: %v", err)
		}
	}
	if err := update(dir, fresh, false); err != nil {
		t.Fatal(err)
	}
	if err := update(dir, fresh, true); err != nil {
		t.Errorf("check after update: %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "guides", "a.md")); err != nil {
		t.Error(err)
	}
}
