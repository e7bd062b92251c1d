package common

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// planner previews the writes of a Kubernetes resource at plan.
type planner struct {
	Resource
	typeName string
	id       func(apply.Live) string
}

// previewCreate previews a create, which may turn out to be an adoption.
func (k planner) previewCreate(ctx context.Context, p lifecycle.Plan, backend adopt.Backend[apply.Live]) (lifecycle.CreatePreview[apply.Live], error) {
	target, _ := backend.(*apply.Target)
	preview, err := target.PreviewCreate(ctx)
	f := lifecycle.CreatePreview[apply.Live]{Found: preview.Found}
	warnOfDryRun(ctx, target.Key(), preview)
	if k.advise(err).Text != "" {
		f.Announced = true
		return f, k.refuseCreate(ctx, p, target.Key(), err)
	}
	if content, _ := k.Content(p.GetRawPlan(), lifecycle.OpPlan); object.RefOf(content).Name == "" {
		report.Warn(ctx, "Will create "+k.typeName+" with a generated name", "If Terraform is killed before it saves the state, "+
			"the next apply cannot find this object, and creates a second one. To avoid that, set name.")
	}
	if err != nil || f.Found.Deleting {
		return f, err
	}
	if old, ok := p.Replaced(k.typeName, k.id(f.Found.Value)); ok && old.Deletes() {
		return f, refuseReplacement(p, preview.RunsPods)
	}
	if _, restarts := errors.AsType[*object.RestartError](preview.Refusal); restarts {
		return f, &report.ConfigError{Err: preview.Refusal, Advice: k.advise(preview.Refusal)}
	}

	if managers := f.Found.Value.Managers(); len(managers) > 0 {
		f.Notes = append(f.Notes, "It is managed by "+strings.Join(managers, " and ")+", which may undo changes or delete it.")
	}
	if preview.Refusal != nil {
		f.Refusal = preview.Refusal
		return f, nil
	}
	if k.patches {
		preview.Leftovers = nil
	}
	f.Notes = append(f.Notes, describeWrite(preview, !p.MayRecreate(f.Found.Marker))...)
	if k.patches && len(preview.NoEffect) > 0 {
		f.Notes = append(f.Notes, "These remove nothing now:"+report.Lines(preview.NoEffect))
	}
	if writer := f.Found.Value.TerraformWriter(); !k.patches && writer != apply.NoWriter && f.Found.Marker.Claim == "" {
		way := "Make Terraform forget that resource instead, with a removed block that has destroy = false."
		if from := k.Writers[writer]; from != "" {
			way = "Move the resource instead:\n\n" + lifecycle.MovedBlock(from, k.typeName) + "\n"
		}
		f.Notes = append(f.Notes, "Another Terraform provider wrote it. If that provider's resource is still in a state, "+
			"removing its block deletes the object. "+way)
	}
	return f, nil
}

// refuseCreate fails the plan of a create that the server refuses. If the same
// apply may remove the cause, it only warns.
func (k planner) refuseCreate(ctx context.Context, p lifecycle.Plan, subject string, err error) error {
	content, _ := k.Content(p.GetRawPlan(), lifecycle.OpPlan)
	invalid, isInvalid := errors.AsType[*object.InvalidError](err)
	switch {
	case isInvalid && invalid.InUse && p.Replacing: // The object that it replaces has the port.
	case isInvalid && invalid.InUse:
		report.Warn(ctx, "Apply may refuse "+subject, report.Sentence(err.Error())+" Apply will fail, unless that address or port is free by then.")
	case isInvalid && invalid.Partial:
		report.Warn(ctx, "Apply may refuse "+subject, report.Sentence(err.Error())+" Apply will fail, unless it exists by then.")
	case !warnIfCRDMayChange(ctx, content, err):
		return &report.ConfigError{Err: err, Advice: k.advise(err)}
	}
	return nil
}

// warnOfDryRun passes on what the server said of a dry run that it did not refuse outright.
func warnOfDryRun(ctx context.Context, subject string, p apply.Preview) {
	if len(p.Warnings) > 0 {
		report.Warn(ctx, "Kubernetes warns about "+subject, strings.Join(p.Warnings, "\n"))
	}
	if p.Unchecked != nil {
		report.Warn(ctx, "The dry run failed for "+subject, report.Sentence(p.Unchecked.Error())+
			"\n\nThe server has not checked this change. Apply will fail in the same way, unless the problem is fixed by then.")
	}
}

// warnIfCRDMayChange turns the server's refusal of a custom resource into a warning, and
// reports whether it did. An error would block the apply that upgrades its CRD.
func warnIfCRDMayChange(ctx context.Context, content map[string]any, err error) bool {
	ref := object.RefOf(content)
	if _, invalid := errors.AsType[*object.InvalidError](err); !invalid || !ref.IsCustom() {
		return false
	}
	report.Warn(ctx, "Apply may refuse "+ref.String(), report.Sentence(err.Error())+" Apply will fail, unless its CRD has changed by then.")
	return true
}

func refuseReplacement(p lifecycle.Plan, runsPods bool) error {
	if !runsPods || !attr.Get[bool](p, "prevent_restart") {
		return nil
	}
	return &report.ConfigError{
		Err:    errors.New("prevent_restart is set, and replacing the object would stop its pods"),
		Advice: report.Advice{Text: report.Choices("Undo what forces the replacement.", "Remove prevent_restart."), Path: cty.GetAttrPath("prevent_restart")},
	}
}

