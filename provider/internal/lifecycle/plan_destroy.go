package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

// DestroyPlan is the plan to destroy one resource, alone or in a replacement.
type DestroyPlan[T any] struct {
	attr.Values // The state.
	Session     *Session
	Prior       PriorInstance
	// Bind returns the verbs for the object, as for OpDelete. It may make requests.
	Bind func() (adopt.Backend[T], error)
}

// planDestroy warns of what a destroy, alone or as half of a replacement, will do.
// The configured on_destroy is the resource's or, with its block gone, the provider's.
// It reports whether it said that the object stays, so that apply need not repeat that.
func (rt *ResourceType[T]) planDestroy(ctx context.Context, s *Session, d attr.Values, configured adopt.OnDestroy) (saidStays bool) {
	prior, subject := PriorOf(d), rt.subject(d)
	if prior.Record.Seen == adopt.Deleting || prior.Record.Seen == Removed {
		return false
	}
	notes, err := rt.previewDestroy(ctx, s, d)
	kept, _ := errors.AsType[*adopt.KeptError](err)
	if err != nil && kept == nil && (prior.Deletes() || prior.Restores()) {
		notes = []string{"The plan cannot show the details. " + report.Sentence(err.Error())}
	}
	switch {
	case prior.Deletes():
		rt.planDelete(ctx, s, d, configured, notes, kept)
		return false
	case prior.Restores() && len(notes) > 0:
		report.Warn(ctx, "Will restore "+subject,
			"Terraform will put back what this resource changed, and stop managing it. It will not be deleted.\n"+strings.Join(notes, "\n"))
	default:
		opening := "Terraform will stop managing it. It will not be deleted, because " + whyReleased(prior) + "."
		report.Warn(ctx, "Will stay: "+subject, strings.Join(append([]string{opening + howToDelete(prior)}, notes...), "\n"))
	}
	return true
}

func (rt *ResourceType[T]) previewDestroy(ctx context.Context, s *Session, d attr.Values) ([]string, error) {
	if rt.PreviewDestroy == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, PreviewTimeout)
	defer cancel()
	plan := DestroyPlan[T]{Values: d, Session: s, Prior: PriorOf(d), Bind: func() (adopt.Backend[T], error) {
		return rt.Bind(ctx, s, d, OpDelete)
	}}
	return wait.Retry(ctx, PreviewRetryLimit, func(ctx context.Context) ([]string, error) { return rt.PreviewDestroy(ctx, plan) })
}

func (rt *ResourceType[T]) planDelete(
	ctx context.Context, s *Session, d attr.Values, configured adopt.OnDestroy, notes []string, kept *adopt.KeptError,
) {
	prior, subject := PriorOf(d), rt.subject(d)
	overlap := s.PlanDelete(ctx, rt.namesInState(d), PlannedDelete{
		Subject: subject, TypeName: rt.Name, Claim: prior.Record.Claim,
		Protected: rt.HoldsData != nil && rt.HoldsData(d) && prior.OnDestroy != adopt.Delete,
	})
	switch {
	case overlap == LosesData:
		return
	case overlap == Recreates && rt.Traits.Markerless: // With no marker to go by, the create could not warn of this.
		report.Warn(ctx, "May recreate "+subject, recreationRisk(rt.Name, true))
	}

	if rt.DeleteWarning != nil {
		if text := rt.DeleteWarning(d); text != "" {
			notes = append(notes, text)
		}
	}
	summary := "Will delete " + subject
	wanted := PriorInstance{Record: prior.Record, OnDestroy: configured}
	if configured == adopt.Release || wanted.Restores() {
		summary = fmt.Sprintf("Will delete, not %s, %s", configured, subject)
		notes = slices.Insert(notes, 0, fmt.Sprintf("Destroy uses the on_destroy that was last applied to this resource, "+
			"which is %q. To keep the object, first apply on_destroy = %q with no other change.", prior.OnDestroy, configured))
	}
	if kept != nil {
		summary = "May stay: " + subject
		notes = slices.Insert(notes, 0, "As things are now, it would not be deleted, because "+kept.Reason,
			"It is deleted only if this run deletes those objects too. Otherwise Terraform stops managing it. "+
				`To delete it in any case, first apply on_destroy = "delete".`)
	}
	if len(notes) > 0 {
		report.Warn(ctx, summary, strings.Join(notes, "\n"))
	}
}

// whyReleased completes "it is not deleted, because".
func whyReleased(p PriorInstance) string {
	switch {
	case p.Record.Seen == adopt.Taken:
		return "another resource has claimed it"
	case p.Record.Claim == "":
		return "it was imported, and no apply has claimed it yet"
	case p.OnDestroy == adopt.Release:
		return `on_destroy is "release"`
	case p.Record.Seen == adopt.Deleting && p.Deletes():
		return "something else began to delete it, and then stopped"
	}
	return "it was adopted, not created by this resource"
}

// howToDelete is a sentence to follow whyReleased, where the user made no choice.
func howToDelete(p PriorInstance) string {
	if p.OnDestroy == adopt.Auto && p.Record.Origin == adopt.Adopted && p.Record.Seen != adopt.Taken {
		return ` To delete it, first apply on_destroy = "delete".`
	}
	return ""
}
