package rancher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"terraform-provider-ensure/backends/wait"
)

const (
	listPatience = 30 * time.Second
	maxPages     = 1000
)

var errEndless = fmt.Errorf("the list goes on past the limit of %d pages", maxPages)

// Finished returns the cluster's finished backups, by name. Snapshots that
// nobody asked for by name, such as scheduled RKE2 ones, are not among them.
func (c *Client) Finished(ctx context.Context, clusterID string) ([]Ref, error) {
	return wait.Retry(ctx, listPatience, func(ctx context.Context) ([]Ref, error) {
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

// finishedAmong judges each of the named backups.
func (h *handle) finishedAmong(ctx context.Context, m Mechanism, names []string) ([]string, error) {
	var finished []string
	for _, name := range names {
		one := &handle{client: h.client, ref: Ref{h.ref.ClusterID, name}, cluster: h.cluster}
		switch found, err := one.using(m).find(ctx); {
		case errors.Is(err, wait.ErrNotFound), errors.Is(err, errOtherCluster):
		case err != nil:
			return nil, err
		case found.Value.Progress == Finished && !found.Deleting:
			finished = append(finished, name)
		}
	}
	return finished, nil
}

// listNorman reads every page of a cluster's items under /v3. An item may come
// twice, as Norman starts again if the one that marks a page is deleted.
func listNorman[T any](ctx context.Context, c *Client, path, clusterID string) ([]T, error) {
	var all []T
	query := url.Values{"clusterId": {clusterID}}
	for range maxPages {
		var page struct {
			Data       []T
			Pagination struct{ Next string }
		}
		if err := c.get(ctx, path+"?"+query.Encode(), &page); err != nil {
			return nil, notAbsence(err)
		}
		all = append(all, page.Data...)
		if page.Pagination.Next == "" {
			return all, nil
		}
		// Only the marker is taken from the link, whose host may be anything.
		next, err := url.Parse(page.Pagination.Next)
		if err != nil || next.Query().Get("marker") == "" {
			return nil, errors.New("the link to the list's next page has no marker")
		}
		query.Set("marker", next.Query().Get("marker"))
	}
	return nil, errEndless
}

// listKube reads every page of a Kubernetes collection.
func listKube[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	var all []T
	query.Set("limit", "200")
	for range maxPages {
		var page struct {
			Items    []T
			Metadata struct{ Continue string }
		}
		switch err := c.get(ctx, path+"?"+query.Encode(), &page); {
		case hasStatus(err, http.StatusGone): // The continue token expired.
			return nil, wait.Transient(err, 0)
		case err != nil:
			return nil, notAbsence(err)
		}
		all = append(all, page.Items...)
		if page.Metadata.Continue == "" {
			return all, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
	return nil, errEndless
}
