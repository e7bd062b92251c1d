package transport_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

const limit = 32 << 20

type tripper func(*http.Request) (*http.Response, error)

func (f tripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// answering is a server with no network, whose headers are names and values in turn.
func answering(code int, body string, headers ...string) tripper {
	return func(*http.Request) (*http.Response, error) {
		resp := &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), ContentLength: -1}
		for i := 0; i < len(headers); i += 2 {
			resp.Header.Set(headers[i], headers[i+1])
		}
		return resp, nil
	}
}

const origin = "https://api.example"

func guard(t *testing.T, origin string, next http.RoundTripper) *transport.Guard {
	t.Helper()
	parsed, err := url.Parse(origin)
	if err != nil {
		t.Fatal(err)
	}
	return &transport.Guard{Origin: parsed, Next: next}
}

func get(ctx context.Context, g *transport.Guard, address string) (body string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	resp, err := g.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func TestOnlyTheOriginIsReached(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://api.example/v1?secret": true, "https://API.example:443/": true,
		"http://api.example/?secret": false, "http://api.example:443/": false, "https://api.example:8443/": false,
		"https://sub.api.example/": false, "https://api.example.other.example/": false,
		"https://api.example:secret@other.example/": false,
	} {
		reached := false
		_, err := get(t.Context(), guard(t, origin, tripper(func(r *http.Request) (*http.Response, error) {
			reached = true
			return answering(200, "{}")(r)
		})), address)
		if reached != allowed || (err == nil) != allowed || wait.IsTransient(err) || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: reached is %t, with %v", address, reached, err)
		}
	}
}

func TestRedirects(t *testing.T) {
	home, elsewhere := faults.Serve(t, http.NotFoundHandler()), faults.Serve(t, http.NotFoundHandler())
	client := http.Client{Transport: guard(t, home.URL, home.Client().Transport)}
	for to, allowed := range map[string]bool{home.URL: true, elsewhere.URL: false} {
		home.Once(faults.Any, faults.Redirect(307, to))
		resp, err := client.Get(home.URL + "/x")
		if err == nil {
			resp.Body.Close()
		}
		if (err == nil) != allowed || elsewhere.Count() > 0 {
			t.Errorf("to %s: %v, and %d requests went elsewhere", to, err, elsewhere.Count())
		}
	}
}

func TestWhichRepliesAreTransient(t *testing.T) {
	const json, html = "application/json", "Text/HTML; charset=utf-8"
	for contentType, codes := range map[string]map[int]bool{
		json: {200: false, 400: false, 401: false, 403: false, 404: false, 409: false, 408: true, 429: true, 500: true, 503: true},
		html: {200: true, 404: true, 502: true, 302: false, 401: false, 403: false},
	} {
		for code, transient := range codes {
			body, err := get(t.Context(), guard(t, origin, answering(code, "secret", "Content-Type", contentType)), origin)
			if transient && (!wait.IsTransient(err) || strings.Contains(err.Error(), "secret")) || !transient && body != "secret" {
				t.Errorf("%d %s: got %q, %v", code, contentType, body, err)
			}
			if wait.IsThrottled(err) != (code == 429) {
				t.Errorf("%d %s: throttled is %t", code, contentType, wait.IsThrottled(err))
			}
		}
	}
}

func TestExplain(t *testing.T) {
	g := guard(t, origin, answering(503, "etcd is electing"))
	g.Explain = func(_ http.Header, body []byte) string { return string(body) }
	if _, err := get(t.Context(), g, origin); err == nil || err.Error() != "the server answered 503 Service Unavailable: etcd is electing" {
		t.Errorf("got %v", err)
	}
}

func TestRetryAfter(t *testing.T) {
	// A bubble's clock starts at midnight on 1 January 2000.
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, "Sat, 01 Jan 2000 00:01:00 GMT": time.Minute,
		"": 0, "-5": 0, "soon": 0, "99999999999999999999": 0, "Fri, 31 Dec 1999 00:00:00 GMT": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			start, g := time.Now(), guard(t, origin, answering(429, "{}", "Retry-After", header))
			_, err := wait.Retry(t.Context(), time.Hour, func(ctx context.Context) (string, error) {
				defer func() { g.Next = answering(200, "{}") }()
				return get(ctx, g, origin)
			})
			if took := time.Since(start); err != nil || took < want || took > want+200*time.Millisecond {
				t.Errorf("%q: tried again after %s, with %v; want %s", header, took, err, want)
			}
		})
	}
}

