// Package kubernetes is the backend for any Kubernetes object. It holds the verbs.
// What they decide is worked out in its internal packages, of which only api needs
// a cluster.
package apply

import (
	"context"
	"fmt"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/cascade"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Client is a connection to one cluster, shared by all resources.
type Client struct {
	api *api.Client
	run *cascade.Run
}

// NewClient checks the configuration. It contacts nothing.
func NewClient(c api.Config) (*Client, error) {
	client, err := api.New(c)
	if err != nil {
		return nil, fmt.Errorf("kubernetes: %w", err)
	}
	return &Client{api: client, run: cascade.NewRun(reader{client})}, nil
}

// API returns the connection itself, for package bundle. Its type is internal, and
// may change in any release.
func (c *Client) API() *api.Client { return c.api }

// List returns the objects of a kind that a label selector picks, in one
// namespace or, if that is empty, in all.
func (c *Client) List(ctx context.Context, of object.Ref, selector string) ([]object.Ref, error) {
	return wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) ([]object.Ref, error) {
		k, err := c.api.ExactKind(ctx, of)
		if err != nil {
			return nil, err
		}
		listing, err := c.api.ListWith(ctx, k, api.ListOptions{Namespace: of.Namespace, Selector: selector, MetadataOnly: true})
		refs := make([]object.Ref, len(listing.Items))
		for i, item := range listing.Items {
			refs[i] = object.RefOf(item.Object)
		}
		return refs, err
	})
}

// PreferredVersion returns the API version in which the cluster prefers a kind.
func (c *Client) PreferredVersion(ctx context.Context, group, kindName string) (string, error) {
	return c.api.PreferredVersion(ctx, group, kindName)
}
