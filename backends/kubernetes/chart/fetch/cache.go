package fetch

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"terraform-provider-ensure/backends/kubernetes/chart"
)

// DefaultCacheDir returns a folder in the user's cache, or "" if there is none.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "terraform-provider-ensure", "charts")
}

// cache keeps archives by their digest. It only saves downloads, so a folder that cannot
// be written, or a damaged file, is no error.
type cache struct {
	dir    string
	loaded sync.Map
}

var digestPattern = regexp.MustCompile(`^sha256:([0-9a-f]{64})$`)

func (c *cache) path(digest string) (path string, ok bool) {
	m := digestPattern.FindStringSubmatch(digest)
	if m == nil || c.dir == "" {
		return "", false
	}
	return filepath.Join(c.dir, m[1]+".tgz"), true
}

// get returns nil if the cache lacks the chart.
func (c *cache) get(digest string) *chart.Chart {
	if found, ok := c.loaded.Load(digest); ok {
		return found.(*chart.Chart)
	}
	path, ok := c.path(digest)
	if !ok {
		return nil
	}
	found, err := chart.Load(path)
	if err != nil || found.Digest != digest {
		return nil
	}
	c.loaded.Store(digest, found)
	return found
}

// add loads an archive, and keeps it if it is a chart.
func (c *cache) add(archive []byte) (*chart.Chart, error) {
	loaded, err := chart.LoadArchive(archive)
	if err != nil {
		return nil, err
	}
	c.loaded.Store(loaded.Digest, loaded)
	if path, ok := c.path(loaded.Digest); ok {
		_ = writeAtomically(path, archive)
	}
	return loaded, nil
}

func writeAtomically(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
