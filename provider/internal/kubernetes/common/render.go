package common

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/report"
)

// A change is put in words in two layouts: as sentences, where a warning is about one
// object, and as an entry in a list, where it is about many. A forecast is put in words
// as a value of the attribute changes.

// remark is some paths of a change, with the heading that they get in each layout.
type remark struct {
	paths          []string
	heading, short string
}

// remarks returns what a change leaves as it is, though a reader may expect otherwise.
func remarks(c apply.Change) []remark {
	all := []remark{
		{c.Stays, "These fields are no longer in the configuration, but keep their values:", " is no longer in the content, and keeps its value"},
		{c.NotRestored, "Someone else has changed these, or removed the patch's label, so they keep their current values:", " stays, because someone else has changed it"},
	}
	if c.Spec.Patch != nil {
		all = append(all, remark{paths: c.NoEffect, heading: "These remove nothing now:"})
	} else if c.Memory.Content == nil {
		all = append(all, remark{paths: c.Undeclared, heading: "These are not in the configuration, and will stay (see prune_on_adopt):"})
	}
	return slices.DeleteFunc(all, func(r remark) bool { return len(r.paths) == 0 })
}

const podsRestart = "Its pods will restart."

// Describe returns the sentences for a change. Unless that is certain to be all that
// happens to the object, they do not promise that anything stays the same.
func Describe(c apply.Change, certain bool) []string {
	if c.Action == apply.Delete {
		if what := alsoDeletes(c); what != "" {
			return []string{"It will be deleted with " + what + `. To keep it, first apply on_destroy = "release".`}
		}
		return nil
	}
	var notes []string
	certain = certain && !c.Incomplete && c.Refusal == nil
	switch {
	case len(c.Fields) > 0:
		notes = append(notes, "These fields will change:"+report.AllLines(c.Fields))
	case certain:
		notes = append(notes, "No field will change, apart from the marker labels.")
	}
	switch {
	case len(c.Restarts) > 0:
		notes = append(notes, podsRestart)
	case certain && c.RunsPods:
		notes = append(notes, "Its pods will not restart.")
	}
	if c.Incomplete {
		notes = append(notes, "Values that are not yet known may change it further, and restart any pods.")
	}
	for _, r := range remarks(c) {
		notes = append(notes, r.heading+report.Lines(r.paths))
	}
	if c.Action == apply.Restore && c.RestoresOnlyPart {
		notes = append(notes, `This resource also changed the object while on_destroy was not "restore". Those changes were not recorded, so they cannot be put back.`)
	}
	if unsafe, ok := errors.AsType[*object.UnsafeError](c.Refusal); ok && c.Action == apply.Restore {
		notes = append(notes, "Destroy will fail, because "+unsafe.Reason+". "+unsafe.Advice)
	}
	return notes
}

// describeBeyondDiff is Describe for an update, of which Terraform shows a diff.
func describeBeyondDiff(c apply.Change) []string {
	var notes []string
	switch {
	case c.Spec.ShowValues && len(c.Fields) > 0:
		notes = append(notes, "These fields will change:"+report.AllLines(c.Fields))
	case len(c.SideEffects) > 0:
		notes = append(notes, "These fields will change too, or in another way than the diff shows:"+report.AllLines(c.SideEffects))
	}
	c.NoEffect = nil // The first plan has said that.
	for _, r := range remarks(c) {
		notes = append(notes, r.heading+report.Lines(r.paths))
	}
	if len(notes) > 0 && len(c.Restarts) > 0 {
		notes = append(notes, podsRestart)
	}
	return notes
}

// alsoDeletes completes "with", for the delete of an object that has contents.
func alsoDeletes(c apply.Change) string {
	const also = ", also what was released or what others manage"
	switch {
	case !c.Spec.DeleteContents: // Then it is deleted only if it holds nothing.
	case c.Live.Ref.IsNamespace():
		return "everything in it" + also
	case c.Live.Ref.IsCRD():
		return "all objects of its kind" + also
	}
	return ""
}

// headings is in the order of the plan: what is hardest to undo comes last, where it is seen.
var headings = []struct {
	action apply.Action
	text   string
}{
	{apply.Create, "Create"}, {apply.Adopt, "Adopt"}, {apply.Update, "Change"},
	{apply.Leave, "Leave as it is"}, {apply.Release, "Release (not deleted)"}, {apply.Restore, "Restore (not deleted)"},
	{apply.Replace, "Replace (delete, then create)"}, {apply.Delete, "Delete"},
}

