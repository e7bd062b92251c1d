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

	"terraform-provider-ensure/backends/internal/redact"
)

// Refusals that a retry does not fix. Each comes wrapped, with what to do next.
var (
	ErrCredentials  = errors.New("OVHcloud refused the credentials")
	ErrDenied       = errors.New("the OVHcloud credentials lack a permission")
	ErrExpired      = errors.New("the OVHcloud service has expired")
	ErrUnknownVRack = errors.New("this OVHcloud account has no such vRack")
)

const (
	statusExpired    = 460
	checkPermissions = "Check the IAM policies and access rules of these credentials"
)

// codesByMessage supplies the errorCode of a reply that has only a class and a message.
var codesByMessage = map[string]string{
	"this application key is invalid":   "INVALID_KEY",
	"invalid application key":           "INVALID_KEY",
	"invalid signature":                 "INVALID_SIGNATURE",
	"this credential does not exist":    "NOT_CREDENTIAL",
	"this credential is not valid":      "INVALID_CREDENTIAL",
	"query out of time":                 "QUERY_TIME_OUT",
	"this call has not been granted":    "NOT_GRANTED_CALL",
	"user not granted for this request": "FORBIDDEN",
}

// apiError is a reply that is neither a success nor a transient error.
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
	_ = json.Unmarshal(body, e) // If the body is not the API's, only the status is used.
	e.Code = cmp.Or(e.Code, codesByMessage[strings.ToLower(strings.TrimSuffix(e.Message, "."))])
	e.Message = c.sanitize(e.Message)
	missing := c.sanitize(strings.Trim(e.Details.Authentication+","+e.Details.IAM, ","))

	settings := c.refusedSettings(e)
	switch {
	case e.status == statusExpired:
		e.cause, e.advice = ErrExpired, "Renew the vRack or the member in the OVHcloud Control Panel, or remove the resource"
	case missing != "":
		e.cause, e.advice = ErrDenied, "Allow "+strings.ReplaceAll(missing, ",", " and ")+" in an IAM policy for these credentials"
	case e.Code == "NOT_GRANTED_CALL":
		e.cause, e.advice = ErrDenied, "Create a consumer_key whose access rules include "+route
	case e.Code == "FORBIDDEN":
		e.cause, e.advice = ErrDenied, "Allow this call in an IAM policy for these credentials. The provider's vRack guide lists the actions"
	case e.Code == "QUERY_TIME_OUT":
		e.cause, e.advice = ErrCredentials, "The time in the request's signature is too far from OVHcloud's. Check this machine's clock"
	case settings != "":
		e.cause, e.advice = ErrCredentials, "Check "+settings+", and that endpoint is the region that issued them"
	case e.status == http.StatusForbidden && strings.HasPrefix(route, http.MethodGet):
		// Any other 403 to a write may be a collision with a task. The caller finds out.
		e.cause, e.advice = ErrDenied, checkPermissions
	}
	return e
}

// refusedSettings names the credentials that a refusal is about, if it is.
func (c *Client) refusedSettings(e *apiError) string {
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

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.status == status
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

// explain describes a transient error for package transport.
func (c *Client) explain(header http.Header, body []byte) string {
	var e apiError
	_ = json.Unmarshal(body, &e) // Then there is no message.
	return strings.TrimSpace(c.sanitize(e.Message) + c.queryNote(header))
}

func (c *Client) queryNote(header http.Header) string {
	if id := c.sanitize(header.Get("X-Ovh-QueryID")); id != "" {
		return " (query ID " + id + ")"
	}
	return ""
}

// sanitize makes the server's text safe to show: short, on one line, and free
// of any credential that it echoes.
func (c *Client) sanitize(text string) string {
	secrets := []string{
		c.config.ApplicationKey, c.config.ApplicationSecret, c.config.ConsumerKey, c.config.ClientSecret, c.config.AccessToken,
	}
	if token := c.issuedToken.Load(); token != nil {
		secrets = append(secrets, *token)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, redact.New(secrets...).Text(text))
}
