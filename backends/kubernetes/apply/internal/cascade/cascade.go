// Package cascade keeps a delete from taking other objects with it. Kubernetes
// deletes the contents of a Namespace, the objects of a CRD, and whatever an object
// owns. A delete is allowed only if the cluster shows that none of those must stay.
package cascade

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Guard checks the deletes of one plan or apply. It is safe for concurrent use.
type Guard struct {
	Postponed

	cluster Cluster

	mu       sync.Mutex // Held while dependents are looked for and judged.
	searches map[search]*index
	// cleared holds owners that may be deleted because what they own has another owner.
	// Two such owners, checked at the same moment, must not each rely on the other.
	cleared sets.Set[types.UID]
}

// NewGuard contacts nothing.
func NewGuard(cluster Cluster) *Guard {
	return &Guard{cluster: cluster, searches: map[search]*index{}, cleared: sets.New[types.UID]()}
}

// Check says what deleting an object would take with it. A missing permission is
// part of the verdict. An error is a failure that another try may not have.
func (g *Guard) Check(ctx context.Context, o *unstructured.Unstructured) (Verdict, error) {
	return g.newCheck(o, nil).run(ctx, searchesFor(object.RefOf(o.Object)))
}

// Planned has the other objects that a plan lets go of: true for those that it deletes.
type Planned = map[types.UID]bool

// Preview is Check for a plan.
// It leaves out the search for owned objects with a claim, which lists every kind.
func (g *Guard) Preview(ctx context.Context, o *unstructured.Unstructured, planned Planned) (Verdict, error) {
	var subjects []subject
	if NeedsPreview(object.RefOf(o.Object)) {
		subjects = []subject{data}
	}
	return g.newCheck(o, planned).run(ctx, subjects)
}

// NeedsPreview reports whether Kubernetes or an operator puts data into objects of
// this kind, or under them. For other kinds, Preview follows only the notes on the object.
func NeedsPreview(ref object.Ref) bool {
	return hasContents(ref) || ref.IsCustom() || ref.Is("apps", "StatefulSet")
}

// HasClaim reports whether a resource manages the object.
func (g *Guard) HasClaim(ctx context.Context, o *unstructured.Unstructured) bool {
	return newOwners(g.cluster).hasOwnClaim(ctx, o)
}

// ClaimedOwners returns the owners of an object, direct or not, that a resource may delete.
// It leaves out those that it may not read.
func (g *Guard) ClaimedOwners(ctx context.Context, o *unstructured.Unstructured) (claimed []*unstructured.Unstructured, _ error) {
	owners := newOwners(g.cluster)
	for _, uid := range owners.above(ctx, o) {
		if owner := owners.known[uid].object; owner != nil && owner.GetDeletionTimestamp() == nil && owners.hasOwnClaim(ctx, owner) {
			claimed = append(claimed, owner)
		}
	}
	return claimed, owners.err
}

// check is one verdict in the making.
type check struct {
	guard   *Guard
	target  *unstructured.Unstructured
	planned Planned
	owners  *owners
	verdict Verdict
}

func (g *Guard) newCheck(o *unstructured.Unstructured, planned Planned) *check {
	c := &check{guard: g, target: o, planned: planned, owners: newOwners(g.cluster), verdict: Verdict{deletesBefore: g.deletes()}}
	c.owners.learn(*o)
	c.owners.deleted = func(uid types.UID) bool { return uid == o.GetUID() || planned[uid] }
	return c
}

func (c *check) run(ctx context.Context, subjects []subject) (Verdict, error) {
	err := c.addContents(ctx, c.target)
	if err == nil && !c.verdict.Keeps() {
		err = c.addDependents(ctx, subjects)
	}
	if c.owners.err != nil { // A blocker may be one only because its owner could not be read.
		return Verdict{}, c.owners.err
	}
	if c.verdict.Keeps() { // What could not be listed cannot change that.
		err = nil
	}
	return c.verdict, err
}
