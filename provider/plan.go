package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// Limits on a look at plan. It is only a forecast, so it gives up soon.
const (
	forecastPatience = 3 * time.Second
	forecastTimeout  = 30 * time.Second
)

// planning is one resource's plan in the making.
type planning struct {
	*schema.ResourceDiff
	session *session
	prior   priorInstance // Zero on a create.
	// replacing says that this is the create half of a replacement. That of a
	// tainted resource cannot be told from a plain create.
	replacing bool
}

// changes reports whether the plan, as it stands, does anything.
func (p planning) changes() bool {
	return len(p.GetChangedKeysPrefix("")) > 0 || len(p.UpdatedKeys()) > 0
}

// replaceInPlace plans a replacement by an object of the same name, for an edit
// to an immutable field. It is a problem if the old object would stay in the way.
func (p planning) replaceInPlace(attribute, change string) error {
	if !p.prior.deletes() {
		return p.blockedReplacement(attribute, change)
	}
	return p.ForceNew(attribute)
}

func (p planning) blockedReplacement(attribute, change string) error {
	return &problem{
		err: fmt.Errorf("%s, which takes a new object; but the present one would stay in its way, because %s",
			change, whyReleased(p.prior)),
		advice: advice{
			text: `Undo the edit; or give the object a new name, which leaves the present one as it is; or undo the ` +
				`edit, apply on_destroy = "delete" and then make it again, which deletes the present one.`,
			path: cty.GetAttrPath(attribute),
		},
	}
}

// forecast is what a planned create would meet.
type forecast[T any] struct {
	found adopt.Object[T]
	notes []string // Sentences for the warning: who manages it, and what would change.
	// refusal is why the backend would refuse to adopt it, if it would.
	refusal error
}

// plan is every resource's CustomizeDiff.
func (rt *resourceType[T]) plan(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	s, _ := meta.(*session)
	ctx, cancel := context.WithTimeout(ctx, forecastTimeout)
	defer cancel()
	p := planning{ResourceDiff: d, session: s, prior: priorOf(d), replacing: isReplacing(ctx)}

	err := planOnDestroy(p)
	if err == nil && d.Id() != "" {
		s.instances.Store(rt.name+" "+d.Id(), p.prior)
		err = planClaim(p)
	}
	if err == nil && rt.customize != nil && p.prior.record.Seen != adopt.Deleting {
		err = rt.customize(ctx, p)
	}
	if err == nil && p.prior.record.Seen == adopt.Taken && p.changes() {
		err = d.SetNew("claim_status", string(adopt.Held))
	}
	if err == nil && rt.traits.Markerless && d.Id() != "" && !p.changes() {
		err = rt.retain(ctx, p)
	}
	subject := rt.subject(d)
	if err == nil && d.Id() == "" {
		subject, err = rt.announce(ctx, p)
	}
	if err != nil { // As a note, since CustomizeDiff's error has no detail or attribute.
		notesOf(ctx).add(rt.diagnose(opPlan, subject, err))
	}
	return nil
}

// retain tells the ledger of an instance that stays as it is. That counts under
// Pulumi, which plans every resource in the process that goes on to delete.
func (rt *resourceType[T]) retain(ctx context.Context, p planning) error {
	backend, err := rt.bind(ctx, p.session, p, opRead)
	if err != nil {
		return nil // What cannot be bound cannot be deleted either.
	}
	r := adopt.Resource[T]{Backend: backend, Traits: rt.traits, Policy: rt.policyOf(p.session, p), Ledger: &p.session.ledger}
	return r.Retain(ctx, p.prior.record)
}

// planOnDestroy puts the provider's default in the plan, so that a new default
// shows as a change, and counts only once it is applied.
func planOnDestroy(p planning) error {
	switch fallback := p.session.defaults.OnDestroy; {
	case !p.GetRawConfig().GetAttr("on_destroy").IsNull():
		return nil
	case !p.session.knows("on_destroy"):
		return p.SetNewComputed("on_destroy")
	case fallback != p.prior.onDestroy:
		return p.SetNew("on_destroy", string(fallback))
	}
	return nil
}

// planClaim plans the update that writes a missing marker, or the replacement of
// an object that is being deleted.
func planClaim(p planning) error {
	if p.prior.record.Seen == adopt.Deleting {
		return errors.Join(p.SetNew("claim_status", string(adopt.Held)), p.ForceNew("claim_status"))
	}
	if p.prior.record.Claim == "" {
		return errors.Join(p.SetNewComputed("claim"), p.SetNew("claim_status", string(adopt.Held)))
	}
	if p.prior.record.Seen == adopt.Missing {
		return p.SetNew("claim_status", string(adopt.Held))
	}
	return nil
}

