// Package fetch gets a chart from a folder, an archive, a URL, a repository or an OCI
// registry.
//
// An archive may have [chart.MaxSize] bytes, and an index [MaxIndexSize]. Credentials and
// client certificates go only to their own host, and to the token service that their
// registry names. An error never quotes a password or a URL's query.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/chart"
)

// MaxIndexSize limits a repository's index.yaml.
const MaxIndexSize = 128 << 20

// Source says where a chart is, with the arguments of hashicorp/helm.
type Source struct {
	// Repository is an http, https or oci address, a folder, or empty.
	Repository string
	// Chart is a name in the repository, or else a path or a whole address. An oci
	// address may end in :tag or @sha256:….
	Chart string
	// Version is a version or a range. If it is empty, the newest one that is not a
	// pre-release is taken. It does not count for a path, or for the URL of an archive.
	Version string
	Access  Access
}

// Access is how to reach one host.
type Access struct {
	Username, Password string
	Token              string // A bearer token, in place of those.

	CAFile            string // Trusted beside the system's certificates.
	CertFile, KeyFile string
	PlainHTTP         bool // For a registry without TLS.
}

// Lock is what a source resolved to. Keep it until the source's Repository, Chart or Version changes.
type Lock struct{ Version, Digest string }

// ChangedError says that a published chart no longer has the bytes that were locked.
type ChangedError struct{ Locked, Found string }

func (e *ChangedError) Error() string {
	return fmt.Sprintf("the published chart has changed: its digest was %s, and is now %s", e.Locked, e.Found)
}

// Config is what all sources share. The zero value has no cache and no logins.
type Config struct {
	CacheDir   string            // See [DefaultCacheDir].
	Hosts      map[string]Access // By "host" or "host:port". A source's own settings win.
	LoginFiles []string          // For registries; see [DefaultLoginFiles]. Hosts wins.
	UserAgent  string

	StallTimeout time.Duration // How long a server may send nothing: a minute unless set.
	Patience     time.Duration // How long temporary errors are retried: 30 seconds unless set.
}

// Fetcher asks for each index, tag and archive once, so make one for each run. It is safe
// for concurrent use.
type Fetcher struct {
	config  Config
	cache   cache
	clients memo[site, *client]
	indexes memo[request, index]
	tags    memo[request, []string]
	charts  memo[request, *chart.Chart]
}

// request is an address, and who asks for it.
type request struct {
	address string
	access  Access
}

// New returns a Fetcher. It contacts nothing.
func New(config Config) *Fetcher {
	config.StallTimeout = cmp.Or(config.StallTimeout, time.Minute)
	config.Patience = cmp.Or(config.Patience, transport.ReadRetryLimit)
	return &Fetcher{config: config, cache: cache{dir: config.CacheDir}}
}

// Fetch returns a chart and its lock. Given an earlier lock, it returns that very chart:
// from the cache with no request, or else from the source, or a [ChangedError]. A local
// chart is read at every call, and ignores the lock.
func (f *Fetcher) Fetch(ctx context.Context, source Source, lock Lock) (*chart.Chart, Lock, error) {
	source.Chart, source.Version = strings.TrimSpace(source.Chart), strings.TrimSpace(source.Version)
	if source.Chart == "" {
		return nil, Lock{}, errors.New("chart is empty: give a name, a path or an address")
	}
	if source.IsLocal() {
		return loadLocal(source)
	}
	address, err := source.address()
	if err != nil {
		return nil, Lock{}, err
	}
	c, version := f.cache.get(lock.Digest), lock.Version
	if c == nil {
		source.Version = cmp.Or(lock.Version, source.Version)
		c, version, err = f.download(ctx, source, address)
	}
	if err == nil && lock.Digest != "" && c.Digest != lock.Digest {
		err = &ChangedError{Locked: lock.Digest, Found: c.Digest}
	}
	if err != nil {
		what := display(address)
		if source.isInRepository() {
			what = source.Chart + " from " + what
		}
		return nil, Lock{}, source.redactor(address, f.config).Error(fmt.Errorf("fetching the chart %s: %w", what, err))
	}
	return c, Lock{cmp.Or(version, c.Version), c.Digest}, nil
}

func (f *Fetcher) download(ctx context.Context, source Source, address *url.URL) (c *chart.Chart, version string, err error) {
	at := f.siteOf(source, address)
	client, err := f.clients.get(ctx, at, func() (*client, error) { return newClient(at, f.config) })
	if err != nil {
		return nil, "", err
	}
	plain := *address
	plain.User = nil
	switch {
	case address.Scheme == "oci":
		return f.fromRegistry(ctx, client, address.Host+address.Path, source.Version)
	case source.isInRepository():
		return f.fromRepository(ctx, client, &plain, source.Chart, source.Version)
	}
	c, err = f.fromURL(ctx, client, &plain)
	return c, "", err
}

// IsLocal reports whether the chart is a folder or an archive on this machine.
func (s Source) IsLocal() bool { return !isAddress(s.Chart) && !isAddress(s.Repository) }

// Allows reports whether the source could resolve to this version of a chart.
func (s Source) Allows(name, version string) bool {
	_, err := choose([]string{version}, s.Version)
	return strings.HasSuffix("/"+s.Chart, "/"+name) && (err == nil || s.Version == "")
}

func (s Source) isInRepository() bool {
	return !isAddress(s.Chart) && !strings.HasPrefix(s.Repository, "oci://")
}

func isAddress(text string) bool { return strings.Contains(text, "://") }

func loadLocal(source Source) (*chart.Chart, Lock, error) {
	path := source.Chart
	if !strings.Contains(path, "/") {
		path = filepath.Join(source.Repository, path)
	}
	c, err := chart.Load(path)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && missing.Path == path && errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such folder or file. For a published chart, set repository to its address: names from helm repo add are not used")
	}
	if err != nil {
		return nil, Lock{}, fmt.Errorf("loading the chart %s: %w", path, err)
	}
	return c, Lock{c.Version, c.Digest}, nil
}

// address returns that of the repository, or of the chart if it has one of its own.
func (s Source) address() (*url.URL, error) {
	argument, text := "repository", s.Repository
	if isAddress(s.Chart) {
		argument, text = "chart", s.Chart
	}
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || !slices.Contains([]string{"http", "https", "oci"}, address.Scheme) {
		return nil, fmt.Errorf("%s is not an address that starts with https://, http:// or oci://. Helm's plugins are not supported", argument)
	}
	if address.Scheme == "oci" && !isAddress(s.Chart) {
		address.Path = strings.TrimSuffix(address.Path, "/") + "/" + s.Chart
	}
	return address, nil
}

func (s Source) redactor(address *url.URL, config Config) redact.Redactor {
	password, _ := address.User.Password()
	secrets := []string{password, address.RawQuery, s.Access.Password, s.Access.Token}
	for _, access := range config.Hosts {
		secrets = append(secrets, access.Password, access.Token)
	}
	return redact.New(secrets...)
}

// display leaves out the parts of an address that may be secret.
func display(address *url.URL) string { return address.Scheme + "://" + address.Host + address.Path }
