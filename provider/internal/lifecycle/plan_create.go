package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Announced says that the resource has given its own warning, so none follows.
	Announced bool
}

// Replaced returns the instance that this create replaces, if it has this ID.
func (p Plan) Replaced(typeName, id string) (PriorInstance, bool) {
	stored, _ := p.Session.instances.Load(typeName + " " + id)
	old, ok := stored.(PriorInstance)
	return old, ok && p.Replacing
}

// MayRecreate reports whether an object that a planned create has found may be
// deleted before the create. Its claim may be that of a tainted resource, or of
// one that this plan destroys. A provider is not told of either.
func (p Plan) MayRecreate(m adopt.Marker) bool {
	sameOwner := m.Owner == "" || m.Owner == p.Session.Defaults.Owner || !p.Session.Knows("owner")
	return m.Claim != "" && sameOwner && !p.Replacing
}

// warnIfExists warns if a planned create would adopt. The decision is Create's, so
// no planned value depends on it, and a request that fails does not fail the plan.
func (rt *ResourceType[T]) warnIfExists(ctx context.Context, p Plan) (subject string, err error) {
	subject, preview, err := rt.previewCreate(ctx, p)
	names := []string{rt.objectName(p.GetRawConfig())}
	if err == nil && !rt.Patches {
		names = append(names, rt.foundName(preview.Found))
	}
	overlap := p.Session.PlanCreate(ctx, names, rt.Name)

	_, isConfigError := errors.AsType[*report.ConfigError](err)
	switch {
	case isConfigError:
		return subject, err
	case overlap == LosesData, errors.Is(err, wait.ErrNotFound), errors.Is(err, ErrUnknown):
	case err != nil:
		report.Warn(ctx, "Cannot tell whether it exists: "+subject, report.Sentence(err.Error())+
			"\n\nApply will check again, and then adopt or create it.")
	case preview.Announced:
	case preview.Found.Deleting:
		report.Warn(ctx, "Being deleted: "+subject, "Apply will wait until it is gone, and then create it.")
	default:
		old, replaced := p.Replaced(rt.Name, rt.ID(preview.Found.Value))
		if !replaced || !old.Deletes() {
			rt.warnOfAdoption(ctx, p, subject, preview, overlap == Recreates)
		}
	}
	return subject, nil
}

func (rt *ResourceType[T]) previewCreate(ctx context.Context, p Plan) (subject string, _ CreatePreview[T], _ error) {
	backend, err := rt.Bind(ctx, p.Session, p, OpPlan)
	if err != nil {
		return rt.Name, CreatePreview[T]{}, err
	}
	preview, err := wait.Retry(ctx, PreviewRetryLimit, func(ctx context.Context) (CreatePreview[T], error) {
		if rt.PreviewCreate != nil {
			return rt.PreviewCreate(ctx, p, backend)
		}
		found, err := backend.Find(ctx)
		return CreatePreview[T]{Found: found}, err
	})
	return backend.Key(), preview, err
}

func (rt *ResourceType[T]) warnOfAdoption(ctx context.Context, p Plan, subject string, preview CreatePreview[T], alsoDeleted bool) {
	policy, marker := rt.policyOf(p.Session, p), preview.Found.Marker
	if !p.Session.Knows("owner") {
		policy.Owner = marker.Owner
	}
	summary, opening := "Will adopt "+subject, "It already exists, so apply will adopt it instead of creating it."
	var risk string
	if rt.Patches {
		summary, opening = "Will patch "+subject, "Apply will change only the fields of this patch."
	} else if alsoDeleted || p.MayRecreate(marker) {
		summary, opening = summary+", or recreate it", "If it is not deleted first, apply will adopt it."
		risk = recreationRisk(rt.Name, alsoDeleted) + "\n\n"
	}
	if err := cmp.Or(policy.Admit(marker), preview.Refusal); err != nil {
		report.Warn(ctx, "Apply will refuse "+subject, risk+report.Sentence(err.Error())+
			" If it still exists at apply, apply will fail and will not change it.\n\n"+rt.adviceFor(OpCreate, err).Text)
		return
	}

	lines := []string{risk + opening}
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

// recreationRisk says why an object may be deleted before a create can adopt it.
func recreationRisk(typeName string, alsoDeleted bool) string {
	moved := "If you renamed the block or changed its key, add this before you apply:\n\n" + MovedBlock(typeName, typeName)
	if alsoDeleted {
		return "It may be deleted and recreated. This plan also destroys the resource that manages it now, and " +
			"Terraform may delete the object before it adopts it. " + moved
	}
	return "It may be deleted and recreated. A resource of this provider already manages it. If that resource is " +
		"tainted, or this plan destroys it, Terraform may delete the object before it adopts it. " +
		report.Choices("If the plan shows it as tainted and you want to keep it, run `terraform untaint ADDRESS`.", moved)
}

// MovedBlock returns a moved block for a user to fill in.
func MovedBlock(fromType, toType string) string {
	return fmt.Sprintf("  moved {\n    from = %s.<old name>\n    to   = %s.<new name>\n  }", fromType, toType)
}
