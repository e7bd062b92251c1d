package cascade

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

const (
	// surveyTimeout keeps a slow API group from holding up every delete.
	surveyTimeout = 10 * time.Second
	// mostSurveys is how many namespaces are searched one by one. After that, one
	// search covers the whole cluster.
	mostSurveys = 3
)

// dependents is an index of the protected objects that have owners. The API cannot
// list what an object owns, so this is built from what the run has read, and from a
// survey: one search for objects with a claim.
type dependents struct {
	mu       sync.Mutex
	surveyed map[string]bool                  // By namespace; "" is the whole cluster.
	byOwner  map[string]map[string]object.Ref // By the UID of any owner above, then by their own.
}

// dependentsOf returns the indexed objects that o still owns, directly or not, as they are now.
func (r *Run) dependentsOf(ctx context.Context, o *unstructured.Unstructured) ([]unstructured.Unstructured, error) {
	var found []unstructured.Unstructured
	owners := r.newOwners(o)
	for _, ref := range r.indexed(ctx, o) {
		now, err := r.cluster.Get(ctx, ref)
		switch {
		case errors.Is(err, wait.ErrNotFound):
		case err != nil:
			return found, err
		case slices.Contains(owners.above(ctx, now), string(o.GetUID())):
			found = append(found, *now)
		}
	}
	return found, nil
}

// indexed brings the index up to date, and returns what it has for an owner.
func (r *Run) indexed(ctx context.Context, o *unstructured.Unstructured) []object.Ref {
	index := &r.dependents
	index.mu.Lock()
	defer index.mu.Unlock()

	owners := r.newOwners(o)
	surveyed := r.survey(ctx, o)
	owners.learn(surveyed)
	for _, item := range slices.Concat(surveyed, r.takeUnindexed()) {
		if len(item.GetOwnerReferences()) == 0 || !r.wasReleased(&item) && !owners.hasOwnClaim(ctx, &item) {
			continue
		}
		for _, uid := range owners.above(ctx, &item) {
			if index.byOwner[uid] == nil {
				index.byOwner[uid] = map[string]object.Ref{}
			}
			index.byOwner[uid][string(item.GetUID())] = object.RefOf(item.Object)
		}
	}
	return slices.Collect(maps.Values(index.byOwner[string(o.GetUID())]))
}

// survey searches once where o's dependents can be. It is a best effort. A workload
// gets none: what it owns is its pods, and its delete should stay a few requests.
func (r *Run) survey(ctx context.Context, o *unstructured.Unstructured) []unstructured.Unstructured {
	surveyed, namespace := r.dependents.surveyed, o.GetNamespace()
	if surveyed[""] || surveyed[namespace] || object.RefOf(o.Object).IsWorkload() {
		return nil
	}
	if len(surveyed) >= mostSurveys {
		namespace = ""
	}
	surveyed[namespace] = true
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	found, _ := r.cluster.Search(ctx, namespace, adopt.ClaimLabel)
	return found
}
