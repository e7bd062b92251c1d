package faults

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// TB is the part of testing.TB that this package needs.
type TB interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Skipped() bool
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Proxy is an Injector on a loopback port of its own, closed when the test
// ends. Parallel tests each put one in front of a shared backend.
//
// The backend sees the Host that the client sent, so the links that it writes
// and the signatures that it checks name the proxy. Headers pass through;
// client certificates cannot.
type Proxy struct {
	*Injector

	URL    string
	CACert []byte // PEM; empty without TLS.

	server *httptest.Server
}

// Serve puts a plain HTTP proxy in front of a handler in this process.
func Serve(t TB, backend http.Handler) *Proxy { return listen(t, backend, false) }

// ServeTLS is Serve over TLS.
func ServeTLS(t TB, backend http.Handler) *Proxy { return listen(t, backend, true) }

// NewTLSProxy puts a TLS proxy in front of the server at target, which is
// checked against the PEM certificate targetCA if it speaks TLS.
func NewTLSProxy(t TB, target string, targetCA []byte) *Proxy {
	t.Helper()
	return listen(t, forward(t, target, targetCA), true)
}

// Client returns a client that trusts the proxy.
func (p *Proxy) Client() *http.Client { return p.server.Client() }

// Close cuts open requests and frees the port, so that connections are refused.
func (p *Proxy) Close() {
	p.Down()
	p.server.CloseClientConnections()
	p.server.Close()
}

func listen(t TB, backend http.Handler, secure bool) *Proxy {
	p := &Proxy{Injector: New(t, backend)}
	p.server = httptest.NewUnstartedServer(p.Injector)
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		p.server.StartTLS()
		p.CACert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	} else {
		p.server.Start()
	}
	p.URL = p.server.URL
	t.Cleanup(p.Close)
	return p
}

func forward(t TB, target string, ca []byte) http.Handler {
	t.Helper()
	backend, err := url.Parse(target)
	if err != nil {
		t.Fatalf("starting a proxy: %v", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 32,
	}
	t.Cleanup(transport.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = backend.Scheme, backend.Host
			r.SetXForwarded()
		},
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		// A backend that is down should look down, not like a gateway's 502.
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) { Reset()(w, r, nil) },
	}
}
