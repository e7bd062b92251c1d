package cascade

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Postponed holds the deletes that were refused, until their blockers are deleted.
// Terraform destroys unrelated resources in any order, and perhaps one at a time. So a
// Namespace cannot wait for its contents: the delete of the last one gets it back.
// If this memory is lost, an object stays that could have gone.
type Postponed struct {
	mu      sync.Mutex
	kept    []*kept
	deleted []string // The keys of each delete so far, for a check that ran meanwhile.
}

// kept is an object that was not deleted.
type kept struct {
	object   *unstructured.Unstructured
	blockers map[string][]types.UID // By each key that they go with.
	managed  sets.Set[types.UID]    // The blockers that still await a resource's delete.
}

func namespaceKey(name string) string { return "namespace " + name }
func kindKey(ref object.Ref) string   { return "kind " + ref.Kind + "." + ref.Group() }

// freedBy takes in a deleted key, and reports whether the object is worth another check.
func (k *kept) freedBy(key string) bool {
	k.managed.Delete(k.blockers[key]...)
	return len(k.blockers[key]) > 0 && len(k.managed) == 0
}

// Keep notes that an object was not deleted because of a verdict. It returns false,
// and notes nothing, if deletes since the check began call for another.
func (p *Postponed) Keep(o *unstructured.Unstructured, v Verdict) bool {
	k := &kept{object: o, blockers: map[string][]types.UID{}, managed: sets.New[types.UID]()}
	for _, b := range v.Blockers {
		for _, key := range b.goesWith {
			k.blockers[key] = append(k.blockers[key], b.uid)
		}
		if b.managed {
			k.managed.Insert(b.uid)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept = slices.DeleteFunc(p.kept, func(earlier *kept) bool { return earlier.object.GetUID() == o.GetUID() })
	if slices.ContainsFunc(v.Blockers, func(b Blocker) bool { return b.lasting }) {
		return true // Its release removes its notes, so another check could miss that one.
	}
	if slices.ContainsFunc(p.deleted[v.deletesBefore:], k.freedBy) {
		return false
	}
	p.kept = append(p.kept, k)
	return true
}

// NoteDeleted takes in an object that is gone. It returns the kept objects that may
// now be free to go, as they were when they were kept. Each is returned to one caller
// only, who must check it again.
func (p *Postponed) NoteDeleted(o *unstructured.Unstructured) []*unstructured.Unstructured {
	keys := []string{string(o.GetUID())}
	if ref := object.RefOf(o.Object); ref.IsNamespace() {
		keys = append(keys, namespaceKey(ref.Name))
	} else if kind, _ := definedKind(o); ref.IsCRD() {
		keys = append(keys, kindKey(kind.ref()))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deleted = append(p.deleted, keys...)
	// CRDs go last. Without one, nothing shows that the owners of that kind are gone.
	var free, crds []*unstructured.Unstructured
	p.kept = slices.DeleteFunc(p.kept, func(k *kept) bool {
		switch {
		case !slices.ContainsFunc(keys, k.freedBy):
			return false
		case object.RefOf(k.object.Object).IsCRD():
			crds = append(crds, k.object)
		default:
			free = append(free, k.object)
		}
		return true
	})
	return append(free, crds...)
}

func (p *Postponed) deletes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.deleted)
}
