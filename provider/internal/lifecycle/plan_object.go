package lifecycle

import (
	"cmp"
	"context"
	"errors"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
)

// planObject is the plan of a [ResourceType], unless that is destroyed.
func (rt *ResourceType[T]) planObject(ctx context.Context, p Plan) error {
	ctx, cancel := context.WithTimeout(ctx, PreviewTimeout)
	defer cancel()
	var err error
	if !rt.Patches {
		err = p.PlanOnDestroy()
	}
	if err == nil && p.Id() != "" {
		err = planClaim(p)
	}
	if err == nil && rt.Customize != nil && p.Prior.Record.Seen != adopt.Deleting {
		err = rt.Customize(ctx, p)
	}
	switch {
	case err != nil:
		return err
	case p.Id() == "":
		return rt.planCreate(ctx, p)
	case !p.Changes():
		err = rt.retain(ctx, p)
	case p.Prior.Record.Seen == adopt.Taken:
		rt.warnOfOwner(ctx, p)
		err = errors.Join(p.SetNew("claim_status", string(adopt.Held)), p.SetNew("origin", string(adopt.Adopted)))
	case p.Prior.Record.Claim == "":
		rt.warnOfOwner(ctx, p)
	}
	key := rt.keyOf(p.GetRawPlan())
	if rt.Key == nil && p.Prior.Record.Claim == "" { // An import, which the first apply claims.
		key = rt.keyInState(ctx, p.Session, p)
	}
	return cmp.Or(err, rt.intend(p, []string{key}))
}

func (rt *ResourceType[T]) intend(p Plan, keys []string) error {
	intent := adopt.Intent{Subject: p.Subject()}
	if rt.Content != nil {
		intent.Content = rt.Content(p.GetRawPlan())
	}
	return p.Intend(intent, keys...)
}

// keyInState returns the ledger's key for the object in state, or "".
func (rt *ResourceType[T]) keyInState(ctx context.Context, s *Session, d attr.Values) string {
	if rt.Key != nil {
		return rt.keyOf(d.GetRawState())
	}
	backend, err := rt.Bind(ctx, s, d, OpDelete)
	if err != nil {
		return ""
	}
	return backend.Key()
}

// retain tells the ledger of an instance that stays as it is, and has no marker to say
// so. That counts under Pulumi, which plans every resource in the process that goes on to delete.
func (rt *ResourceType[T]) retain(ctx context.Context, p Plan) error {
	if !rt.Traits.Markerless {
		return nil
	}
	backend, err := rt.Bind(ctx, p.Session, p, OpRead)
	if err != nil {
		return nil // What cannot be bound cannot be deleted either.
	}
	r := adopt.Resource[T]{Backend: backend, Traits: rt.Traits, Policy: rt.policyOf(p.Session, p), Ledger: p.Session.Ledger()}
	return r.Retain(ctx, p.Prior.Record)
}

// warnOfOwner is for an update that must first claim its object. Apply reports any error.
func (rt *ResourceType[T]) warnOfOwner(ctx context.Context, p Plan) {
	backend, err := rt.Bind(ctx, p.Session, p, OpRead)
	if err != nil || rt.Traits.Markerless {
		return
	}
	if found, err := backend.Find(ctx); err == nil {
		if err := rt.plannedPolicy(p, found.Marker).CheckOwner(found.Marker); err != nil {
			warnOfRefusal(ctx, p, err)
		}
	}
}

// planClaim plans the update that writes a missing marker, or the replacement of
// an object that is being deleted.
func planClaim(p Plan) error {
	switch record := p.Prior.Record; {
	case record.Seen == adopt.Deleting:
		return errors.Join(p.SetNew("claim_status", string(adopt.Held)), p.ForceNew("claim_status"))
	case record.Claim == "" && record.Seen != Removed:
		return errors.Join(p.SetNewComputed("claim"), p.SetNew("claim_status", string(adopt.Held)))
	case record.Seen == adopt.Missing:
		return p.SetNew("claim_status", string(adopt.Held))
	}
	return nil
}
