package ovh

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

// Client calls the API of one OVHcloud account. It is safe for concurrent use.
type Client struct {
	config    Config
	endpoint  string
	http      *http.Client
	tokenHTTP *http.Client

	sessionLock chan struct{} // Held to read or write session.
	session     *session
	issuedToken atomic.Pointer[string] // The session's, to keep out of errors.

	tasksMu sync.Mutex
	tasks   map[taskKey]task // Each task as it was last seen.
}

// NewClient checks the configuration and contacts nothing. It reads no ambient
// credentials: see [Config.WithAmbient].
func NewClient(config Config) (*Client, error) {
	return newClient(config, transport.NewHTTPTransport(nil))
}

func newClient(config Config, network http.RoundTripper) (*Client, error) {
	endpoint, err := config.endpointURL()
	if err != nil {
		return nil, err
	}
	if err := config.checkCredentials(); err != nil {
		return nil, err
	}
	c := &Client{
		config:      config,
		endpoint:    endpoint.String(),
		sessionLock: make(chan struct{}, 1),
		tasks:       map[taskKey]task{},
	}
	c.http = c.guarded(endpoint, network)
	if config.ClientID != "" {
		tokenURL, err := config.tokenURL(endpoint)
		if err != nil {
			return nil, err
		}
		c.config.TokenURL, c.tokenHTTP = tokenURL.String(), c.guarded(tokenURL, network)
	}
	return c, nil
}

func (c *Client) guarded(origin *url.URL, network http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: &transport.Guard{Origin: origin, Next: network, Explain: c.explain},
		// A signature is good for one URL, and a redirected write may become a read.
		CheckRedirect: func(*http.Request, []*http.Request) error {
			return fmt.Errorf("refusing to follow a redirect: credentials go only to the configured %s", origin)
		},
	}
}

func (c *Client) get(ctx context.Context, path string, reply any) error {
	return c.call(ctx, http.MethodGet, path, nil, reply)
}

// call makes one authenticated request. It sends it again only if it was
// refused for a clock or token that has gone out of date.
func (c *Client) call(ctx context.Context, method, path string, body, reply any) error {
	try := func(stale *session) (*session, error) {
		s, err := c.authenticate(ctx, stale)
		if err != nil {
			return nil, err
		}
		req, err := c.newRequest(ctx, s, method, path, body)
		if err != nil {
			return nil, err
		}
		return s, c.send(req, reply)
	}
	s, err := try(nil)
	if s != nil && s.needsRefresh(err) {
		_, err = try(s)
	}
	return err
}

// send decodes a reply itself, because go-ovh drops the error code and lets the
// body override the status.
func (c *Client) send(req *http.Request, reply any) error {
	route := req.Method + " " + strings.TrimPrefix(req.URL.String(), c.endpoint)
	resp, err := c.http.Do(req)
	if err != nil { // After a redirect the URL is the server's text, so it is left out.
		return fmt.Errorf("calling OVHcloud at %s (%s): %w", c.endpoint, route, transport.UnwrapURLError(err))
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return fmt.Errorf("reading OVHcloud's reply to %s: %w", route, err)
	}
	if resp.StatusCode/100 != 2 {
		return c.refusal(route, resp, body)
	}
	body = bytes.TrimSpace(body)
	empty := len(body) == 0 || string(body) == "null"
	if empty && req.Method != http.MethodGet {
		return nil
	}
	if empty || json.Unmarshal(body, reply) != nil {
		return wait.Transient(fmt.Errorf("OVHcloud's reply to %s is not the expected JSON%s",
			route, c.queryNote(resp.Header)), 0)
	}
	return nil
}
