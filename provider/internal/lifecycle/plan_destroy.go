package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/report"
)

// DestroyPlan is the plan to destroy one object.
type DestroyPlan[T any] struct {
	Destruction
	// Bind returns the verbs for the object, as for OpDelete. It may make requests.
	Bind func() (adopt.Backend[T], error)
}

// planDestroy warns of what a destroy, alone or as half of a replacement, will do.
func (rt *ResourceType[T]) planDestroy(ctx context.Context, d Destruction) error {
	prior, subject := d.Prior, rt.subject(d.GetRawState())
	if prior.Record.Seen == adopt.Deleting || prior.Record.Seen == Removed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, PreviewTimeout)
	defer cancel()
	notes, err := rt.previewDestroy(ctx, d)
	kept, _ := errors.AsType[*adopt.KeptError](err)
	if err != nil && kept == nil && (prior.Deletes() || prior.Restores()) {
		notes = []string{"The plan cannot show the details. " + report.Sentence(err.Error())}
	}
	key := rt.keyInState(ctx, d.Session, d)
	switch {
	case rt.staysPatched(prior, d.Successor, key):
	case prior.Deletes() && !rt.keeps(prior, d.Successor, key):
		// A replacement in place is no rename, though under Pulumi its create looks like another resource's.
		inPlace := d.Successor != nil && slices.Contains(d.Successor.Keys, key)
		if prior.OnDestroy != adopt.Delete && !inPlace {
			if err := d.IntendDelete(adopt.Intent{Subject: subject}, key, prior.Record.UID); err != nil {
				return err
			}
		}
		rt.warnOfDelete(ctx, d, notes, kept)
	case prior.Restores() && len(notes) > 0:
		report.Warn(ctx, "Will restore "+subject,
			"Terraform will put back what this resource changed, and stop managing it. It will not be deleted.\n"+strings.Join(notes, "\n"))
	default:
		opening := "Terraform will stop managing it. It will not be deleted, because " + whyReleased(prior) + "."
		report.Warn(ctx, "Will stay: "+subject, strings.Join(append([]string{opening + howToDelete(prior)}, notes...), "\n"))
	}
	return nil
}

func (rt *ResourceType[T]) previewDestroy(ctx context.Context, d Destruction) ([]string, error) {
	if rt.PreviewDestroy == nil {
		return nil, nil
	}
	plan := DestroyPlan[T]{Destruction: d, Bind: func() (adopt.Backend[T], error) { return rt.Bind(ctx, d.Session, d, OpDelete) }}
	return wait.Retry(ctx, PreviewRetryLimit, func(ctx context.Context) ([]string, error) { return rt.PreviewDestroy(ctx, plan) })
}

func (rt *ResourceType[T]) warnOfDelete(ctx context.Context, d Destruction, notes []string, kept *adopt.KeptError) {
	if rt.DeleteWarning != nil {
		if text := rt.DeleteWarning(d); text != "" {
			notes = append(notes, text)
		}
	}
	subject := rt.subject(d.GetRawState())
	summary := "Will delete " + subject
	wanted := PriorInstance{Record: d.Prior.Record, OnDestroy: d.Configured}
	if d.Configured == adopt.Release || wanted.Restores() {
		summary = fmt.Sprintf("Will delete, not %s, %s", d.Configured, subject)
		notes = slices.Insert(notes, 0, fmt.Sprintf("Destroy uses the on_destroy that was last applied to this resource, "+
			"which is %q. To keep the object, first apply on_destroy = %q with no other change.", d.Prior.OnDestroy, d.Configured))
	}
	switch {
	case kept == nil:
	case !kept.ForNow:
		summary = "Will stay: " + subject
		notes = slices.Insert(notes, 0, "Terraform will stop managing it. It will not be deleted, because "+kept.Reason,
			`To delete it in any case, first apply on_destroy = "delete".`)
	default:
		summary = "May stay: " + subject
		notes = slices.Insert(notes, 0, "As things are now, it would not be deleted, because "+kept.Reason,
			"It is deleted only if this run deletes those objects too. Otherwise Terraform stops managing it. "+
				`To delete it in any case, first apply on_destroy = "delete".`)
	}
	if len(notes) > 0 {
		report.Warn(ctx, summary, strings.Join(notes, "\n"))
	}
}

// howToDelete is a sentence to follow whyReleased, where the user made no choice.
func howToDelete(p PriorInstance) string {
	if p.OnDestroy == adopt.Auto && p.Record.Claim != "" && p.Record.Seen != adopt.Taken {
		return ` To delete it, first apply on_destroy = "delete".`
	}
	return ""
}
