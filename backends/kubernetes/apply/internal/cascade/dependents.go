package cascade

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// searchesFor says what to look for under an object. Workloads are many and own little but
// pods, so they are spared the search of every kind: their notes name the rest.
func searchesFor(ref object.Ref) []subject {
	if ref.IsWorkload() {
		return []subject{data, settings}
	}
	return []subject{data, settings, others}
}

// addDependents judges what the target owns, directly or not.
//
// Hardly any user may list every kind. So where a search is incomplete, the delete leaves
// all that the target owns. Only a kind with children cannot be deleted in that way. It
// relies on its notes, and is kept if it is custom and volume claims are hidden, since
// operators put them there.
func (c *check) addDependents(ctx context.Context, subjects []subject) error {
	g, target := c.guard, object.RefOf(c.target.Object)
	g.mu.Lock()
	defer g.mu.Unlock()
	deleted := c.owners.deleted
	c.owners.deleted = func(uid types.UID) bool { return deleted(uid) || g.cleared.Has(uid) }

	dependents := map[string]object.Dependent{}
	for _, what := range subjects {
		found, err := g.indexFor(ctx, what, target.Namespace)
		if err != nil {
			return err
		}
		if target.IsCustom() {
			c.verdict.Unknown = append(c.verdict.Unknown, found.hiddenData...)
		}
		c.verdict.MustOrphan = c.verdict.MustOrphan || !found.complete && !kinds.Of(target).HasChildren
		for _, key := range found.byOwner[c.target.GetUID()] {
			dependents[key] = object.Dependent{Key: key}
		}
	}
	for _, d := range object.DependentsOf(c.target) {
		dependents[d.Key] = d
	}
	for _, d := range dependents {
		if err := c.addDependent(ctx, d); err != nil {
			return err
		}
	}
	if len(dependents) > 0 && !c.verdict.Keeps() {
		g.cleared.Insert(c.target.GetUID())
	}
	return nil
}

// addDependent reads the object, since a search or a note may be out of date.
func (c *check) addDependent(ctx context.Context, d object.Dependent) error {
	ref := object.RefOfKey(d.Key)
	o, err := c.guard.cluster.Get(ctx, ref)
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return nil
	case apierrors.IsForbidden(err):
		c.verdict.Blockers = append(c.verdict.Blockers, Blocker{Ref: ref, Why: "these credentials may not read it", lasting: true})
		return nil
	case err != nil:
		return err
	}
	// The garbage collector takes an object only when all of its owners are gone.
	collected := slices.Contains(c.owners.above(ctx, o), c.target.GetUID()) && c.owners.allDeleted(ctx, o, true)
	switch {
	case !collected, o.GetDeletionTimestamp() != nil, c.planned[o.GetUID()]:
	case o.GetUID() == d.Released && claimOf(o) == "":
		c.verdict.Blockers = append(c.verdict.Blockers, Blocker{Ref: ref, Why: "Terraform released it", lasting: true})
	case c.owners.hasOwnClaim(ctx, o), holdsData(o) && !deletesItsVolumes(c.target):
		c.verdict.Blockers = append(c.verdict.Blockers, c.blocker(ctx, o))
	default:
		return c.addContents(ctx, o)
	}
	return nil
}

// holdsData is true of a volume claim, except that of a pod's ephemeral volume.
func holdsData(o *unstructured.Unstructured) bool {
	controller := metav1.GetControllerOfNoCopy(o)
	ephemeral := controller != nil && controller.APIVersion == "v1" && controller.Kind == "Pod"
	return isVolumeClaim(object.RefOf(o.Object)) && !ephemeral
}

func deletesItsVolumes(o *unstructured.Unstructured) bool {
	return object.RefOf(o.Object).Is("apps", "StatefulSet") &&
		object.String(o.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}
