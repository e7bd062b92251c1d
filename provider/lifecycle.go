package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

var verbs = map[operation]string{
	opPlan: "plan", opCreate: "create or adopt", opRead: "read", opUpdate: "update", opDelete: "destroy",
}

// run binds a resource to its backend, takes one step of the lifecycle, and
// words what went wrong.
func (rt *resourceType[T]) run(
	op operation, step func(context.Context, *schema.ResourceData, adopt.Resource[T]) error,
) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		s, _ := meta.(*session)
		ctx, notes := withNotes(ctx)
		// The SDK stores planned values even after a failed update, unless told not to.
		d.Partial(op == opUpdate)

		subject := rt.subject(d)
		backend, err := rt.bind(ctx, s, d, op)
		switch {
		case op == opRead && errors.Is(err, errUnknown):
			warn(ctx, "Not refreshed: "+subject, sentence(err.Error())+
				" Nothing was contacted and the state is kept, so this plan cannot show drift.")
			err = rt.addressing.setID(d, d.Id())
		case err == nil:
			subject = backend.Key()
			err = step(ctx, d, adopt.Resource[T]{
				Backend: backend, Traits: rt.traits, Policy: rt.policyOf(s, d), Ledger: &s.ledger,
			})
		}
		if err != nil {
			notes.add(rt.diagnose(op, subject, err))
		}
		return notes.all()
	}
}

// subject names a resource's object before there is a backend to do so.
func (rt *resourceType[T]) subject(d values) string {
	if d.Id() == "" {
		return rt.name
	}
	return fmt.Sprintf("%s %q", rt.name, d.Id())
}

func (rt *resourceType[T]) create(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	result, err := r.Create(ctx)
	if !result.Keep {
		return err
	}
	return errors.Join(err, d.Set("on_destroy", string(r.Policy.OnDestroy)), rt.store(ctx, d, result, opCreate))
}

func (rt *resourceType[T]) read(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	result, err := r.Read(ctx, priorOf(d).record)
	if errors.Is(err, wait.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return err
	}
	if result.Standing == adopt.Taken {
		warn(ctx, "Claimed by another resource: "+r.Backend.Key(), claimant(result.Object.Marker)+
			" has claimed it since this one did. Destroy will leave it. An update takes it back, unless it has "+
			"another owner. If two blocks describe it, remove one.")
	}
	return rt.store(ctx, d, result, opRead)
}

func (rt *resourceType[T]) update(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	result, err := r.Update(ctx, priorOf(d).record)
	if !result.Keep {
		return err
	}
	d.Partial(false)
	return errors.Join(err, rt.store(ctx, d, result, opUpdate))
}

func (rt *resourceType[T]) destroy(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	prior := priorOf(d)
	outcome, err := r.Destroy(ctx, prior.record)
	if err != nil {
		return err
	}
	summary := "Left in place: " + r.Backend.Key()
	switch outcome {
	case adopt.Released:
		warn(ctx, summary, "It was released, not deleted, because "+whyReleased(prior)+".")
	case adopt.LeftTaken:
		warn(ctx, summary, "Another resource has claimed it, so it was neither deleted nor changed.")
	case adopt.LeftUnknown:
		warn(ctx, summary, "The object that this resource managed is gone, and this is another of the same name.")
	case adopt.Deleted, adopt.AlreadyGone, adopt.Going:
	}
	return nil
}

func (rt *resourceType[T]) store(ctx context.Context, d *schema.ResourceData, result adopt.Result[T], op operation) error {
	shared := map[string]any{
		"claim":        result.Record.Claim,
		"origin":       string(result.Record.Origin),
		"claim_status": string(result.Standing),
	}
	if !rt.traits.Markerless {
		shared["uid"] = result.Record.UID
	}
	return errors.Join(
		rt.save(ctx, d, result.Object.Value, op),
		rt.addressing.setID(d, rt.id(result.Object.Value)),
		setAll(d, shared),
	)
}

func claimant(m adopt.Marker) string {
	if m.Owner == "" {
		return "Another resource"
	}
	return fmt.Sprintf("Another resource, with the owner %q,", m.Owner)
}

func whyReleased(p priorInstance) string {
	switch {
	case p.record.Seen == adopt.Taken:
		return "another resource has claimed it"
	case p.record.Claim == "":
		return "it was imported and no apply has claimed it since"
	case p.onDestroy == adopt.Release:
		return `on_destroy is "release"`
	case p.record.Seen == adopt.Deleting && p.deletes():
		return "its deletion, which something else began, was called off"
	}
	return `it was adopted, not created here (to delete it, apply on_destroy = "delete" first)`
}
