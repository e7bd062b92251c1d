package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Cluster is what rendering reads.
type Cluster interface {
	Capabilities(ctx context.Context) (Capabilities, error)
	// Lookup returns an object, or nil if it is definitely absent. With no name it
	// returns a list. It ignores the namespace for a kind that has none.
	Lookup(ctx context.Context, ref object.Ref) (map[string]any, error)
}

// Capabilities is what a template sees as .Capabilities.
type Capabilities struct {
	Version, Major, Minor string   // Of Kubernetes: "v1.34.3", "1" and "34".
	APIVersions           []string // Both "apps/v1" and "apps/v1/Deployment".
}

// ClusterOf returns the cluster of a client. It remembers nothing, since another
// resource may add a CRD at any moment.
func ClusterOf(client *api.Client) Cluster { return liveCluster{client} }

type liveCluster struct{ client *api.Client }

func (c liveCluster) Capabilities(ctx context.Context) (Capabilities, error) {
	version, err := wait.Retry(ctx, transport.ReadRetryLimit, c.client.Version)
	if err != nil {
		return Capabilities{}, fmt.Errorf("reading the version of Kubernetes: %w", err)
	}
	served, err := wait.Retry(ctx, transport.ReadRetryLimit, c.client.ServedKinds)
	if err != nil {
		return Capabilities{}, fmt.Errorf("reading which kinds the cluster has: %w", err)
	}
	var names []string
	for apiVersion, kinds := range served {
		names = append(names, apiVersion)
		for _, kind := range kinds {
			names = append(names, apiVersion+"/"+kind)
		}
	}
	slices.Sort(names)
	return Capabilities{version.GitVersion, version.Major, version.Minor, slices.Compact(names)}, nil
}

func (c liveCluster) Lookup(ctx context.Context, ref object.Ref) (map[string]any, error) {
	found, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (map[string]any, error) { return c.read(ctx, ref) })
	if errors.Is(err, wait.ErrNotFound) || errors.Is(err, api.ErrNotServed) {
		return nil, nil
	}
	return found, err
}

func (c liveCluster) read(ctx context.Context, ref object.Ref) (map[string]any, error) {
	kind, err := c.client.ExactKind(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case ref.Name == "":
		listed, err := c.client.List(ctx, kind, ref.Namespace, "")
		items := make([]any, len(listed))
		for i, item := range listed {
			items[i] = item.Object
		}
		return map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind + "List", "metadata": map[string]any{}, "items": items}, err
	case kind.Namespaced && ref.Namespace == "": // Helm finds nothing either.
		return nil, wait.ErrNotFound
	}
	found, err := c.client.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return found.Object, nil
}
