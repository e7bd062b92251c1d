package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

const (
	pageSize = 500
	// parallelGroups bounds how many API groups are asked for their kinds at once.
	parallelGroups = 8

	acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// ListOptions narrow a list.
type ListOptions struct {
	Namespace     string // Empty for all.
	Selector      string // A label selector.
	FieldSelector string
	MetadataOnly  bool
	Limit         int // If set, paging stops once it has this many objects.
}

// Listing is the objects of one kind at one moment.
type Listing struct {
	Items   []unstructured.Unstructured
	Partial bool // Whether the limit left some out.

	version string
}

// List returns every object in a collection that the label selector picks.
func (c *Client) List(ctx context.Context, k Kind, namespace, selector string) ([]unstructured.Unstructured, error) {
	listing, err := c.ListWith(ctx, k, ListOptions{Namespace: namespace, Selector: selector})
	return listing.Items, err
}

// ListWith lists one kind. Each item has its apiVersion and kind.
func (c *Client) ListWith(ctx context.Context, k Kind, options ListOptions) (Listing, error) {
	p := pages{client: c, kind: k, options: options, size: pageSize}
	if options.Limit > 0 {
		p.size = min(pageSize, int64(options.Limit))
	}
	list, _, err := pager.New(p.next).List(ctx, metav1.ListOptions{LabelSelector: options.Selector, FieldSelector: options.FieldSelector})
	if err != nil {
		return Listing{}, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if o, ok := item.(*unstructured.Unstructured); ok {
			p.listing.Items = append(p.listing.Items, *o)
		}
		return nil
	})
	return p.listing, err
}

// pages fetches the pages of one list.
type pages struct {
	client  *Client
	kind    Kind
	options ListOptions

	size    int64
	count   int
	listing Listing
}

func (p *pages) next(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.Limit != 0 { // With none, the pager is starting again after its token expired.
		options.Limit = p.size
	}
	req := p.client.collection(http.MethodGet, p.kind, p.options.Namespace).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, schema.GroupVersion{Group: metav1.GroupName, Version: "v1"})
	if p.options.MetadataOnly {
		req.SetHeader("Accept", acceptMetadata)
	}
	page, err := p.client.fetch(ctx, req)
	switch {
	case errors.Is(err, transport.ErrTooLarge) && options.Limit > 1:
		p.size = max(1, p.size/25) // Twenty of the largest objects fit in a reply.
		return p.next(ctx, options)
	case err != nil:
		return nil, err
	case !strings.HasSuffix(page.GetKind(), "List"): // It must not be taken for an empty one.
		return nil, wait.Transient(errors.New("kubernetes: the reply is not a list"), 0)
	case options.Continue != "" && page.GetContinue() == options.Continue:
		return nil, p.client.failure(errors.New("a list gave the same page twice"))
	}
	list := &unstructured.UnstructuredList{}
	for _, item := range object.MapsIn(page.Object["items"]) {
		item["apiVersion"], item["kind"] = p.kind.APIVersion, p.kind.Name
		list.Items = append(list.Items, unstructured.Unstructured{Object: item})
	}
	p.count += len(list.Items)
	p.listing.version = page.GetResourceVersion()
	p.listing.Partial = page.GetContinue() != "" && p.options.Limit > 0 && p.count >= p.options.Limit
	if !p.listing.Partial {
		list.SetContinue(page.GetContinue())
	}
	return list, nil
}

// DeletableKinds returns every kind that can be listed and deleted, each in one
// version. It leaves out a group that is not built in and does not answer, and says why.
func (c *Client) DeletableKinds(ctx context.Context) (all []Kind, extensionDown, err error) {
	groups, err := c.groups(ctx)
	if err != nil {
		return nil, nil, err
	}
	// Two groups only answer questions, and the third shows the core group's Events again.
	for _, group := range []string{"authentication.k8s.io", "authorization.k8s.io", "events.k8s.io"} {
		delete(groups, group)
	}
	var mu sync.Mutex
	var discoveries errgroup.Group
	discoveries.SetLimit(parallelGroups)
	for _, versions := range groups {
		discoveries.Go(func() error {
			kinds, err := c.deletableKinds(ctx, versions)
			mu.Lock()
			defer mu.Unlock()
			all = append(all, kinds...)
			if err != nil && (object.Ref{APIVersion: versions[0]}).IsCustom() {
				extensionDown, err = err, nil
			}
			return err
		})
	}
	err = discoveries.Wait()
	return all, extensionDown, err
}
