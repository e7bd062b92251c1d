package apply

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

// Identity tells one cluster from another. It is that of the namespace kube-system,
// which cannot be deleted. It is zero if the credentials may not read that.
type Identity struct {
	UID     string
	Created time.Time
}

// Identity asks the cluster once. Parallel callers share the request.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	return wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (Identity, error) {
		if err := c.identifying.Acquire(ctx, 1); err != nil {
			return Identity{}, err
		}
		defer c.identifying.Release(1)
		if c.identity != nil {
			return *c.identity, nil
		}
		found, err := c.API.GetNamespace(ctx, metav1.NamespaceSystem)
		switch {
		case err == nil:
			c.identity = &Identity{UID: string(found.GetUID()), Created: found.GetCreationTimestamp().Time}
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
			c.identity = &Identity{}
		default:
			return Identity{}, err
		}
		return *c.identity, nil
	})
}
