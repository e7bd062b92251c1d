package common

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// PlanComputed plans the shared computed attributes of a resource that exists. It
// reports whether the plan does anything.
func PlanComputed(p lifecycle.Plan) (changes bool, err error) {
	err = p.Clear("restore_record") // The SDK plans a computed value that is null as unknown.
	waits := attr.Get[bool](p, "wait_for_rollout")
	if waits && !attr.GetPrior[bool](p, "ready") {
		err = errors.Join(err, p.SetNew("ready", true))
	}
	if err != nil || !p.Changes() {
		return false, err
	}
	err = p.SetNewComputed("server_adjustments")
	if recordsOldValues(p) || attr.GetPrior[string](p, "restore_record") != "" || !p.NewValueKnown("on_destroy") {
		err = errors.Join(err, p.SetNewComputed("restore_record"))
	}
	if !waits {
		err = errors.Join(err, p.SetNewComputed("ready"))
	}
	return true, err
}

// CheckRename is for a plan that replaces the resource by one for another object.
func (r Resource) CheckRename(p lifecycle.Plan) error {
	ref, _ := r.Name(p.GetRawState())
	return refuseReplacement(p, p.Prior.Deletes() && ref.IsWorkload())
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

// PlanUpdate returns the change that a planned update makes. That has no Action if it
// cannot be known yet.
func (r Resource) PlanUpdate(ctx context.Context, p lifecycle.Plan) (apply.Change, error) {
	it, err := r.item(p.Session, p, lifecycle.OpPlan)
	it.Live.Ref = object.RefOf(it.Spec.Content)
	if immutable := it.Spec.CheckImmutable(it.Memory.Content); err == nil && immutable != nil {
		return apply.Change{Item: it, Action: apply.Update, Refusal: immutable, Certain: true}, nil
	}
	var b *apply.Backend
	if err == nil {
		b, err = Bind(ctx, p.Session, it, lifecycle.OpPlan)
	}
	var change apply.Change
	if err == nil {
		p.SetSubject(b.String())
		change, err = wait.Retry(ctx, lifecycle.PreviewRetryLimit, func(ctx context.Context) (apply.Change, error) {
			found, err := b.Find(ctx)
			if err != nil || found.Deleting {
				return apply.Change{}, err
			}
			return b.Client.Plan(ctx, apply.Update, found.Value)
		})
	}
	switch {
	case err == nil:
		handOver(p.Session, change.Live)
		return change, nil
	case report.Is[*report.ConfigError](err):
		return apply.Change{}, err
	case !errors.Is(err, lifecycle.ErrUnknown) && !errors.Is(err, wait.ErrNotFound):
		report.Warn(ctx, "Cannot check the change to "+p.Subject(), report.Sentence(err.Error())+"\n\nApply will check it.")
	}
	return apply.Change{}, nil
}

// AnnounceUpdate says what Terraform's own diff of an update does not show, and fails
// the plan of one that cannot work.
func (r Resource) AnnounceUpdate(ctx context.Context, p lifecycle.Plan, change apply.Change) error {
	warnOfDryRun(ctx, p.Subject(), change)
	if recordsOldValues(p) && p.Prior.OnDestroy != adopt.Restore {
		report.Warn(ctx, "Restore starts now for "+p.Subject(), "Destroy will put back only the changes that are made from "+
			"this apply on. Earlier changes were not recorded.")
	}
	immutable, isImmutable := errors.AsType[*object.ImmutableError](change.Refusal)
	switch {
	case change.Action == "":
	case isImmutable && r.Style != Patch && (!p.Prior.Deletes() || immutable.Field == "spec.selector"):
		return p.ReplaceInPlace(r.Attribute, immutable.Error())
	case isImmutable && r.Style != Patch:
		// Not an error, which would fail the very plan that -replace asks for.
		report.Warn(ctx, "Cannot update "+p.Subject()+" in place", report.Sentence(immutable.Error())+
			" Apply will refuse this change, unless the plan replaces the resource. "+
			report.Choices("Undo the edit.", "Plan with -replace, which deletes the object and recreates it."))
	case change.Refusal != nil:
		return r.announceRefusal(ctx, p, change)
	case p.Prior.Record.Claim == "":
		report.Warn(ctx, "First apply to "+p.Subject(), strings.Join(append([]string{
			"It was imported or moved, so the plan compares the configuration with the whole object. " +
				"Only the fields that are listed here will change.",
		}, Describe(change, true)...), "\n"))
	default:
		if notes := describeBeyondDiff(change); len(notes) > 0 {
			report.Warn(ctx, "Will update "+p.Subject(), strings.Join(notes, "\n"))
		}
	}
	return nil
}

// announceRefusal fails the plan of a change that is refused. If the same apply may
// remove the cause, it only warns.
func (r Resource) announceRefusal(ctx context.Context, p lifecycle.Plan, change apply.Change) error {
	if change.Certain {
		return &report.ConfigError{Err: change.Refusal, Advice: r.advise(change.Refusal)}
	}
	if change.Refusal != nil {
		report.Warn(ctx, "Apply may refuse "+p.Subject(), report.Sentence(change.Refusal.Error())+" Apply will fail, unless "+wayOut(change)+" by then.")
	}
	return nil
}

// wayOut completes "unless", for a refusal that is not certain.
func wayOut(change apply.Change) string {
	switch invalid, isInvalid := errors.AsType[*object.InvalidError](change.Refusal); {
	case !isInvalid:
		return "the other resource has given the field up"
	case invalid.InUse:
		return "that address or port is free"
	case invalid.Partial:
		return "it exists"
	}
	return "its CRD has changed"
}

// warnOfDryRun passes on what the server said of a dry run that it did not refuse outright.
func warnOfDryRun(ctx context.Context, subject string, change apply.Change) {
	if len(change.Warnings) > 0 {
		report.Warn(ctx, "Kubernetes warns about "+subject, strings.Join(change.Warnings, "\n"))
	}
	if change.Unchecked != nil {
		report.Warn(ctx, "The dry run failed for "+subject, report.Sentence(change.Unchecked.Error())+
			"\n\nThe server has not checked this change. Apply will fail in the same way, unless the problem is fixed by then.")
	}
}

// previewDestroy lists what a destroy puts back, or asks whether its delete would take
// other objects with it.
func previewDestroy(ctx context.Context, p lifecycle.DestroyPlan[apply.Item]) ([]string, error) {
	action := apply.Restore
	if p.Prior.Deletes() {
		action = apply.Delete
	} else if !p.Prior.Restores() {
		return nil, nil
	}
	backend, err := p.Bind()
	if err != nil {
		return nil, err
	}
	b, _ := backend.(*apply.Backend)
	it := b.Item
	switch {
	case action == apply.Delete && (!apply.MayHoldOthers(it.Live.Ref) || it.Spec.DeleteContents):
		return Describe(apply.Change{Item: it, Action: action}, true), nil
	case action == apply.Delete && it.Live.Ref.IsCustom(): // The state has all that the check needs, which saves a request.
		it.Live.Object = &unstructured.Unstructured{Object: it.Live.Ref.Stub()}
		it.Live.Object.SetUID(types.UID(p.Prior.Record.UID))
		it.Live.Object.SetLabels(map[string]string{adopt.ClaimLabel: p.Prior.Record.Claim})
	default:
		found, err := b.Find(ctx)
		if err != nil {
			return nil, err
		}
		it = found.Value
	}
	change, err := b.Client.Plan(ctx, action, it)
	switch {
	case err != nil:
		return nil, err
	case change.Action == apply.Release, change.MayStay:
		return nil, &adopt.KeptError{Reason: change.Reason, ForNow: change.MayStay}
	}
	return Describe(change, true), nil
}
