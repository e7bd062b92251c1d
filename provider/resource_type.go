package provider

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
)

// operation is why a resource is being bound to its backend.
type operation int

const (
	opPlan operation = iota
	opCreate
	opRead
	opUpdate
	opDelete
)

// resourceType is all that a resource file supplies: a schema, and conversions
// to and from a backend whose objects are T. The lifecycle is not its business.
type resourceType[T any] struct {
	name        string
	description string
	// schema holds the resource's own attributes. Those that every resource has
	// are added to it.
	schema   map[string]*schema.Schema
	verbatim *verbatimBlock // Optional.
	// upgraders bring older states up to date. Their number is the schema version.
	upgraders []schema.StateUpgrader
	timeout   time.Duration // The default for create, update and delete.

	traits adopt.Traits
	// ownTakeOver says that take_over is so drastic that it counts only on the
	// resource itself. As the provider's default it means adopt.
	ownTakeOver bool

	addressing addressing

	// bind returns the verbs for the object that d describes. It returns
	// errUnknown if which object that is, or how to reach it, is not yet known.
	bind func(ctx context.Context, s *session, d values, op operation) (adopt.Backend[T], error)
	// id returns an object's ID.
	id func(T) string
	// save puts an object in the resource's own attributes, after op.
	save func(ctx context.Context, d *schema.ResourceData, object T, op operation) error

	// The rest is optional.

	// customize adjusts the plan. It runs on every plan but a destroy's.
	customize func(context.Context, planning) error
	// afterUpdate returns an attribute as a planned update will leave it. It is for
	// what customize cannot set: the ID, and computed values within a block.
	afterUpdate func(prior, planned cty.Value) (name string, value cty.Value)
	// foresee looks at what a planned create would meet, in place of a plain Find.
	// A missing object is wait.ErrNotFound. Only a problem fails the plan.
	foresee func(context.Context, planning, adopt.Backend[T]) (forecast[T], error)
	// deleteWarning returns what to say, if anything, when a plan deletes the object.
	deleteWarning func(d values) string
	// advise says what to do about an error of the backend, and where.
	advise func(error) advice
}

// registration is a resourceType as the protocol server needs it.
type registration struct {
	name        string
	resource    *schema.Resource
	verbatim    *verbatimBlock
	addressing  addressing
	afterUpdate func(prior, planned cty.Value) (name string, value cty.Value)
	planDestroy func(ctx context.Context, prior *schema.ResourceData, configured adopt.OnDestroy)
}

func (rt *resourceType[T]) register() *registration {
	attributes := sharedAttributes(rt.traits)
	maps.Copy(attributes, rt.schema)
	return &registration{
		name:        rt.name,
		verbatim:    rt.verbatim,
		addressing:  rt.addressing,
		afterUpdate: rt.afterUpdate,
		planDestroy: rt.planDestroy,
		resource: &schema.Resource{
			Description:    rt.description,
			Schema:         attributes,
			SchemaVersion:  len(rt.upgraders),
			StateUpgraders: rt.upgraders,
			Identity:       rt.addressing.identitySchema(),
			Importer:       &schema.ResourceImporter{StateContext: rt.addressing.importState},
			CustomizeDiff:  rt.plan,
			CreateContext:  rt.run(opCreate, rt.create),
			ReadContext:    rt.run(opRead, rt.read),
			UpdateContext:  rt.run(opUpdate, rt.update),
			DeleteContext:  rt.run(opDelete, rt.destroy),
			Timeouts: &schema.ResourceTimeout{
				Create: &rt.timeout, Update: &rt.timeout, Delete: &rt.timeout,
				Read: schema.DefaultTimeout(5 * time.Minute),
			},
		},
	}
}

func sharedAttributes(traits adopt.Traits) map[string]*schema.Schema {
	attributes := map[string]*schema.Schema{
		"if_exists": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validateIfExists,
			Description: "What to do if the object is already there: `adopt` it unless it has another owner, " +
				"`fail`, or `take_over` whoever owns it. Defaults to the provider's setting.",
		},
		"on_destroy": {
			// Computed, so that state holds the provider's default as it was last applied.
			Type: schema.TypeString, Optional: true, Computed: true, ValidateFunc: validateOnDestroy,
			Description: "What destroy does: `auto` deletes what was created or imported and releases what was " +
				"adopted, `delete` always deletes, and `release` removes the marker and leaves the object. " +
				"Takes effect once applied. Defaults to the provider's setting.",
		},
		"origin": {
			Type: schema.TypeString, Computed: true,
			Description: "How this resource came by the object: `created`, `adopted` or `imported`, which covers `moved`.",
		},
		"claim": {
			Type: schema.TypeString, Computed: true,
			Description: "The random token by which this resource knows the object as its own. " +
				"Empty from an import until the first apply.",
		},
		"claim_status": {
			Type: schema.TypeString, Computed: true,
			Description: "`held`; `missing` if the next apply must write the marker; " +
				"`taken` if another resource has claimed the object; or `deleting` if the object is being deleted, " +
				"in which case the next apply waits for that and creates it again.",
		},
	}
	if !traits.Markerless {
		attributes["uid"] = &schema.Schema{
			Type: schema.TypeString, Computed: true,
			Description: "The server's unique ID of the object, which tells it from a later one of the same name.",
		}
	}
	return attributes
}

// policyOf combines a resource's choices with the provider's defaults.
func (rt *resourceType[T]) policyOf(s *session, d values) adopt.Policy {
	ifExists := s.defaults.IfExists
	if rt.ownTakeOver && ifExists == adopt.TakeOver {
		ifExists = adopt.Adopt
	}
	return adopt.Policy{
		Owner:     s.defaults.Owner,
		IfExists:  adopt.IfExists(stringOr(d, "if_exists", string(ifExists))),
		OnDestroy: adopt.OnDestroy(stringOr(d, "on_destroy", string(s.defaults.OnDestroy))),
	}
}

// priorInstance is what the prior state says of a resource's hold on its object.
type priorInstance struct {
	record    adopt.Record
	onDestroy adopt.OnDestroy
}

func priorOf(d values) priorInstance {
	return priorInstance{
		record: adopt.Record{
			Claim:  getPrior[string](d, "claim"),
			Origin: adopt.Origin(getPrior[string](d, "origin")),
			UID:    getPrior[string](d, "uid"),
			Seen:   adopt.Standing(getPrior[string](d, "claim_status")),
		},
		onDestroy: adopt.OnDestroy(getPrior[string](d, "on_destroy")),
	}
}

// deletes reports whether destroying the instance deletes its object.
func (p priorInstance) deletes() bool {
	return adopt.Policy{OnDestroy: p.onDestroy}.Deletes(p.record)
}
