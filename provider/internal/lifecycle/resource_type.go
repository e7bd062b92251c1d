package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
)

// ResourceType is a resource that adopts or creates one object, in a backend whose
// objects are T.
type ResourceType[T any] struct {
	// Definition needs no steps, and only the resource's own attributes.
	Definition

	Traits adopt.Traits
	// Patches says that the resource changes a part of an object that others own. It
	// restores by default, whatever the provider's on_destroy, and it always adopts.
	Patches bool
	// OwnTakeOver says that take_over is so dangerous that it counts only on the
	// resource itself. As the provider's default it means adopt.
	OwnTakeOver bool
	// KeepsReplaced says that an object outlives its replacement by one of another name,
	// unless on_destroy is "delete".
	KeepsReplaced bool

	// Bind returns the verbs for the object that d describes. It returns
	// ErrUnknown if which object that is, or how to reach it, is not yet known.
	Bind func(ctx context.Context, s *Session, d attr.Values, op Operation) (adopt.Backend[T], error)
	// ID returns an object's ID.
	ID func(T) string
	// Save puts an object in the resource's own attributes, after op.
	Save func(ctx context.Context, call *Call, object T, op Operation) error

	// The rest is optional.

	// Customize adjusts the plan. It runs on every plan but a destroy's.
	Customize func(context.Context, Plan) error
	// Content returns what a raw plan declares, or nil, for a comparison with other resources.
	Content func(resource cty.Value) adopt.Content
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
}

// Register adds the steps, and the attributes that every such resource has.
func (rt *ResourceType[T]) Register() *Registration {
	def := &rt.Definition
	own := def.Schema
	def.Schema = sharedAttributes(rt.Traits)
	maps.Copy(def.Schema, own)
	def.Plan, def.PlanDestroy = rt.planObject, rt.planDestroy
	def.Create, def.Read, def.Update, def.Delete = rt.create, rt.read, rt.update, rt.destroy
	def.CreateVerb, def.Subject = cmp.Or(def.CreateVerb, "create or adopt"), rt.subject
	def.stepsCheckServer = true
	return def.Register()
}

// subject names a resource's object before there is a backend to do so.
func (rt *ResourceType[T]) subject(resource cty.Value) string {
	if id := attr.StringAt(resource, "id"); id != "" {
		return fmt.Sprintf("%s %q", rt.Name, id)
	}
	return rt.Name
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
			Description: "`held` is the normal value. The adoption guide explains the others: `missing`, `taken`, `deleting` and `removed`.",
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

// The validators of if_exists and on_destroy.
var (
	ValidateIfExists = validation.StringInSlice(
		[]string{string(adopt.Adopt), string(adopt.Fail), string(adopt.TakeOver)}, false)
	ValidateOnDestroy = validation.StringInSlice(
		[]string{string(adopt.Auto), string(adopt.Delete), string(adopt.Release), string(adopt.Restore)}, false)
)
