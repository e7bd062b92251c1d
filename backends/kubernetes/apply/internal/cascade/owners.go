package cascade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// owners follows ownerReferences, and reads each owner at most once.
type owners struct {
	cluster Cluster
	known   map[types.UID]owner
	deleted func(types.UID) bool // Whether an object is about to be deleted.
	err     error                // The first read that failed. It makes every answer void.
}

// owner has no object if it is gone, or cannot be read.
type owner struct {
	object            *unstructured.Unstructured
	gone              bool
	missingPermission string
}

func newOwners(cluster Cluster) *owners {
	return &owners{cluster: cluster, known: map[types.UID]owner{}}
}

func (w *owners) learn(objects ...unstructured.Unstructured) {
	for i := range objects {
		w.known[objects[i].GetUID()] = owner{object: &objects[i]}
	}
}

func (w *owners) find(ctx context.Context, namespace string, reference metav1.OwnerReference) owner {
	found, ok := w.known[reference.UID]
	ref := object.Ref{APIVersion: reference.APIVersion, Kind: reference.Kind, Namespace: namespace, Name: reference.Name}
	if ok || w.err != nil || ref.Validate() != nil {
		return found
	}
	kind, err := w.cluster.KindOf(ctx, ref)
	unresolvable := err == nil && (kind == Kind{} || kind.Namespaced && namespace == "")
	var o *unstructured.Unstructured
	if err == nil && !unresolvable {
		o, err = w.cluster.Get(ctx, ref)
	}
	switch {
	case unresolvable: // The garbage collector does not take it for gone either.
	case apierrors.IsForbidden(err):
		found.missingPermission = mayNot("get", kind.Resource, ref.Group(), namespace)
	case errors.Is(err, wait.ErrNotFound), err == nil && o.GetUID() != reference.UID:
		found.gone = true
	case err != nil:
		w.err = fmt.Errorf("reading the owner %s: %w", ref, err)
	default:
		found.object = o
	}
	w.known[reference.UID] = found
	return found
}

// above returns the UIDs of an object's owners, of their owners, and so on.
func (w *owners) above(ctx context.Context, o *unstructured.Unstructured) []types.UID {
	var uids []types.UID
	for queue := []*unstructured.Unstructured{o}; len(queue) > 0; queue = queue[1:] {
		for _, ref := range queue[0].GetOwnerReferences() {
			if ref.UID == o.GetUID() || slices.Contains(uids, ref.UID) { // Owners may form a circle.
				continue
			}
			uids = append(uids, ref.UID)
			if next := w.find(ctx, queue[0].GetNamespace(), ref).object; next != nil {
				queue = append(queue, next)
			}
		}
	}
	return uids
}

// anyAbove reports whether the claim label of any owner, direct or not, matches.
func (w *owners) anyAbove(ctx context.Context, o *unstructured.Unstructured, match func(claim string) bool) bool {
	return slices.ContainsFunc(w.above(ctx, o), func(uid types.UID) bool {
		return w.known[uid].object != nil && match(claimOf(w.known[uid].object))
	})
}

// allDeleted reports whether an object has owners, and all of them are gone or will
// be. ifUnknown is the answer for an owner that cannot be read.
func (w *owners) allDeleted(ctx context.Context, o *unstructured.Unstructured, ifUnknown bool, below ...types.UID) bool {
	stays := func(ref metav1.OwnerReference) bool {
		found := w.find(ctx, o.GetNamespace(), ref)
		switch {
		case found.gone, w.deleted(ref.UID):
			return false
		case found.object == nil:
			return !ifUnknown
		case found.object.GetDeletionTimestamp() != nil:
			// With this finalizer it leaves what it owns, but then it no longer holds it either.
			return !ifUnknown && slices.Contains(found.object.GetFinalizers(), metav1.FinalizerOrphanDependents)
		}
		return slices.Contains(below, ref.UID) || !w.allDeleted(ctx, found.object, ifUnknown, append(below, o.GetUID())...)
	}
	refs := o.GetOwnerReferences()
	return len(refs) > 0 && !slices.ContainsFunc(refs, stays)
}

// hasOwnClaim is false for a copy. Controllers copy an object's labels to what they
// make for it, such as a Service's to its endpoints.
func (w *owners) hasOwnClaim(ctx context.Context, o *unstructured.Unstructured) bool {
	claim := claimOf(o)
	isOurs := func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, object.Marks{}.Manager())
	}
	switch {
	case claim == "":
		return false
	case slices.ContainsFunc(o.GetManagedFields(), isOurs):
		return true
	}
	return !isEndpoints(object.RefOf(o.Object)) && !w.anyAbove(ctx, o, func(original string) bool { return original == claim })
}

func claimOf(o *unstructured.Unstructured) string {
	return object.String(o.Object, "metadata", "labels", adopt.ClaimLabel)
}
