package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/report"
)

// Limits on a look at plan. It is only a preview, so it gives up soon.
const (
	PreviewRetryLimit = 3 * time.Second
	PreviewTimeout    = 30 * time.Second
)

type replacingKey struct{}

// WithReplacing tells a plan whether it is the create half of a replacement.
func WithReplacing(ctx context.Context, replacing bool) context.Context {
	return context.WithValue(ctx, replacingKey{}, replacing)
}

// Plan is one resource's plan in the making.
type Plan struct {
	*schema.ResourceDiff
	Session *Session
	Prior   PriorInstance // Zero on a create.
	// Replacing says that this is the create half of a replacement. That of a
	// tainted resource cannot be told from a plain create.
	Replacing bool
}

// Changes reports whether the plan, as it stands, does anything.
func (p Plan) Changes() bool {
	return len(p.GetChangedKeysPrefix("")) > 0 || len(p.UpdatedKeys()) > 0
}

// ReplaceInPlace plans a replacement by an object of the same name, for an edit
// to an immutable field. It is an error if the old object would stay in the way.
func (p Plan) ReplaceInPlace(attribute, change string) error {
	if !p.Prior.Deletes() {
		return p.BlockedReplacement(attribute, change, "Give the object a new name. The current object stays as it is.")
	}
	return p.ForceNew(attribute)
}

// BlockedReplacement is the error for a change that needs a new object while the
// current one would stay. otherWays are sentences that say what else a user can do.
func (p Plan) BlockedReplacement(attribute, change string, otherWays ...string) error {
	ways := slices.Concat([]string{"Undo the edit."}, otherWays,
		[]string{`Undo the edit, apply on_destroy = "delete", and then make the edit again. This deletes the current object.`})
	return &report.ConfigError{
		Err:    fmt.Errorf("%s. That needs a new object, but the current one would stay and block it, because %s", change, whyReleased(p.Prior)),
		Advice: report.Advice{Text: report.Choices(ways...), Path: cty.GetAttrPath(attribute)},
	}
}

// CreatePreview is what a planned create would meet.
type CreatePreview[T any] struct {
	Found adopt.Object[T]
	Notes []string // Sentences for the warning: who manages it, and what would change.
	// Refusal is why the backend would refuse to adopt it, if it would.
	Refusal error
	// Announced says that the resource has given its own warning, so none follows.
	Announced bool
}

// plan is every resource's CustomizeDiff.
func (rt *ResourceType[T]) plan(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	s, _ := meta.(*Session)
	ctx, cancel := context.WithTimeout(ctx, PreviewTimeout)
	defer cancel()
	p := Plan{ResourceDiff: d, Session: s, Prior: PriorOf(d), Replacing: ctx.Value(replacingKey{}) == true}

	err := planOnDestroy(p)
	if err == nil && d.Id() != "" {
		s.instances.Store(rt.Name+" "+d.Id(), p.Prior)
		err = planClaim(p)
	}
	if err == nil && rt.Customize != nil && p.Prior.Record.Seen != adopt.Deleting {
		err = rt.Customize(ctx, p)
	}
	if err == nil && p.Prior.Record.Seen == adopt.Taken && p.Changes() {
		err = d.SetNew("claim_status", string(adopt.Held))
	}
	if err == nil && rt.Traits.Markerless && d.Id() != "" && !p.Changes() {
		err = rt.retain(ctx, p)
	}
	subject := rt.subject(d)
	if err == nil && d.Id() == "" {
		subject, err = rt.warnIfExists(ctx, p)
	}
	if err != nil { // As a note, since CustomizeDiff's error has no detail or attribute.
		report.CollectorOf(ctx).Add(rt.diagnose(OpPlan, subject, err))
	}
	return nil
}

// retain tells the ledger of an instance that stays as it is. That counts under
// Pulumi, which plans every resource in the process that goes on to delete.
func (rt *ResourceType[T]) retain(ctx context.Context, p Plan) error {
	backend, err := rt.Bind(ctx, p.Session, p, OpRead)
	if err != nil {
		return nil // What cannot be bound cannot be deleted either.
	}
	r := adopt.Resource[T]{Backend: backend, Traits: rt.Traits, Policy: rt.policyOf(p.Session, p), Ledger: &p.Session.ledger}
	return r.Retain(ctx, p.Prior.Record)
}

// planOnDestroy puts the provider's default in the plan, so that a new default
// shows as a change, and counts only once it is applied.
func planOnDestroy(p Plan) error {
	switch fallback := p.Session.Defaults.OnDestroy; {
	case !p.GetRawConfig().GetAttr("on_destroy").IsNull():
		return nil
	case !p.Session.Knows("on_destroy"):
		return p.SetNewComputed("on_destroy")
	case fallback != p.Prior.OnDestroy:
		return p.SetNew("on_destroy", string(fallback))
	}
	return nil
}

// planClaim plans the update that writes a missing marker, or the replacement of
// an object that is being deleted.
func planClaim(p Plan) error {
	if p.Prior.Record.Seen == adopt.Deleting {
		return errors.Join(p.SetNew("claim_status", string(adopt.Held)), p.ForceNew("claim_status"))
	}
	if p.Prior.Record.Claim == "" {
		return errors.Join(p.SetNewComputed("claim"), p.SetNew("claim_status", string(adopt.Held)))
	}
	if p.Prior.Record.Seen == adopt.Missing {
		return p.SetNew("claim_status", string(adopt.Held))
	}
	return nil
}

