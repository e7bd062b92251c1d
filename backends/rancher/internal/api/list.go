package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"terraform-provider-ensure/backends/wait"
)

const maxPages = 1000

var errEndless = fmt.Errorf("the list is longer than the limit of %d pages", maxPages)

// ListNorman reads every page of a cluster's items under /v3. An item may come
// twice, as Norman starts again if the one that marks a page is deleted.
func ListNorman[T any](ctx context.Context, c *Client, path, clusterID string) ([]T, error) {
	var all []T
	query := url.Values{"clusterId": {clusterID}}
	for range maxPages {
		var page struct {
			Data       []T
			Pagination struct{ Next string }
		}
		if err := c.Get(ctx, path+"?"+query.Encode(), &page); err != nil {
			return nil, NotAbsence(err)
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

// ListKube reads every page of a Kubernetes collection.
func ListKube[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	var all []T
	query.Set("limit", "200")
	for range maxPages {
		var page struct {
			Items    []T
			Metadata struct{ Continue string }
		}
		err := c.Get(ctx, path+"?"+query.Encode(), &page)
		switch {
		case HasStatus(err, http.StatusGone): // The continue token expired.
			return nil, wait.Transient(err, 0)
		case err != nil:
			return nil, NotAbsence(err)
		}
		all = append(all, page.Items...)
		if page.Metadata.Continue == "" {
			return all, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
	return nil, errEndless
}
