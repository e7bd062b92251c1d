package cascade

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Run is what one plan or apply has read, released, deleted and kept. Terraform
// destroys unrelated resources in any order, and perhaps one at a time. So a
// Namespace cannot wait for its contents: it is noted here, and the delete of the
// last one gets it back. A Run is safe for concurrent use.
type Run struct {
	cluster    Cluster
	dependents dependents

	mu        sync.Mutex
	unindexed map[string]unstructured.Unstructured // By UID.
	released  map[string]bool                      // By UID.
	deleted   map[string]bool                      // By each of [keysOf].
	history   []string                             // Those keys, in the order of the deletes.
	kept      map[string]*kept                     // By UID.
	keptKinds map[string]bool                      // By [kindKey], for the CRDs that were kept.
}

// NewRun returns a Run that knows nothing yet.
func NewRun(cluster Cluster) *Run {
	return &Run{
		cluster:    cluster,
		dependents: dependents{surveyed: map[string]bool{}, byOwner: map[string]map[string]object.Ref{}},
		unindexed:  map[string]unstructured.Unstructured{}, kept: map[string]*kept{},
		released: map[string]bool{}, deleted: map[string]bool{}, keptKinds: map[string]bool{},
	}
}

func namespaceKey(name string) string      { return "namespace " + name }
func kindKey(kind schema.GroupKind) string { return "kind " + kind.String() }

// keysOf names an object in each way that a [Blocker] may go with it.
func keysOf(o *unstructured.Unstructured) []string {
	keys := []string{string(o.GetUID())}
	switch {
	case isNamespace(o):
		keys = append(keys, namespaceKey(o.GetName()))
	case isCRD(o):
		keys = append(keys, kindKey(definedKind(o)))
	}
	return keys
}

// NoteRead takes in an object that was read or written.
func (r *Run) NoteRead(o *unstructured.Unstructured) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o.GetDeletionTimestamp() == nil && (isNamespace(o) || isCRD(o)) { // It may have been made again.
		delete(r.deleted, keysOf(o)[1])
	}
	if claimOf(o) != "" {
		r.addUnindexed(o)
	}
}

// NoteReleased takes in an object that this run leaves in place.
func (r *Run) NoteReleased(o *unstructured.Unstructured) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released[string(o.GetUID())] = true
	r.addUnindexed(o)
}

func (r *Run) addUnindexed(o *unstructured.Unstructured) {
	if len(o.GetOwnerReferences()) > 0 {
		r.unindexed[string(o.GetUID())] = unstructured.Unstructured{Object: map[string]any{
			"apiVersion": o.GetAPIVersion(), "kind": o.GetKind(), "metadata": o.Object["metadata"],
		}}
	}
}

func (r *Run) takeUnindexed() []unstructured.Unstructured {
	r.mu.Lock()
	defer r.mu.Unlock()
	objects := slices.Collect(maps.Values(r.unindexed))
	clear(r.unindexed)
	return objects
}

// kept is an object that was not deleted, and the blockers that it still has.
type kept struct {
	object  *unstructured.Unstructured
	byKey   map[string][]Blocker
	claimed map[string]bool // By UID.
}

// remove drops the blockers that go with a key. It reports whether the object is
// worth another check, which it is not while a blocker awaits a delete of its own.
func (k *kept) remove(key string) bool {
	for _, b := range k.byKey[key] {
		delete(k.claimed, b.uid)
	}
	return len(k.byKey[key]) > 0 && len(k.claimed) == 0
}

// Keep notes that an object was not deleted because of a verdict. It returns false,
// and notes nothing, if deletes since the check began call for another.
func (r *Run) Keep(o *unstructured.Unstructured, v Verdict) bool {
	k := &kept{object: o, byKey: map[string][]Blocker{}, claimed: map[string]bool{}}
	for _, b := range v.Blockers {
		for _, key := range b.goesWith {
			k.byKey[key] = append(k.byKey[key], b)
		}
		if b.Claimed {
			k.claimed[b.uid] = true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.history[v.historyLength:], k.remove) {
		return false
	}
	r.kept[string(o.GetUID())] = k
	if isCRD(o) {
		r.keptKinds[kindKey(definedKind(o))] = true
	}
	return true
}

// NoteDeleted takes in an object that is gone. It returns the kept objects that may
// now be free to go, as they were when they were kept. Each is returned to one caller
// only, who must check it again.
func (r *Run) NoteDeleted(o *unstructured.Unstructured) []*unstructured.Unstructured {
	r.mu.Lock()
	defer r.mu.Unlock()
	var free []*unstructured.Unstructured
	for _, key := range keysOf(o) {
		r.deleted[key], r.history = true, append(r.history, key)
		delete(r.keptKinds, key)
		for uid, k := range r.kept {
			if k.remove(key) {
				free = append(free, k.object)
				delete(r.kept, uid)
			}
		}
	}
	// A CRD goes first, since its objects may be what keeps a Namespace.
	slices.SortFunc(free, func(a, b *unstructured.Unstructured) int { return strings.Compare(a.GetKind(), b.GetKind()) })
	return free
}

func (r *Run) wasReleased(o *unstructured.Unstructured) bool {
	return r.has(r.released, string(o.GetUID()))
}
func (r *Run) wasDeleted(key string) bool          { return r.has(r.deleted, key) }
func (r *Run) keptKind(kind schema.GroupKind) bool { return r.has(r.keptKinds, kindKey(kind)) }

func (r *Run) has(set map[string]bool, key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return set[key]
}

func (r *Run) historyLength() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.history)
}
