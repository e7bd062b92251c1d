package ovh

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

// Refusals that waiting does not mend. Each comes wrapped, with what to do next.
var (
	ErrCredentials  = errors.New("OVHcloud refused the credentials")
	ErrDenied       = errors.New("the OVHcloud credentials lack a right")
	ErrExpired      = errors.New("the OVHcloud service has expired")
	ErrUnknownVRack = errors.New("this OVHcloud account has no such vRack")
)

const (
	statusExpired = 460
	maxQuoted     = 300 // How much of the server's text an error repeats.
	minSecret     = 8   // A shorter credential is a placeholder, and would match ordinary words.
)

// apiError is a reply that is neither a success nor a passing fault.
type apiError struct {
	Message string `json:"message"`
	Code    string `json:"errorCode"`
	Details struct {
		IAM            string `json:"unauthorizedActionsByIAM"`
		Authentication string `json:"unauthorizedActionsByAuthentication"`
	} `json:"details"`

	route     string
	status    int
	queryNote string
	cause     error // One of this package's Err values, or nil.
	advice    string
}

func (e *apiError) Error() string {
	if e.cause == nil {
		return e.answer()
	}
	return fmt.Sprintf("%v: %s. %s", e.cause, e.answer(), e.advice)
}

func (e *apiError) Unwrap() error { return e.cause }

func (e *apiError) answer() string {
	text := fmt.Sprintf("%s answered %d", e.route, e.status)
	if e.Message != "" {
		text += fmt.Sprintf(" %q", e.Message)
	}
	return text + e.queryNote
}

func (c *Client) refusal(route string, resp *http.Response, body []byte) *apiError {
	e := &apiError{route: route, status: resp.StatusCode, queryNote: c.queryNote(resp.Header)}
	_ = json.Unmarshal(body, e) // The status speaks for a body that is not the API's.
	e.Message = c.printable(e.Message)
	missing := c.printable(strings.Trim(e.Details.Authentication+","+e.Details.IAM, ","))

	switch settings := c.blamedSettings(e); {
	case e.status == statusExpired:
		e.cause, e.advice = ErrExpired, "Renew the vRack or the member in the OVHcloud Control Panel, or remove the resource"
	case missing != "":
		e.cause, e.advice = ErrDenied, "Allow "+strings.ReplaceAll(missing, ",", " and ")+" in an IAM policy for this identity"
	case e.Code == "NOT_GRANTED_CALL":
		e.cause, e.advice = ErrDenied, "Make a consumer_key whose access rules include "+route
	case settings != "":
		e.cause, e.advice = ErrCredentials, "Check "+settings+", and that endpoint is the region that issued them"
	case e.status == http.StatusForbidden && (e.Code == "FORBIDDEN" || strings.HasPrefix(route, http.MethodGet)):
		// A bare 403 to a write may only be a collision with another task.
		e.cause, e.advice = ErrDenied, "Check the IAM policies and access rules of this identity"
	}
	return e
}

// blamedSettings names the credentials that a refusal is about, if it is.
func (c *Client) blamedSettings(e *apiError) string {
	switch {
	case e.Code == "INVALID_KEY":
		return "application_key (or OVH_APPLICATION_KEY)"
	case e.Code == "INVALID_SIGNATURE":
		return "application_secret (or OVH_APPLICATION_SECRET)"
	case e.Code == "NOT_CREDENTIAL", e.Code == "INVALID_CREDENTIAL":
		return "consumer_key (or OVH_CONSUMER_KEY)"
	case e.status != http.StatusUnauthorized:
		return ""
	case c.config.ApplicationKey != "":
		return "application_key, application_secret and consumer_key (or their OVH_ variables)"
	case c.config.ClientID != "":
		return "client_id and client_secret (or their OVH_ variables)"
	}
	return "access_token (or OVH_ACCESS_TOKEN)"
}

// as404 returns the API's own 404, or nil. It may mean an unknown object,
// service or route: callers must find out which.
func as404(err error) *apiError {
	if e, ok := errors.AsType[*apiError](err); ok && e.status == http.StatusNotFound && e.Message != "" {
		return e
	}
	return nil
}

// because returns the same answer with a cause that the caller has worked out.
func (e apiError) because(cause error, advice string) *apiError {
	e.cause, e.advice = cause, advice
	return &e
}

// mayBeCollision reports whether a write could have been refused for a
// membership or a task. The API documents no status for that.
func mayBeCollision(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.cause == nil && slices.Contains(
		[]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusConflict}, e.status)
}

// explain words a passing fault for package transport.
func (c *Client) explain(header http.Header, body []byte) string {
	var e apiError
	_ = json.Unmarshal(body, &e) // Then there is no message.
	return strings.TrimSpace(c.printable(e.Message) + c.queryNote(header))
}

func (c *Client) queryNote(header http.Header) string {
	if id := c.printable(header.Get("X-Ovh-QueryID")); id != "" {
		return " (query ID " + id + ")"
	}
	return ""
}

// printable makes the server's text safe to show: short, on one line, and free
// of any credential that it echoes.
func (c *Client) printable(text string) string {
	secrets := []string{
		c.config.ApplicationKey, c.config.ApplicationSecret, c.config.ConsumerKey, c.config.ClientSecret, c.config.AccessToken,
	}
	if token := c.issuedToken.Load(); token != nil {
		secrets = append(secrets, *token)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", maxQuoted, text))
}
