package apply

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// finish removes the unfinished mark of a write, once its object is ready. It fails if
// another resource has continued with the object meanwhile. It returns the object as it
// then is, or else as it was last seen.
func (s sender) finish(ctx context.Context, written, ready *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	claim := s.marks.MarkerOn(written).Claim
	unmark := []merge.Operation{{Op: "remove", Path: merge.Pointer("metadata", "labels", object.UnfinishedLabel)}}
	last := ready
	_, err := adopt.Converge(ctx, func(ctx context.Context) (_ bool, err error) {
		if last == nil {
			if last, err = s.api.Get(ctx, s.ref); err != nil {
				return false, err
			}
		}
		switch marker := s.marks.MarkerOn(last); {
		case last.GetUID() != written.GetUID(), marker.Claim != claim && marker.Claim != "":
			return false, adopt.ErrTaken
		case marker.Unfinished == "":
			return true, nil
		}
		stored, err := s.patchWithTests(ctx, last, unmark)
		it := Item{Live: Live{Ref: s.ref, Object: last}}
		last = stored.Object
		return true, it.explain(err, nil)
	})
	if errors.Is(err, wait.ErrNotFound) { // A Job may go as soon as it completes.
		err = nil
	}
	return cmp.Or(last, ready), err
}
