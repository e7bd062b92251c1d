package rancher

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

// Finished returns the cluster's finished backups, by name. Snapshots that
// nobody asked for by name, such as scheduled RKE2 ones, are not among them.
func (c *Client) Finished(ctx context.Context, clusterID string) ([]Ref, error) {
	return wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) ([]Ref, error) {
		target, err := c.cluster(ctx, clusterID)
		if err != nil {
			return nil, err
		}
		offered, err := c.mechanisms(ctx, target)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, m := range offered {
			h := &handle{client: c, ref: Ref{ClusterID: clusterID}, cluster: target}
			finished, err := h.using(m).finished(ctx)
			if err != nil {
				return nil, err
			}
			names = append(names, finished...)
		}
		slices.Sort(names)
		var refs []Ref
		for _, name := range slices.Compact(names) {
			if ref, err := NewRef(clusterID, name); err == nil {
				refs = append(refs, ref)
			}
		}
		return refs, nil
	})
}

// finishedAmong checks each of the named backups.
func (h *handle) finishedAmong(ctx context.Context, m Mechanism, names []string) ([]string, error) {
	var finished []string
	for _, name := range names {
		one := &handle{client: h.client, ref: Ref{h.ref.ClusterID, name}, cluster: h.cluster}
		found, err := one.using(m).find(ctx)
		switch {
		case errors.Is(err, wait.ErrNotFound), errors.Is(err, errOtherCluster):
		case err != nil:
			return nil, err
		case found.Value.Progress == Finished && !found.Deleting:
			finished = append(finished, name)
		}
	}
	return finished, nil
}
