package apply

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/export"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Live is what is in the cluster under one name.
type Live struct {
	// Ref has the API version that was asked for, and a namespace exactly if the kind has one.
	Ref object.Ref
	// Object is nil if there is none. It has another version if Ref's is not served. It
	// must not be changed.
	Object *unstructured.Unstructured
}

// Exists reports whether there is an object that is not being deleted.
func (l Live) Exists() bool { return l.Object != nil && l.Object.GetDeletionTimestamp() == nil }

// Content returns the object's, or nil.
func (l Live) Content() map[string]any { return cmp.Or(l.Object, &unstructured.Unstructured{}).Object }

// Version changes with each write of the object. It is "" if there is none.
func (l Live) Version() string { return object.String(l.Content(), "metadata", "resourceVersion") }

// Declaration returns the object as a user would declare it: without server
// fields, defaults, a restart's annotation or a Secret's values.
func (l Live) Declaration() map[string]any { return export.Declaration(l.Object) }

// Locate gives a name a namespace exactly if its kind has one. For a kind that is not
// served, whose CRD may be on the way, it changes nothing.
func (c *Client) Locate(ctx context.Context, ref object.Ref) (object.Ref, error) {
	k, err := c.API.AnyKind(ctx, ref)
	switch {
	case err == nil:
		return ref.Scoped(k.Namespaced), nil
	case errors.Is(err, api.ErrNotServed):
		return ref, nil
	}
	return ref, err
}

// Observe reads an object once. Its absence, or that of its kind, is no error.
func (c *Client) Observe(ctx context.Context, ref object.Ref) (Live, error) {
	k, err := c.API.AnyKind(ctx, ref)
	if errors.Is(err, api.ErrNotServed) || ref.Name == "" {
		return Live{Ref: ref}, nil
	}
	if err != nil {
		return Live{Ref: ref}, err
	}
	live := Live{Ref: ref.Scoped(k.Namespaced)}
	live.Object, err = c.API.Get(ctx, live.Ref)
	if errors.Is(err, wait.ErrNotFound) {
		return live, nil
	}
	return live, err
}

// ObserveMany reads objects with one list for each kind and namespace. It leaves out
// those for which a list fails, is forbidden or would cost more than it saves. The caller
// must observe those one by one.
func (c *Client) ObserveMany(ctx context.Context, refs []object.Ref) map[object.Ref]Live {
	const fewest, parallel = 3, 8
	collections := map[object.Ref][]object.Ref{}
	for _, ref := range refs {
		collection := ref
		collection.Name = ""
		collections[collection] = append(collections[collection], ref)
	}
	var (
		mu    sync.Mutex
		lists errgroup.Group
		all   = make(map[object.Ref]Live, len(refs))
	)
	lists.SetLimit(parallel)
	for collection, refs := range collections {
		if len(refs) < fewest {
			continue
		}
		lists.Go(func() error {
			found, err := c.observeCollection(ctx, collection, refs)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(all, found)
			return err
		})
	}
	_ = lists.Wait() // If the cause lasts, Observe reports it.
	return all
}

func (c *Client) observeCollection(ctx context.Context, collection object.Ref, refs []object.Ref) (map[object.Ref]Live, error) {
	var listing api.Listing
	switch k, err := c.API.AnyKind(ctx, collection); {
	case errors.Is(err, api.ErrNotServed):
	case err != nil || k.Namespaced != (collection.Namespace != ""):
		return nil, err
	default:
		// The limit keeps a few names from reading all of a crowded namespace.
		listing, err = c.API.ListWith(ctx, k, api.ListOptions{Namespace: collection.Namespace, Limit: max(100, 10*len(refs))})
		if err != nil {
			return nil, err
		}
	}
	byName := make(map[string]*unstructured.Unstructured, len(listing.Items))
	for _, item := range listing.Items {
		byName[item.GetName()] = &item
	}
	found := make(map[object.Ref]Live, len(refs))
	for _, ref := range refs {
		if o := byName[ref.Name]; o != nil || !listing.Partial {
			found[ref] = Live{Ref: ref, Object: o}
		}
	}
	return found, nil
}