// announce warns if a planned create would adopt. The decision is Create's, so
// no planned value depends on it, and a look that fails does not fail the plan.
func (rt *resourceType[T]) announce(ctx context.Context, p planning) (subject string, err error) {
	subject = rt.name
	var f forecast[T]
	backend, err := rt.bind(ctx, p.session, p, opPlan)
	if err == nil {
		subject = backend.Key()
		f, err = wait.Retry(ctx, forecastPatience, func(ctx context.Context) (forecast[T], error) {
			if rt.foresee != nil {
				return rt.foresee(ctx, p, backend)
			}
			found, err := backend.Find(ctx)
			return forecast[T]{found: found}, err
		})
	}
	_, isProblem := errors.AsType[*problem](err)
	switch {
	case isProblem:
		return subject, err
	case errors.Is(err, wait.ErrNotFound), errors.Is(err, errUnknown):
	case err != nil:
		warn(ctx, "Cannot tell whether it exists: "+subject, sentence(err.Error())+
			"\n\nApply will look again, and adopt or create it.")
	case f.found.Deleting:
		warn(ctx, "Being deleted: "+subject, "Apply will wait until it is gone, and then create it.")
	default:
		if old, ok := p.replaced(rt.name, rt.id(f.found.Value)); !ok || !old.deletes() {
			rt.warnOfAdoption(ctx, p, subject, f)
		}
	}
	return subject, nil
}

// replaced returns the instance that this create replaces, if it has this ID.
func (p planning) replaced(typeName, id string) (priorInstance, bool) {
	stored, _ := p.session.instances.Load(typeName + " " + id)
	old, ok := stored.(priorInstance)
	return old, ok && p.replacing
}

func (rt *resourceType[T]) warnOfAdoption(ctx context.Context, p planning, subject string, f forecast[T]) {
	policy, marker := rt.policyOf(p.session, p), f.found.Marker
	if !p.session.knows("owner") {
		policy.Owner = marker.Owner
	}
	renamed := ""
	if (marker.Claim != "" || rt.traits.Markerless) && !p.replacing && (marker.Owner == "" || marker.Owner == policy.Owner) {
		renamed = "\n\nIf this plan also destroys a resource that holds it, that delete may land first, and is real. " +
			"So if you renamed the block, add this before you apply:\n\n" + movedBlock(rt.name, rt.name)
	}
	if err := cmp.Or(policy.Admit(marker), f.refusal); err != nil {
		warn(ctx, "Apply will refuse "+subject, sentence(err.Error())+
			" Unless it is gone by then, apply will fail and change nothing.\n\n"+rt.adviceFor(opCreate, err).text+renamed)
		return
	}

	lines := []string{"It already exists, so apply will adopt it instead of creating it."}
	if marker.Owner != "" {
		lines = append(lines, fmt.Sprintf("Its owner is now %q.", marker.Owner))
	}
	lines = append(lines, f.notes...)
	if policy.OnDestroy == adopt.Delete {
		lines = append(lines, `Destroy will delete it, as on_destroy is "delete".`)
	} else {
		lines = append(lines, "Destroy will leave it in place.")
	}
	warn(ctx, "Will adopt "+subject, strings.Join(lines, "\n")+renamed)
}

func movedBlock(fromType, toType string) string {
	return fmt.Sprintf("  moved {\n    from = %s.<old name>\n    to   = %s.<new name>\n  }", fromType, toType)
}

// planDestroy warns of what a destroy, alone or as half of a replacement, will do.
// The configured on_destroy is the resource's or, with its block gone, the provider's.
func (rt *resourceType[T]) planDestroy(ctx context.Context, d *schema.ResourceData, configured adopt.OnDestroy) {
	prior := priorOf(d)
	if prior.record.Seen == adopt.Deleting {
		return
	}
	if !prior.deletes() {
		warn(ctx, "Will stay: "+rt.subject(d),
			"Terraform will forget it, but the object stays, because "+whyReleased(prior)+".")
		return
	}
	if configured == adopt.Release {
		warn(ctx, "Will delete, not release, "+rt.subject(d), fmt.Sprintf(`What counts is on_destroy as it was last applied `+
			`to this resource, which is %q. To keep the object, first apply on_destroy = "release" by itself.`, prior.onDestroy))
	}
	if rt.deleteWarning == nil {
		return
	}
	if text := rt.deleteWarning(d); text != "" {
		warn(ctx, "Will delete "+rt.subject(d), text)
	}
}
