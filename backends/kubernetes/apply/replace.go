package apply

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"terraform-provider-ensure/backends/adopt"
)

// CheckCreate asks the server, in a dry run, whether it would create the object once
// the current one is gone. Call it before a delete that is meant as a replacement.
func (t *Target) CheckCreate(ctx context.Context) error {
	_, err := t.post(ctx, adopt.Marker{}, true)
	// The current object has the name and any fixed port, and may be what fills the quota.
	if mayBeValid(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") {
		return nil
	}
	return err
}
