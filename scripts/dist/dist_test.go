//go:build dist

// These tests build the provider from scratch, so "make test-dist" runs
// them and "make test" does not.
package main

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

const checkout = "../.."

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

// command runs a program in dir as a user with that home would, but with this
// user's Go caches and tools.
func command(t *testing.T, home, dir string, args ...string) string {
	t.Helper()
	names := []string{"GOCACHE", "GOMODCACHE", "GOENV"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	check(t, err)
	toolDir, err := tools.Dir()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(tfcli.CleanEnv(home), "ENSURE_TOOLS_DIR="+toolDir, "MAKEFLAGS=")
	for i, name := range names {
		cmd.Env = append(cmd.Env, name+"="+strings.Split(string(values), "\n")[i])
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// quickstart runs a copy of the example under both CLIs, which have only home
// to find the provider by.
func quickstart(t *testing.T, home, version string) {
	t.Helper()
	for _, cli := range []string{"terraform", "tofu"} {
		dir := t.TempDir()
		check(t, tfcli.CopyModule(dir, filepath.Join(checkout, "examples", "quickstart")))
		out := command(t, home, checkout, "go", "run", "./scripts/sandbox", "sh", "-ec", `
			unset TF_CLI_CONFIG_FILE
			export TF_CLI_ARGS=-no-color
			cd "$1"
			$0 init
			$0 apply -auto-approve
			$0 plan -detailed-exitcode
			$0 destroy -auto-approve
			.terraform/providers/`+tfcli.Source+`/*/*/terraform-provider-* -version`, cli, dir)
		for _, want := range []string{"5 added", `"adopted"`, "5 destroyed", project + " " + version} {
			if !strings.Contains(out, want) {
				t.Errorf("%s did not print %q:\n%s", cli, want, out)
			}
		}
	}
}

func TestZipInAFilesystemMirror(t *testing.T) {
	home := t.TempDir()
	mirror := filepath.Join(home, "mirror")
	out := filepath.Join(mirror, tfcli.Source)
	command(t, home, checkout, "go", "run", "./scripts/dist", "-version", "1.2.3", "-out", out)

	var want strings.Builder
	for _, suffix := range []string{runtime.GOOS + "_" + runtime.GOARCH + ".zip", "manifest.json"} {
		name := project + "_1.2.3_" + suffix
		fmt.Fprintf(&want, "%x  %s\n", sha256.Sum256(read(t, filepath.Join(out, name))), name)
	}
	if got := string(read(t, filepath.Join(out, project+"_1.2.3_SHA256SUMS"))); got != want.String() {
		t.Errorf("SHA256SUMS is\n%swant\n%s", got, &want)
	}

	archive, err := zip.OpenReader(filepath.Join(out, project+"_1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH+".zip"))
	check(t, err)
	defer archive.Close()
	for _, file := range archive.File {
		if file.UncompressedSize64 >= 65e6 {
			t.Errorf("%s has %d bytes, and must stay under 65 MB", file.Name, file.UncompressedSize64)
		}
	}

	config := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror)
	check(t, os.WriteFile(filepath.Join(home, ".terraformrc"), []byte(config), 0o600))
	quickstart(t, home, "1.2.3")
}

// It clones the last commit, so it also finds files that were never added.
func TestInstallAndDemoFromAClone(t *testing.T) {
	home := t.TempDir()
	origin, err := filepath.Abs(checkout)
	check(t, err)
	clone := filepath.Join(home, "a clone")
	command(t, home, home, "git", "clone", "--quiet", "file://"+origin, clone)

	if out := command(t, home, clone, "make", "demo"); !strings.Contains(out, "left in place") {
		t.Errorf("make demo printed:\n%s", out)
	}
	command(t, home, clone, "make", "install", "VERSION=4.5.6")
	if changes := command(t, home, clone, "git", "status", "--porcelain"); changes != "" {
		t.Errorf("make left the clone dirty:\n%s", changes)
	}
	check(t, os.RemoveAll(clone))
	quickstart(t, home, "4.5.6")
}
