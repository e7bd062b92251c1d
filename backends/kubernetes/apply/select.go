package apply

import (
	"context"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Selection asks for the objects of one kind.
type Selection struct {
	Of             object.Ref // With no name. With no namespace, it covers all.
	Labels, Fields string     // Selectors, as kubectl takes them.
}

// Select returns every object of a selection, or an error: never a part of them. A
// kind that the cluster does not serve is [api.ErrNotServed].
func (c *Client) Select(ctx context.Context, s Selection) ([]Found, error) {
	return wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) ([]Found, error) {
		k, err := c.API.ExactKind(ctx, s.Of)
		if err != nil {
			return nil, err
		}
		listing, err := c.API.ListWith(ctx, k, api.ListOptions{Namespace: s.Of.Namespace, Selector: s.Labels, FieldSelector: s.Fields})
		found := make([]Found, len(listing.Items))
		for i := range listing.Items {
			found[i].Object = &listing.Items[i]
		}
		return found, err
	})
}
