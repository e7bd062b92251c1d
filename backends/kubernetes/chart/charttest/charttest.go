// Package charttest makes charts for tests, and serves them on loopback as a repository
// and as an OCI registry.
package charttest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/tools"
)

// Files is a chart: the text of each file, by its path.
type Files map[string]string

// New returns a chart with these files. It gets a Chart.yaml unless they have one.
func New(name, version string, files Files) Files {
	all := Files{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)}
	maps.Copy(all, files)
	return all
}

// Folder writes the chart to a new folder, and returns its path.
func (f Files) Folder(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

// Archive packs the chart. The same files always give the same bytes.
func (f Files) Archive() []byte {
	var archive bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	files := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(f)) { // Writes to memory do not fail.
		_ = files.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(f[name]))})
		_, _ = files.Write([]byte(f[name]))
	}
	_, _ = files.Close(), zipper.Close()
	return archive.Bytes()
}

// Load returns the chart, which must be valid.
func (f Files) Load(t testing.TB) *chart.Chart {
	t.Helper()
	c, err := chart.LoadArchive(f.Archive())
	must(t, err)
	return c
}

// Cluster is a [chart.Cluster] in memory, with Kubernetes 1.34.3.
type Cluster struct {
	APIVersions []string
	Objects     []map[string]any // One with no namespace is found in every namespace.
	Refusal     error            // If set, every lookup fails with it.
}

// Capabilities implements [chart.Cluster].
func (c *Cluster) Capabilities(context.Context) (chart.Capabilities, error) {
	return chart.Capabilities{Version: "v1.34.3", Major: "1", Minor: "34", APIVersions: c.APIVersions}, nil
}

// Lookup implements [chart.Cluster].
func (c *Cluster) Lookup(_ context.Context, ref object.Ref) (map[string]any, error) {
	if c.Refusal != nil {
		return nil, c.Refusal
	}
	items := []any{}
	for _, content := range c.Objects {
		has := object.RefOf(content)
		if has.Kind != ref.Kind || has.Namespace != "" && ref.Namespace != "" && has.Namespace != ref.Namespace {
			continue
		}
		if has.Name == ref.Name {
			return content, nil
		}
		items = append(items, content)
	}
	if ref.Name != "" {
		return nil, nil
	}
	return map[string]any{"items": items}, nil
}

// Helm runs the Helm CLI with no cluster, and with its settings in home. It returns the
// standard output. With -short it skips the test.
func Helm(t testing.TB, home string, args ...string) (string, error) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the Helm CLI")
	}
	path, err := tools.Path("helm")
	must(t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + home, "KUBECONFIG=" + os.DevNull, "GOGC=400", "GOMAXPROCS=1"}, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", args[0], err, &stderr)
	}
	return string(out), err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
