package kubernetes

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/wait"
)

// prefetched is what a list said of one object.
type prefetched struct {
	object *unstructured.Unstructured // Nil if it is absent.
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
		return known.object, nil
	}
	live, err := t.get(ctx)
	if err == nil && !t.desired.Hurried {
		t.client.api.Remember(t.ref, live)
	}
	return live, err
}
