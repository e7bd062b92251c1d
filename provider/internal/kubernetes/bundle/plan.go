package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// previewTimeout allows for a dry run of each member of the largest bundle.
const previewTimeout = 5 * time.Minute

func checkSameName(state, config cty.Value) error {
	if state.IsNull() || !isNamed(config) || idOf(state) == idOf(config) {
		return nil
	}
	return &report.ConfigError{
		Err: fmt.Errorf("the name and namespace of a bundle cannot be changed, and this one is %s", idOf(state)),
		Advice: report.Advice{Text: report.Choices("Undo the edit.",
			"To install it again under the new name, destroy this bundle first.",
			`To keep the objects, apply on_destroy = "release". Then replace the block with one that has a new address, which adopts them.`)},
	}
}

func (r *resource) plan(ctx context.Context, p lifecycle.Plan) error {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	state, config := p.GetRawState(), p.GetRawConfig()
	if err := errors.Join(p.PlanOnDestroy(), common.PlanChanges(p, nil), p.Clear("plan_digest"), checkSameName(state, config)); err != nil {
		return err
	}
	if err := p.Intend(adopt.Intent{Subject: p.Subject()}, r.keyOf(config)); err != nil {
		return err
	}
	if !attr.With(config, "timeouts", cty.True).IsWhollyKnown() {
		return r.planUnknown(ctx, p, "Some of its arguments are not known until apply.")
	}
	b, supplied, err := r.supply(ctx, Request{p.Session, lifecycle.OpPlan, state, config})
	if errors.Is(err, lifecycle.ErrUnknown) {
		return r.planUnknown(ctx, p, report.Sentence(err.Error()))
	}
	if err = cmp.Or(err, supplied.plan(p)); err != nil {
		return err
	}
	client, unreachable := common.Client(p.Session)
	wasUnknown := noteFor(state, config).exists()
	b.Client, b.Config.PruneLater = client, p.Id() != "" && wasUnknown
	diff, err := b.Diff(ctx)
	if report.Is[*bundle.ConfigError](err) {
		return err
	}
	if err != nil {
		return r.planUnknown(ctx, p, report.Sentence(err.Error()))
	}
	for _, content := range diff.Declared {
		ref := object.RefOf(content)
		intent := adopt.Intent{Subject: ref.String(), Member: true, WasUnknown: wasUnknown, Content: common.Declared(func() map[string]any { return content })}
		if err := p.Intend(intent, ref.Key()); err != nil {
			return err
		}
	}
	if p.Id() != "" && diff.Changed+diff.Pruned == 0 && !diff.DeleteHooks && b.State.Pending == "" && !supplied.Pending && !p.Changes() {
		return nil
	}
	if supplied.OtherMembers {
		diff.Revisions, diff.Forecasts = nil, nil
	}
	if err := errors.Join(planAttributes(p, diff.WithAliases(supplied.Aliases), b.Config.PruneLater), r.planDigest(p, supplied.Concealed)); err != nil {
		return err
	}

	var plan bundle.Plan
	if unreachable == nil {
		note := acceptedNoteFor(r.keyOf(config))
		b.Accepted = note.take()
		plan, unreachable = b.Plan(ctx)
		note.write(plan.Accepted)
	}
	if unreachable != nil {
		if p.Id() != "" || !errors.Is(unreachable, lifecycle.ErrUnknown) { // A new cluster needs no warning.
			report.Warn(ctx, "Cannot list the changes to "+p.Subject(), report.Sentence(unreachable.Error())+
				"\n\nApply will check every member before it writes any. This plan cannot say which members it adopts.")
		}
		return nil
	}
	if !supplied.OtherValues {
		lifecycle.Hand(p.Session, r.keyOf(config), preview{config, stringAt(state, "record"), plan})
	}
	if err := intendDeletes(plan, p.Intend); err != nil {
		return err
	}
	return announce(ctx, p, b, plan, knownForecasts(p, diff))
}

// intendDeletes tells the run of each member that a plan deletes, unless on_destroy asks for that.
func intendDeletes(plan bundle.Plan, intend func(adopt.Intent, ...string) error) error {
	for _, c := range plan.Changes {
		if deletesUnasked(c) {
			if err := intend(adopt.Intent{Want: adopt.WantDeleted, Subject: c.Live.Ref.String(), Member: true}, c.Live.Ref.Key()); err != nil {
				return err
			}
		}
	}
	return nil
}