// DescribeAll returns a paragraph for each action, and one about pods. It leaves out
// the writes that are refused.
func DescribeAll(changes []apply.Change) []string {
	byAction := map[apply.Action][]string{}
	var restarts []string
	allChecked, touchesWorkload := true, false
	for _, c := range changes {
		if c.Refusal == nil || c.Action == apply.Restore {
			byAction[c.Action] = append(byAction[c.Action], Entry(c))
		}
		if len(c.Restarts) > 0 {
			restarts = append(restarts, c.Live.Ref.String())
		}
		allChecked = allChecked && c.Unchecked == nil && c.Refusal == nil
		touchesWorkload = touchesWorkload || c.Live.Ref.IsWorkload() && slices.Contains([]apply.Action{apply.Adopt, apply.Update, apply.Restore}, c.Action)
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

// Entry returns a change as an item of a list.
func Entry(c apply.Change) string {
	title := c.Live.Ref.String()
	switch {
	case c.MayStay:
		title += ", but only if this run first deletes what is in it. " + indented(c.Reason)
	case c.Reason != "":
		title += ", because " + indented(c.Reason)
	case c.Action == apply.Create && c.Live.Object != nil:
		title += ", once the one that is being deleted is gone"
	case c.Action == apply.Adopt && len(managersOf(c)) > 0:
		title += ", currently managed by " + strings.Join(managersOf(c), " and ")
	case c.Action == apply.Update && len(c.Fields) == 0 && c.Unchecked == nil:
		title += ": only the provider's labels and records"
	case c.Action == apply.Delete && alsoDeletes(c) != "":
		title += ", with " + alsoDeletes(c)
	}
	notes := slices.Clone(c.Warnings)
	for _, r := range remarks(c) {
		for _, path := range r.paths {
			if r.short != "" {
				notes = append(notes, path+r.short)
			}
		}
	}
	if c.Refusal != nil {
		notes = append(notes, "this will fail: "+c.Refusal.Error())
	}
	if c.Unchecked != nil {
		notes = append(notes, "not checked: "+c.Unchecked.Error())
	}
	lines := append([]string{title}, c.Fields...)
	for _, note := range notes {
		lines = append(lines, "("+note+")")
	}
	return strings.Join(lines, "\n      ")
}

func indented(text string) string { return strings.ReplaceAll(text, "\n", "\n      ") }

// describeForecast returns lines that a policy check can rely on. The first is the action.
func describeForecast(f apply.Forecast) string {
	lines := []string{string(f.Action)}
	add := func(when bool, line string) {
		if when {
			lines = append(lines, line)
		}
	}
	switch f.Action {
	case apply.Create:
		lines[0] = "create or adopt"
		add(f.OnlyIfNeeded, "replaced if it exists and cannot be changed in place")
	case apply.Leave:
		lines[0] = string(apply.Release)
	case apply.Replace:
		add(f.OnlyIfNeeded, "only if it cannot be changed in place")
	}
	add(f.Reason != "", "because "+f.Reason)
	lines = append(lines, f.Fields...)
	add(f.Restarts, "pods restart")
	add(f.Hook, "hook runs")
	return strings.Join(lines, "\n")
}

// Unforeseen returns the changes of which a live read tells more than their forecast.
// If there are any, it adds those that restart pods, so that [DescribeAll] names them all.
func Unforeseen(changes []apply.Change, forecasts map[string]apply.Forecast) []apply.Change {
	foreseen := func(c apply.Change) bool { return foresees(forecasts[c.Live.Ref.Key()], c) }
	if !slices.ContainsFunc(changes, func(c apply.Change) bool { return !foreseen(c) }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c apply.Change) bool { return foreseen(c) && len(c.Restarts) == 0 })
}

// foresees reports whether a forecast says all that a reader needs to know of a change.
func foresees(f apply.Forecast, c apply.Change) bool {
	switch {
	case f.Action != c.Action, len(c.Restarts) > 0 && !f.Restarts, c.Unchecked != nil:
		return false
	case len(c.Warnings)+len(c.SideEffects)+len(c.Stays) > 0:
		return false
	case c.Action == apply.Create:
		return c.Live.Object == nil
	case c.Action == apply.Update:
		return len(f.Fields) > 0 || len(c.Fields) == 0
	case c.Action == apply.Delete:
		return alsoDeletes(c) == ""
	}
	return c.Action != apply.Restore // Only the object's record has the fields.
}

func managersOf(c apply.Change) []string {
	managers := c.Live.Managers()
	if c.Marker().Claim == "" && c.Live.TerraformWriter() != apply.NoWriter {
		managers = append(managers, "another Terraform provider (removing its block without a removed block deletes the object)")
	}
	return managers
}
