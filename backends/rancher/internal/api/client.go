// Package api speaks HTTP to Rancher: to Norman under /v3, and to the Kubernetes
// API behind it. It knows nothing of backups.
package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rancher/norman/clientbase"

	"terraform-provider-ensure/backends/internal/transport"
	_ "terraform-provider-ensure/backends/rancher/internal/quiet" // Keeps Norman from printing secrets.
	"terraform-provider-ensure/backends/wait"
)

// Config says how to reach Rancher.
type Config struct {
	APIURL string // Any path, such as /v3, is ignored.
	// TokenKey is a bearer token. It wins over AccessKey and SecretKey.
	TokenKey             string
	AccessKey, SecretKey string
	CACerts              string // PEM. It replaces the system's roots.
	Insecure             bool
	UserAgent            string
}

// Client is a connection to one Rancher. It is safe for concurrent use.
type Client struct {
	origin string
	config Config
	guard  http.RoundTripper
	skew   atomic.Int64 // How far Rancher's clock is ahead of ours.
}

// New checks the configuration. It contacts nothing.
func New(config Config) (*Client, error) {
	config.TokenKey = strings.TrimSpace(config.TokenKey)
	if config.APIURL == "" {
		return nil, errors.New("no Rancher is configured: set api_url in the provider's rancher block, or RANCHER_URL")
	}
	origin, err := url.Parse(strings.TrimSpace(config.APIURL))
	if err != nil || origin.Hostname() == "" || origin.User != nil || origin.Scheme != "https" && origin.Scheme != "http" {
		// Not quoted, in case it holds a password.
		return nil, errors.New("the rancher block's api_url (RANCHER_URL) must look like https://rancher.example, with no user or password")
	}
	if config.TokenKey == "" && (config.AccessKey == "" || config.SecretKey == "") {
		return nil, errors.New("there are no credentials for Rancher. Set one of these in the provider's rancher block:\n" +
			"  1. token_key (RANCHER_TOKEN_KEY).\n" +
			"  2. access_key (RANCHER_ACCESS_KEY) and secret_key (RANCHER_SECRET_KEY)")
	}
	if strings.ContainsFunc(config.TokenKey, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the rancher block's token_key (RANCHER_TOKEN_KEY) contains a space or another character that a token cannot have")
	}
	tlsConfig := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: config.Insecure}
	if config.CACerts != "" {
		tlsConfig.RootCAs = x509.NewCertPool()
		if !tlsConfig.RootCAs.AppendCertsFromPEM([]byte(config.CACerts)) {
			return nil, errors.New("the rancher block's ca_certs (RANCHER_CA_CERTS) holds no PEM certificate. " +
				"Set it to the certificate itself, not to a file name")
		}
	}
	c := &Client{origin: origin.Scheme + "://" + origin.Host, config: config}
	c.guard = &transport.Guard{
		Origin:  origin,
		Next:    transport.NewHTTPTransport(tlsConfig),
		Explain: func(_ http.Header, body []byte) string { return c.parseError(0, body).message },
	}
	return c, nil
}

// Now is the time by Rancher's clock, which its timestamps are compared with.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

// operations binds Norman's client, which knows nothing of contexts, to one.
// URLs are built here and never taken from a reply.
func (c *Client) operations(ctx context.Context) *clientbase.APIOperations {
	return &clientbase.APIOperations{
		Opts: &clientbase.ClientOpts{TokenKey: c.config.TokenKey, AccessKey: c.config.AccessKey, SecretKey: c.config.SecretKey},
		Client: &http.Client{
			Transport: exchange{ctx, c},
			CheckRedirect: func(next *http.Request, via []*http.Request) error {
				if next.Method != via[0].Method || len(via) > 5 {
					return errors.New("the request was redirected too often, or the redirect would change its method. Set api_url to Rancher's own address")
				}
				return nil
			},
		},
	}
}

// Get makes one attempt at a read.
func (c *Client) Get(ctx context.Context, path string, reply any) error {
	return c.explain(c.operations(ctx).DoGet(c.origin+path, nil, reply))
}

// Send makes one attempt at a write. A PATCH is a JSON merge patch.
func (c *Client) Send(ctx context.Context, method, path string, body, reply any) error {
	return c.explain(c.operations(ctx).DoModify(method, c.origin+path, body, reply))
}

// Delete makes one attempt at a delete with no body.
func (c *Client) Delete(ctx context.Context, path string) error {
	return c.explain(c.operations(ctx).DoDelete(c.origin + path))
}

// exchange gives Norman only good replies, since its own errors quote bodies
// and lose the detail that decides what to do next.
type exchange struct {
	ctx    context.Context
	client *Client
}

func (e exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(e.ctx)
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", e.client.config.UserAgent)
	if req.Method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := e.client.guard.RoundTrip(req)
	if err != nil || resp.StatusCode/100 == 3 && resp.Header.Get("Location") != "" {
		return resp, err
	}
	body, _ := io.ReadAll(resp.Body) // The guard has it in memory.
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		e.client.skew.Store(int64(time.Until(date)))
	}
	switch {
	case resp.StatusCode/100 != 2:
		return nil, e.client.parseError(resp.StatusCode, body)
	case resp.StatusCode != http.StatusNoContent && !json.Valid(body):
		return nil, wait.Transient(fmt.Errorf("the server answered %d, but not with the API's JSON", resp.StatusCode), 0)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// Path joins a fixed prefix and segments, each of which stays one segment.
func Path(prefix string, segments ...string) string {
	for _, segment := range segments {
		if strings.Trim(segment, ".") == "" {
			prefix += "/" + strings.Repeat("%2E", len(segment))
		} else {
			prefix += "/" + url.PathEscape(segment)
		}
	}
	return prefix
}
