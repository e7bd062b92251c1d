package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// dependencyRetryLimit is how long a create waits for a CRD or a Namespace that
// another resource is making, or for a port that another is giving up.
const dependencyRetryLimit = 10 * time.Second

// Create implements [adopt.Backend]. It is a POST, because an apply cannot be told
// to fail if the object has appeared meanwhile.
func (t *Target) Create(ctx context.Context, m adopt.Marker) (adopt.Object[Live], error) {
	if t.desired.Patch != nil {
		return adopt.Object[Live]{}, t.desired.Patch.whenAbsent()
	}
	if err := t.awaitKind(ctx); err != nil {
		return adopt.Object[Live]{}, err
	}
	t.sentClaim = m.Claim
	var outcome error
	stored, err := wait.Retry(ctx, dependencyRetryLimit, func(ctx context.Context) (api.Stored, error) {
		var stored api.Stored
		stored, outcome = t.post(ctx, m, false)
		if api.IsAbsence(outcome, t.ref.Namespace) {
			return stored, wait.Transient(fmt.Errorf("%w. Create the namespace first. If another resource creates it, add that resource to depends_on", outcome), 0)
		}
		if invalid, ok := errors.AsType[*object.InvalidError](outcome); ok && invalid.InUse {
			return stored, wait.Transient(outcome, 0)
		}
		return stored, nil // After any other error, the object must be looked for first.
	})
	if err := cmp.Or(err, outcome); err != nil {
		return adopt.Object[Live]{}, err
	}
	t.ref.Name = stored.Object.GetName()
	return t.written(stored), nil
}

func (t *Target) awaitKind(ctx context.Context) error {
	_, err := wait.Retry(ctx, dependencyRetryLimit, func(ctx context.Context) (api.Kind, error) {
		k, err := t.client.api.ExactKind(ctx, t.ref)
		if errors.Is(err, api.ErrNotServed) {
			err = wait.Transient(fmt.Errorf("%w. Check apiVersion and kind. If another resource installs the CRD, add it to depends_on", err), 0)
		}
		return k, err
	})
	return err
}

func (t *Target) post(ctx context.Context, m adopt.Marker, dryRun bool) (api.Stored, error) {
	k, err := t.client.api.ExactKind(ctx, t.ref)
	if err != nil {
		return api.Stored{}, err
	}
	t.scope(k)
	content, err := merge.NewObject(t.declared, m)
	if err == nil {
		err = t.checkOwners(ctx, content, nil)
	}
	if err != nil {
		return api.Stored{}, err
	}
	stored, err := t.client.api.Create(ctx, t.ref, content, api.WriteOptions{Manager: t.marks.Manager(), DryRun: dryRun})
	return stored, t.explain(err, nil, nil)
}
