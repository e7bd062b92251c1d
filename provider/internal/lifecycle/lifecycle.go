package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

var verbs = map[Operation]string{
	OpPlan: "plan", OpCreate: "create or adopt", OpRead: "read", OpUpdate: "update", OpDelete: "destroy",
}

// run binds a resource to its backend, takes one step of the lifecycle, and
// words what went wrong.
func (rt *ResourceType[T]) run(
	op Operation, step func(context.Context, *schema.ResourceData, adopt.Resource[T]) error,
) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		s, _ := meta.(*Session)
		ctx, notes := report.Collect(ctx)
		// The SDK stores planned values even after a failed update, unless told not to.
		d.Partial(op == OpUpdate)

		subject := rt.subject(d)
		backend, err := rt.Bind(ctx, s, d, op)
		switch {
		case op == OpRead && errors.Is(err, ErrUnknown):
			report.Warn(ctx, "Not refreshed: "+subject, report.Sentence(err.Error())+
				" Nothing was contacted and the state is kept, so this plan cannot show drift.")
			err = rt.Addressing.setID(d, d.Id())
		case err == nil:
			subject = backend.Key()
			err = step(ctx, d, adopt.Resource[T]{
				Backend: backend, Traits: rt.Traits, Policy: rt.policyOf(s, d), Ledger: &s.ledger,
			})
		}
		if err != nil {
			notes.Add(rt.diagnose(op, subject, err))
		}
		return notes.All()
	}
}

// subject names a resource's object before there is a backend to do so.
func (rt *ResourceType[T]) subject(d attr.Values) string {
	if d.Id() == "" {
		return rt.Name
	}
	return fmt.Sprintf("%s %q", rt.Name, d.Id())
}

func (rt *ResourceType[T]) create(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	result, err := r.Create(ctx)
	if !result.Keep {
		return err
	}
	return errors.Join(err, d.Set("on_destroy", string(r.Policy.OnDestroy)), rt.store(ctx, d, result, OpCreate))
}

func (rt *ResourceType[T]) read(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	result, err := r.Read(ctx, PriorOf(d).Record)
	if errors.Is(err, wait.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return err
	}
	if result.Standing == adopt.Taken {
		report.Warn(ctx, "Claimed by another resource: "+r.Backend.Key(), claimant(result.Object.Marker)+
			" has claimed it since this one did. Destroy will leave it. An update takes it back, unless it has "+
			"another owner. If two blocks describe it, remove one.")
	}
	return rt.store(ctx, d, result, OpRead)
}

func (rt *ResourceType[T]) update(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	result, err := r.Update(ctx, PriorOf(d).Record)
	if !result.Keep {
		return err
	}
	d.Partial(false)
	return errors.Join(err, rt.store(ctx, d, result, OpUpdate))
}

func (rt *ResourceType[T]) destroy(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	prior := PriorOf(d)
	outcome, err := r.Destroy(ctx, prior.Record)
	if err != nil {
		return err
	}
	summary := "Left in place: " + r.Backend.Key()
	switch outcome {
	case adopt.Released:
		report.Warn(ctx, summary, "It was released, not deleted, because "+whyReleased(prior)+".")
	case adopt.LeftTaken:
		report.Warn(ctx, summary, "Another resource has claimed it, so it was neither deleted nor changed.")
	case adopt.LeftUnknown:
		report.Warn(ctx, summary, "The object that this resource managed is gone, and this is another of the same name.")
	case adopt.Deleted, adopt.AlreadyGone, adopt.Going:
	}
	return nil
}

func (rt *ResourceType[T]) store(ctx context.Context, d *schema.ResourceData, result adopt.Result[T], op Operation) error {
	shared := map[string]any{
		"claim":        result.Record.Claim,
		"origin":       string(result.Record.Origin),
		"claim_status": string(result.Standing),
	}
	if !rt.Traits.Markerless {
		shared["uid"] = result.Record.UID
	}
	return errors.Join(
		rt.Save(ctx, d, result.Object.Value, op),
		rt.Addressing.setID(d, rt.ID(result.Object.Value)),
		attr.SetAll(d, shared),
	)
}

func claimant(m adopt.Marker) string {
	if m.Owner == "" {
		return "Another resource"
	}
	return fmt.Sprintf("Another resource, with the owner %q,", m.Owner)
}

func whyReleased(p PriorInstance) string {
	switch {
	case p.Record.Seen == adopt.Taken:
		return "another resource has claimed it"
	case p.Record.Claim == "":
		return "it was imported and no apply has claimed it since"
	case p.OnDestroy == adopt.Release:
		return `on_destroy is "release"`
	case p.Record.Seen == adopt.Deleting && p.Deletes():
		return "its deletion, which something else began, was called off"
	}
	return `it was adopted, not created here (to delete it, apply on_destroy = "delete" first)`
}
