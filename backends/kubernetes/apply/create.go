package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/refusal"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// dependencyRetryLimit is how long a create waits for a CRD or a Namespace that
// another resource is making, or for a port that another is giving up.
const dependencyRetryLimit = 10 * time.Second

// planCreate needs no observed object. If the change is Checked, there is none.
func (c *Client) planCreate(ctx context.Context, change Change) (Change, error) {
	if change.Spec.Patch != nil || object.ContainsUnknown(change.Spec.Content) {
		return change, nil
	}
	stored, err := c.senderFor(change.Item).sendCreate(ctx, change.Item, adopt.Marker{}, true)
	switch {
	case err == nil:
		change.Checked, change.Warnings = true, change.serverWarnings(stored)
	case refusal.IsAdmissionFailure(err):
		change.Unchecked = err
	case wait.IsTransient(err), ctx.Err() != nil:
		return change, err
	default: // Its namespace, its kind or a permission may come with the same apply.
		change, _ = change.refused(err)
	}
	return change, nil
}

// NeedsNewObject completes "it must be replaced, because", or returns "".
func (c Change) NeedsNewObject() string {
	if immutable, ok := errors.AsType[*object.ImmutableError](c.Refusal); ok {
		return immutable.Field + " cannot be changed"
	}
	if c.Live.Exists() && readiness.IsFailedJob(c.Live.Object) {
		return "it failed"
	}
	return ""
}

// PlanReplacement turns a change into a [Replace]. It asks the server whether it would
// create the object once the current one is gone. Unless the result is Checked, a delete
// may leave nothing.
func (c *Client) PlanReplacement(ctx context.Context, change Change, reason string) (Change, error) {
	change.Action, change.Reason, change.Refusal, change.Unchecked, change.Checked = Replace, reason, nil, nil, false
	change.Certain, change.Restarts = false, nil
	if change.RunsPods {
		change.Restarts = []string{"its replacement"}
		if change.Spec.PreventRestart {
			return change.refused(&object.RestartError{Fields: change.Restarts})
		}
	}
	_, err := c.senderFor(change.Item).sendCreate(ctx, change.Item, adopt.Marker{}, true)
	invalid, isInvalid := errors.AsType[*object.InvalidError](err)
	switch {
	// The current object has the name and any fixed port, and may be what fills the quota.
	case err == nil, errors.Is(err, adopt.ErrConflict), isInvalid && invalid.InUse, refusal.IsQuotaFailure(err):
		change.Checked = true
	case isInvalid:
		return change.refused(err)
	case wait.IsTransient(err) && !refusal.IsAdmissionFailure(err), ctx.Err() != nil:
		return change, err
	default:
		change.Unchecked = err
	}
	return change, nil
}

func (s sender) create(ctx context.Context, it Item, m adopt.Marker) (Item, []Warning, error) {
	if it.Spec.Patch != nil {
		return it, nil, it.Spec.Patch.whenAbsent()
	}
	if err := s.awaitKind(ctx); err != nil {
		return it, nil, err
	}
	var outcome error
	stored, err := wait.Retry(ctx, dependencyRetryLimit, func(ctx context.Context) (stored api.Stored, _ error) {
		stored, outcome = s.sendCreate(ctx, it, m, false)
		if api.IsAbsence(outcome, s.ref.Namespace) {
			return stored, wait.Transient(fmt.Errorf("%w. Create the namespace first. If another resource creates it, add that resource to depends_on", outcome), 0)
		}
		if invalid, ok := errors.AsType[*object.InvalidError](outcome); ok && invalid.InUse {
			return stored, wait.Transient(outcome, 0)
		}
		return stored, nil // After any other error, the object must be looked for first.
	})
	if err := cmp.Or(err, outcome); err != nil {
		return it, nil, err
	}
	it.Live.Ref = object.RefOf(stored.Object.Object)
	written, warnings := it.written(stored, m, nil)
	return written, warnings, nil
}

func (s sender) awaitKind(ctx context.Context) error {
	_, err := wait.Retry(ctx, dependencyRetryLimit, func(ctx context.Context) (api.Kind, error) {
		k, err := s.api.ExactKind(ctx, s.ref)
		if errors.Is(err, api.ErrNotServed) {
			err = wait.Transient(fmt.Errorf("%w. Check apiVersion and kind. If another resource installs the CRD, add it to depends_on", err), 0)
		}
		return k, err
	})
	return err
}

// neverCurrent is a resourceVersion that no object has. An apply with it creates an
// absent object, and is refused for one that exists.
const neverCurrent = "1"

// sendCreate creates by an apply, so that the object's field managers have exactly what
// was declared. A dry run is a POST, which is validated even if the name is taken. So is
// a create that cannot be an apply.
func (s sender) sendCreate(ctx context.Context, it Item, m adopt.Marker, dryRun bool) (api.Stored, error) {
	k, err := s.api.ExactKind(ctx, s.ref)
	if err != nil {
		return api.Stored{}, err
	}
	s.ref = s.ref.Scoped(k.Namespaced) // Its CRD may have come since it was observed.
	it.Live = Live{Ref: s.ref}
	content, err := merge.NewObject(it.declaration().Content, m)
	if err == nil {
		err = s.checkOwners(ctx, content, nil)
	}
	if err != nil {
		return api.Stored{}, err
	}
	options, o := api.WriteOptions{Manager: s.marks.Manager(), DryRun: dryRun}, unstructured.Unstructured{Object: content}
	if !dryRun && s.ref.Name != "" {
		o.SetResourceVersion(neverCurrent)
		stored, err := s.api.Patch(ctx, s.ref, types.ApplyYAMLPatchType, content, api.WriteOptions{Manager: options.Manager, Force: true})
		if !refusal.CannotApply(err) {
			return stored, it.explain(err, nil)
		}
		o.SetResourceVersion("")
		unstructured.RemoveNestedField(content, "metadata", "labels", object.UnfinishedLabel) // It could not be removed later.
	}
	stored, err := s.api.Create(ctx, s.ref, content, options)
	return stored, it.explain(err, nil)
}
