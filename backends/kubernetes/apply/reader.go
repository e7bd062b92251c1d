package apply

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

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
