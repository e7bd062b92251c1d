// Package chart loads a Helm chart, and renders the objects that `helm install` would
// write. It writes nothing itself.
//
// Its subpackages do the jobs around that: fetch gets a chart, values merges the
// values, and record reads and writes Helm's own records of a release.
package chart

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// MaxSize limits an archive, and also what it unpacks to with all its subcharts.
const MaxSize = 100 << 20

var errTooLarge = fmt.Errorf("the chart is over the limit of %d MiB when it is unpacked", MaxSize>>20)

// Chart is a chart that can be installed. It never changes, so it can be shared.
type Chart struct {
	Name, Version, AppVersion string
	// Digest is "sha256:" and the hash of the archive, or of a folder's files.
	Digest string

	loaded *helmchart.Chart
}

// Load reads a folder or an archive.
func Load(path string) (*Chart, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return loadFolder(path)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is neither a folder nor a file")
	case info.Size() > MaxSize:
		return nil, errTooLarge
	}
	archive, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return LoadArchive(archive)
}

func loadFolder(path string) (*Chart, error) {
	loaded, err := loader.LoadDir(path)
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	for _, f := range loaded.Raw {
		fmt.Fprintf(&files, "%q %s\n", f.Name, DigestOf(f.Data))
	}
	return installable(loaded, DigestOf(files.Bytes()))
}

// LoadArchive reads what `helm package` writes.
func LoadArchive(archive []byte) (*Chart, error) {
	left := int64(MaxSize)
	if err := measure(bytes.NewReader(archive), &left, 0); left < 0 {
		return nil, errTooLarge
	} else if err != nil {
		return nil, fmt.Errorf("it is not a chart archive (.tgz): %w", err)
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	return installable(loaded, DigestOf(archive))
}

// DigestOf returns the digest of an archive.
func DigestOf(archive []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(archive)) }

// measure takes an archive's unpacked size from what is left. Helm's own limit starts
// again for each archive inside another.
func measure(archive io.Reader, left *int64, depth int) error {
	const headerSize, maxDepth = 512, 32
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if *left -= headerSize + min(file.Size, MaxSize); *left < 0 || depth > maxDepth {
			*left = -1
			return errTooLarge
		}
		if strings.HasSuffix(file.Name, ".tgz") {
			_ = measure(files, left, depth+1) // If it is a broken subchart, Helm's loader says so.
		}
	}
}

func installable(loaded *helmchart.Chart, digest string) (*Chart, error) {
	about := loaded.Metadata
	if about.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", about.Name)
	}
	if about.APIVersion != helmchart.APIVersionV1 && about.APIVersion != helmchart.APIVersionV2 {
		return nil, fmt.Errorf("its Chart.yaml has the apiVersion %q. Only v1 and v2 are supported", about.APIVersion)
	}
	for _, needed := range about.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == needed.Name }) {
			return nil, fmt.Errorf("its Chart.yaml lists the subchart %q, which is not in charts/. Run helm dependency build", needed.Name)
		}
	}
	return &Chart{Name: about.Name, Version: about.Version, AppVersion: about.AppVersion, Digest: digest, loaded: loaded}, nil
}

// AsksForKinds reports whether a template may depend on which kinds the cluster has.
func (c *Chart) AsksForKinds() bool { return mentions(c.loaded, "APIVersions") }

func mentions(c *helmchart.Chart, text string) bool {
	for _, template := range c.Templates {
		if bytes.Contains(template.Data, []byte(text)) {
			return true
		}
	}
	return slices.ContainsFunc(c.Dependencies(), func(sub *helmchart.Chart) bool { return mentions(sub, text) })
}

// MarshalJSON returns the chart as Helm's records hold it, which is without subcharts.
func (c *Chart) MarshalJSON() ([]byte, error) { return json.Marshal(c.loaded) }

// clone copies the parts of a chart that Helm changes while it chooses subcharts.
func clone(original *helmchart.Chart) *helmchart.Chart {
	c, about := *original, *original.Metadata
	c.Metadata, about.Dependencies = &about, slices.Clone(about.Dependencies)
	for i, needed := range about.Dependencies {
		about.Dependencies[i] = new(*needed)
	}
	var subcharts []*helmchart.Chart
	for _, sub := range original.Dependencies() {
		subcharts = append(subcharts, clone(sub))
	}
	slices.SortFunc(subcharts, func(a, b *helmchart.Chart) int { // The loader's order is random.
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	c.SetDependencies(subcharts...)
	return &c
}
