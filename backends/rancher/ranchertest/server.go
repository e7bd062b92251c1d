// Package ranchertest simulates Rancher on loopback.
//
// The /v3 API is Norman's own server over an in-memory store. Requests under
// /k8s/clusters/local go to a real Kubernetes API server. Small controllers
// take backups through the states that Rancher's go through, including those
// that look like success too early. No etcd is ever backed up.
//
// Any number of Servers can share one control plane: each acts only on the
// clusters that were added to it.
package ranchertest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Version is the minor number of a Rancher 2.x release.
type Version int

// The releases between which the backup mechanisms differ.
const (
	V2_11 Version = 11 // etcdBackup and the generation counter
	V2_12 Version = 12 // the generation counter alone
	V2_15 Version = 15 // the generation counter and ETCDSnapshotSave
)

const admin = "admin"

// Options configure a Server. The zero value is Rancher 2.11 over plain HTTP
// that can hold only RKE1 and hosted clusters.
type Options struct {
	// Kube reaches the API server behind /k8s/clusters/local as an
	// administrator. RKE2 and K3s clusters need it.
	Kube *rest.Config
	// Version defaults to V2_11.
	Version Version
	// TLS serves HTTPS with the certificate in Server.CACert.
	TLS bool
	// Step is how long a backup stays in each state. The default is 20 ms.
	Step time.Duration
	// PageSize, if set, caps the items in one page of any list.
	PageSize int
	// OperationsOff sets imported-cluster-day2-ops-enabled to false.
	OperationsOff bool
	// Wrap, if set, is middleware around the whole server.
	Wrap func(http.Handler) http.Handler
}

// Server is a running simulator. Its methods are safe for concurrent use.
type Server struct {
	// URL is the value for api_url, without /v3.
	URL string
	// Token is an administrator's token_key. Its two halves, either side of
	// the colon, are an access_key and a secret_key.
	Token string
	// CACert is the value for ca_certs. It is empty without Options.TLS.
	CACert string

	opts     Options
	listener *httptest.Server
	kube     dynamic.Interface
	proxy    http.Handler
	// The /v3 API with and without the etcdBackup type.
	legacyAPI, currentAPI http.Handler

	ctx         context.Context
	stop        context.CancelFunc
	controllers sync.WaitGroup

	mu       sync.Mutex // guards what follows and every Cluster's mutable fields
	version  Version
	users    map[string]string // token to user name
	clusters map[string]*Cluster
}

// Start starts a Server. The context bounds start-up only; call Close to stop.
func Start(ctx context.Context, opts Options) (*Server, error) {
	if opts.Version == 0 {
		opts.Version = V2_11
	}
	if opts.Step == 0 {
		opts.Step = 20 * time.Millisecond
	}
	s := &Server{opts: opts, version: opts.Version, users: map[string]string{}, clusters: map[string]*Cluster{}}
	s.Token = s.AddUser(admin)

	var err error
	s.legacyAPI, err = s.normanAPI(true)
	if err != nil {
		return nil, err
	}
	s.currentAPI, err = s.normanAPI(false)
	if err != nil {
		return nil, err
	}
	if opts.Kube != nil {
		if err := s.connectKube(ctx); err != nil {
			return nil, fmt.Errorf("preparing the API server for Rancher: %w", err)
		}
	}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))

	var handler http.Handler = s
	if opts.Wrap != nil {
		handler = opts.Wrap(handler)
	}
	s.listener = httptest.NewUnstartedServer(handler)
	s.listener.Config.ErrorLog = log.New(io.Discard, "", 0)
	if opts.TLS {
		s.listener.StartTLS()
		s.CACert = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.listener.Certificate().Raw}))
	} else {
		s.listener.Start()
	}
	s.URL = s.listener.URL
	return s, nil
}

// Close stops the listener and the controllers.
func (s *Server) Close() {
	s.stop()
	s.listener.CloseClientConnections()
	s.listener.Close()
	s.controllers.Wait()
}

// Env returns the variables, as NAME=value, that point a provider at s.
func (s *Server) Env() []string {
	env := []string{"RANCHER_URL=" + s.URL, "RANCHER_TOKEN_KEY=" + s.Token}
	if s.CACert != "" {
		env = append(env, "RANCHER_CA_CERTS="+s.CACert)
	}
	return env
}

// Upgrade changes the release that s behaves as, keeping its clusters.
func (s *Server) Upgrade(v Version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = v
}

// AddUser returns the token of a new user. Under /v3 the user reaches only
// clusters that name it in ClusterSpec.Owner. The proxy impersonates it, so
// Kubernetes RBAC decides the rest.
func (s *Server) AddUser(name string) (token string) {
	token = "token-" + randomName(5) + ":" + randomName(26)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users[token] = name
	return token
}

type userKey struct{}

func userOf(r *http.Request) string {
	name, _ := r.Context().Value(userKey{}).(string)
	return name
}

// ServeHTTP serves Rancher's API. Links follow the request's Host, so s can be
// mounted on another listener or put behind a proxy.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/ping" {
		_, _ = io.WriteString(w, "pong")
		return
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if access, secret, ok := r.BasicAuth(); ok {
		token = access + ":" + secret
	}
	s.mu.Lock()
	user, known := s.users[token]
	version := s.version
	s.mu.Unlock()
	if !known {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_ = json.NewEncoder(w).Encode(map[string]string{"type": "error", "status": "401", "message": "Unauthorized 401: must authenticate"})
		return
	}

	r = r.Clone(context.WithValue(r.Context(), userKey{}, user))
	if s.opts.PageSize > 0 && r.Method == http.MethodGet {
		query := r.URL.Query()
		query.Set("limit", strconv.Itoa(s.opts.PageSize))
		r.URL.RawQuery = query.Encode()
	}
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, proxyPrefix+"/"):
		s.serveKube(w, r, version)
	case path != "/v3" && !strings.HasPrefix(path, "/v3/"):
		http.NotFound(w, r)
	case version <= V2_11:
		s.legacyAPI.ServeHTTP(w, r)
	default:
		s.currentAPI.ServeHTTP(w, r)
	}
}

func randomName(length int) string {
	return strings.ToLower(rand.Text()[:length])
}

func timestamp() string {
	return time.Now().UTC().Format(time.RFC3339)
}
