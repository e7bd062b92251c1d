package apply

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// prefetched is what a list said of one object.
type prefetched struct {
	object *unstructured.Unstructured // Nil if it is absent.
}

// Prefetch reads the targets' objects with one list for each kind and namespace. The
// next Find of each target then needs no request. Where a list fails, is forbidden
// or would cost more than it saves, the targets read one by one as usual.
func (c *Client) Prefetch(ctx context.Context, targets []*Target) {
	const fewest, parallel = 3, 8
	collections := map[object.Ref][]*Target{}
	for _, t := range targets {
		if t.ref.Name != "" {
			collection := object.Ref{APIVersion: t.ref.APIVersion, Kind: t.ref.Kind, Namespace: t.ref.Namespace}
			collections[collection] = append(collections[collection], t)
		}
	}
	var lists errgroup.Group
	lists.SetLimit(parallel)
	for collection, targets := range collections {
		if len(targets) >= fewest {
			lists.Go(func() error { return c.prefetch(ctx, collection, targets) })
		}
	}
	_ = lists.Wait() // If the cause lasts, Find reports it.
}

func (c *Client) prefetch(ctx context.Context, collection object.Ref, targets []*Target) error {
	k, err := c.api.AnyKind(ctx, collection)
	served := !errors.Is(err, api.ErrNotServed)
	var listing api.Listing
	switch {
	case !served:
	case err != nil || k.Namespaced != (collection.Namespace != ""): // Its CRD came after the targets were bound.
		return err
	default:
		// The limit keeps a few targets from reading all of a crowded namespace.
		listing, err = c.api.ListWith(ctx, k, api.ListOptions{Namespace: collection.Namespace, Limit: max(100, 10*len(targets))})
		if err != nil {
			return err
		}
	}
	byName := make(map[string]*unstructured.Unstructured, len(listing.Items))
	for _, item := range listing.Items {
		byName[item.GetName()] = &item
	}
	for _, t := range targets {
		if o := byName[t.ref.Name]; o != nil || !listing.Partial {
			t.prefetched = &prefetched{o}
		}
	}
	return nil
}

// read is get, unless the target may use what was read a moment ago.
func (t *Target) read(ctx context.Context) (*unstructured.Unstructured, error) {
	known := t.prefetched
	t.prefetched = nil
	recalled, ok := t.client.api.Recall(t.ref)
	if known == nil && ok && t.desired.Hurried {
		known = &prefetched{recalled}
	}
	switch {
	case known != nil && known.object == nil:
		return nil, wait.ErrNotFound
	case known != nil:
		t.client.run.NoteRead(known.object)
		return known.object, nil
	}
	live, err := t.get(ctx)
	if err != nil {
		return nil, err
	}
	t.client.run.NoteRead(live)
	if !t.desired.Hurried {
		t.client.api.Remember(t.ref, live)
	}
	return live, nil
}

// reader implements [cascade.Cluster].
type reader struct{ *api.Client }

func (r reader) Get(ctx context.Context, ref object.Ref) (*unstructured.Unstructured, error) {
	if _, err := r.AnyKind(ctx, ref); err != nil {
		return nil, err
	}
	return r.Client.Get(ctx, ref)
}

func (r reader) List(ctx context.Context, of object.Ref) ([]unstructured.Unstructured, error) {
	k, err := r.ExactKind(ctx, of)
	if errors.Is(err, api.ErrNotServed) { // Discovery lags behind the CRD.
		err = wait.Transient(err, 0)
	}
	if err != nil {
		return nil, err
	}
	listing, err := r.ListWith(ctx, k, api.ListOptions{MetadataOnly: true})
	if api.CannotList(err) {
		return nil, nil
	}
	return listing.Items, err
}
