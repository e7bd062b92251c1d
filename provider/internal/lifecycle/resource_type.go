// Package lifecycle is plan, create, read, update and destroy, written once for
// every resource. It names no backend.
package lifecycle

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// Operation is why a resource is being bound to its backend.
type Operation int

// The values of [Operation].
const (
	OpPlan Operation = iota
	OpCreate
	OpRead
	OpUpdate
	OpDelete
)

// Removed is the claim_status of a finished object that is gone.
const Removed adopt.Standing = "removed"

// ResourceType is all that a resource file supplies: a schema, and conversions
// to and from a backend whose objects are T.
type ResourceType[T any] struct {
	Name        string
	Description string
	// Schema holds the resource's own attributes. Those that every resource has
	// are added to it.
	Schema   map[string]*schema.Schema
	Verbatim *verbatim.Block // Optional.
	// Upgraders bring older states up to date. Their number is the schema version.
	Upgraders []schema.StateUpgrader
	Timeout   time.Duration // The default for create, update and delete.

	Traits adopt.Traits
	// Patches says that the resource changes a part of an object that others own. It
	// restores by default, whatever the provider's on_destroy, and it always adopts.
	Patches bool
	// OwnTakeOver says that take_over is so dangerous that it counts only on the
	// resource itself. As the provider's default it means adopt.
	OwnTakeOver bool

	Addressing Addressing

	// Bind returns the verbs for the object that d describes. It returns
	// ErrUnknown if which object that is, or how to reach it, is not yet known.
	Bind func(ctx context.Context, s *Session, d attr.Values, op Operation) (adopt.Backend[T], error)
	// ID returns an object's ID.
	ID func(T) string
	// Save puts an object in the resource's own attributes, after op.
	Save func(ctx context.Context, d *schema.ResourceData, object T, op Operation) error

	// The rest is optional.

	// Customize adjusts the plan. It runs on every plan but a destroy's.
	Customize func(context.Context, Plan) error
	// AfterUpdate returns an attribute as a planned update will leave it. It is for
	// what Customize cannot set: the ID, and computed values within a block.
	AfterUpdate func(prior, planned cty.Value) (name string, value cty.Value)
	// PreviewCreate looks at what a planned create would meet, in place of a plain Find.
	// A missing object is wait.ErrNotFound. Only a ConfigError fails the plan.
	PreviewCreate func(context.Context, Plan, adopt.Backend[T]) (CreatePreview[T], error)
	// DeleteWarning returns what to say, if anything, when a plan deletes the object.
	DeleteWarning func(d attr.Values) string
	// PreviewDestroy returns sentences for the plan of a destroy, such as the fields
	// that it restores. With none, the plan says that nothing is restored. An error
	// does not fail the plan. An [adopt.KeptError] says that Delete would refuse now.
	PreviewDestroy func(context.Context, DestroyPlan[T]) ([]string, error)
	// Finished reports whether the object in state has done its work, so that its
	// removal is not drift. Its claim_status is then [Removed], an update writes
	// nothing, and Customize must plan a replacement if it is needed again.
	Finished func(d attr.Values) bool
	// HoldsData reports whether deleting the object in state loses data.
	HoldsData func(d attr.Values) bool
	// ObjectName names the object in a raw configuration or state, or returns "". It
	// contacts nothing, and gives one object one name under every resource type. It
	// is needed where Bind can fail for one resource and work for another.
	ObjectName func(resource cty.Value) string
	// Advise says what to do about an error of the backend, and where.
	Advise func(error) report.Advice
}

// Registration is a ResourceType as the protocol server needs it.
type Registration struct {
	Name        string
	Resource    *schema.Resource
	Verbatim    *verbatim.Block
	Addressing  Addressing
	AfterUpdate func(prior, planned cty.Value) (name string, value cty.Value)
	// AsWritten, if set, names a block with no computed values, which is stored exactly
	// as it is configured. The SDK would put zero values where it has nulls.
	AsWritten string
	// PlanDestroy, if set, gives the warnings of a destroy, and says whether one was that the object stays.
	PlanDestroy func(ctx context.Context, s *Session, prior attr.Values, configured adopt.OnDestroy) (saidStays bool)
	// NoteFailure, if set, records that this configuration failed to validate or plan.
	NoteFailure func(s *Session, config cty.Value)
}

