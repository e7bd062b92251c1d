package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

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
	gone := map[string]bool{}
	for _, entry := range live.GetManagedFields() {
		if entry.APIVersion == s.ref.APIVersion {
			continue
		}
		other := object.Ref{APIVersion: entry.APIVersion, Kind: s.ref.Kind}
		s.api.ForgetKind(other)
		_, err := s.api.ExactKind(ctx, other)
		if gone[entry.APIVersion] = errors.Is(err, api.ErrNotServed); err != nil && !gone[entry.APIVersion] {
			return err
		}
	}
	steps := s.moveManagers(live, func(version string) bool { return gone[version] })
	if len(steps) == 0 {
		return nil
	}
	_, err := s.patch(ctx, live, steps)
	return cmp.Or(err, fmt.Errorf("%w: its field managers named a version that is gone", adopt.ErrConflict))
}

// moveManagers returns the steps that give some of an object's field managers its present API version.
func (s sender) moveManagers(o *unstructured.Unstructured, chosen func(apiVersion string) bool) []merge.Operation {
	var steps []merge.Operation
	for i, entry := range o.GetManagedFields() {
		if entry.APIVersion != s.ref.APIVersion && chosen(entry.APIVersion) {
			pointer := merge.Pointer("metadata", "managedFields", strconv.Itoa(i), "apiVersion")
			steps = append(steps, merge.Operation{Op: "test", Path: pointer, Value: entry.APIVersion},
				merge.Operation{Op: "replace", Path: pointer, Value: s.ref.APIVersion})
		}
	}
	return steps
}
