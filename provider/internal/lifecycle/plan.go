package lifecycle

import (
	"cmp"
	"context"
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

// Plan is one resource's plan, while it is being made.
type Plan struct {
	*schema.ResourceDiff
	Session *Session
	Prior   PriorInstance // Zero on a create.
	// Replaces is set in the create half of a replacement. That of a tainted resource
	// cannot be told from a plain create.
	Replaces *PriorInstance
	// Successor is set on a create. It tells the delete of any instance that this one replaces.
	Successor *Successor

	def     *Definition
	subject *string
}

// plan is every resource's CustomizeDiff.
func (def *Definition) plan(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	s, _ := meta.(*Session)
	p := Plan{ResourceDiff: d, Session: s, Prior: PriorOf(d), def: def, subject: new(def.Subject(d.GetRawConfig()))}
	if private := privateOf(ctx); d.Id() == "" {
		p.Replaces, p.Successor = private.Replaces, &Successor{}
		p.Successor.addKey(def.keyOf(d.GetRawConfig()))
		private.Replaces, private.Successor = nil, p.Successor
	} else {
		p.SetSubject(def.Subject(d.GetRawState()))
		private.Replaces = &p.Prior
	}
	if err := def.Plan(ctx, p); err != nil { // Through the collector, since CustomizeDiff's error has no detail or attribute.
		report.CollectorOf(ctx).Add(def.diagnose(OpPlan, *p.subject, err))
	}
	return nil
}

// Subject names the resource in messages.
func (p Plan) Subject() string { return *p.subject }

// SetSubject gives the resource a better name.
func (p Plan) SetSubject(subject string) { *p.subject = subject }

// AdviceFor says what to do about an error that the plan only warns of.
func (p Plan) AdviceFor(err error) string { return p.def.AdviceFor(err).Text }

// Changes reports whether the plan, as it stands, does anything.
func (p Plan) Changes() bool {
	return len(p.GetChangedKeysPrefix("")) > 0 || len(p.UpdatedKeys()) > 0
}

// Intend tells the run's other resources what this one wants of the object that has
// these keys. It returns an [adopt.ConflictError] if they would work against each other.
func (p Plan) Intend(intent adopt.Intent, keys ...string) error {
	intent.Type, intent.Claim = p.def.Name, cmp.Or(p.Replaces, &p.Prior).Record.Claim
	return p.Session.Ledger().Intend(intent, keys...)
}

// Replaced returns the instance that this create replaces, if it has this ID.
func (p Plan) Replaced(id string) (PriorInstance, bool) {
	old := cmp.Or(p.Replaces, &PriorInstance{})
	return *old, old.ID == id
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

// PlanOnDestroy puts the provider's default in the plan, so that a new default
// shows as a change, and counts only once it is applied.
func (p Plan) PlanOnDestroy() error {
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

// Destruction is the plan to destroy one resource, alone or in a replacement.
type Destruction struct {
	attr.Values // The state.
	Session     *Session
	Prior       PriorInstance
	// Configured is the resource's on_destroy or, with its block gone, the provider's.
	Configured adopt.OnDestroy
	// Successor is set in a replacement.
	Successor *Successor

	typeName string
}

// Destroying plans a destroy, for which the SDK calls nothing.
func (def *Definition) Destroying(ctx context.Context, d Destruction) {
	if def.PlanDestroy == nil {
		return
	}
	d.Prior, d.typeName = PriorOf(d), def.Name
	if d.Successor != nil {
		d.Session.successors.Store(instance{def.Name, d.Prior.ID, d.Prior.Record.Claim}, d.Successor)
	}
	if err := def.PlanDestroy(ctx, d); err != nil {
		report.CollectorOf(ctx).Add(def.diagnose(OpPlan, def.Subject(d.GetRawState()), err))
	}
}

// IntendDelete is [Plan.Intend] for an object that the destroy deletes unasked.
func (d Destruction) IntendDelete(intent adopt.Intent, keys ...string) error {
	intent.Want, intent.Type, intent.Claim = adopt.WantDeleted, d.typeName, d.Prior.Record.Claim
	return d.Session.Ledger().Intend(intent, keys...)
}
