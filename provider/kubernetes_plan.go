package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes"
	"terraform-provider-ensure/backends/wait"
)

// kubernetesPlan previews the writes of a Kubernetes resource at plan.
type kubernetesPlan struct {
	kubernetesForm
	typeName string
	id       func(kubernetes.Live) string
}

// foresee previews a create, which may turn out to be an adoption.
func (k kubernetesPlan) foresee(ctx context.Context, p planning, backend adopt.Backend[kubernetes.Live]) (forecast[kubernetes.Live], error) {
	target, _ := backend.(*kubernetes.Target)
	preview, err := target.PreviewCreate(ctx)
	f := forecast[kubernetes.Live]{found: preview.Found}
	if invalid, ok := errors.AsType[*kubernetes.InvalidError](err); ok {
		if content, _ := k.content(p.GetRawPlan(), opPlan); !invalid.Partial && awaitsSchema(ctx, content, err) {
			return f, wait.ErrNotFound
		}
		if !invalid.Partial {
			return f, &problem{err, k.advise(err)}
		}
		warn(ctx, "Cannot create "+target.Key(), sentence(err.Error())+" Apply will fail, unless it exists by then.")
		return f, wait.ErrNotFound
	}
	if err != nil || f.found.Deleting {
		return f, err
	}
	if old, ok := p.replaced(k.typeName, k.id(f.found.Value)); ok && old.deletes() {
		return f, refuseReplacement(p, preview.RunsPods)
	}
	if _, restarts := errors.AsType[*kubernetes.RestartError](preview.Refusal); restarts {
		return f, &problem{preview.Refusal, k.advise(preview.Refusal)}
	}

	if managers := f.found.Value.Managers(); len(managers) > 0 {
		f.notes = append(f.notes, "It is managed by "+strings.Join(managers, " and ")+", which may undo changes or delete it.")
	}
	if preview.Refusal != nil {
		f.refusal = preview.Refusal
		return f, nil
	}
	f.notes = append(f.notes, describeWrite(preview)...)
	if writer := f.found.Value.TerraformWriter(); writer != kubernetes.NoWriter && f.found.Marker.Claim == "" {
		way := "Make Terraform forget that resource instead, with a removed block that has destroy = false."
		if from := k.writers[writer]; from != "" {
			way = "Move the resource instead:\n\n" + movedBlock(from, k.typeName) + "\n"
		}
		f.notes = append(f.notes, "Another Terraform provider wrote it. If that one's resource is still in a state, "+
			"removing its block deletes the object. "+way)
	}
	return f, nil
}

// awaitsSchema turns the server's refusal of a custom resource into a warning, and
// reports whether it did. An error would block the apply that upgrades its CRD.
func awaitsSchema(ctx context.Context, content map[string]any, err error) bool {
	ref := kubernetes.RefOf(content)
	if _, invalid := errors.AsType[*kubernetes.InvalidError](err); !invalid || !ref.IsCustom() {
		return false
	}
	warn(ctx, "Apply may refuse "+ref.String(), sentence(err.Error())+" Apply will fail, unless its CRD has changed by then.")
	return true
}

func refuseReplacement(p planning, runsPods bool) error {
	if !runsPods || !get[bool](p, "prevent_restart") {
		return nil
	}
	return &problem{
		errors.New("prevent_restart is set, and replacing the object would stop its pods"),
		advice{"Undo what forces the replacement, or unset prevent_restart.", cty.GetAttrPath("prevent_restart")},
	}
}

// describeWrite names fields, never values.
func describeWrite(p kubernetes.Preview) []string {
	var notes []string
	switch {
	case len(p.Changes) > 0:
		notes = append(notes, "These fields will change:"+bullets(p.Changes))
	case !p.Incomplete:
		notes = append(notes, "No field will change, apart from the marker labels.")
	}
	switch {
	case len(p.Restarts) > 0:
		notes = append(notes, "Its pods will restart.")
	case p.RunsPods && !p.Incomplete:
		notes = append(notes, "Its pods will not restart.")
	}
	if p.Incomplete {
		notes = append(notes, "Values that are not yet known may change it further, and restart any pods.")
	}
	if len(p.Leftovers) > 0 {
		notes = append(notes, "These are not in the configuration, and will stay (see prune_on_adopt):"+bullets(p.Leftovers))
	}
	return notes
}

func bullets(lines []string) string {
	const most = 30
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return "\n  " + strings.Join(lines, "\n  ")
}

// adjust checks the declaration, and previews an update.
func (k kubernetesPlan) adjust(ctx context.Context, p planning) error {
	if p.Id() == "" {
		return nil // foresee sees to it.
	}
	waits := get[bool](p, "wait_for_rollout")
	if waits && !getPrior[bool](p, "ready") {
		if err := p.SetNew("ready", true); err != nil {
			return err
		}
	}
	if !p.changes() {
		return nil
	}
	err := p.SetNewComputed("server_adjustments")
	if !waits {
		err = errors.Join(err, p.SetNewComputed("ready"))
	}
	renamed, customizeErr := k.customize(ctx, p)
	if err = errors.Join(err, customizeErr); err != nil {
		return err
	}
	if renamed {
		prior, err := k.content(p.GetRawState(), opRead)
		return errors.Join(err, refuseReplacement(p, p.prior.deletes() && kubernetes.RefOf(prior).IsWorkload()))
	}
	return k.previewUpdate(ctx, p)
}

func (k kubernetesPlan) previewUpdate(ctx context.Context, p planning) error {
	want, err := k.desired(ctx, p, opPlan)
	var preview kubernetes.Preview
	if err == nil {
		err = kubernetes.CheckSelector(want.Prior, want.Content, want.CreateOnly)
	}
	var target *kubernetes.Target
	if err == nil {
		target, err = kubernetesTarget(ctx, p.session, want, opPlan)
	}
	if err == nil {
		preview, err = wait.Retry(ctx, forecastPatience, target.PreviewUpdate)
	}

	immutable, isImmutable := errors.AsType[*kubernetes.ImmutableError](err)
	_, isProblem := errors.AsType[*problem](err)
	subject := kubernetes.RefOf(want.Content).String()
	switch {
	case isImmutable && (!p.prior.deletes() || immutable.Field == "spec.selector"):
		return p.replaceInPlace(k.attribute, immutable.Error())
	case isImmutable:
		// Not an error, which would fail the very plan that -replace asks for.
		warn(ctx, "Apply will refuse to update "+subject, sentence(err.Error())+
			" Undo the edit or, to delete the object and create it afresh, plan with -replace.")
	case awaitsSchema(ctx, want.Content, err):
	case isProblem, k.advise(err).text != "":
		return err
	case errors.Is(err, errUnknown), errors.Is(err, wait.ErrNotFound):
	case err != nil:
		warn(ctx, "Cannot check the change to "+subject, sentence(err.Error())+"\n\nApply will check it.")
	case p.prior.record.Claim == "" && !preview.Found.Deleting:
		warn(ctx, "First apply to "+subject, strings.Join(append([]string{
			"It was imported or moved, so the plan compares the configuration with the whole object. " +
				"Only what is named here really changes.",
		}, describeWrite(preview)...), "\n"))
	}
	return nil
}
