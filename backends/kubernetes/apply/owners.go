package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// checkOwners refuses content with a new owner that does not exist, since the garbage
// collector would then delete the object. Live is nil for a create.
func (s sender) checkOwners(ctx context.Context, content, live map[string]any) error {
	known := (&unstructured.Unstructured{Object: live}).GetOwnerReferences()
	for _, owner := range (&unstructured.Unstructured{Object: content}).GetOwnerReferences() {
		isKnown := slices.ContainsFunc(known, func(o metav1.OwnerReference) bool {
			return o.UID == owner.UID && o.APIVersion == owner.APIVersion && o.Kind == owner.Kind && o.Name == owner.Name
		})
		if isKnown || owner.Name == "" { // The server refuses one with no name.
			continue
		}
		problem, err := s.problemOf(ctx, owner, live == nil)
		if err != nil {
			return err
		}
		if problem == "" {
			continue
		}
		return &object.UnsafeError{
			Reason: fmt.Sprintf("its owner %s %q, in metadata.ownerReferences, %s. Kubernetes deletes an object whose owner is gone",
				owner.Kind, owner.Name, problem),
			Advice: "Remove that entry, or give it the name and UID of an object that exists.",
		}
	}
	return nil
}

// problemOf returns why the garbage collector may not find an owner, or "".
func (s sender) problemOf(ctx context.Context, owner metav1.OwnerReference, creating bool) (string, error) {
	ref := object.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: s.ref.Namespace, Name: owner.Name}
	if invalid := ref.Validate(); invalid != nil {
		return "cannot exist: " + invalid.Error(), nil
	}
	k, err := s.api.AnyKind(ctx, ref)
	if err == nil && k.Namespaced && ref.Namespace == "" {
		return "is in a namespace, so it cannot own an object that is in none", nil
	}
	found, err := s.api.Get(ctx, ref)
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return "does not exist", nil
	case apierrors.IsForbidden(err) && creating: // A new object has nothing to lose.
		return "", nil
	case apierrors.IsForbidden(err):
		return "cannot be read with these credentials, and may not exist", nil
	case err != nil:
		return "", err
	case found.GetUID() != owner.UID:
		return "has another UID in this cluster", nil
	case found.GetDeletionTimestamp() != nil:
		return "is being deleted", nil
	}
	return "", nil
}

// giveUpGoneOwners keeps a restore from bringing back an owner that checkOwners refuses.
func (s sender) giveUpGoneOwners(ctx context.Context, record *undo.Record, live *unstructured.Unstructured) (failed error) {
	record.GiveUpOwners(func(reference any) bool {
		err := s.checkOwners(ctx, map[string]any{"metadata": map[string]any{"ownerReferences": []any{reference}}}, live.Object)
		if is[*object.UnsafeError](err) {
			return true
		}
		failed = cmp.Or(failed, err)
		return false
	})
	return failed
}
