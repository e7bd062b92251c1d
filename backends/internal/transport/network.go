package transport

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// ReadRetryLimit is how long a read is retried while it fails continuously.
const ReadRetryLimit = 30 * time.Second

// NewHTTPTransport returns the connection pool for one server. It uses the
// environment's proxy. A nil tlsConfig trusts the system's certificates.
func NewHTTPTransport(tlsConfig *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second,
	}
}

// UnwrapURLError removes the wrapper in which an HTTP client quotes the whole URL.
func UnwrapURLError(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// IsCertificateError reports whether the server's certificate was not trusted.
func IsCertificateError(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}
