package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

// ErrDenied is in the error for a 401 or a 403.
var ErrDenied = errors.New("access denied")

// apiError is a refusal by Norman or by Kubernetes.
type apiError struct {
	status  int
	message string
	// fromAPI is false for a body that is not the API's, such as an ingress's
	// 404, which says nothing about any object.
	fromAPI bool
}

func (c *Client) parseError(status int, body []byte) *apiError {
	var reply struct{ Type, Kind, Message, FieldName string }
	_ = json.Unmarshal(body, &reply) // Any other body is left unquoted.
	message := reply.Message
	if reply.FieldName != "" {
		message = reply.FieldName + ": " + message
	}
	_, tokenSecret, _ := strings.Cut(c.config.TokenKey, ":")
	message = redact.New(c.config.TokenKey, tokenSecret, c.config.SecretKey).Text(message)
	return &apiError{status: status, message: message, fromAPI: reply.Type == "error" || reply.Kind == "Status"}
}

func (e *apiError) Error() string {
	text := fmt.Sprintf("Rancher answered %d %s", e.status, http.StatusText(e.status))
	switch {
	case e.message != "":
		return text + ": " + e.message
	case !e.fromAPI:
		return text + ", but the reply is not from its API"
	}
	return text
}

func (e *apiError) Is(target error) bool {
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return target == ErrDenied
	case http.StatusNotFound:
		return target == wait.ErrNotFound && e.fromAPI
	case http.StatusConflict:
		return target == adopt.ErrConflict
	}
	return false
}

// HasStatus reports whether the server answered with this status.
func HasStatus(err error, status int) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.status == status
}

// explain names the setting behind a failed request.
func (c *Client) explain(err error) error {
	err = transport.UnwrapURLError(err)
	_, answered := errors.AsType[*apiError](err)
	switch {
	case HasStatus(err, http.StatusUnauthorized) && c.config.TokenKey != "":
		return fmt.Errorf("%w. Check the rancher block's token_key (RANCHER_TOKEN_KEY): it may be wrong, expired or "+
			"scoped to one cluster", err)
	case HasStatus(err, http.StatusUnauthorized):
		return fmt.Errorf("%w. Check the rancher block's access_key (RANCHER_ACCESS_KEY) and secret_key (RANCHER_SECRET_KEY)", err)
	case transport.IsCertificateError(err):
		return fmt.Errorf("reaching Rancher at %s: %w. Set its CA certificate in the rancher block's ca_certs (RANCHER_CA_CERTS)", c.origin, err)
	case err != nil && !answered:
		return fmt.Errorf("reaching Rancher at %s: %w", c.origin, err)
	}
	return err
}

// NotAbsence is for a 404 about something other than the object being looked for.
// It must not be taken for that object's absence.
func NotAbsence(err error) error {
	if errors.Is(err, wait.ErrNotFound) {
		return errors.New(err.Error())
	}
	return err
}
