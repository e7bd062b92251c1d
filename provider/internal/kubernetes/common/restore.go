package common

import (
	"context"
	"errors"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// recordsOldValues reports whether a write is to record what it replaces. Destroy
// deletes what was created or imported, so only an adoption needs that.
func recordsOldValues(d attr.Values) bool {
	origin := lifecycle.PriorOf(d).Record.Origin
	return attr.Get[string](d, "on_destroy") == string(adopt.Restore) && (origin == "" || origin == adopt.Adopted)
}

// mayChangeRecord reports whether a planned update may change restore_record.
func mayChangeRecord(p lifecycle.Plan) bool {
	return recordsOldValues(p) || attr.GetPrior[string](p, "restore_record") != "" || !p.NewValueKnown("on_destroy")
}

const restoresOnlyPart = "This resource also changed the object while on_destroy was not \"restore\". " +
	"Those changes were not recorded, so they cannot be put back."

// warnOfLateRestore is for the update that turns restore on.
func warnOfLateRestore(ctx context.Context, p lifecycle.Plan, subject string) {
	if recordsOldValues(p) && p.Prior.OnDestroy != adopt.Restore {
		report.Warn(ctx, "Restore starts now for "+subject, "Destroy will put back only the changes that are made from "+
			"this apply on. Earlier changes were not recorded.")
	}
}

// previewRestore lists what a destroy puts back.
func previewRestore(ctx context.Context, p lifecycle.DestroyPlan[apply.Live]) ([]string, error) {
	if !p.Prior.Restores() {
		return nil, nil
	}
	backend, err := p.Bind()
	if err != nil {
		return nil, err
	}
	target, _ := backend.(*apply.Target)
	preview, err := target.PreviewRestore(ctx)
	if err != nil {
		return nil, err
	}
	notes := []string{"No field will change, apart from this resource's own labels."}
	if len(preview.Changes) > 0 {
		notes = []string{"These fields will change:" + report.AllLines(preview.Changes)}
	}
	notes = append(notes, describeRestart(preview.Preview, true)...)
	if len(preview.Changed) > 0 {
		notes = append(notes, "Someone else has changed these, or removed the patch's label, so they keep their current values:"+report.Lines(preview.Changed))
	}
	if preview.RestoresOnlyPart {
		notes = append(notes, restoresOnlyPart)
	}
	if unsafe, ok := errors.AsType[*object.UnsafeError](preview.Refusal); ok {
		notes = append(notes, "Destroy will fail, because "+unsafe.Reason+". "+unsafe.Advice)
	}
	return notes, nil
}
