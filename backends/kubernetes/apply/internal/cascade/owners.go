package cascade

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

const (
	// mostOwnerReads bounds the requests of one check. Past it, owners are unknown.
	mostOwnerReads = 200
	// managerPrefix starts the name of each field manager of this provider.
	managerPrefix = "terraform-provider-ensure"
)

// owners follows ownerReferences, and reads each owner at most once.
type owners struct {
	run   *Run
	known map[string]owner // By UID.
	reads int
}

// owner has no object if it is gone, or cannot be read.
type owner struct {
	object *unstructured.Unstructured
	gone   bool
}

func (r *Run) newOwners(first *unstructured.Unstructured) *owners {
	return &owners{run: r, known: map[string]owner{string(first.GetUID()): {object: first}}}
}

func (w *owners) learn(objects []unstructured.Unstructured) {
	for i := range objects {
		w.known[string(objects[i].GetUID())] = owner{object: &objects[i]}
	}
}

func (w *owners) find(ctx context.Context, namespace string, ref metav1.OwnerReference) owner {
	uid := string(ref.UID)
	found, ok := w.known[uid]
	switch {
	case w.run.wasDeleted(uid):
		return owner{gone: true}
	case ok || w.reads >= mostOwnerReads:
		return found
	}
	w.reads++
	o, err := w.run.cluster.Get(ctx, object.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: namespace, Name: ref.Name})
	found.gone = errors.Is(err, wait.ErrNotFound) || err == nil && o.GetUID() != ref.UID
	if err == nil && !found.gone {
		found.object = o
	}
	w.known[uid] = found
	return found
}

// above returns the UIDs of an object's owners, of their owners, and so on.
func (w *owners) above(ctx context.Context, o *unstructured.Unstructured) []string {
	var uids []string
	for queue := []*unstructured.Unstructured{o}; len(queue) > 0; queue = queue[1:] {
		for _, ref := range queue[0].GetOwnerReferences() {
			if ref.UID == o.GetUID() || slices.Contains(uids, string(ref.UID)) { // Owners may form a circle.
				continue
			}
			uids = append(uids, string(ref.UID))
			if next := w.find(ctx, queue[0].GetNamespace(), ref).object; next != nil {
				queue = append(queue, next)
			}
		}
	}
	return uids
}

// isGoing reports whether an object is being deleted, or soon will be because its
// Namespace or all of its owners are.
func (w *owners) isGoing(ctx context.Context, o *unstructured.Unstructured) bool {
	return w.isGoingBelow(ctx, o, nil)
}

func (w *owners) isGoingBelow(ctx context.Context, o *unstructured.Unstructured, path []*unstructured.Unstructured) bool {
	if o.GetDeletionTimestamp() != nil || w.run.wasDeleted(namespaceKey(o.GetNamespace())) {
		return true
	}
	refs := o.GetOwnerReferences()
	if len(refs) == 0 || slices.Contains(path, o) {
		return false
	}
	for _, ref := range refs {
		found := w.find(ctx, o.GetNamespace(), ref)
		if !found.gone && (found.object == nil || !w.isGoingBelow(ctx, found.object, append(path, o))) {
			return false
		}
	}
	return true
}

// hasOwnClaim is false for a copy. Controllers copy an object's labels to what they
// make for it, such as a Service's to its endpoints.
func (w *owners) hasOwnClaim(ctx context.Context, o *unstructured.Unstructured) bool {
	claim := claimOf(o)
	isOurs := func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, managerPrefix) }
	switch {
	case claim == "":
		return false
	case slices.ContainsFunc(o.GetManagedFields(), isOurs):
		return true
	case object.RefOf(o.Object).Is("", "Endpoints"), object.RefOf(o.Object).Is("discovery.k8s.io", "EndpointSlice"):
		return false
	}
	return !slices.ContainsFunc(w.above(ctx, o), func(uid string) bool {
		original := w.known[uid].object
		return original != nil && claimOf(original) == claim
	})
}

// HasClaim reports whether a resource manages the object.
func (r *Run) HasClaim(ctx context.Context, o *unstructured.Unstructured) bool {
	return r.newOwners(o).hasOwnClaim(ctx, o)
}

func claimOf(o *unstructured.Unstructured) string {
	return object.String(o.Object, "metadata", "labels", adopt.ClaimLabel)
}
