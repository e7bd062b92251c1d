package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// previewTimeout allows for a dry run of each member of the largest bundle.
const previewTimeout = 5 * time.Minute

// plan is the CustomizeDiff.
func (r *resource) plan(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	s, _ := meta.(*lifecycle.Session)
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	p := lifecycle.Plan{ResourceDiff: d, Session: s, Prior: lifecycle.PriorInstance{OnDestroy: adopt.OnDestroy(attr.GetPrior[string](d, "on_destroy"))}}
	err := errors.Join(lifecycle.PlanOnDestroy(p), checkSameName(d.GetRawState(), d.GetRawConfig()))
	if err == nil {
		err = r.planMembers(ctx, p)
	}
	if err != nil { // Through the collector, since CustomizeDiff's error has no detail or attribute.
		report.CollectorOf(ctx).Add(diagnose("plan", subjectOf(d.GetRawConfig()), err))
	}
	return nil
}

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

func (r *resource) planMembers(ctx context.Context, p lifecycle.Plan) error {
	state, config := p.GetRawState(), p.GetRawConfig()
	isNew := stringAt(state, "claim") == "" && isNamed(config)
	if isNew && p.Session.PlanCreate(ctx, []string{subjectOf(config)}, typeName) == lifecycle.LosesData {
		return nil
	}
	if !attr.With(config, "timeouts", cty.True).IsWhollyKnown() {
		return planUnknown(ctx, p, "Some of its arguments are not known until apply.")
	}
	b, err := r.open(ctx, p.Session, state, config)
	if err != nil {
		return err
	}
	client, unreachable := common.Client(p.Session)
	b.Client = client
	b.Config.PruneLater = noteFor(state, config).exists()
	diff, err := b.Diff(ctx)
	if has[*bundle.ConfigError](err) {
		return err
	}
	if err != nil {
		return planUnknown(ctx, p, report.Sentence(err.Error()))
	}
	if p.Id() != "" && diff.Changed+diff.Pruned == 0 && b.State.Pending == "" && !p.Changes() {
		return nil
	}
	if err := planAttributes(p, diff); err != nil {
		return err
	}

	var plan bundle.Plan
	if unreachable == nil {
		plan, unreachable = b.Plan(ctx)
	}
	if unreachable != nil {
		warnUnlisted(ctx, p, unreachable)
		return nil
	}
	r.previews.Store(instance{p.Session, idOf(config)}, preview{config, stringAt(state, "record"), plan})
	if !noteOverlaps(ctx, p.Session, b, plan) {
		return nil
	}
	return announce(ctx, subjectOf(config), b, plan)
}

func planAttributes(p lifecycle.Plan, diff bundle.Diff) error {
	err := planRecord(p)
	if p.Id() != "" && diff.Pruned > 0 {
		err = errors.Join(err, p.SetNew("pruned", attr.GetPrior[int](p, "pruned")+diff.Pruned))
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

func planRecord(p lifecycle.Plan) error {
	if attr.GetPrior[string](p, "claim") == "" {
		return errors.Join(p.SetNewComputed("claim"), p.SetNewComputed("record"))
	}
	return p.SetNewComputed("record")
}

// planUnknown plans an apply whose members are not known, and which therefore prunes nothing.
func planUnknown(ctx context.Context, p lifecycle.Plan, why string) error {
	if p.Id() != "" || isNamed(p.GetRawConfig()) {
		noteFor(p.GetRawState(), p.GetRawConfig()).write()
	}
	if p.Id() != "" {
		report.Warn(ctx, "Cannot list the changes to "+subjectOf(p.GetRawState()), why+
			" Apply will create, adopt, change and replace members as needed, but it will prune nothing. The next plan lists what will be pruned.\n\n"+
			`If this plan is applied without this .terraform folder, and a member has left the content, Terraform stops with "inconsistent `+
			`final plan" before the bundle writes anything. Then plan and apply again.`)
	}
	return errors.Join(planRecord(p), p.SetNewComputed("objects"))
}

func warnUnlisted(ctx context.Context, p lifecycle.Plan, why error) {
	if p.Id() == "" {
		noteFor(p.GetRawState(), p.GetRawConfig()).write() // An earlier first apply may have left members.
		if errors.Is(why, lifecycle.ErrUnknown) {
			return // A new cluster, most likely.
		}
	}
	report.Warn(ctx, "Cannot list the changes to "+subjectOf(p.GetRawConfig()), report.Sentence(why.Error())+
		"\n\nApply will check every member before it writes any. The attribute objects shows which members change, and which leave.")
}

// planDestroy lists what a destroy does to each member, and reports whether it could.
func (r *resource) planDestroy(ctx context.Context, s *lifecycle.Session, prior attr.Values, configured adopt.OnDestroy) bool {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	state := prior.GetRawState()
	subject := subjectOf(state)
	if stringAt(state, "claim") == "" {
		report.Warn(ctx, "Will stay: "+subject, "Terraform will stop managing it. Nothing will be deleted, because it was imported, and no apply has claimed it yet.")
		return false
	}
	var plan bundle.Plan
	b, err := r.connect(ctx, s, state, state)
	if err == nil {
		plan, err = b.PlanDestroy(ctx)
	}
	if err != nil {
		report.Warn(ctx, "Cannot list what destroy does to "+subject, report.Sentence(err.Error()))
		return false
	}
	protected := slices.ContainsFunc(plan.Steps, losesData)
	whole := lifecycle.PlannedDelete{Subject: subject, Claim: b.State.Claim, TypeName: typeName, Protected: protected}
	if s.PlanDelete(ctx, []string{subject}, whole) != lifecycle.LosesData && noteOverlaps(ctx, s, b, plan) {
		announceDestroy(ctx, subject, b, plan, configured)
	}
	return true
}

func losesData(step bundle.Step) bool {
	return step.Action == bundle.Delete && common.HoldsData(step.Ref) && step.OnDestroy != adopt.Delete
}

// noteOverlaps finds members that one resource of this plan deletes while another
// creates or adopts them. It reports whether the plan can go on.
func noteOverlaps(ctx context.Context, s *lifecycle.Session, b bundle.Bundle, plan bundle.Plan) bool {
	subject := "bundle " + b.Namespace + "/" + b.Name
	var recreated []string
	for _, step := range plan.Steps {
		names, overlap := []string{common.ObjectName(step.Ref), step.UID}, lifecycle.NoOverlap
		switch {
		case step.Action == bundle.Delete:
			overlap = s.PlanDelete(ctx, names, lifecycle.PlannedDelete{Subject: step.Ref.String(), Claim: b.State.Claim, Protected: losesData(step)})
		case step.Action == bundle.Create, step.Action == bundle.Adopt, step.Action == bundle.Update && b.State.Claim == "":
			overlap = s.PlanCreate(ctx, names, "")
		}
		if overlap == lifecycle.LosesData {
			return false
		}
		if overlap == lifecycle.Recreates {
			recreated = append(recreated, step.Ref.String())
		}
	}
	if len(recreated) > 0 {
		report.Warn(ctx, "May recreate members of "+subject, "These may be deleted and recreated. One resource in this plan deletes them, "+
			"and another creates or adopts them:"+report.Lines(recreated)+"\n\nTo keep them running, add them to the new resource "+
			"in one apply, and remove them from the old one in the next.")
	}
	return true
}