// warnIfExists warns if a planned create would adopt. The decision is Create's, so
// no planned value depends on it, and a look that fails does not fail the plan.
func (rt *ResourceType[T]) warnIfExists(ctx context.Context, p Plan) (subject string, err error) {
	subject = rt.Name
	var f CreatePreview[T]
	backend, err := rt.Bind(ctx, p.Session, p, OpPlan)
	if err == nil {
		subject = backend.Key()
		f, err = wait.Retry(ctx, PreviewRetryLimit, func(ctx context.Context) (CreatePreview[T], error) {
			if rt.PreviewCreate != nil {
				return rt.PreviewCreate(ctx, p, backend)
			}
			found, err := backend.Find(ctx)
			return CreatePreview[T]{Found: found}, err
		})
	}
	_, isConfigError := errors.AsType[*report.ConfigError](err)
	switch {
	case isConfigError:
		return subject, err
	case errors.Is(err, wait.ErrNotFound), errors.Is(err, ErrUnknown):
	case err != nil:
		report.Warn(ctx, "Cannot tell whether it exists: "+subject, report.Sentence(err.Error())+
			"\n\nApply will look again, and adopt or create it.")
	case f.Announced:
	case f.Found.Deleting:
		report.Warn(ctx, "Being deleted: "+subject, "Apply will wait until it is gone, and then create it.")
	default:
		if old, ok := p.Replaced(rt.Name, rt.ID(f.Found.Value)); !ok || !old.Deletes() {
			rt.warnOfAdoption(ctx, p, subject, f)
		}
	}
	return subject, nil
}

// Replaced returns the instance that this create replaces, if it has this ID.
func (p Plan) Replaced(typeName, id string) (PriorInstance, bool) {
	stored, _ := p.Session.instances.Load(typeName + " " + id)
	old, ok := stored.(PriorInstance)
	return old, ok && p.Replacing
}

func (rt *ResourceType[T]) warnOfAdoption(ctx context.Context, p Plan, subject string, f CreatePreview[T]) {
	policy, marker := rt.policyOf(p.Session, p), f.Found.Marker
	if !p.Session.Knows("owner") {
		policy.Owner = marker.Owner
	}
	renamed := ""
	if (marker.Claim != "" || rt.Traits.Markerless) && !p.Replacing && (marker.Owner == "" || marker.Owner == policy.Owner) {
		renamed = "\n\nIf this plan also destroys a resource that holds it, that delete may land first, and is real. " +
			"So if you renamed the block, add this before you apply:\n\n" + MovedBlock(rt.Name, rt.Name)
	}
	if err := cmp.Or(policy.Admit(marker), f.Refusal); err != nil {
		report.Warn(ctx, "Apply will refuse "+subject, report.Sentence(err.Error())+
			" Unless it is gone by then, apply will fail and change nothing.\n\n"+rt.adviceFor(OpCreate, err).Text+renamed)
		return
	}

	lines := []string{"It already exists, so apply will adopt it instead of creating it."}
	if marker.Owner != "" {
		lines = append(lines, fmt.Sprintf("Its owner is now %q.", marker.Owner))
	}
	lines = append(lines, f.Notes...)
	if policy.OnDestroy == adopt.Delete {
		lines = append(lines, `Destroy will delete it, as on_destroy is "delete".`)
	} else {
		lines = append(lines, "Destroy will leave it in place.")
	}
	report.Warn(ctx, "Will adopt "+subject, strings.Join(lines, "\n")+renamed)
}

// MovedBlock returns a moved block for a user to fill in.
func MovedBlock(fromType, toType string) string {
	return fmt.Sprintf("  moved {\n    from = %s.<old name>\n    to   = %s.<new name>\n  }", fromType, toType)
}

// planDestroy warns of what a destroy, alone or as half of a replacement, will do.
// The configured on_destroy is the resource's or, with its block gone, the provider's.
func (rt *ResourceType[T]) planDestroy(ctx context.Context, d *schema.ResourceData, configured adopt.OnDestroy) {
	prior := PriorOf(d)
	if prior.Record.Seen == adopt.Deleting {
		return
	}
	if !prior.Deletes() {
		report.Warn(ctx, "Will stay: "+rt.subject(d),
			"Terraform will forget it, but the object stays, because "+whyReleased(prior)+".")
		return
	}
	if configured == adopt.Release {
		report.Warn(ctx, "Will delete, not release, "+rt.subject(d), fmt.Sprintf(`What counts is on_destroy as it was last applied `+
			`to this resource, which is %q. To keep the object, first apply on_destroy = "release" by itself.`, prior.OnDestroy))
	}
	if rt.DeleteWarning == nil {
		return
	}
	if text := rt.DeleteWarning(d); text != "" {
		report.Warn(ctx, "Will delete "+rt.subject(d), text)
	}
}

// MayRecreate reports whether an object that a planned create has found may be
// deleted before the create. Its claim may be that of a tainted resource, or of
// one that this plan destroys. A provider is not told of either.
func (p Plan) MayRecreate(m adopt.Marker) bool {
	sameOwner := m.Owner == "" || m.Owner == p.Session.Defaults.Owner || !p.Session.Knows("owner")
	return m.Claim != "" && sameOwner && !p.Replacing
}