// describeWrite lists what a write changes. Unless the write is certain to be all
// that happens to the object, it does not promise that anything stays the same.
func describeWrite(p apply.Preview, certain bool) []string {
	var notes []string
	switch {
	case len(p.Changes) > 0:
		notes = append(notes, "These fields will change:"+report.AllLines(p.Changes))
	case certain && !p.Incomplete:
		notes = append(notes, "No field will change, apart from the marker labels.")
	}
	notes = append(notes, describeRestart(p, certain && !p.Incomplete)...)
	if p.Incomplete {
		notes = append(notes, "Values that are not yet known may change it further, and restart any pods.")
	}
	if len(p.Leftovers) > 0 {
		notes = append(notes, "These are not in the configuration, and will stay (see prune_on_adopt):"+report.Lines(p.Leftovers))
	}
	return notes
}

func describeRestart(p apply.Preview, certain bool) []string {
	switch {
	case len(p.Restarts) > 0:
		return []string{"Its pods will restart."}
	case certain && p.RunsPods:
		return []string{"Its pods will not restart."}
	}
	return nil
}

// adjust checks the declaration, and previews an update.
func (k planner) adjust(ctx context.Context, p lifecycle.Plan) error {
	if p.Id() == "" {
		return nil // previewCreate handles it.
	}
	if err := p.Clear("restore_record"); err != nil { // The SDK plans a computed value that is null as unknown.
		return err
	}
	waits := attr.Get[bool](p, "wait_for_rollout")
	if waits && !attr.GetPrior[bool](p, "ready") {
		if err := p.SetNew("ready", true); err != nil {
			return err
		}
	}
	if !p.Changes() {
		return nil
	}
	err := p.SetNewComputed("server_adjustments")
	if mayChangeRecord(p) {
		err = errors.Join(err, p.SetNewComputed("restore_record"))
	}
	if !waits {
		err = errors.Join(err, p.SetNewComputed("ready"))
	}
	renamed, customizeErr := k.Customize(ctx, p)
	err = errors.Join(err, customizeErr)
	if err != nil {
		return err
	}
	if renamed {
		prior, err := k.Content(p.GetRawState(), lifecycle.OpRead)
		return errors.Join(err, refuseReplacement(p, p.Prior.Deletes() && object.RefOf(prior).IsWorkload()))
	}
	return k.previewUpdate(ctx, p)
}

func (k planner) previewUpdate(ctx context.Context, p lifecycle.Plan) error {
	want, err := k.desired(ctx, p.Session, p, lifecycle.OpPlan)
	var preview apply.Preview
	if err == nil {
		err = want.HideSelector(apply.CheckSelector(want.Prior, want.Content, want.CreateOnly))
	}
	var target *apply.Target
	if err == nil {
		target, err = Target(ctx, p.Session, want, lifecycle.OpPlan)
	}
	if err == nil {
		preview, err = wait.Retry(ctx, lifecycle.PreviewRetryLimit, target.PreviewUpdate)
	}

	immutable, isImmutable := errors.AsType[*object.ImmutableError](err)
	_, isConfigError := errors.AsType[*report.ConfigError](err)
	subject := object.RefOf(want.Content).String()
	if target != nil {
		subject = target.Key()
	}
	warnOfDryRun(ctx, subject, preview)
	warnOfLateRestore(ctx, p, subject)
	switch {
	case isImmutable && k.patches:
		return err
	case isImmutable && (!p.Prior.Deletes() || immutable.Field == "spec.selector"):
		return p.ReplaceInPlace(k.Attribute, immutable.Error())
	case isImmutable && attr.Get[string](p, "if_immutable") == "replace":
		return k.Replace(ctx, p, target, immutable)
	case isImmutable:
		// Not an error, which would fail the very plan that -replace asks for.
		report.Warn(ctx, "Cannot update "+subject+" in place", report.Sentence(err.Error())+
			" Apply will refuse this change, unless the plan replaces the resource. "+
			report.Choices("Undo the edit.", "Plan with -replace, which deletes the object and recreates it."))
	case warnIfCRDMayChange(ctx, want.Content, err):
	case isConfigError, k.advise(err).Text != "":
		return err
	case errors.Is(err, lifecycle.ErrUnknown), errors.Is(err, wait.ErrNotFound):
	case err != nil:
		report.Warn(ctx, "Cannot check the change to "+subject, report.Sentence(err.Error())+"\n\nApply will check it.")
	case p.Prior.Record.Claim == "" && !preview.Found.Deleting:
		report.Warn(ctx, "First apply to "+subject, strings.Join(append([]string{
			"It was imported or moved, so the plan compares the configuration with the whole object. " +
				"Only the fields that are listed here will change.",
		}, describeWrite(preview, true)...), "\n"))
	default:
		warnOfUpdate(ctx, subject, preview, want.ShowValues)
	}
	return nil
}

// warnOfUpdate says what Terraform's own diff of an update does not show.
func warnOfUpdate(ctx context.Context, subject string, p apply.Preview, showValues bool) {
	var notes []string
	switch {
	case showValues && len(p.Changes) > 0:
		notes = append(notes, "These fields will change:"+report.AllLines(p.Changes))
	case len(p.SideEffects) > 0:
		notes = append(notes, "These fields will change too, or in another way than the diff shows:"+report.AllLines(p.SideEffects))
	}
	if len(p.Stays) > 0 {
		notes = append(notes, "These fields are no longer in the configuration, but keep their values:"+report.Lines(p.Stays))
	}
	if len(notes) > 0 && len(p.Restarts) > 0 {
		notes = append(notes, "Its pods will restart.")
	}
	if len(notes) > 0 {
		report.Warn(ctx, "Will update "+subject, strings.Join(notes, "\n"))
	}
}