// Register adds the lifecycle to a resource type.
func (rt *ResourceType[T]) Register() *Registration {
	attributes := sharedAttributes(rt.Traits)
	maps.Copy(attributes, rt.Schema)
	r := &Registration{
		Name:        rt.Name,
		Verbatim:    rt.Verbatim,
		Addressing:  rt.Addressing,
		AfterUpdate: rt.AfterUpdate,
		PlanDestroy: rt.planDestroy,
		NoteFailure: rt.noteFailure,
		Resource: &schema.Resource{
			Description:    rt.Description,
			Schema:         attributes,
			SchemaVersion:  len(rt.Upgraders),
			StateUpgraders: rt.Upgraders,
			CustomizeDiff:  rt.plan,
			CreateContext:  rt.run(OpCreate, rt.create),
			ReadContext:    rt.run(OpRead, rt.read),
			UpdateContext:  rt.run(OpUpdate, rt.update),
			DeleteContext:  rt.run(OpDelete, rt.destroy),
			Timeouts: &schema.ResourceTimeout{
				Create: &rt.Timeout, Update: &rt.Timeout, Delete: &rt.Timeout,
				Read: schema.DefaultTimeout(5 * time.Minute),
			},
		},
	}
	if rt.Addressing.Identity != nil {
		r.Resource.Identity = rt.Addressing.IdentitySchema()
		r.Resource.Importer = &schema.ResourceImporter{StateContext: rt.Addressing.ImportState}
	}
	return r
}

func sharedAttributes(traits adopt.Traits) map[string]*schema.Schema {
	attributes := map[string]*schema.Schema{
		"if_exists": {
			Type: schema.TypeString, Optional: true, ValidateFunc: ValidateIfExists,
			Description: "What to do if the object already exists. `adopt` manages it, unless it has another owner. " +
				"`fail` gives an error. `take_over` manages it even if it has another owner. Defaults to the provider's setting.",
		},
		"on_destroy": {
			// Computed, so that state holds the provider's default as it was last applied.
			Type: schema.TypeString, Optional: true, Computed: true, ValidateFunc: ValidateOnDestroy,
			Description: "What destroy does. `auto` deletes an object that was created or imported, and leaves one that was adopted. " +
				"`restore` is like `auto`, but also puts an adopted object back as it was found. `delete` always deletes the object. " +
				"`release` never deletes it. A new value takes effect only after it is applied. Defaults to the provider's setting.",
		},
		"origin": {
			Type: schema.TypeString, Computed: true,
			Description: "How this resource got the object: `created`, `adopted` or `imported`. A `moved` block counts as an import.",
		},
		"claim": {
			Type: schema.TypeString, Computed: true,
			Description: "A random token that shows that this resource manages the object. " +
				"After an import, it is empty until the first apply.",
		},
		"claim_status": {
			Type: schema.TypeString, Computed: true,
			Description: "`held` is the normal value. `missing` means that the next apply will write the marker again. " +
				"`taken` means that another resource has claimed the object. `deleting` means that the object is being deleted; " +
				"the next apply waits for that and recreates it. `removed` means that a Job with `run_once` has completed and is gone.",
		},
	}
	if !traits.Markerless {
		attributes["uid"] = &schema.Schema{
			Type: schema.TypeString, Computed: true,
			Description: "The server's unique ID of the object. A new object with the same name has another one.",
		}
	}
	return attributes
}

// policyOf combines a resource's choices with the provider's defaults.
func (rt *ResourceType[T]) policyOf(s *Session, d attr.Values) adopt.Policy {
	ifExists, onDestroy := s.Defaults.IfExists, s.Defaults.OnDestroy
	if rt.Patches {
		onDestroy = adopt.Restore
	}
	if rt.OwnTakeOver && ifExists == adopt.TakeOver || rt.Patches && ifExists == adopt.Fail {
		ifExists = adopt.Adopt
	}
	return adopt.Policy{
		Owner:     s.Defaults.Owner,
		IfExists:  adopt.IfExists(attr.StringOr(d, "if_exists", string(ifExists))),
		OnDestroy: adopt.OnDestroy(attr.StringOr(d, "on_destroy", string(onDestroy))),
	}
}

// PriorInstance is what the prior state says of how a resource holds its object.
type PriorInstance struct {
	Record    adopt.Record
	OnDestroy adopt.OnDestroy
}

// PriorOf reads the prior state.
func PriorOf(d attr.Values) PriorInstance {
	return PriorInstance{
		Record: adopt.Record{
			Claim:  attr.GetPrior[string](d, "claim"),
			Origin: adopt.Origin(attr.GetPrior[string](d, "origin")),
			UID:    attr.GetPrior[string](d, "uid"),
			Seen:   adopt.Standing(attr.GetPrior[string](d, "claim_status")),
		},
		OnDestroy: adopt.OnDestroy(attr.GetPrior[string](d, "on_destroy")),
	}
}

// Deletes reports whether destroying the instance deletes its object.
func (p PriorInstance) Deletes() bool {
	return adopt.Policy{OnDestroy: p.OnDestroy}.Deletes(p.Record)
}

// Restores reports whether destroying the instance restores its object, if its
// backend can.
func (p PriorInstance) Restores() bool {
	return adopt.Policy{OnDestroy: p.OnDestroy}.Restores(p.Record)
}

// The validators of if_exists and on_destroy.
var (
	ValidateIfExists = validation.StringInSlice(
		[]string{string(adopt.Adopt), string(adopt.Fail), string(adopt.TakeOver)}, false)
	ValidateOnDestroy = validation.StringInSlice(
		[]string{string(adopt.Auto), string(adopt.Delete), string(adopt.Release), string(adopt.Restore)}, false)
)
