package bundle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/report"
)

// headings is in the order of the plan: what is hardest to undo comes last, where it is seen.
var headings = []struct {
	action bundle.Action
	text   string
}{
	{bundle.Create, "Create"}, {bundle.Adopt, "Adopt"}, {bundle.Update, "Change"},
	{bundle.Leave, "Leave as it is"}, {bundle.Release, "Release (not deleted)"}, {bundle.Restore, "Restore (not deleted)"},
	{bundle.Recreate, "Replace (delete, then create)"}, {bundle.Delete, "Delete"},
}

// announce gives the warnings of a plan. It returns the refusals that nothing will fix.
func announce(ctx context.Context, subject string, b bundle.Bundle, plan bundle.Plan) error {
	certain, likely := &bundle.MembersError{BeforeWrites: true}, &bundle.MembersError{}
	for _, step := range plan.Steps {
		failure := &bundle.MemberError{Ref: step.Ref, Line: step.Line, Err: step.Refusal}
		if step.Certain {
			certain.Members = append(certain.Members, failure)
		} else if step.Refusal != nil {
			likely.Members = append(likely.Members, failure)
		}
	}
	if len(certain.Members) > 0 {
		return certain
	}
	if len(likely.Members) > 0 {
		report.Warn(ctx, "Apply will refuse members of "+subject, "Unless the cluster changes first, apply will fail and write nothing.\n"+
			listFailures(likely)+"\n\n"+advise(likely))
	}
	if plan.Refusal != nil {
		report.Warn(ctx, "Apply will refuse "+subject, report.Sentence(plan.Refusal.Error())+" Until then, apply will fail and write nothing.")
	}
	if paragraphs := slices.Concat(notes(b, plan), listSteps(plan.Steps)); len(paragraphs) > 0 {
		report.Warn(ctx, "Plan for "+subject, strings.Join(paragraphs, "\n\n"))
	}
	if len(plan.SkippedHooks) > 0 {
		report.Warn(ctx, "Skipping Helm hooks in "+subject,
			"A bundle never writes hooks for a test, a delete or a rollback:"+report.Lines(names(plan.SkippedHooks)))
	}
	if len(plan.HelmLeftovers) > 0 {
		report.Warn(ctx, "Not in the content of "+subject, fmt.Sprintf("The Helm release %q also has these objects. They will stay, "+
			"and neither Helm nor the bundle will manage them. Add them to the content, or delete them yourself:", plan.HelmRelease)+
			report.AllLines(names(plan.HelmLeftovers)))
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
	add(plan.Duplicate, "A bundle of this name is already installed. Unless this plan destroys it first, this resource will adopt "+
		"its members, and will not delete them later. If you renamed the block, add a moved block. If the state was lost, import the bundle, which keeps each member's origin.")
	add(plan.HelmRelease != "", fmt.Sprintf("Apply will take over the Helm release %q. Helm will no longer find it, "+
		"so helm upgrade, rollback and uninstall will stop working.", plan.HelmRelease))
	add(b.Config.HelmRelease != b.Applied.HelmRelease && b.Config.HelmRelease != "" && plan.HelmRelease == "" && plan.Refusal == nil,
		fmt.Sprintf("Helm has no release %q in the namespace %s, so there is none to take over.", b.Config.HelmRelease, b.Namespace))
	add(b.Config.HelmRelease == "" && slices.ContainsFunc(plan.Steps, isHelms),
		"Helm manages some of the objects to adopt, and helm uninstall would still delete them. To prevent that, set helm_release.")
	add(b.State.Claim != "" && b.Config.Policy.OnDestroy == adopt.Restore && b.Applied.Policy.OnDestroy != adopt.Restore,
		"Destroy will restore only the fields that the bundle changes from now on. Earlier values were not recorded.")
	return all
}

func isHelms(step bundle.Step) bool {
	return slices.ContainsFunc(step.Managers, func(manager string) bool { return strings.HasPrefix(manager, "Helm (release") })
}

func announceDestroy(ctx context.Context, subject string, b bundle.Bundle, plan bundle.Plan, configured adopt.OnDestroy) {
	paragraphs := listSteps(plan.Steps)
	deletes := func(step bundle.Step) bool { return step.Action == bundle.Delete }
	if configured == adopt.Release && slices.ContainsFunc(plan.Steps, deletes) && b.Config.Policy.OnDestroy != configured {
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

// listSteps returns a paragraph for each action, and one about pods.
func listSteps(steps []bundle.Step) []string {
	byAction := map[bundle.Action][]string{}
	var restarts []string
	allChecked, touchesWorkload := true, false
	for _, step := range steps {
		if step.Refusal == nil {
			byAction[step.Action] = append(byAction[step.Action], describe(step))
		}
		if step.Restarts {
			restarts = append(restarts, step.Ref.String())
		}
		allChecked = allChecked && step.Unchecked == nil && step.Refusal == nil
		touchesWorkload = touchesWorkload || step.Ref.IsWorkload() && slices.Contains([]bundle.Action{bundle.Adopt, bundle.Update, bundle.Restore}, step.Action)
	}
	var paragraphs []string
	for _, heading := range headings {
		if items := byAction[heading.action]; len(items) > 0 {
			paragraphs = append(paragraphs, fmt.Sprintf("%s (%d):%s", heading.text, len(items), report.AllLines(items)))
		}
	}
	if len(restarts) > 0 {
		return append(paragraphs, "The pods of these will restart:"+report.AllLines(restarts))
	}
	if touchesWorkload && allChecked {
		return append(paragraphs, "No pods will restart.")
	}
	return paragraphs
}

func describe(step bundle.Step) string {
	text := step.Ref.String()
	switch {
	case step.Reason != "":
		text += ", because " + step.Reason
	case len(step.Managers) > 0:
		text += ", currently managed by " + strings.Join(step.Managers, " and ")
	case step.Action == bundle.Update && len(step.Changes) == 0 && step.Unchecked == nil:
		text += ": only the provider's labels and records"
	case step.Action == bundle.Delete && step.Ref.Is("", "Namespace"):
		text += ", with everything in it" + unlessProtected(step)
	case step.Action == bundle.Delete && step.Ref.Kind == "CustomResourceDefinition":
		text += ", with all objects of its kind" + unlessProtected(step)
	}
	for _, change := range step.Changes {
		text += "\n      " + change
	}
	for _, note := range step.Notes {
		text += "\n      (" + note + ")"
	}
	if step.Unchecked != nil {
		text += "\n      (not checked: " + step.Unchecked.Error() + ")"
	}
	return text
}

func unlessProtected(step bundle.Step) string {
	if step.OnDestroy == adopt.Delete {
		return ""
	}
	return ", unless that would delete a protected object"
}

func warnOfLeft(ctx context.Context, subject string, steps []bundle.Step) {
	var items []string
	for _, step := range steps {
		items = append(items, describe(step))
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
			"The bundle will not delete them. Changing one claims it again, unless it has another owner. "+
			"If two blocks describe an object, remove it from one."+report.Lines(taken))
	}
}

// limitedWarnings passes on the first warnings about members. Every member may have one.
func limitedWarnings(ctx context.Context, subject string) func(summary, detail string) {
	const most = 30
	var count atomic.Int32
	return func(summary, detail string) {
		n := count.Add(1)
		switch {
		case n <= most:
			report.Warn(ctx, summary, detail)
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
