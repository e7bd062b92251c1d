package ovh

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

// readPatience is how long the API may fail on end before a read gives up.
const readPatience = 30 * time.Second

// Client calls the API of one OVHcloud account. It is safe for concurrent use.
type Client struct {
	config    Config
	endpoint  string
	http      *http.Client
	tokenHTTP *http.Client

	sessionTurn chan struct{} // Held to read or write session.
	session     *session
	issuedToken atomic.Pointer[string] // The session's, to keep out of errors.

	tasksMu sync.Mutex
	tasks   map[taskKey]task // The last sight of each task.
}

// NewClient checks the configuration and contacts nothing. It reads no ambient
// credentials: see [Config.WithAmbient].
func NewClient(config Config) (*Client, error) {
	return newClient(config, &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     30 * time.Second,
	})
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
		sessionTurn: make(chan struct{}, 1),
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
	if s != nil && s.outlived(err) {
		_, err = try(s)
	}
	return err
}

// send decodes a reply itself, because go-ovh drops the error code and lets the
// body override the status.
func (c *Client) send(req *http.Request, reply any) error {
	route := req.Method + " " + strings.TrimPrefix(req.URL.String(), c.endpoint)
	resp, err := c.http.Do(req)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // Without the URL, which after a redirect is the server's text.
	}
	if err != nil {
		return fmt.Errorf("calling OVHcloud at %s (%s): %w", c.endpoint, route, err)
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
		return wait.Transient(fmt.Errorf("OVHcloud's reply to %s is not the JSON that it should be%s",
			route, c.queryNote(resp.Header)), 0)
	}
	return nil
}
