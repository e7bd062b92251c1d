package bundle

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// Source supplies the members of a resource that is a bundle with no content argument.
type Source interface {
	// Noun names the resource in messages, as "bundle" does.
	Noun() string
	// Key is the ledger's key for the resource of this name.
	Key(namespace, name string) string
	// Computed names the [Supplied.Attributes] of a plan.
	Computed() []string
	// Supply gives b its wanted documents. All else in b is set, but for the
	// client. In a plan, lifecycle.ErrUnknown says that they are not known until apply.
	Supply(ctx context.Context, r Request, b *bundle.Bundle) (Supplied, error)
}

// Request is one step of a resource that has a [Source].
type Request struct {
	Session *lifecycle.Session
	// Op is OpUpdate for a create too, and OpDelete for the plan of a destroy too.
	Op lifecycle.Operation
	// State is null before the first apply. Wanted is the configuration, or else State.
	State, Wanted cty.Value
}

// Supplied is what a [Source] adds to a plan or to the state.
type Supplied struct {
	// Attributes are computed ones.
	Attributes map[string]any
	// Pending says that an apply is needed even if no member changes.
	Pending bool
	// OtherValues says that apply may have other documents than this plan, and OtherMembers
	// that they may even name other objects.
	OtherValues, OtherMembers bool
	// Concealed is the input that the plan does not hold, so that Terraform cannot compare it.
	Concealed string
	// Aliases stand for some names in the plan and in the state.
	Aliases secret.Aliases
}

// Define returns the bundle's schema and steps, with members from a source. The caller
// names it, and may add attributes, and remove those that are not computed.
func Define(source Source) *lifecycle.Definition {
	def := (&resource{source: source}).define()
	delete(def.Schema, "content")
	delete(def.Schema, "kustomize")
	return def
}

// supply opens a bundle, with the documents of the source if there is one.
func (r *resource) supply(ctx context.Context, request Request) (bundle.Bundle, Supplied, error) {
	b, err := r.open(ctx, request.Session, request.State, request.Wanted)
	if err != nil {
		return b, Supplied{}, err
	}
	if r.source == nil {
		rendered, err := r.renderFolder(ctx, request, &b)
		return b, Supplied{Concealed: cmp.Or(rendered, stringAt(request.Wanted, "content"))}, err
	}
	supplied, err := r.source.Supply(ctx, request, &b)
	return b, supplied, err
}

func (s Supplied) plan(p lifecycle.Plan) error {
	var errs []error
	for name, value := range s.Attributes {
		if p.Id() == "" || value != attr.GetPrior[any](p, name) {
			errs = append(errs, p.SetNew(name, value))
		}
	}
	return errors.Join(errs...)
}

// planUnsupplied leaves the source's attributes to apply.
func (r *resource) planUnsupplied(p lifecycle.Plan) error {
	if r.source == nil {
		return nil
	}
	var errs []error
	for _, name := range r.source.Computed() {
		errs = append(errs, p.SetNewComputed(name))
	}
	return errors.Join(errs...)
}

// argument returns null for one that a resource with a [Source] does not have.
func argument(v cty.Value, name string) cty.Value {
	if !v.Type().HasAttribute(name) {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return attr.At(v, name)
}
