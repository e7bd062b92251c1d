package history_test

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// ownership is an owner reference that a stranger has put between two managed objects.
// For as long as the owner keeps its claim, its delete must not take the dependent.
type ownership struct {
	owner, dependent name
	claim            string // The owner's.
}

// strangerLinks makes one object the owner of another. A history has one link at a time.
// An owner with children needs permissions to be safe, which some users here lack.
func (h *history) strangerLinks() {
	owner, dependent := pick(h, h.objects...), pick(h, h.objects...)
	o, d := h.live[owner], h.live[dependent]
	if h.link != nil || owner == dependent || o == nil || d == nil || claimOn(o) == "" || claimOn(d) == "" ||
		o.GetKind() == "Service" || o.GetKind() == "Deployment" {
		return
	}
	h.log("a stranger makes %s the owner of %s", owner, dependent)
	h.count.links.Add(1)
	h.link = &ownership{owner, dependent, claimOn(o)}
	h.setOwners(dependent, tree{"apiVersion": o.GetAPIVersion(), "kind": o.GetKind(), "name": o.GetName(), "uid": o.GetUID()})
}

func (h *history) setOwners(n name, owners ...tree) {
	_, err := h.client(n).Patch(h.t.Context(), n.ref(h.namespace).Name, types.MergePatchType,
		[]byte(toJSON(tree{"metadata": tree{"ownerReferences": owners}})), metav1.PatchOptions{FieldManager: stranger})
	if !apierrors.IsNotFound(err) {
		h.must(err)
	}
}

func (h *history) unlink() {
	if h.link != nil {
		h.setOwners(h.link.dependent)
		h.link = nil
	}
}

func (h *history) isOwner(n name) bool { return h.link != nil && h.link.owner == n }

// checkLink does not wait for the garbage collector: a reference to an owner that is gone is enough.
func (h *history) checkLink() {
	if h.link == nil {
		return
	}
	get := func(n name) *unstructured.Unstructured {
		o, err := h.client(n).Get(h.t.Context(), n.ref(h.namespace).Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return &unstructured.Unstructured{}
		}
		h.must(err)
		return o
	}
	owner, dependent := get(h.link.owner), get(h.link.dependent)
	owners := dependent.GetOwnerReferences()
	if len(owners) > 0 && owners[0].UID != owner.GetUID() && dependent.GetDeletionTimestamp() == nil {
		h.fail("%s was deleted, and takes %s with it", h.link.owner, h.link.dependent)
	}
	if len(owners) == 0 || claimOn(owner) != h.link.claim {
		h.unlink()
	}
}
