package tfcli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// plugin is a provider binary that the CLI may use.
type plugin struct{ source, version, binary string }

// addresses spells out a source. The two CLIs differ in the default host.
func (p plugin) addresses() []string {
	if strings.Count(p.source, "/") == 2 {
		return []string{p.source}
	}
	return []string{"registry.terraform.io/" + p.source, "registry.opentofu.org/" + p.source}
}

// MirrorDir is the filesystem mirror that holds every provider on offer.
func (r *Runner) MirrorDir() string { return filepath.Join(r.root, "mirror") }

// install lays the plugins out as a filesystem mirror and writes the CLI
// configuration, which names no other source.
func (r *Runner) install() error {
	mirror := r.MirrorDir()
	var overrides strings.Builder
	for _, p := range r.plugins {
		for _, address := range p.addresses() {
			dir := filepath.Join(mirror, address, p.version, runtime.GOOS+"_"+runtime.GOARCH)
			if err := os.MkdirAll(dir, 0o750); err != nil {
				return err
			}
			link := filepath.Join(dir, "terraform-provider-"+filepath.Base(address)+"_v"+p.version)
			if err := os.Symlink(p.binary, link); err != nil && !os.IsExist(err) {
				return err
			}
			if !r.needsInit() {
				fmt.Fprintf(&overrides, "    %q = %q\n", address, dir)
			}
		}
	}
	return writeFile(filepath.Join(r.root, "cli.tfrc"), installation(mirror, overrides.String()))
}

func installation(mirror, overrides string) string {
	if overrides != "" {
		overrides = "  dev_overrides {\n" + overrides + "  }\n"
	}
	return fmt.Sprintf("provider_installation {\n%s  filesystem_mirror {\n    path = %q\n  }\n}\n", overrides, mirror)
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
