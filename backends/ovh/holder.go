package ovh

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-ensure/backends/wait"
)

// Finding the holder needs permissions that attaching does not. So nothing here is
// an error: if a lookup fails or is slow, the holder is unknown.
const (
	holderRetryLimit = 5 * time.Second
	searchWidth      = 8
)

// askHolder returns the other vRack that the member's own API names, or "".
// Only projects and server interfaces have such a route.
func (c *Client) askHolder(ctx context.Context, ref Ref) string {
	route := ref.Kind.spec().holderRoute
	if route == "" {
		return ""
	}
	holder, err := wait.Retry(ctx, holderRetryLimit, func(ctx context.Context) (string, error) {
		var reply struct {
			ID    string `json:"id"`
			VRack string `json:"vrack"`
		}
		err := c.get(ctx, fmt.Sprintf(route, url.PathEscape(ref.Member)), &reply)
		if ref.Kind == CloudProject {
			return reply.ID, err
		}
		return reply.VRack, err
	})
	if err != nil || holder == ref.VRack || CheckVRack(holder) != nil {
		return ""
	}
	return holder
}

// searchHolder looks in the account's other vRacks for the one that the member
// is in, entering or leaving. It returns "" if it finds none.
func (c *Client) searchHolder(ctx context.Context, ref Ref) string {
	vracks, err := wait.Retry(ctx, holderRetryLimit, func(ctx context.Context) ([]string, error) {
		var names []string
		err := c.get(ctx, "/vrack", &names)
		return names, err
	})
	if err != nil {
		return ""
	}
	holders := make([]string, len(vracks))
	var group errgroup.Group
	group.SetLimit(searchWidth)
	for i, vrack := range vracks {
		if vrack == ref.VRack || CheckVRack(vrack) != nil {
			continue
		}
		group.Go(func() error {
			find := func(ctx context.Context) (Membership, error) { return c.find(ctx, ref.In(vrack)) }
			if _, err := wait.Retry(ctx, holderRetryLimit, find); err == nil {
				holders[i] = vrack
			}
			return nil
		})
	}
	_ = group.Wait() // No search returns an error.
	return cmp.Or(holders...)
}

// Holder returns the other vRack that the member is in, or "" if there is none
// or the API does not tell. With search, it goes through the account's vRacks
// when the member's own API names none.
func (c *Client) Holder(ctx context.Context, ref Ref, search bool) string {
	if holder := c.askHolder(ctx, ref); holder != "" || !search {
		return holder
	}
	return c.searchHolder(ctx, ref)
}
