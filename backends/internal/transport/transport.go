// Package transport holds the HTTP rules that every backend shares: credentials
// go to one host, replies are bounded, and transient errors are marked as such.
package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"terraform-provider-ensure/backends/wait"
)

const (
	maxReply = 32 << 20
	// requestTimeout turns a server that never answers into a transient error.
	requestTimeout = time.Minute
)

// ErrTooLarge refuses a reply past the limit.
var ErrTooLarge = errors.New("the server's reply is over the limit of 32 MiB")

// Guard is an [http.RoundTripper] that makes one attempt at each request. It
//
//   - refuses a request to anywhere but Origin, wherever a redirect or link led;
//   - reads each reply whole, so that a cut one fails here, and refuses one over 32 MiB;
//   - turns network faults, 408, 429, 5xx and HTML pages into errors marked by
//     wait.Transient, with the server's Retry-After.
//
// Every other reply is left to the caller. An error never quotes a header, a
// query or a page.
type Guard struct {
	Origin *url.URL // Only its scheme and host count.
	Next   http.RoundTripper
	// Streams, if set, picks the requests whose successful replies are endless,
	// such as watches. They are passed on unread.
	Streams func(*http.Request) bool
	// Explain, if set, describes the JSON body of a 408, 429 or 5xx for its error.
	Explain func(header http.Header, body []byte) string
	// Final, if set, picks the JSON bodies of a 5xx that the server would only repeat.
	// Those replies are left to the caller, as a 501 is.
	Final func(body []byte) bool
}

// RoundTrip implements [http.RoundTripper].
func (g *Guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if originOf(req.URL) != originOf(g.Origin) {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, fmt.Errorf("refusing to follow a redirect or link to %s: credentials go only to the configured %s",
			originOf(req.URL), originOf(g.Origin))
	}
	caller := req.Context()
	stream := g.Streams != nil && g.Streams(req)
	if !stream {
		ctx, cancel := context.WithTimeout(caller, requestTimeout)
		defer cancel()
		req = req.WithContext(ctx)
	}
	resp, err := g.Next.RoundTrip(req)
	if err != nil {
		return nil, Classify(caller, err)
	}
	if stream && resp.StatusCode == http.StatusOK && !isPage(resp) {
		return resp, nil
	}
	body, err := readReply(resp)
	if err != nil {
		return nil, Classify(caller, err)
	}
	if err := g.transientError(resp, body); err != nil {
		if resp.StatusCode == http.StatusTooManyRequests {
			return nil, wait.Throttled(err, RetryAfter(resp.Header))
		}
		return nil, wait.Transient(err, RetryAfter(resp.Header))
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func readReply(resp *http.Response) ([]byte, error) {
	defer func() { _ = resp.Body.Close() }()
	if resp.ContentLength > maxReply {
		return nil, ErrTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if len(body) > maxReply {
		return nil, ErrTooLarge
	}
	return body, err
}

func (g *Guard) transientError(resp *http.Response, body []byte) error {
	code := resp.StatusCode
	answer := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", code, http.StatusText(code)))
	switch {
	case code == http.StatusUnauthorized, code == http.StatusForbidden, code/100 == 3:
		return nil
	case isPage(resp) && len(body) > 0:
		// The reply is not from the API, but from something in front of it. Above all, its 404 is
		// not an object's absence.
		return errors.New(answer + " with an HTML page, not the API's JSON")
	case code != http.StatusRequestTimeout && code != http.StatusTooManyRequests && code/100 != 5:
		return nil
	case code == http.StatusNotImplemented, code/100 == 5 && g.Final != nil && g.Final(body):
		return nil
	}
	if g.Explain != nil {
		if why := g.Explain(resp.Header, body); why != "" {
			answer += ": " + why
		}
	}
	return errors.New(answer)
}

func isPage(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/html")
}

// Classify marks a failure to get a reply as transient, unless the caller gave
// up or another try must fail in the same way.
func Classify(caller context.Context, err error) error {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	refusedByPeer := isOp && op.Op == "remote error" // A TLS alert, such as for a client certificate.
	if caller.Err() != nil || IsCertificateError(err) || notTLS || refusedByPeer || isDNS && dns.IsNotFound || errors.Is(err, ErrTooLarge) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) { // Ours, which must not be taken for the caller's.
		err = errors.New("the server did not answer in time")
	}
	return wait.Transient(err, 0)
}

// RetryAfter returns the pause that a reply asks for, or 0.
func RetryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

func originOf(u *url.URL) string {
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}
