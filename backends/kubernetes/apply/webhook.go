package apply

import (
	"fmt"
	"regexp"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/refusal"
	"terraform-provider-ensure/backends/wait"
)

// WebhookError says that the API server could not reach a webhook. It is not marked as
// transient, so that the caller can go on with other work, which may repair the webhook.
type WebhookError struct{ Text string }

func (e *WebhookError) Error() string { return e.Text }

// MarkWebhook returns a [WebhookError] in place of a transient error that is one.
func MarkWebhook(err error) error {
	if wait.IsTransient(err) && refusal.IsWebhookDown(err) {
		return &WebhookError{err.Error()}
	}
	return err
}

var namedWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)"|admission webhook "([^"]+)" denied`)

// WebhookIn returns the admission webhook that the server names as the cause of an error,
// or "", and whether that could not be reached.
func WebhookIn(err error) (name string, down bool) {
	if m := namedWebhook.FindStringSubmatch(fmt.Sprint(err)); m != nil {
		return m[1] + m[2], m[1] != ""
	}
	return "", false
}