func TestSizeLimit(t *testing.T) {
	over := strings.Repeat("x", limit+1)
	if body, err := get(t.Context(), guard(t, origin, answering(200, over[1:])), origin); err != nil || len(body) != limit {
		t.Errorf("at the limit: %d bytes, %v", len(body), err)
	}
	for name, handler := range map[string]http.HandlerFunc{
		"streamed":  func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, over) },
		"announced": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "40000000") },
		"compressed": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			// Parts that follow each other are one stream, and packing only one saves time.
			const partSize = 1 << 16
			var part bytes.Buffer
			packed := gzip.NewWriter(&part)
			_, _ = io.WriteString(packed, over[:partSize])
			_ = packed.Close()
			_, _ = w.Write(bytes.Repeat(part.Bytes(), limit/partSize+1))
		},
	} {
		server := httptest.NewServer(handler)
		_, err := get(t.Context(), guard(t, server.URL, server.Client().Transport), server.URL)
		if !errors.Is(err, transport.ErrTooLarge) || wait.IsTransient(err) {
			t.Errorf("%s: got %v", name, err)
		}
		server.Close()
	}
}

func TestNetworkFaults(t *testing.T) {
	cut := faults.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
	}))
	reset, plain := faults.Serve(t, http.NotFoundHandler()), faults.Serve(t, http.NotFoundHandler())
	reset.Always(faults.Any, faults.Reset())
	failing := func(err error) tripper { return func(*http.Request) (*http.Response, error) { return nil, err } }

	for name, test := range map[string]struct {
		address   string
		next      http.RoundTripper
		transient bool
	}{
		"cut reply":            {cut.URL, &http.Transport{}, true},
		"reset":                {reset.URL, &http.Transport{}, true},
		"resolver is down":     {origin, failing(&net.DNSError{IsTemporary: true}), true},
		"no such host":         {origin, failing(&net.DNSError{IsNotFound: true}), false},
		"TLS alert":            {origin, failing(&net.OpError{Op: "remote error", Err: errors.New("bad certificate")}), false},
		"unknown authority":    {faults.ServeTLS(t, http.NotFoundHandler()).URL, &http.Transport{}, false},
		"server speaks no TLS": {strings.Replace(plain.URL, "http", "https", 1), &http.Transport{}, false},
	} {
		if _, err := get(t.Context(), guard(t, test.address, test.next), test.address); err == nil || wait.IsTransient(err) != test.transient {
			t.Errorf("%s: got %v; want transient to be %t", name, err, test.transient)
		}
	}
}

func TestServerThatNeverAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guard(t, origin, tripper(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}))
		start := time.Now()
		// Not the caller's deadline, for which the advice would be a longer one.
		_, err := get(t.Context(), g, origin)
		if !wait.IsTransient(err) || errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %s", err, time.Since(start))
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := get(ctx, g, origin); wait.IsTransient(err) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("once the caller has given up: %v", err)
		}
	})
}

func TestStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guard(t, origin, tripper(func(r *http.Request) (*http.Response, error) {
			body, events := io.Pipe()
			time.AfterFunc(time.Hour, func() {
				_, _ = io.WriteString(events, "event")
				events.CloseWithError(r.Context().Err())
			})
			return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
		}))
		g.Streams = func(*http.Request) bool { return true }
		start := time.Now()
		resp, err := g.RoundTrip(httptest.NewRequest(http.MethodGet, origin, nil))
		if err != nil || time.Since(start) != 0 {
			t.Fatalf("got %v after %s", err, time.Since(start))
		}
		defer resp.Body.Close()
		if text, err := io.ReadAll(resp.Body); err != nil || string(text) != "event" {
			t.Errorf("got %q, %v", text, err)
		}

		g.Next = answering(200, "<html>", "Content-Type", "text/html")
		if _, err := get(t.Context(), g, origin); !wait.IsTransient(err) {
			t.Errorf("a page in place of a stream: %v", err)
		}
	})
}
