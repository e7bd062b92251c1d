package cascade

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// searchesFor says what to look for under an object. A workload's controller gives it
// only pods and revisions, and a StatefulSet's also volume claims. Any other kind may
// have been made an owner by an operator or by hand.
func searchesFor(ref object.Ref) []subject {
	switch {
	case ref.Is("apps", "StatefulSet"):
		return []subject{data}
	case ref.IsWorkload():
		return nil
	}
	return []subject{data, claimed}
}

// addDependents judges what the target owns, directly or not.
//
// Operators put volume claims under custom resources, so such a delete needs the
// permissions to rule that out. No other permission is required: hardly any user may
// list every kind, and so hardly any could delete a ConfigMap.
func (c *check) addDependents(ctx context.Context, subjects []subject) error {
	g := c.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	deleted := c.owners.deleted
	c.owners.deleted = func(uid types.UID) bool { return deleted(uid) || g.cleared.Has(uid) }

	var dependents []unstructured.Unstructured
	for _, what := range subjects {
		found, err := g.indexFor(ctx, what, c.target.GetNamespace())
		if err != nil {
			return err
		}
		if object.RefOf(c.target.Object).IsCustom() {
			c.verdict.Unknown = append(c.verdict.Unknown, found.hiddenData...)
		}
		dependents = append(dependents, found.byOwner[c.target.GetUID()]...)
	}
	for _, o := range dependents {
		if err := c.addDependent(ctx, &o); err != nil {
			return err
		}
	}
	if len(dependents) > 0 && !c.verdict.Keeps() {
		g.cleared.Insert(c.target.GetUID())
	}
	return nil
}

// addDependent reads an object again, since the search may be a minute old.
func (c *check) addDependent(ctx context.Context, listed *unstructured.Unstructured) error {
	ref := object.RefOf(listed.Object)
	o, err := c.guard.cluster.Get(ctx, ref)
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return nil
	case apierrors.IsForbidden(err):
		c.verdict.Blockers = append(c.verdict.Blockers, c.blocker(ctx, listed))
		return nil
	case err != nil:
		return err
	}
	// The garbage collector takes an object only when all of its owners are gone.
	collected := slices.Contains(c.owners.above(ctx, o), c.target.GetUID()) && c.owners.allDeleted(ctx, o, true)
	switch {
	case !collected, o.GetDeletionTimestamp() != nil, c.planned[o.GetUID()]:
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