func deletesUnasked(c apply.Change) bool { return c.Action == apply.Delete && !c.Spec.DeleteContents }

func planAttributes(p lifecycle.Plan, diff bundle.Diff, pruneLater bool) error {
	err := planRecord(p)
	if p.Id() != "" && diff.Pruned > 0 && !pruneLater {
		err = errors.Join(err, p.SetNew("pruned", attr.GetPrior[int](p, "pruned")+diff.Pruned))
	}
	if forecasts := knownForecasts(p, diff); forecasts != nil {
		err = errors.Join(err, common.PlanChanges(p, forecasts))
	} else {
		err = errors.Join(err, p.SetNewComputed("changes"))
	}
	if diff.Revisions == nil {
		return errors.Join(err, p.SetNewComputed("objects"))
	}
	objects := make(map[string]string, len(diff.Revisions))
	for key, revision := range diff.Revisions {
		objects[key] = entry(revision, "")
	}
	for _, key := range diff.Unlisted {
		objects[key] = entry(diff.Revisions[key], bundle.Unlisted)
	}
	return errors.Join(err, p.SetNew("objects", objects))
}

// knownForecasts returns nil if they depend on a setting of the provider that is not yet known.
func knownForecasts(p lifecycle.Plan, diff bundle.Diff) map[string]apply.Forecast {
	if !p.Session.Knows("on_destroy") || !p.Session.Knows("show_values") {
		return nil
	}
	return diff.Forecasts
}

func planRecord(p lifecycle.Plan) error {
	if attr.GetPrior[string](p, "claim") == "" {
		return errors.Join(p.SetNewComputed("claim"), p.SetNewComputed("record"))
	}
	return p.SetNewComputed("record")
}

// planUnknown plans an apply whose members are not known. That prunes only those that
// had left the content before, which the plan can list.
func (r *resource) planUnknown(ctx context.Context, p lifecycle.Plan, why string) error {
	if err := r.planUnsupplied(p); err != nil {
		return err
	}
	noteFor(p.GetRawState(), p.GetRawConfig()).write()
	if state := p.GetRawState(); p.Id() != "" {
		b, err := r.open(ctx, p.Session, state, state)
		if err != nil {
			return err
		}
		prunes := "It will prune nothing. The next plan lists what will be pruned."
		if keys := b.State.Unlisted(); len(keys) > 0 {
			prunes = "It will prune only these, which had left the content before, unless they are back in it:" + report.AllLines(keys)
		}
		report.Warn(ctx, "Cannot list the changes to "+p.Subject(), why+" Apply will create, adopt, change and replace members as needed. "+prunes+
			"\n\n"+`If this plan is applied without this .terraform folder, and a member has left the content, Terraform stops with "inconsistent `+
			`final plan" before the bundle writes anything. Then plan and apply again.`)
	}
	return errors.Join(planRecord(p), p.SetNewComputed("objects"), p.SetNewComputed("changes"), p.SetNewComputed("plan_digest"))
}

// planDestroy lists what a destroy does to each member.
func (r *resource) planDestroy(ctx context.Context, d lifecycle.Destruction) error {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	state := d.GetRawState()
	subject := r.subjectOf(state)
	if d.Prior.Record.Claim == "" {
		report.Warn(ctx, "Will stay: "+subject, "Terraform will stop managing it. Nothing will be deleted, because it was imported, and no apply has claimed it yet.")
		return nil
	}
	var plan bundle.Plan
	b, _, err := r.connect(ctx, Request{d.Session, lifecycle.OpDelete, state, state})
	if err == nil {
		plan, err = b.PlanDestroy(ctx)
	}
	if err != nil {
		report.Warn(ctx, "Cannot list what destroy does to "+subject, report.Sentence(err.Error()))
		return nil
	}
	if slices.ContainsFunc(plan.Changes, deletesUnasked) {
		err = d.IntendDelete(adopt.Intent{Subject: subject}, r.keyOf(state))
	}
	if err == nil {
		err = intendDeletes(plan, d.IntendDelete)
	}
	if err == nil {
		announceDestroy(ctx, subject, b, plan, d.Configured)
	}
	return err
}
