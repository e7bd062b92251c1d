package history_test

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const stranger = "stranger"

func (h *history) client(n name) dynamic.ResourceInterface {
	ref := n.ref(h.namespace)
	return h.cluster.Dynamic.Resource(resources[ref.Kind]).Namespace(ref.Namespace)
}

// strangerActs creates, changes or deletes an object by other means than Terraform.
func (h *history) strangerActs() {
	n, f, deletes := pick(h, h.objects...), h.someFields(declaredKeys+strangersKey), h.oneIn(3)
	own := n.ref(h.namespace).Name
	switch {
	case h.live[theNamespace] == nil, h.live[theNamespace].GetDeletionTimestamp() != nil:
	case h.live[n] == nil:
		h.strangerCreates(n, f)
	case deletes:
		h.log("a stranger deletes %s", n)
		h.unlink()
		if err := h.client(n).Delete(h.t.Context(), own, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			h.must(err)
		}
		h.noteStranger(n, nil, nil)
	default:
		h.log("a stranger sets %s in %s", f, n)
		changed, err := h.client(n).Patch(h.t.Context(), own, types.StrategicMergePatchType, []byte(toJSON(n.partial(h.namespace, f))),
			metav1.PatchOptions{FieldManager: stranger})
		if !apierrors.IsNotFound(err) { // An interrupted delete may have ended.
			h.must(err)
		}
		h.noteStranger(n, changed, f)
	}
}

func (h *history) strangerCreates(n name, f fields) {
	h.log("a stranger creates %s %s", n, f)
	created, err := h.client(n).Create(h.t.Context(), &unstructured.Unstructured{Object: n.whole(h.namespace, f)}, metav1.CreateOptions{FieldManager: stranger})
	h.must(err)
	h.pasts[n] = &past{creator: stranger, foreign: map[string]bool{}}
	h.noteStranger(n, created, f)
}

func (h *history) must(err error) {
	h.t.Helper()
	if err != nil {
		h.fail("%v", err)
	}
}
