package bundle

import (
	"context"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/wait"
)

// webhookError says that the API server could not reach a webhook. It is not marked
// as transient, so that the bundle can go on, which may repair the webhook.
type webhookError struct{ text string }

func (e *webhookError) Error() string { return e.text }

func isWebhookDown(err error) bool { return is[*webhookError](err) }

// markWebhook goes by the text, as the server's answer is a plain 500.
func markWebhook(err error) error {
	if wait.IsTransient(err) && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for")) {
		return &webhookError{err.Error()}
	}
	return err
}

type liveObject = adopt.Object[apply.Live]

// webhookAware is a target whose verbs return a [webhookError].
type webhookAware struct{ *apply.Target }

func (w webhookAware) Find(ctx context.Context) (liveObject, error) {
	found, err := w.Target.Find(ctx)
	return found, markWebhook(err)
}

func (w webhookAware) Create(ctx context.Context, m adopt.Marker) (liveObject, error) {
	written, err := w.Target.Create(ctx, m)
	return written, markWebhook(err)
}

func (w webhookAware) Adopt(ctx context.Context, found liveObject, m adopt.Marker) (liveObject, error) {
	written, err := w.Target.Adopt(ctx, found, m)
	return written, markWebhook(err)
}

func (w webhookAware) Update(ctx context.Context, found liveObject, m adopt.Marker) (liveObject, error) {
	written, err := w.Target.Update(ctx, found, m)
	return written, markWebhook(err)
}

func (w webhookAware) Release(ctx context.Context, found liveObject) error {
	return markWebhook(w.Target.Release(ctx, found))
}

func (w webhookAware) Restore(ctx context.Context, found liveObject) error {
	return markWebhook(w.Target.Restore(ctx, found))
}

func (w webhookAware) Delete(ctx context.Context, found liveObject) error {
	return markWebhook(w.Target.Delete(ctx, found))
}
