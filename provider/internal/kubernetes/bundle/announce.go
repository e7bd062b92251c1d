package bundle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// announce gives the warnings of a plan. They say what the forecasts in the attribute
// changes cannot. It returns the refusals that nothing will fix.
func announce(ctx context.Context, p lifecycle.Plan, b bundle.Bundle, plan bundle.Plan, forecasts map[string]apply.Forecast) error {
	subject := p.Subject()
	if plan.Refused != nil {
		return plan.Refused
	}
	if plan.MayRefuse != nil {
		report.Warn(ctx, "Apply will refuse members of "+subject, "Unless the cluster changes first, apply will fail and write nothing, because "+
			plan.MayRefuse.Error()+"\n\n"+p.AdviceFor(plan.MayRefuse))
	}
	if plan.Obstacle != nil {
		report.Warn(ctx, "Apply will refuse "+subject, report.Sentence(plan.Obstacle.Error())+" Until then, apply will fail and write nothing.")
	}
	if paragraphs := slices.Concat(notes(b, plan), common.DescribeAll(common.Unforeseen(plan.Changes, forecasts)), describeHooks(plan)); len(paragraphs) > 0 {
		report.Warn(ctx, "Plan for "+subject, strings.Join(paragraphs, "\n\n"))
	}
	if len(plan.SkippedHooks) > 0 && (b.Release == nil || b.State.Claim == "") { // Most charts have a test.
		report.Warn(ctx, "Skipping Helm hooks in "+subject,
			"These are hooks for helm test or helm rollback, so they never run:"+report.Lines(names(plan.SkippedHooks)))
	}
	if len(plan.UnmanagedCRDs) > 0 {
		report.Warn(ctx, "CRDs differ from those of "+subject, "This resource did not create these, so it leaves them as they are, as Helm does. "+
			"To replace them with the chart's, set upgrade_crds = true:"+report.Lines(names(plan.UnmanagedCRDs)))
	}
	if len(plan.OnlyInRelease) > 0 {
		report.Warn(ctx, "Not in the content of "+subject, fmt.Sprintf("The Helm release %q also has these objects. They will stay, "+
			"and neither Helm nor the bundle will manage them. Add them to the content, or delete them yourself:", plan.HelmRelease)+
			report.AllLines(names(plan.OnlyInRelease)))
	}
	return nil
}

// notes are the sentences that come before the list of members.
func notes(b bundle.Bundle, plan bundle.Plan) []string {
	var all []string
	add := func(when bool, sentence string) {
		if when {
			all = append(all, sentence)
		}
	}
	add(b.State.Pending != "", b.State.Pending)
	add(plan.Continues && b.State.Claim == "", "An earlier apply began to install this bundle, and did not finish. Apply will continue it, "+
		"even if the plan shows a replacement. What that apply created stays, and still counts as created.")
	add(plan.Duplicate, "A bundle of this name is already installed. Unless this plan destroys it first, this resource will adopt "+
		"its members, and will not delete them later. If you renamed the block, add a moved block. If the state was lost, import the bundle, which keeps each member's origin.")
	add(plan.HelmRelease != "", fmt.Sprintf("Apply will take over the Helm release %q. Helm will no longer find it, "+
		"so helm upgrade, rollback and uninstall will stop working.", plan.HelmRelease))
	add(b.Config.HelmRelease != b.Applied.HelmRelease && b.Config.HelmRelease != "" && plan.HelmRelease == "" && plan.Obstacle == nil,
		fmt.Sprintf("Helm has no release %q in the namespace %s, so there is none to take over.", b.Config.HelmRelease, b.Namespace))
	add(b.Release == nil && b.Config.HelmRelease == "" && slices.ContainsFunc(plan.Changes, adoptsFromHelm),
		"Helm manages some of the objects to adopt, and helm uninstall would still delete them. To prevent that, set helm_release.")
	add(b.Release == nil && b.State.Claim != "" && b.Config.Policy.OnDestroy == adopt.Restore && b.Applied.Policy.OnDestroy != adopt.Restore,
		"Destroy will restore only the fields that the bundle changes from now on. Earlier values were not recorded.")
	return all
}

func adoptsFromHelm(c apply.Change) bool {
	return c.Action == apply.Adopt && c.Live.HelmRelease() != ""
}

func announceDestroy(ctx context.Context, subject string, b bundle.Bundle, plan bundle.Plan, configured adopt.OnDestroy) {
	paragraphs := append(common.DescribeAll(plan.Changes), describeHooks(plan)...)
	deletes := func(c apply.Change) bool { return c.Action == apply.Delete }
	if configured == adopt.Release && slices.ContainsFunc(plan.Changes, deletes) && b.Config.Policy.OnDestroy != configured {
		paragraphs = append(paragraphs, fmt.Sprintf("Destroy uses the on_destroy that was last applied to this resource, which is %q. "+
			`To keep the objects, first apply on_destroy = "release" with no other change.`, b.Config.Policy.OnDestroy))
	}
	if plan.HelmRelease != "" {
		paragraphs = append(paragraphs, fmt.Sprintf("Helm will find the release %q again.", plan.HelmRelease))
	}
	if len(paragraphs) > 0 {
		report.Warn(ctx, "Plan to destroy "+subject, strings.Join(paragraphs, "\n\n"))
	}
}

func warnOfLeft(ctx context.Context, subject string, changes []apply.Change) {
	var items []string
	for _, c := range changes {
		items = append(items, common.Entry(c))
	}
	if len(items) > 0 {
		slices.Sort(items)
		report.Warn(ctx, "Left in place: members of "+subject, "Terraform no longer manages these. They were not deleted:"+report.AllLines(items))
	}
}

func warnOfTaken(ctx context.Context, subject string, state bundle.State) {
	taken := slices.DeleteFunc(slices.Collect(maps.Keys(state.Members)), func(key string) bool { return !state.Members[key].Taken })
	if len(taken) > 0 && !state.Imported {
		slices.Sort(taken)
		report.Warn(ctx, "Claimed by another resource: members of "+subject, "Another resource claimed these after the bundle did. "+
			"The bundle will not delete them. Changing one claims it again, as adopted, unless it has another owner. "+
			"If two blocks describe an object, remove it from one."+report.Lines(taken))
	}
}

// limitedWarnings passes on the first warnings about members. Every member may have one.
func limitedWarnings(ctx context.Context, subject string) func(apply.Warning) {
	const most = 30
	var count atomic.Int32
	return func(w apply.Warning) {
		n := count.Add(1)
		switch {
		case n <= most:
			report.Warn(ctx, w.Summary, w.Detail)
		case n == most+1:
			report.Warn(ctx, "More warnings about members of "+subject, fmt.Sprintf("Only the first %d are shown.", most))
		}
	}
}

func names(refs []object.Ref) []string {
	all := make([]string, len(refs))
	for i, ref := range refs {
		all[i] = ref.String()
	}
	return all
}
