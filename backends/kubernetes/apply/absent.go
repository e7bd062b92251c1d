package apply

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/cascade"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// ProtectedError refuses to remove an object that a resource manages, or that would
// take protected objects with it.
type ProtectedError struct {
	Reason  string
	Managed bool // Whether the object itself is managed.
}

func (e *ProtectedError) Error() string { return e.Reason }

// Absence is the verbs for an object that must not exist. Only Remove retries
// transient errors.
type Absence struct{ target *Target }

// Absence binds the verbs to an object. warn may be nil.
func (c *Client) Absence(ctx context.Context, ref object.Ref, warn func(summary, detail string)) (*Absence, error) {
	t, err := c.targetFor(ctx, ref)
	if err != nil {
		return nil, err
	}
	t.desired.Warn = warn
	return &Absence{t}, nil
}

// Ref names the object, with the namespace that its kind calls for.
func (a *Absence) Ref() object.Ref { return a.target.ref }

// Find returns the object, or wait.ErrNotFound if it is absent or the cluster does
// not serve its kind.
func (a *Absence) Find(ctx context.Context) (adopt.Object[Live], error) {
	return a.target.Find(ctx)
}

// Check returns the [ProtectedError] that Remove would return now, if any.
func (a *Absence) Check(ctx context.Context, found adopt.Object[Live]) error {
	return a.check(ctx, found.Value.object, a.target.client.run.Check)
}

// Remove deletes the object if it is there, and waits until it is gone.
func (a *Absence) Remove(ctx context.Context) error {
	t := a.target
	return t.retryDelete(ctx, func(ctx context.Context, live *unstructured.Unstructured) error {
		t.ref.APIVersion = live.GetAPIVersion()
		if err := a.check(ctx, live, t.awaitVerdict); err != nil {
			return err
		}
		return t.remove(ctx, live)
	})
}

func (a *Absence) check(ctx context.Context, live *unstructured.Unstructured,
	verdictOn func(context.Context, *unstructured.Unstructured) (cascade.Verdict, error),
) error {
	owner := adopt.MarkerOf(live.GetLabels()).Owner
	switch {
	case live.GetDeletionTimestamp() != nil: // It will be deleted whatever we do.
		return nil
	case cascade.IsInventory(live):
		return &ProtectedError{Reason: "it is the inventory of a bundle", Managed: true}
	case !a.target.client.run.HasClaim(ctx, live):
	case owner != "":
		return &ProtectedError{Reason: fmt.Sprintf("a Terraform resource of the owner %q manages it", owner), Managed: true}
	default:
		return &ProtectedError{Reason: "another Terraform resource manages it", Managed: true}
	}
	err := keptError(verdictOn(ctx, live))
	if kept, ok := errors.AsType[*adopt.KeptError](err); ok {
		return &ProtectedError{Reason: kept.Reason}
	}
	return err
}
