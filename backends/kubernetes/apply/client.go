// Package apply brings one Kubernetes object to what a resource wants. There are four
// calls, and all that passes between them is a value:
//
//	Observe  reads an object, and returns a [Live].
//	Plan     works out a [Change] for an [Item]. It sends only dry runs.
//	Execute  sends a Change, on condition that the object is as it was observed.
//	Await    waits until the object is ready.
//
// Whether an object may be adopted or deleted is for package adopt to say. [Backend]
// puts these calls under it.
package apply

import (
	"fmt"

	"golang.org/x/sync/semaphore"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/cascade"
)

// Client is a connection to one cluster, shared by all resources.
type Client struct {
	API   *api.Client
	guard *cascade.Guard

	identifying *semaphore.Weighted // It guards identity, which is nil until it is known.
	identity    *Identity
}

// NewClient checks the configuration. It contacts nothing.
func NewClient(c api.Config) (*Client, error) {
	client, err := api.New(c)
	if err != nil {
		return nil, fmt.Errorf("kubernetes: %w", err)
	}
	return &Client{API: client, guard: cascade.NewGuard(reader{client}), identifying: semaphore.NewWeighted(1)}, nil
}
