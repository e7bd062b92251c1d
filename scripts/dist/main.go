// Command dist builds what a provider registry expects: a zip for each
// platform, the protocol manifest and their checksums. It needs only Go, and
// gives the files the names that .goreleaser.yml does.
//
//	go run ./scripts/dist -version 1.2.3 [-out dist] [os/arch | all]...
package main

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

const project = "terraform-provider-ensure"

var (
	allPlatforms = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64", "windows/amd64", "windows/arm64"}
	semver       = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
)

func main() {
	version := flag.String("version", "", "the version to stamp, such as 1.2.3")
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if err := run(context.Background(), *version, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, version, out string, platforms []string) error {
	if !semver.MatchString(version) {
		return fmt.Errorf("%q is not a version: write it as 1.2.3, with no v", version)
	}
	if slices.Contains(platforms, "all") {
		platforms = allPlatforms
	} else if len(platforms) == 0 {
		platforms = []string{runtime.GOOS + "/" + runtime.GOARCH}
	}
	if err := os.MkdirAll(out, 0o750); err != nil {
		return err
	}
	var sums bytes.Buffer
	publish := func(suffix string, content []byte) error {
		name := project + "_" + version + "_" + suffix
		fmt.Println(filepath.Join(out, name))
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
		return os.WriteFile(filepath.Join(out, name), content, 0o644)
	}
	for _, platform := range platforms {
		goos, goarch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("%q is not a platform: write it as linux/arm64", platform)
		}
		archive, err := build(ctx, version, goos, goarch)
		if err != nil {
			return fmt.Errorf("building for %s: %w", platform, err)
		}
		if err := publish(goos+"_"+goarch+".zip", archive); err != nil {
			return err
		}
	}
	manifest, err := os.ReadFile("terraform-registry-manifest.json")
	if err != nil {
		return err
	}
	if err := publish("manifest.json", manifest); err != nil {
		return err
	}
	return publish("SHA256SUMS", bytes.Clone(sums.Bytes()))
}

// build returns one platform's zip. The same sources give the same bytes.
func build(ctx context.Context, version, goos, goarch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	name := project + "_v" + version
	if goos == "windows" {
		name += ".exe"
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-tags=kustomize_disable_go_plugin_support", "-trimpath",
		"-ldflags=-s -w -X main.version="+version, "-o", filepath.Join(dir, name), ".")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}

	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(0o755)
	member, err := writer.CreateHeader(header)
	if err != nil {
		return nil, err
	}
	if _, err := member.Write(binary); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}
