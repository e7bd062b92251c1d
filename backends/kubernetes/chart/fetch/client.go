package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

const maxRedirects = 10

// site is a source's own server, with the settings for it.
type site struct {
	origin string
	access Access
}

func (f *Fetcher) siteOf(source Source, address *url.URL) site {
	own, shared := source.Access, f.config.Hosts[address.Host]
	if !own.hasLogin() {
		own.Username = address.User.Username()
		own.Password, _ = address.User.Password()
	}
	if !own.hasLogin() {
		own.Username, own.Password, own.Token = shared.Username, shared.Password, shared.Token
	}
	if own.CertFile == "" && own.KeyFile == "" {
		own.CertFile, own.KeyFile = shared.CertFile, shared.KeyFile
	}
	own.CAFile, own.PlainHTTP = cmp.Or(own.CAFile, shared.CAFile), own.PlainHTTP || shared.PlainHTTP
	server := *address
	if server.Scheme == "oci" {
		server.Scheme = map[bool]string{false: "https", true: "http"}[own.PlainHTTP]
	}
	return site{originOf(&server), own}
}

func (a Access) hasLogin() bool { return a.Username != "" || a.Password != "" || a.Token != "" }

func originOf(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

// client makes the requests of one site, wherever its links and redirects lead.
type client struct {
	site
	config     Config
	transports memo[Access, *http.Transport]
	tokens     auth.Cache
}

func newClient(at site, config Config) (*client, error) {
	_, err := at.access.tls()
	return &client{site: at, config: config, tokens: auth.NewCache()}, err
}

func (a Access) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if a.CAFile != "" {
		text, err := os.ReadFile(a.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("the CA file %s has no PEM certificate", a.CAFile)
		}
	}
	if a.CertFile != "" || a.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// accessTo returns the settings for an address. Another host gets only its own.
func (c *client) accessTo(address *url.URL) Access {
	if originOf(address) == c.origin {
		return c.access
	}
	var other Access
	if address.Scheme == "https" || strings.HasPrefix(c.origin, "http:") {
		other = c.config.Hosts[address.Host]
	}
	other.CAFile = cmp.Or(other.CAFile, c.access.CAFile)
	return other
}

// http returns a client that logs in with each request, or one that leaves that to its caller.
func (c *client) http(logsIn bool) *http.Client {
	return &http.Client{Transport: sender{c, logsIn}, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Referer")
		if originOf(next.URL) != originOf(via[0].URL) {
			next.Header.Del("Authorization") // net/http would keep it for another port, or a subdomain.
			if next.Method != http.MethodGet {
				return fmt.Errorf("refusing to send a login on to %s", originOf(next.URL))
			}
		}
		switch {
		case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
			return fmt.Errorf("refusing a redirect from https to %s", originOf(next.URL))
		case len(via) > maxRedirects:
			return fmt.Errorf("the server redirected more than %d times", maxRedirects)
		}
		return nil
	}}
}

// sender makes one attempt at a request, and ends it if the server stops sending.
type sender struct {
	*client
	logsIn bool
}

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) {
	access := s.accessTo(req.URL)
	next, err := s.transports.get(req.Context(), access, func() (*http.Transport, error) {
		config, err := access.tls()
		return transport.NewHTTPTransport(config), err
	})
	if err != nil {
		return nil, err
	}
	w := watch(req.Context(), s.config.StallTimeout, req.URL.Host)
	req = req.Clone(w.ctx)
	if s.config.UserAgent != "" {
		req.Header.Set("User-Agent", s.config.UserAgent)
	}
	if s.logsIn && access.Token != "" {
		req.Header.Set("Authorization", "Bearer "+access.Token)
	} else if s.logsIn && access.hasLogin() {
		req.SetBasicAuth(access.Username, access.Password)
	}
	resp, err := next.RoundTrip(req)
	if err != nil {
		defer w.stop()
		return nil, w.explain(err)
	}
	w.body, resp.Body = resp.Body, w
	if code := resp.StatusCode; code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500 {
		_ = w.Close()
		return nil, wait.Transient(statusError(req.URL, code), transport.RetryAfter(resp.Header))
	}
	return resp, nil
}

// watchdog is a reply's body. It cancels the request when nothing has arrived for too long.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
	body   io.ReadCloser
}

func watch(ctx context.Context, limit time.Duration, host string) *watchdog {
	w := &watchdog{limit: limit}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(limit, func() { w.cancel(fmt.Errorf("the download stalled: %s sent nothing for %s", host, limit)) })
	return w
}

func (w *watchdog) Read(p []byte) (int, error) {
	w.timer.Reset(w.limit)
	n, err := w.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = w.explain(err)
	}
	return n, err
}

func (w *watchdog) Close() error {
	defer w.stop()
	return w.body.Close()
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

func (w *watchdog) explain(err error) error {
	switch {
	case w.ctx.Err() != nil:
		return context.Cause(w.ctx)
	case transport.IsCertificateError(err):
		return fmt.Errorf("%w. To trust the server, set repository_ca_file", err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return errors.New("the server does not use TLS")
	}
	return transport.Classify(w.ctx, err)
}

func statusError(address *url.URL, code int) error {
	hint := ""
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		hint = ". Check repository_username and repository_password, or the login for " + address.Host
	}
	return fmt.Errorf("%s answered %d %s%s", display(address), code, http.StatusText(code), hint)
}

// retry repeats a download while it fails for a temporary reason.
func retry[T any](ctx context.Context, c *client, try func(context.Context) (T, error)) (T, error) {
	return wait.Retry(ctx, c.config.Patience, func(ctx context.Context) (T, error) {
		result, err := try(ctx)
		return result, transport.UnwrapURLError(err)
	})
}

// get downloads a file. An archive is asked for as it is, so that nothing unzips it on the way.
func (c *client) get(ctx context.Context, address *url.URL, limit int64, isArchive bool) ([]byte, error) {
	return retry(ctx, c, func(ctx context.Context) ([]byte, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, err
		}
		if isArchive {
			req.Header.Set("Accept-Encoding", "identity")
		}
		resp, err := c.http(true).Do(req)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return nil, statusError(resp.Request.URL, resp.StatusCode)
		}
		if resp.ContentLength <= limit {
			if data, err := io.ReadAll(io.LimitReader(resp.Body, limit+1)); int64(len(data)) <= limit {
				return data, err
			}
		}
		return nil, fmt.Errorf("%s is over the limit of %d MiB", display(address), limit>>20)
	})
}
