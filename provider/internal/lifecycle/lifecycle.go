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
// reports what went wrong.
func (rt *ResourceType[T]) run(
	op Operation, step func(context.Context, *schema.ResourceData, adopt.Resource[T]) error,
) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		s, _ := meta.(*Session)
		ctx, notes := report.Collect(ctx)
		// The SDK stores planned values even after a failed update, unless told not to.
		d.Partial(op == OpUpdate)

		subject := rt.subject(d)
		backend, err := rt.bindToApply(ctx, s, d, op)
		switch {
		case op == OpRead && errors.Is(err, ErrUnknown):
			report.Warn(ctx, "Not refreshed: "+subject, report.Sentence(err.Error())+
				" Nothing was contacted, and the state is kept. So this plan cannot show changes made outside Terraform.")
			err = rt.Addressing.SetID(d, d.Id())
		case err == nil:
			subject = backend.Key()
			err = step(ctx, d, adopt.Resource[T]{
				Backend: backend, Traits: rt.Traits, Policy: rt.policyOf(s, d), Ledger: s.Ledger(),
			})
		}
		if err != nil {
			notes.Add(rt.diagnose(op, subject, err))
		}
		return notes.All()
	}
}

// bindToApply is Bind, and stops the delete of a rename whose new block has failed.
func (rt *ResourceType[T]) bindToApply(ctx context.Context, s *Session, d attr.Values, op Operation) (adopt.Backend[T], error) {
	if prior := PriorOf(d); op == OpDelete && (prior.Deletes() || prior.Restores()) {
		if _, failed := s.failed.Load(rt.objectName(d.GetRawState())); failed {
			return nil, adopt.ErrWanted
		}
	}
	backend, err := rt.Bind(ctx, s, d, op)
	if err != nil && op == OpCreate {
		rt.noteFailure(s, d.GetRawConfig())
	}
	return backend, err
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
	if err != nil {
		err = rt.tainted(err, r.Policy.Deletes(result.Record))
	}
	return errors.Join(err, d.Set("on_destroy", string(r.Policy.OnDestroy)), rt.store(ctx, d, result, OpCreate))
}

func (rt *ResourceType[T]) read(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	result, err := r.Read(ctx, PriorOf(d).Record)
	finished := func() bool { return rt.Finished != nil && rt.Finished(d) }
	if errors.Is(err, wait.ErrNotFound) && finished() {
		return errors.Join(d.Set("claim_status", string(Removed)), rt.Addressing.SetID(d, d.Id()))
	}
	if errors.Is(err, wait.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return err
	}
	if result.Standing == adopt.Taken {
		warnOfOtherClaim(ctx, r.Backend.Key(), result.Object.Marker)
	}
	err = rt.store(ctx, d, result, OpRead)
	if err == nil && result.Standing == adopt.Deleting && finished() {
		return d.Set("claim_status", string(Removed))
	}
	return err
}

func (rt *ResourceType[T]) update(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	if PriorOf(d).Record.Seen == Removed {
		d.Partial(false)
		return rt.Addressing.SetID(d, attr.KnownString(d.GetRawState().GetAttr("id")))
	}
	result, err := r.Update(ctx, PriorOf(d).Record)
	if !result.Keep {
		return err
	}
	d.Partial(false)
	return errors.Join(err, rt.store(ctx, d, result, OpUpdate))
}

// leaver is a backend that must hear of an object that stays, though it has no claim to release.
type leaver interface{ Leave(context.Context) }

type saidStaysKey struct{}

// WithSaidStays tells a destroy that its plan has already said that the object stays.
func WithSaidStays(ctx context.Context) context.Context {
	return context.WithValue(ctx, saidStaysKey{}, true)
}

// SaidStays reports whether the context is from [WithSaidStays].
func SaidStays(ctx context.Context) bool { return ctx.Value(saidStaysKey{}) != nil }

func (rt *ResourceType[T]) destroy(ctx context.Context, d *schema.ResourceData, r adopt.Resource[T]) error {
	prior := PriorOf(d)
	if backend, ok := r.Backend.(leaver); ok && prior.Record.Claim == "" {
		backend.Leave(ctx)
	}
	outcome, reason, err := r.DestroyWithReason(ctx, prior.Record)
	if err != nil {
		return err
	}
	asPlanned := outcome == adopt.Released || outcome == adopt.Restored || outcome == adopt.LeftTaken && prior.Record.Seen == adopt.Taken
	if asPlanned && SaidStays(ctx) {
		return nil
	}
	const released = "Terraform no longer manages it. It was not deleted, because "
	summary := "Left in place: " + r.Backend.Key()
	switch outcome {
	case adopt.Released:
		report.Warn(ctx, summary, released+whyReleased(prior)+".")
	case adopt.Kept:
		report.Warn(ctx, summary, report.Sentence(released+reason))
	case adopt.Restored:
		report.Warn(ctx, summary, `Terraform no longer manages it. It was restored, not deleted, because on_destroy is "restore".`)
	case adopt.LeftTaken:
		report.Warn(ctx, summary, "Another resource has claimed it, so it was not deleted or changed.")
	case adopt.LeftUnknown:
		report.Warn(ctx, summary, "The object that this resource managed is gone. This is another of the same name, so it was not deleted or changed.")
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
		rt.Addressing.SetID(d, rt.ID(result.Object.Value)),
		attr.SetAll(d, shared),
	)
}

func warnOfOtherClaim(ctx context.Context, subject string, m adopt.Marker) {
	owner := ""
	if m.Owner != "" {
		owner = fmt.Sprintf(" Its current owner is %q.", m.Owner)
	}
	report.Warn(ctx, "Claimed by another resource: "+subject, "Another resource claimed it after this one did."+owner+
		" Destroying this resource will not delete it. Updating this resource claims it again, unless it has another owner."+
		"\n\nIf two blocks describe this object, remove one.")
}
