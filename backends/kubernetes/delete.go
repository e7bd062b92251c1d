package kubernetes

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
)

// Delete implements [adopt.Backend]. An object with pods is gone once they are.
func (t *Target) Delete(ctx context.Context, found adopt.Object[Live]) error {
	live := found.Value.object
	t.ref.APIVersion = live.GetAPIVersion()
	if !found.Deleting {
		options := metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())},
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		}
		if t.ref.IsWorkload() || t.ref.Is("batch", "Job") {
			options.PropagationPolicy = new(metav1.DeletePropagationForeground)
		}
		gone, err := t.client.api.Delete(ctx, t.ref, options)
		if err != nil {
			return t.explain(err, live.Object, nil)
		}
		if gone { // Nothing held it back.
			return nil
		}
	}
	return t.awaitGone(ctx, live)
}

// noteReleased tells later deletes that this run leaves the object in place. Call
// it before the write that removes the claim.
func (t *Target) noteReleased(live *unstructured.Unstructured) {
	t.client.released.Store(live.GetUID(), true)
}
