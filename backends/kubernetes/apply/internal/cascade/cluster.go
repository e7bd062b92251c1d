package cascade

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Cluster is how the package reads. Its errors are the API's.
type Cluster interface {
	// KindOf returns the zero Kind for one that is not served.
	KindOf(ctx context.Context, ref object.Ref) (Kind, error)
	// Kinds returns all that can be deleted. With [ErrExtensionDown], it returns the others.
	Kinds(ctx context.Context) ([]Kind, error)
	Get(ctx context.Context, ref object.Ref) (*unstructured.Unstructured, error)
	// List needs to give only metadata.
	List(ctx context.Context, k Kind, namespace, selector string) ([]unstructured.Unstructured, error)
}

// Kind is where the objects of one kind and version are.
type Kind struct {
	APIVersion, Name, Resource string
	Namespaced                 bool
}

func (k Kind) ref() object.Ref { return object.Ref{APIVersion: k.APIVersion, Kind: k.Name} }

// ErrExtensionDown says that a part of the API which is not built in cannot be read,
// because an APIService's server or a conversion webhook is down.
var ErrExtensionDown = errors.New("an API extension does not answer")

// found is the sum of several lists.
type found struct {
	objects   []unstructured.Unstructured
	forbidden []Kind
	err       error // The first other failure. It is an ErrExtensionDown only if all are.
}

func listEach(ctx context.Context, cluster Cluster, kinds []Kind, namespace, selector string) (f found) {
	const parallel = 8
	items, failures := make([][]unstructured.Unstructured, len(kinds)), make([]error, len(kinds))
	var lists errgroup.Group
	lists.SetLimit(parallel)
	for i, k := range kinds {
		lists.Go(func() error {
			items[i], failures[i] = cluster.List(ctx, k, namespace, selector)
			return nil
		})
	}
	_ = lists.Wait() // Each list has its own error.
	for i, err := range failures {
		switch {
		case err == nil:
			f.objects = append(f.objects, items[i]...)
		case apierrors.IsForbidden(err):
			f.forbidden = append(f.forbidden, kinds[i])
		case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err): // Its CRD was deleted a moment ago.
		case f.err == nil, errors.Is(f.err, ErrExtensionDown):
			f.err = fmt.Errorf("listing %s: %w", kinds[i].Resource, err)
		}
	}
	return f
}
