package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// migrateManagerVersions prepares an object whose CRD has gained or lost a version for an
// apply. It returns adopt.ErrConflict if the object must be looked at again.
func (s sender) migrateManagerVersions(ctx context.Context, live *unstructured.Unstructured) error {
	if live.GetAPIVersion() != s.ref.APIVersion { // Its own was not served a moment ago.
		return cmp.Or(s.awaitKind(ctx), fmt.Errorf("%w: it was read as %s", adopt.ErrConflict, live.GetAPIVersion()))
	}
	if !s.ref.IsCustom() {
		return nil
	}
	// The server fails every apply while a field manager names a version that is gone.
	entries, stale := live.GetManagedFields(), false
	for i, entry := range entries {
		if entry.APIVersion == s.ref.APIVersion {
			continue
		}
		other := object.Ref{APIVersion: entry.APIVersion, Kind: s.ref.Kind}
		s.api.ForgetKind(other)
		_, err := s.api.ExactKind(ctx, other)
		switch {
		case errors.Is(err, api.ErrNotServed):
			entries[i].APIVersion, stale = s.ref.APIVersion, true
		case err != nil:
			return err
		}
	}
	if !stale {
		return nil
	}
	_, err := s.patch(ctx, live, []merge.Operation{{Op: "replace", Path: "/metadata/managedFields", Value: entries}})
	return cmp.Or(err, fmt.Errorf("%w: its field managers named a version that is gone", adopt.ErrConflict))
}
