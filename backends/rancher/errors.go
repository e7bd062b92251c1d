package rancher

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

var (
	// ErrDenied is in the error for a 401 or a 403.
	ErrDenied = errors.New("access denied")
	// ErrUnsupported is in the error for a cluster that cannot be backed up.
	// Nothing has been written.
	ErrUnsupported = errors.New("the cluster cannot be backed up")
	// ErrRetired says that an RKE1 backup was looked for in a Rancher that no
	// longer has them. That is not proof that the backup's file is gone.
	ErrRetired = errors.New("this Rancher has no etcdBackup type, which left with RKE1 in Rancher 2.12")
)

// FailedError says that a backup ended without a good file for every node.
type FailedError struct {
	Reason string // In Rancher's words, where it gave any.
}

func (e *FailedError) Error() string { return "the backup failed: " + e.Reason }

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
	for _, secret := range []string{c.config.TokenKey, c.config.SecretKey} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "(hidden)")
		}
	}
	return &apiError{status: status, message: clip(message), fromAPI: reply.Type == "error" || reply.Kind == "Status"}
}

func (e *apiError) Error() string {
	text := fmt.Sprintf("Rancher answered %d %s", e.status, http.StatusText(e.status))
	switch {
	case e.message != "":
		return text + ": " + e.message
	case !e.fromAPI:
		return text + ", but not in the API's words"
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

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.status == status
}

// explain names the setting behind a failed request.
func (c *Client) explain(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, answered := errors.AsType[*apiError](err)
	switch {
	case hasStatus(err, http.StatusUnauthorized) && c.config.TokenKey != "":
		return fmt.Errorf("%w. Check the rancher block's token_key (RANCHER_TOKEN_KEY): it may be wrong, expired or "+
			"scoped to one cluster", err)
	case hasStatus(err, http.StatusUnauthorized):
		return fmt.Errorf("%w. Check the rancher block's access_key (RANCHER_ACCESS_KEY) and secret_key (RANCHER_SECRET_KEY)", err)
	case badCertificate:
		return fmt.Errorf("reaching Rancher at %s: %w. Give its CA in the rancher block's ca_certs (RANCHER_CA_CERTS)", c.origin, err)
	case err != nil && !answered:
		return fmt.Errorf("reaching Rancher at %s: %w", c.origin, err)
	}
	return err
}

// notYetError puts off a write. As a conflict, it makes package adopt look again
// after a pause, and it is what a time-out then reports.
type notYetError string

func (e notYetError) Error() string        { return string(e) }
func (e notYetError) Is(target error) bool { return target == adopt.ErrConflict }

// goneIsConflict is for writes to an object that was there a moment ago.
func goneIsConflict(err error) error {
	if errors.Is(err, wait.ErrNotFound) {
		return fmt.Errorf("the backup has %w", adopt.ErrConflict)
	}
	return err
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// clip bounds a message from the server.
func clip(text string) string {
	const limit = 1000
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

// notAbsence is for a 404 about something other than the backup, which must not
// pass for the backup's own.
func notAbsence(err error) error {
	if errors.Is(err, wait.ErrNotFound) {
		return errors.New(err.Error())
	}
	return err
}

// errNotTheBackup is a successful reply with the wrong thing in it. After a
// write, the outcome is unknown.
var errNotTheBackup = wait.Transient(errors.New("the server's reply does not describe the backup"), 0)
