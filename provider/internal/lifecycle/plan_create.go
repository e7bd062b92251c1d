package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/report"
)

// CreatePreview is what a planned create would meet.
type CreatePreview[T any] struct {
	Found adopt.Object[T]
	Notes []string // Sentences for the warning: who manages it, and what would change.
	// Refusal is why the backend would refuse to adopt it, if it would.
	Refusal error
	// NeedsNewObject completes "it cannot be updated, because", if it cannot.
	NeedsNewObject string
	// Announced says that the resource has given its own warning, so none follows.
	Announced bool
}

// MayRecreate reports whether an object that a planned create has found may be deleted
// before the create. Its claim may be that of a tainted resource, which a provider is not told of.
func (p Plan) MayRecreate(m adopt.Marker) bool {
	sameOwner := m.Owner == "" || m.Owner == p.Session.Defaults.Owner || !p.Session.Knows("owner")
	return m.Claim != "" && sameOwner && p.Replaces == nil
}

// planCreate warns if a planned create would adopt. The decision is Create's, so
// no planned value depends on it, and a request that fails does not fail the plan.
func (rt *ResourceType[T]) planCreate(ctx context.Context, p Plan) error {
	preview, err := rt.previewCreate(ctx, p)
	keys, subject := p.Successor.Keys, p.Subject()
	if err == nil && !rt.Patches {
		keys = append(slices.Clip(keys), preview.Found.UID)
	}
	if conflict := rt.intend(p, keys); conflict != nil {
		return conflict
	}
	switch {
	case report.Is[*report.ConfigError](err):
		return err
	case errors.Is(err, wait.ErrNotFound), errors.Is(err, ErrUnknown):
	case err != nil:
		report.Warn(ctx, "Cannot tell whether it exists: "+subject, report.Sentence(err.Error())+
			"\n\nApply will check again, and then adopt or create it.")
	case preview.Announced:
	case preview.Found.Deleting:
		report.Warn(ctx, "Being deleted: "+subject, "Apply will wait until it is gone, and then create it.")
	case rt.Continues(p, preview.Found.Marker):
		warnOfContinuing(ctx, p, preview)
	default:
		if old, replaced := p.Replaced(rt.ID(preview.Found.Value)); !replaced || !old.Deletes() {
			rt.warnOfAdoption(ctx, p, preview)
		}
	}
	return nil
}

// Continues reports whether a planned create would go on with an unfinished object.
func (rt *ResourceType[T]) Continues(p Plan, m adopt.Marker) bool {
	return rt.Traits.Resumable && rt.plannedPolicy(p, m).Continues(m)
}

// plannedPolicy supposes that an owner that is not yet known is the object's.
func (rt *ResourceType[T]) plannedPolicy(p Plan, m adopt.Marker) adopt.Policy {
	policy := rt.policyOf(p.Session, p)
	if !p.Session.Knows("owner") {
		policy.Owner = m.Owner
	}
	return policy
}

func warnOfContinuing[T any](ctx context.Context, p Plan, preview CreatePreview[T]) {
	origin := preview.Found.Marker.Unfinished
	earlier := fmt.Sprintf("An earlier apply %s it, and did not see it become ready.", origin)
	switch {
	case preview.NeedsNewObject != "" && origin == adopt.Created:
		p.Successor.NeedsNewObject = true
		report.Warn(ctx, "Will replace "+p.Subject(), earlier+" It needs a new object, because "+preview.NeedsNewObject+
			". If the plan shows this resource as tainted, apply deletes and recreates it. If not, apply fails.")
	case preview.Refusal != nil:
		warnOfRefusal(ctx, p, preview.Refusal)
	default:
		report.Warn(ctx, "Will continue with "+p.Subject(), strings.Join(append([]string{fmt.Sprintf(
			"%s Apply will continue with this object, which still counts as %s. It will not be deleted, even if the plan shows a replacement.", earlier, origin),
		}, preview.Notes...), "\n"))
	}
}

func warnOfRefusal(ctx context.Context, p Plan, err error) {
	report.Warn(ctx, "Apply will refuse "+p.Subject(), report.Sentence(err.Error())+
		" Unless the object changes or is deleted first, apply will fail and will not write to it.\n\n"+p.AdviceFor(err))
}

func (rt *ResourceType[T]) previewCreate(ctx context.Context, p Plan) (CreatePreview[T], error) {
	backend, err := rt.Bind(ctx, p.Session, p, OpPlan)
	if err != nil {
		return CreatePreview[T]{}, err
	}
	p.SetSubject(backend.String())
	p.Successor.addKey(backend.Key())
	return wait.Retry(ctx, PreviewRetryLimit, func(ctx context.Context) (CreatePreview[T], error) {
		if rt.PreviewCreate != nil {
			return rt.PreviewCreate(ctx, p, backend)
		}
		found, err := backend.Find(ctx)
		return CreatePreview[T]{Found: found}, err
	})
}

func (rt *ResourceType[T]) warnOfAdoption(ctx context.Context, p Plan, preview CreatePreview[T]) {
	marker := preview.Found.Marker
	policy := rt.plannedPolicy(p, marker)
	if err := cmp.Or(policy.Admit(marker), preview.Refusal); err != nil {
		warnOfRefusal(ctx, p, err)
		return
	}
	summary := "Will adopt " + p.Subject()
	opening := "It already exists, so apply will adopt it instead of creating it."
	if rt.Patches {
		summary = "Will patch " + p.Subject()
		opening = "Apply will change only the fields of this patch."
	} else if p.MayRecreate(marker) {
		summary += ", or recreate it"
		opening = "A resource of this provider has claimed it. If that resource is tainted, or this plan destroys it with " +
			`on_destroy = "delete", the object may be deleted and recreated. Otherwise apply will adopt it.`
	}
	lines := []string{opening}
	if marker.Owner != "" {
		lines = append(lines, fmt.Sprintf("Its current owner is %q.", marker.Owner))
	}
	lines = append(lines, preview.Notes...)
	switch {
	case policy.OnDestroy == adopt.Delete:
		lines = append(lines, `Destroy will delete it, because on_destroy is "delete".`)
	case policy.OnDestroy == adopt.Restore && rt.PreviewDestroy != nil:
		lines = append(lines, "Destroy will leave it in place, and put back what this resource changed.")
	default:
		lines = append(lines, "Destroy will leave it in place.")
	}
	report.Warn(ctx, summary, strings.Join(lines, "\n"))
}
