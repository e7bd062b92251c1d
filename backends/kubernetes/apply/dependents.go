package apply

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// An object that has ownerReferences is noted on each owner above it that has a claim: see
// [object.Dependent]. The note changes the owner's resourceVersion, so a delete that was
// checked without it fails, and is checked again.

// mostNotes bounds the notes of each sort on one owner, whose annotations have a size limit.
const mostNotes = 100

// noteManaged comes before a write. It may fail, since a search finds a claim too.
func (c *Client) noteManaged(ctx context.Context, it Item) {
	if it.Spec.Patch != nil || it.Live.Ref.Name == "" {
		return
	}
	o := &unstructured.Unstructured{Object: it.Live.Ref.Stub()}
	declared, live := unstructured.Unstructured{Object: it.Spec.Content}, unstructured.Unstructured{Object: it.Live.Content()}
	o.SetOwnerReferences(append(declared.GetOwnerReferences(), live.GetOwnerReferences()...))
	_ = c.noteOnOwners(ctx, o, "")
}

// noteReleased must succeed before an object loses its claim.
func (c *Client) noteReleased(ctx context.Context, it Item) error {
	if it.Spec.Patch != nil || !it.Live.Exists() {
		return nil
	}
	return c.noteOnOwners(ctx, it.Live.Object, it.Live.Object.GetUID())
}

func (c *Client) noteOnOwners(ctx context.Context, o *unstructured.Unstructured, released types.UID) error {
	owners, err := c.guard.ClaimedOwners(ctx, o)
	if err != nil {
		return err
	}
	note := object.Dependent{Key: object.RefOf(o.Object).Key(), Released: released}
	name, value := note.Annotation()
	for _, owner := range owners {
		alike := object.DependentsOf(owner)
		maps.DeleteFunc(alike, func(_ string, d object.Dependent) bool { return (d.Released == "") != (released == "") })
		if alike[name] == note || len(alike) >= mostNotes {
			continue
		}
		noted, err := c.annotate(ctx, owner, name, &value)
		if noted != nil && noted.GetLabels()[adopt.ClaimLabel] == "" { // It was released meanwhile, and must keep no mark.
			_, err = c.annotate(ctx, owner, name, nil)
		}
		if err != nil {
			return fmt.Errorf("noting on its owner %s that it must stay: %w", object.RefOf(owner.Object), err)
		}
	}
	return nil
}

// dropNotes follows a delete. A note that stays only costs the owner's delete a request.
func (c *Client) dropNotes(ctx context.Context, deleted *unstructured.Unstructured) {
	owners, _ := c.guard.ClaimedOwners(ctx, deleted)
	name, _ := object.Dependent{Key: object.RefOf(deleted.Object).Key()}.Annotation()
	for _, owner := range owners {
		if _, noted := owner.GetAnnotations()[name]; noted {
			_, _ = c.annotate(ctx, owner, name, nil)
		}
	}
}

// annotate sets an annotation, or with nil removes it. It returns nil for an object that is gone.
func (c *Client) annotate(ctx context.Context, o *unstructured.Unstructured, name string, value *string) (*unstructured.Unstructured, error) {
	ref := object.RefOf(o.Object)
	patch := map[string]any{"metadata": map[string]any{"uid": o.GetUID(), "annotations": map[string]*string{name: value}}}
	stored, err := c.API.Patch(ctx, ref, types.MergePatchType, patch, api.WriteOptions{Manager: object.Marks{}.ChangeManager()})
	if api.IsAbsence(err, ref.Name) {
		return nil, nil
	}
	return stored.Object, err
}
