package ovhtest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // OVHcloud's request signature is SHA-1.
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// signatureWindow is how far a signed timestamp may be from the API's clock.
	signatureWindow = 3 * time.Minute
	tokenLifetime   = time.Hour
)

// authenticate returns the refusal for a request with bad credentials, or nil.
func (s *Simulator) authenticate(c call) *reply {
	if token, ok := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer "); ok {
		if s.revoked || token != AccessToken && !time.Now().Before(s.tokens[token]) {
			return failure(http.StatusUnauthorized, "Client::Unauthorized", "Invalid or expired token")
		}
		return nil
	}
	timestamp, err := strconv.ParseInt(c.Header.Get("X-Ovh-Timestamp"), 10, 64)
	switch key := c.Header.Get("X-Ovh-Application"); {
	case key == "":
		return failure(http.StatusUnauthorized, "Client::Unauthorized", "You must login first")
	case key != ApplicationKey:
		return coded(http.StatusForbidden, "INVALID_KEY", "This application key is invalid")
	case c.Header.Get("X-Ovh-Consumer") != ConsumerKey:
		return coded(http.StatusForbidden, "NOT_CREDENTIAL", "This credential does not exist")
	case s.revoked:
		return coded(http.StatusForbidden, "INVALID_CREDENTIAL", "This credential is not valid")
	case err != nil || s.now().Sub(time.Unix(timestamp, 0)).Abs() > signatureWindow:
		return coded(http.StatusBadRequest, "QUERY_TIME_OUT", "Query out of time")
	case c.Header.Get("X-Ovh-Signature") != signature(c):
		return coded(http.StatusBadRequest, "INVALID_SIGNATURE", "Invalid signature")
	}
	route := c.Method + " " + strings.TrimPrefix(c.URL.Path, apiRoot)
	for _, denied := range s.deniedCall {
		if strings.HasPrefix(route, denied) {
			return coded(http.StatusForbidden, "NOT_GRANTED_CALL", "This call has not been granted")
		}
	}
	return nil
}

// signature covers the URL that the client called. A proxy in front must keep
// the Host header or pass it on as X-Forwarded-Host.
func signature(c call) string {
	scheme := "http"
	if c.TLS != nil {
		scheme = "https"
	}
	target := cmp.Or(c.Header.Get("X-Forwarded-Proto"), scheme) + "://" +
		cmp.Or(c.Header.Get("X-Forwarded-Host"), c.Host) + c.URL.RequestURI()
	signed := strings.Join([]string{
		ApplicationSecret, ConsumerKey, c.Method, target, string(c.body), c.Header.Get("X-Ovh-Timestamp"),
	}, "+")
	return fmt.Sprintf("$1$%x", sha1.Sum([]byte(signed))) //nolint:gosec // See the import.
}

// authorize returns IAM's refusal if any of the actions is denied, or nil.
func (s *Simulator) authorize(actions ...string) *reply {
	var missing []string
	for _, action := range actions {
		if s.denied[action] {
			missing = append(missing, action)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return &reply{http.StatusForbidden, errorBody{
		Class:   "Client::Forbidden",
		Message: "User not granted for this request",
		Details: map[string]string{"unauthorizedActionsByIAM": strings.Join(missing, ",")},
	}}
}

func (s *Simulator) now() time.Time { return time.Now().Add(s.opts.ClockSkew) }

func (s *Simulator) serverTime(call) *reply { return success(s.now().Unix()) }

// issueToken is the OAuth2 client credentials grant.
func (s *Simulator) issueToken(c call) *reply {
	form, err := url.ParseQuery(string(c.body))
	id, secret, inHeader := c.BasicAuth()
	if !inHeader {
		id, secret = form.Get("client_id"), form.Get("client_secret")
	}
	switch {
	case err != nil || form.Get("grant_type") != "client_credentials":
		return &reply{http.StatusBadRequest, map[string]string{"error": "unsupported_grant_type"}}
	case s.revoked || id != ClientID || secret != ClientSecret:
		return &reply{http.StatusUnauthorized, map[string]string{"error": "invalid_client"}}
	case form.Get("scope") != "all":
		return &reply{http.StatusBadRequest, map[string]string{"error": "invalid_scope"}}
	}
	token := "ovhtest-issued-" + rand.Text()
	s.tokens[token] = time.Now().Add(tokenLifetime)
	return success(map[string]any{
		"access_token": token, "token_type": "Bearer", "scope": "all", "expires_in": int(tokenLifetime.Seconds()),
	})
}
