package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

// bind gives a call's object its verbs and its policy.
func (rt *ResourceType[T]) bind(ctx context.Context, call *Call, op Operation) (adopt.Resource[T], error) {
	backend, err := rt.Bind(ctx, call.Session, call, op)
	if err == nil {
		call.Subject = backend.String()
		err = rt.checkServerOf(ctx, call, backend)
	}
	return adopt.Resource[T]{Backend: backend, Traits: rt.Traits, Policy: rt.policyOf(call.Session, call), Ledger: call.Session.Ledger()}, err
}

func (rt *ResourceType[T]) create(ctx context.Context, call *Call) error {
	r, err := rt.bind(ctx, call, OpCreate)
	if err != nil {
		rt.NoteFailure(call.Session, call.GetRawConfig())
		return err
	}
	result, err := r.Create(ctx)
	if !result.Keep {
		return err
	}
	if err != nil {
		err = &report.NotedError{Err: err, Note: rt.taintNote()}
	}
	return errors.Join(err, call.Set("on_destroy", string(r.Policy.OnDestroy)), rt.store(ctx, call, result, OpCreate))
}

// taintNote is for a create that fails, and is stored all the same.
func (rt *ResourceType[T]) taintNote() string {
	if rt.Patches {
		return "The patch was written, and Terraform has marked the resource as tainted. The next plan shows a replacement, " +
			"but its apply continues with the patch in place. " +
			`If you remove the block instead, apply puts the old values back, unless on_destroy is "release".`
	}
	return "The object was created, and Terraform has marked the resource as tainted. The next plan shows a replacement, " +
		"but its apply continues with this object. Only an object that cannot be updated, or a failed Job, is deleted and recreated."
}

func (rt *ResourceType[T]) read(ctx context.Context, call *Call) error {
	r, err := rt.bind(ctx, call, OpRead)
	if err != nil {
		return err
	}
	result, err := r.Read(ctx, PriorOf(call).Record)
	if err == nil {
		err = rt.store(ctx, call, result, OpRead)
	}
	if result.Standing == adopt.Taken {
		warnOfOtherClaim(ctx, call.Subject, result.Object.Marker)
	}
	gone := errors.Is(err, wait.ErrNotFound) || err == nil && result.Standing == adopt.Deleting
	if gone && rt.Finished != nil && rt.Finished(call) {
		return call.Set("claim_status", string(Removed))
	}
	return err
}

func (rt *ResourceType[T]) update(ctx context.Context, call *Call) error {
	record := PriorOf(call).Record
	if record.Seen == Removed {
		call.Partial(false)
		return nil
	}
	r, err := rt.bind(ctx, call, OpUpdate)
	if err != nil {
		return err
	}
	result, err := r.Update(ctx, record)
	if !result.Keep {
		return err
	}
	call.Partial(false)
	return errors.Join(err, rt.store(ctx, call, result, OpUpdate))
}

// keeps reports whether a replacement releases an object that a destroy would delete.
func (rt *ResourceType[T]) keeps(prior PriorInstance, successor *Successor, key string) bool {
	return rt.KeepsReplaced && prior.Deletes() && prior.OnDestroy != adopt.Delete && successor != nil && !slices.Contains(successor.Keys, key)
}

// staysPatched reports whether a replacement takes over the same patch, with its record.
// A restore in between would only roll the old values out for nothing.
func (rt *ResourceType[T]) staysPatched(prior PriorInstance, successor *Successor, key string) bool {
	return rt.Patches && prior.Restores() && successor != nil && slices.Contains(successor.Keys, key)
}

func (rt *ResourceType[T]) destroy(ctx context.Context, call *Call) error {
	prior := PriorOf(call)
	if (prior.Deletes() || prior.Restores()) && call.Session.Ledger().HasFailed(rt.keyOf(call.GetRawState())) {
		return adopt.ErrWanted
	}
	r, err := rt.bind(ctx, call, OpDelete)
	if err != nil {
		return err
	}
	if rt.staysPatched(prior, call.Successor, r.Backend.Key()) {
		return nil
	}
	if rt.keeps(prior, call.Successor, r.Backend.Key()) {
		r.Policy.OnDestroy = adopt.Release
	}
	prior.Record.Continued = call.Successor.MayContinue(r.Backend.Key())
	outcome, reason, err := r.Destroy(ctx, prior.Record)
	if err != nil {
		return err
	}
	const released = "Terraform no longer manages it. It was not deleted, because "
	summary := "Left in place: " + call.Subject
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
	case adopt.LeftUnfinished:
		if len(call.Successor.Keys) == 0 {
			report.Warn(ctx, summary, "The plan could not tell which object its replacement names. If that is this one, apply continues with it. "+
				"If it is another, Terraform no longer manages this one.")
		}
	case adopt.Deleted, adopt.AlreadyGone, adopt.LeftDeleting:
	}
	return nil
}

func (rt *ResourceType[T]) store(ctx context.Context, call *Call, result adopt.Result[T], op Operation) error {
	shared := map[string]any{
		"claim":        result.Record.Claim,
		"origin":       string(result.Record.Origin),
		"claim_status": string(result.Standing),
	}
	if !rt.Traits.Markerless {
		shared["uid"] = result.Record.UID
	}
	return errors.Join(
		rt.Save(ctx, call, result.Object.Value, op),
		rt.Addressing.SetID(call.ResourceData, rt.ID(result.Object.Value)),
		attr.SetAll(call.ResourceData, shared),
	)
}

func warnOfOtherClaim(ctx context.Context, subject string, m adopt.Marker) {
	owner := ""
	if m.Owner != "" {
		owner = fmt.Sprintf(" Its current owner is %q.", m.Owner)
	}
	report.Warn(ctx, "Claimed by another resource: "+subject, "Another resource claimed it after this one did."+owner+
		" Destroying this resource will not delete it. Updating this resource claims it again, as adopted, unless it has another owner."+
		"\n\nIf two blocks describe this object, remove one.")
}
