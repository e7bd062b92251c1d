// Package lifecycle is plan, create, read, update and destroy, written once for
// every resource. It names no backend.
//
// A [Definition] is any resource. A [ResourceType] is the usual one, which adopts or
// creates one object, and supplies a Definition's steps from a backend's verbs.
package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// Operation is why a resource is being called.
type Operation int

// The values of [Operation].
const (
	OpPlan Operation = iota
	OpCreate
	OpRead
	OpUpdate
	OpDelete
)

// Writes reports whether the operation goes by the configuration, and not by the state.
func (op Operation) Writes() bool { return op != OpRead && op != OpDelete }

// Definition is a resource's schema and steps. The lifecycle adds what surrounds each
// step: diagnostics, timeouts, import, and what the resources of a run know of one another.
type Definition struct {
	Name, Description string
	Schema            map[string]*schema.Schema
	// Upgraders bring older states up to date. Their number is the schema version.
	Upgraders  []schema.StateUpgrader
	Addressing Addressing
	// Timeout is the default for create, update and delete. With none, the resource has no
	// timeouts block, and the steps set their own limit.
	Timeout time.Duration

	// Plan adjusts every plan but a destroy's, and PlanDestroy gives that one's warnings.
	Plan        func(context.Context, Plan) error
	PlanDestroy func(context.Context, Destruction) error // Optional.
	// Read returns wait.ErrNotFound to take the resource out of the state. Update may be nil.
	Create, Read, Update, Delete func(context.Context, *Call) error

	// CreateVerb completes "Cannot" in the error of a create.
	CreateVerb string
	// Subject names the resource in a raw configuration or state, for a message.
	Subject func(resource cty.Value) string

	// The rest is optional.

	// Key is the ledger's key for a raw configuration or state, or "". It contacts nothing.
	Key func(resource cty.Value) string
	// Advise says what to do about an error of the backend, and where.
	Advise func(error) report.Advice
	// Server identifies what the provider is connected to. A state belongs to one.
	Server func(context.Context, *Session) (Server, error)

	Verbatim *verbatim.Block
	// AsWritten names a block with no computed values, which is stored exactly as it is
	// configured. The SDK would put zero values where it has nulls.
	AsWritten string
	// WriteOnly names lists that accept ephemeral values, which the SDK cannot say of a list.
	// Conceal must make them null.
	WriteOnly []string
	// AfterUpdate returns an attribute as a planned update will leave it. It is for
	// what Plan cannot set: the ID, and computed values within a block.
	AfterUpdate func(prior, planned cty.Value) (name string, value cty.Value)
	// Conceal returns a planned resource without the secrets of its arguments, which apply
	// must then take from the configuration. The prior resource is null for a create.
	Conceal func(prior, planned cty.Value) cty.Value

	stepsCheckServer bool // Whether the steps call Server, and only where they need to.
}

// Registration is a Definition as the protocol server needs it.
type Registration struct {
	*Definition
	Resource *schema.Resource
}

// Register adds the lifecycle to a definition.
func (def *Definition) Register() *Registration {
	r := &schema.Resource{
		Description: def.Description, Schema: def.Schema, SchemaVersion: len(def.Upgraders), StateUpgraders: def.Upgraders,
		CustomizeDiff: def.plan,
		CreateContext: def.run(OpCreate, def.Create), ReadContext: def.run(OpRead, def.Read), DeleteContext: def.run(OpDelete, def.Delete),
		Timeouts: &schema.ResourceTimeout{Create: &def.Timeout, Read: schema.DefaultTimeout(5 * time.Minute)},
	}
	if def.Update != nil {
		r.UpdateContext, r.Timeouts.Update, r.Timeouts.Delete = def.run(OpUpdate, def.Update), &def.Timeout, &def.Timeout
	}
	if def.Timeout == 0 {
		r.CreateWithoutTimeout, r.UpdateWithoutTimeout, r.DeleteWithoutTimeout = r.CreateContext, r.UpdateContext, r.DeleteContext
		r.CreateContext, r.UpdateContext, r.DeleteContext, r.Timeouts = nil, nil, nil, nil
	}
	if def.Addressing.Identity != nil {
		r.Identity = def.Addressing.IdentitySchema()
		r.Importer = &schema.ResourceImporter{StateContext: def.Addressing.ImportState}
	}
	return &Registration{def, r}
}

// Call is one create, read, update or delete. After an error, an update keeps the old
// state unless it has called Partial(false), and a create stores one only if it has an ID.
type Call struct {
	*schema.ResourceData
	Session *Session
	// Subject names the resource in messages. A step may find a better name.
	Subject string
	// Successor is set in the delete of a replacement.
	Successor *Successor
}

func (def *Definition) run(op Operation, step func(context.Context, *Call) error) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		s, _ := meta.(*Session)
		ctx, notes := report.Collect(ctx)
		resource := d.GetRawState()
		if op == OpCreate {
			resource = d.GetRawConfig()
		}
		call := &Call{ResourceData: d, Session: s, Subject: def.Subject(resource), Successor: def.successorOf(ctx, s, PriorOf(d))}
		d.Partial(op == OpUpdate) // The SDK stores planned values even after a failed update, unless told not to.

		var err error
		if op == OpRead || op == OpUpdate { // Even a call that fails must return the identity.
			err = def.Addressing.SetID(d, attr.StringAt(resource, "id"))
		}
		if err == nil && !def.stepsCheckServer {
			err = def.checkServer(ctx, s)
		}
		if err == nil {
			err = step(ctx, call)
		}
		switch {
		case err == nil:
		case op == OpRead && errors.Is(err, ErrUnknown):
			report.Warn(ctx, "Not refreshed: "+call.Subject, report.Sentence(err.Error())+
				" Nothing was contacted, and the state is kept. So this plan cannot show changes made outside Terraform.")
		case op == OpRead && errors.Is(err, wait.ErrNotFound):
			d.SetId("")
		default:
			notes.Add(def.diagnose(op, call.Subject, err))
		}
		return notes.All()
	}
}

func (def *Definition) keyOf(resource cty.Value) string {
	if def.Key == nil || resource.IsNull() {
		return ""
	}
	return def.Key(resource)
}

// NoteFailure records that a new resource has failed, perhaps before it reached its object.
// Apply validates and plans each resource again, while others are being destroyed.
func (def *Definition) NoteFailure(s *Session, config cty.Value) {
	if key := def.keyOf(config); key != "" {
		s.Ledger().NoteFailure(key)
	}
}
