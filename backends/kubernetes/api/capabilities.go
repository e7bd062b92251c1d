package api

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Version returns the server's version.
func (c *Client) Version(ctx context.Context) (version.Info, error) {
	var info version.Info
	err := c.discover(ctx, "/version", &info)
	return info, err
}

// ServedKinds returns the kinds of each API version, with those of its subresources.
// An extension's API that does not answer is listed with no kinds, since a broken
// metrics server must not stop every other request.
func (c *Client) ServedKinds(ctx context.Context) (map[string][]string, error) {
	groups, err := c.groups(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	served := map[string][]string{}
	var asking errgroup.Group
	asking.SetLimit(parallelGroups)
	for _, apiVersion := range slices.Concat(slices.Collect(maps.Values(groups))...) {
		asking.Go(func() error {
			var list metav1.APIResourceList
			err := c.discover(ctx, apiPath(apiVersion), &list)
			if err != nil && (ctx.Err() != nil || !(object.Ref{APIVersion: apiVersion}).IsCustom()) {
				return err
			}
			var kinds []string
			for _, r := range list.APIResources {
				kinds = append(kinds, r.Kind)
			}
			mu.Lock()
			defer mu.Unlock()
			served[apiVersion] = kinds
			return nil
		})
	}
	err = asking.Wait()
	return served, err
}
