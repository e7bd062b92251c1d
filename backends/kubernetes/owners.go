package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/internal/undo"
	"terraform-provider-ensure/backends/wait"
)

// checkOwners refuses content with a new owner that does not exist, since the garbage
// collector would then delete the object. Live is nil for a create.
func (t *Target) checkOwners(ctx context.Context, content, live map[string]any) error {
	known := (&unstructured.Unstructured{Object: live}).GetOwnerReferences()
	for _, owner := range (&unstructured.Unstructured{Object: content}).GetOwnerReferences() {
		ref := Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: t.ref.Namespace, Name: owner.Name}
		isKnown := slices.ContainsFunc(known, func(o metav1.OwnerReference) bool {
			return o.UID == owner.UID && o.Kind == owner.Kind && o.Name == owner.Name
		})
		if isKnown || ref.Validate() != nil || ref.Name == "" { // The server refuses a malformed one.
			continue
		}
		var problem string
		found, err := t.client.api.Get(ctx, ref)
		switch {
		case errors.Is(err, wait.ErrNotFound):
			problem = "does not exist"
		case apierrors.IsForbidden(err) && live == nil: // A new object has nothing to lose.
			continue
		case apierrors.IsForbidden(err):
			problem = "cannot be read with these credentials, and may not exist"
		case err != nil:
			return err
		case found.GetUID() != owner.UID:
			problem = "has another UID in this cluster"
		case found.GetDeletionTimestamp() != nil:
			problem = "is being deleted"
		default:
			continue
		}
		return &UnsafeError{
			Reason: fmt.Sprintf("its owner %s %q, in metadata.ownerReferences, %s. Kubernetes deletes an object whose owner is gone",
				owner.Kind, owner.Name, problem),
			Advice: "Remove that entry, or give it the name and UID of an object that exists.",
		}
	}
	return nil
}

// giveUpGoneOwners keeps a restore from bringing back an owner that [Target.checkOwners] refuses.
func (t *Target) giveUpGoneOwners(ctx context.Context, record *undo.Record, live *unstructured.Unstructured) (failed error) {
	record.GiveUpOwners(func(reference any) bool {
		err := t.checkOwners(ctx, map[string]any{"metadata": map[string]any{"ownerReferences": []any{reference}}}, live.Object)
		if is[*UnsafeError](err) {
			return true
		}
		failed = cmp.Or(failed, err)
		return false
	})
	return failed
}
