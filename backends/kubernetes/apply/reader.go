package apply

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/cascade"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/refusal"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// reader implements [cascade.Cluster].
type reader struct{ *api.Client }

func (r reader) KindOf(ctx context.Context, ref object.Ref) (cascade.Kind, error) {
	k, err := r.AnyKind(ctx, ref)
	if errors.Is(err, api.ErrNotServed) {
		err = nil
	}
	return cascade.Kind(k), err
}

func (r reader) Kinds(ctx context.Context) (kinds []cascade.Kind, err error) {
	all, extensionDown, err := r.DeletableKinds(ctx)
	for _, k := range all {
		kinds = append(kinds, cascade.Kind(k))
	}
	if err == nil && extensionDown != nil {
		err = fmt.Errorf("%w: %w", cascade.ErrExtensionDown, extensionDown)
	}
	return kinds, err
}

func (r reader) List(ctx context.Context, k cascade.Kind, namespace, selector string) ([]unstructured.Unstructured, error) {
	listing, err := r.ListWith(ctx, api.Kind(k), api.ListOptions{Namespace: namespace, Selector: selector, MetadataOnly: true})
	if err != nil && refusal.IsWebhookDown(err) {
		err = fmt.Errorf("%w: %w", cascade.ErrExtensionDown, err)
	}
	return listing.Items, err
}
