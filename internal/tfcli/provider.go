package tfcli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"terraform-provider-ensure/internal/tools"
)

// Source is the provider's source address.
const Source = "terraform.local/local/ensure"

// RequiredProviders is the block that every module using the provider needs.
const RequiredProviders = `terraform {
  required_providers {
    ensure = {
      source = "` + Source + `"
    }
  }
}
`

// startEnv is the environment before IsolateProcess hides Go's caches.
var startEnv = os.Environ()

// ProviderBinary returns $ENSURE_TEST_PROVIDER or, without it, builds the
// provider into bin/test, once for this process.
func ProviderBinary() (string, error) {
	if path := os.Getenv("ENSURE_TEST_PROVIDER"); path != "" {
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("ENSURE_TEST_PROVIDER names no file: run make build (%w)", err)
		}
		return filepath.Abs(path)
	}
	return buildOnce()
}

var buildOnce = sync.OnceValues(func() (string, error) {
	root, err := tools.ModuleRoot()
	if err != nil {
		return "", fmt.Errorf("building the provider: %w", err)
	}
	binary := filepath.Join(root, "bin", "test", "terraform-provider-ensure")
	if err := build(root, binary); err != nil {
		return "", fmt.Errorf("building the provider: %w", err)
	}
	return binary, nil
})

func build(root, binary string) error {
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return err
	}
	// Test packages run side by side; all but the first find it up to date.
	lock, err := os.Create(binary + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(), "go", "build", "-tags=kustomize_disable_go_plugin_support", "-ldflags=-s -w", "-o", binary, ".")
	cmd.Dir, cmd.Env = root, startEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return statSources(root)
}

// statSources looks at every Go file, because "go test" reuses a cached result
// unless a file that the test itself looked at has changed.
func statSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go"):
			_, err = os.Stat(path)
		}
		return err
	})
}
