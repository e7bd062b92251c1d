package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

// Limits on the requests of a plan. They only give a preview, so they give up soon.
const (
	PreviewRetryLimit = 3 * time.Second
	PreviewTimeout    = 30 * time.Second
)

type replacementKey struct{}

// replacement marks the plan of the create half of a replacement.
type replacement struct {
	// The rest is set only in the provider's own preview of that half.
	priorClaim string
	firstHalf  *report.Collector
}

// WithReplacement marks Terraform's plan of the create half of a replacement.
func WithReplacement(ctx context.Context) context.Context {
	return context.WithValue(ctx, replacementKey{}, &replacement{})
}

// WithSuccessor marks the provider's own preview of that half, which it makes
// while it plans the destroy of prior.
func WithSuccessor(ctx context.Context, prior attr.Values) context.Context {
	return context.WithValue(ctx, replacementKey{}, &replacement{PriorOf(prior).Record.Claim, report.CollectorOf(ctx)})
}

// ReplacedClaim returns the claim of the instance that a previewed create replaces, or "".
func ReplacedClaim(ctx context.Context) string {
	return cmp.Or(replacementOf(ctx), &replacement{}).priorClaim
}

func replacementOf(ctx context.Context) *replacement {
	r, _ := ctx.Value(replacementKey{}).(*replacement)
	return r
}

// Plan is one resource's plan, while it is being made.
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
// to an immutable field. It is an error if the old object would stay and block it.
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

// plan is every resource's CustomizeDiff.
func (rt *ResourceType[T]) plan(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	s, _ := meta.(*Session)
	ctx, cancel := context.WithTimeout(ctx, PreviewTimeout)
	defer cancel()
	p := Plan{ResourceDiff: d, Session: s, Prior: PriorOf(d), Replacing: replacementOf(ctx) != nil}

	var err error
	if !rt.Patches {
		err = PlanOnDestroy(p)
	}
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
	if err == nil && d.Id() != "" && p.Prior.Record.Claim == "" { // An import, which the first apply claims.
		s.PlanCreate(ctx, rt.namesInState(d), rt.Name)
	}
	if err == nil && d.Id() == "" {
		subject, err = rt.warnIfExists(ctx, p)
	}
	if err != nil { // Through the collector, since CustomizeDiff's error has no detail or attribute.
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
	r := adopt.Resource[T]{Backend: backend, Traits: rt.Traits, Policy: rt.policyOf(p.Session, p), Ledger: p.Session.Ledger()}
	return r.Retain(ctx, p.Prior.Record)
}

// PlanOnDestroy puts the provider's default in the plan, so that a new default
// shows as a change, and counts only once it is applied.
func PlanOnDestroy(p Plan) error {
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
	if p.Prior.Record.Claim == "" && p.Prior.Record.Seen != Removed {
		return errors.Join(p.SetNewComputed("claim"), p.SetNew("claim_status", string(adopt.Held)))
	}
	if p.Prior.Record.Seen == adopt.Missing {
		return p.SetNew("claim_status", string(adopt.Held))
	}
	return nil
}
