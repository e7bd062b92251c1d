package charttest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/kubernetes/chart"
)

// Options configure a [Server]. By default it has no TLS, and lets everybody in.
type Options struct {
	Username, Password string
	// TokenLogin makes the registry ask for a token, which /token gives for the password.
	TokenLogin bool
	TLS        bool
	// ClientCertificate makes a TLS server ask for the one in [Server.CertFile].
	ClientCertificate bool
}

// Server serves the same charts as a repository and as an OCI registry.
type Server struct {
	URL      string // Of the repository.
	Registry string // Such as "oci://127.0.0.1:1234/charts".
	Host     string
	// Token is what /token gives. The repository takes it too.
	Token string

	CAFile, CertFile, KeyFile string

	options   Options
	mu        sync.Mutex
	published []published
	requests  []*http.Request
	handlers  map[string]http.HandlerFunc
}

type published struct {
	name, version             string
	archive, config, manifest []byte
}

// Serve starts a server that ends with the test.
func Serve(t testing.TB, options Options) *Server {
	t.Helper()
	s := &Server{options: options, Token: rand.Text(), handlers: map[string]http.HandlerFunc{}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.ClientCertificate {
		server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: s.issueClientCertificate(t)}
	}
	if options.TLS {
		server.StartTLS()
		s.CAFile = writePEM(t, "CERTIFICATE", server.Certificate().Raw)
	} else {
		server.Start()
	}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL, s.Host = server.URL, server.Listener.Addr().String()
	s.Registry = "oci://" + s.Host + "/charts"
	return s
}

func (s *Server) issueClientCertificate(t testing.TB) *x509.CertPool {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	about := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, about, about, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	s.CertFile, s.KeyFile = writePEM(t, "CERTIFICATE", der), writePEM(t, "PRIVATE KEY", key)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return pool
}

func writePEM(t testing.TB, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// Publish adds a chart, or replaces that version of it. The archive is at
// /archives/NAME-VERSION.tgz. It returns the digest of the OCI manifest.
func (s *Server) Publish(t testing.TB, files Files) string {
	t.Helper()
	var about struct{ Name, Version string }
	must(t, yaml.Unmarshal([]byte(files["Chart.yaml"]), &about))
	p := published{name: about.Name, version: about.Version, archive: files.Archive()}
	p.config, _ = yaml.YAMLToJSON([]byte(files["Chart.yaml"]))
	describe := func(mediaType string, blob []byte) map[string]any {
		return map[string]any{"mediaType": mediaType, "digest": chart.DigestOf(blob), "size": len(blob)}
	}
	p.manifest, _ = json.Marshal(map[string]any{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": describe("application/vnd.cncf.helm.config.v1+json", p.config),
		"layers": []any{describe("application/vnd.cncf.helm.chart.content.v1.tar+gzip", p.archive)},
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.published = append(slices.DeleteFunc(slices.Clone(s.published), func(old published) bool { return old.path() == p.path() }), p)
	return chart.DigestOf(p.manifest)
}

func (p published) path() string { return "/archives/" + p.name + "-" + p.version + ".tgz" }
func (p published) tag() string  { return strings.ReplaceAll(p.version, "+", "_") }

// Handle replaces the answer for each path that contains a text, once a request has
// logged in. A nil handler undoes that.
func (s *Server) Handle(text string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[text] = handler
}

// Requests returns the requests so far whose path contains a text.
func (s *Server) Requests(text string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return !strings.Contains(r.URL.Path, text) })
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Clone(r.Context()))
	charts := s.published
	var replaced http.HandlerFunc
	for text, handler := range s.handlers {
		if handler != nil && strings.Contains(r.URL.Path, text) {
			replaced = handler
		}
	}
	s.mu.Unlock()
	switch {
	case !s.admit(w, r):
	case replaced != nil:
		replaced(w, r)
	case r.URL.Path == "/token":
		_ = json.NewEncoder(w).Encode(map[string]string{"token": s.Token})
	case strings.HasPrefix(r.URL.Path, "/v2/"):
		serveRegistry(w, r, charts)
	default:
		serveRepository(w, r, charts)
	}
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	username, password, _ := r.BasicAuth()
	hasToken := r.Header.Get("Authorization") == "Bearer "+s.Token
	challenge, admitted := `Basic realm="charts"`, hasToken || username == s.options.Username && password == s.options.Password
	switch {
	case s.options.TokenLogin && strings.HasPrefix(r.URL.Path, "/v2/"):
		challenge, admitted = fmt.Sprintf(`Bearer realm="%s/token",service="charts"`, s.URL), hasToken
	case s.options.Password == "":
		return true
	}
	if !admitted {
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	}
	return admitted
}

func serveRepository(w http.ResponseWriter, r *http.Request, charts []published) {
	entries := map[string][]any{}
	for _, p := range charts {
		if r.URL.Path == p.path() {
			_, _ = w.Write(p.archive)
			return
		}
		entries[p.name] = append(entries[p.name], map[string]any{
			"apiVersion": "v2", "name": p.name, "version": p.version, "urls": []string{p.path()[1:]},
			"digest": strings.TrimPrefix(chart.DigestOf(p.archive), "sha256:"),
		})
	}
	if r.URL.Path != "/index.yaml" {
		http.NotFound(w, r)
		return
	}
	text, _ := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
	_, _ = w.Write(text)
}

func serveRegistry(w http.ResponseWriter, r *http.Request, charts []published) {
	send := func(mediaType string, blob []byte) {
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(blob)))
		w.Header().Set("Docker-Content-Digest", chart.DigestOf(blob))
		_, _ = w.Write(blob)
	}
	var tags []string
	for _, p := range charts {
		switch strings.TrimPrefix(r.URL.Path, "/v2/charts/"+p.name+"/") {
		case "manifests/" + p.tag(), "manifests/" + chart.DigestOf(p.manifest):
			send(manifestType, p.manifest)
			return
		case "blobs/" + chart.DigestOf(p.archive):
			send("application/octet-stream", p.archive)
			return
		case "blobs/" + chart.DigestOf(p.config):
			send("application/octet-stream", p.config)
			return
		case "tags/list":
			tags = append(tags, p.tag())
		}
	}
	if tags != nil {
		sendTags(w, r, tags)
	} else if r.URL.Path != "/v2/" {
		http.NotFound(w, r)
	}
}

// sendTags sends pages of two, so that a client has to follow them.
func sendTags(w http.ResponseWriter, r *http.Request, tags []string) {
	slices.Sort(tags)
	tags = slices.DeleteFunc(tags, func(tag string) bool { return tag <= r.URL.Query().Get("last") })
	if len(tags) > 2 {
		tags = tags[:2]
		w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, r.URL.Path, tags[1]))
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"tags": tags})
}
