// Package api talks to a Kubernetes API server. It is the only Kubernetes package
// that speaks HTTP.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

// DefaultQPS is high on purpose. Terraform's parallelism already bounds the load,
// and the server's own flow control answers 429 if need be.
const DefaultQPS = 500

// Client is a connection to one cluster, shared by all resources.
type Client struct {
	rest   *rest.RESTClient
	server string
	plugin *execPlugin // Nil unless a command prints the credentials.

	kinds   kindCache
	columns columnCache
	watches watchTable
}

// New checks the configuration. It contacts nothing.
func New(c Config) (*Client, error) {
	config, err := c.rest()
	if err != nil {
		return nil, err
	}
	origin, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	config = dynamic.ConfigFor(config)
	config.UserAgent, config.WarningHandlerWithContext = c.UserAgent, rest.NoWarnings{}
	config.QPS = c.QPS
	if c.QPS <= 0 {
		config.QPS = DefaultQPS
	}
	config.Burst = max(1, int(2*config.QPS))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &transport.Guard{Origin: origin, Next: next, Streams: isWatch, Explain: statusMessage, Final: isFinal}
	})
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("check cluster_ca_certificate, client_certificate, client_key and exec: %w", err)
	}
	return &Client{rest: client, server: origin.Scheme + "://" + origin.Host, plugin: newExecPlugin(config)}, nil
}

// Server is the scheme and host that the client talks to.
func (c *Client) Server() string { return c.server }

func isWatch(req *http.Request) bool { return req.URL.Query().Get("watch") == "true" }

func statusMessage(_ http.Header, body []byte) string {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil {
		return ""
	}
	return status.Message
}

// request starts a request that is sent once: retrying is the waiter's job.
func (c *Client) request(method string) *rest.Request { return c.rest.Verb(method).MaxRetries(0) }

// reply is a successful answer.
type reply struct {
	body     []byte
	warnings []string
}

type limitKey struct{}

// WithLimit lets at most n of the requests that are made under a context be on their
// way at once. Watches do not count.
func WithLimit(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, limitKey{}, semaphore.NewWeighted(int64(n)))
}

// send returns the server's message whole. After a write it may quote secrets, which
// the caller must hide before it shortens the text.
func (c *Client) send(ctx context.Context, req *rest.Request) (reply, error) {
	if slots, limited := ctx.Value(limitKey{}).(*semaphore.Weighted); limited {
		if err := slots.Acquire(ctx, 1); err != nil {
			return reply{}, c.failure(err)
		}
		defer slots.Release(1)
	}
	result := req.Do(ctx)
	if c.plugin != nil && apierrors.IsUnauthorized(result.Error()) {
		// The 401 made client-go ask the plugin for a new token. The old one must not stay set.
		result = req.SetHeader("Authorization").Do(ctx)
	}
	if err := result.Error(); err != nil {
		return reply{}, c.failure(c.plugin.explain(ctx, transport.UnwrapURLError(err)))
	}
	var r reply
	r.body, _ = result.Raw()
	for _, w := range result.Warnings() {
		r.warnings = append(r.warnings, w.Text)
	}
	return r, nil
}

// read is send for a request that holds no secret, so that its error can be shortened.
func (c *Client) read(ctx context.Context, req *rest.Request) (reply, error) {
	r, err := c.send(ctx, req)
	return r, redact.Redactor{}.Error(err)
}

// proxyRefusal matches how net/http reports that a proxy refused the credentials.
// It has no error type for that.
var proxyRefusal = regexp.MustCompile(`(?i)^((proxy )?(authentication|authorization) ?required|unauthorized|forbidden)$|^socks connect .*authentication`)

// failure names the server that was reached, and the setting that may be wrong.
func (c *Client) failure(err error) error {
	hint := ""
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case wait.IsTransient(err) && proxyRefusal.MatchString(err.Error()), isStatus && status.ErrStatus.Code == http.StatusProxyAuthRequired:
		err = fmt.Errorf("the proxy refused the connection (%s)", err.Error()) // No longer transient.
		hint = ": check the user name and password in proxy_url, in the kubeconfig's proxy-url, or in HTTPS_PROXY"
	case apierrors.IsUnauthorized(err):
		hint = " (401): check token, client_certificate, exec or the user in config_path, in the provider's kubernetes block"
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), `"system:anonymous"`):
		hint = " (403): no credentials were accepted; set token, client_certificate, exec or a user in config_path, " +
			"in the provider's kubernetes block"
	case transport.IsCertificateError(err):
		hint = ": check host, cluster_ca_certificate and tls_server_name in the provider's kubernetes block"
	}
	return fmt.Errorf("kubernetes at %s: %w%s", c.server, err, hint)
}

func (r reply) object() (*unstructured.Unstructured, error) {
	o := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(r.body, &o.Object); err != nil || o.GetKind() == "" {
		return nil, wait.Transient(errors.New("kubernetes: the reply is not an API object"), 0)
	}
	return o, nil
}

func (c *Client) fetch(ctx context.Context, req *rest.Request) (*unstructured.Unstructured, error) {
	r, err := c.read(ctx, req)
	if err != nil {
		return nil, err
	}
	return r.object()
}

func (c *Client) collection(method string, k Kind, namespace string) *rest.Request {
	return c.request(method).AbsPath(apiPath(k.APIVersion)).
		NamespaceIfScoped(namespace, k.Namespaced && namespace != "").Resource(k.Resource)
}
