package apply

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// RestoreRecord returns the old values that the resource has recorded, for state to keep
// as [Desired.RestoreRecord]. It may hold sensitive values, but never a Secret's.
func (l Live) RestoreRecord() string {
	t, record := l.target, l.target.record
	if record == nil && l.object.GetAnnotations()[t.marks.RecordAnnotation()] == t.desired.RestoreRecord {
		return t.desired.RestoreRecord
	}
	if record == nil {
		record = t.loadRecord(tree.Read(l.object))
	}
	if record == nil {
		return ""
	}
	return record.Encode()
}

// hasLostRecord reports whether our object's copy of the record is not the one in state,
// as after `kubectl rollout undo`. The record counts as part of the marker, so that the
// next apply writes it again: a resource that takes the claim over has only that copy.
func (t *Target) hasLostRecord(live *unstructured.Unstructured) bool {
	return t.desired.RestoreRecord != "" && t.marks.Marker(live.GetLabels()).Claim == t.desired.Claim &&
		live.GetAnnotations()[t.marks.RecordAnnotation()] != t.desired.RestoreRecord
}

// loadRecord leaves out the object's copy if that belongs to another resource's claim.
func (t *Target) loadRecord(live *tree.Live) *undo.Record {
	claim := t.marks.Marker(live.Object.GetLabels()).Claim
	return undo.Load(live, t.marks, t.desired.RestoreRecord, t.desired.Claim == "" || claim == t.desired.Claim)
}

// startRecord returns the record that a write goes on with, or nil if there is none.
// The record on an object passes on with its claim.
func (t *Target) startRecord(live *tree.Live, adopting bool) *undo.Record {
	record := undo.Load(live, t.marks, t.desired.RestoreRecord, true)
	switch {
	case record == nil && t.desired.Restore:
		return undo.New(live, t.marks, !adopting)
	case record != nil && !t.desired.Restore:
		record.Partial = true
	}
	return record
}

// Restore implements [adopt.Restorer]. It first writes the old values, and only then
// removes the record and the marker, so that a killed run can be repeated.
func (t *Target) Restore(ctx context.Context, found adopt.Object[Live]) error {
	t.ref.APIVersion = found.Value.object.GetAPIVersion()
	live, _ := t.probe(ctx, found.Value.object, true)
	t.noteReleased(live.Object)
	record, restored, err := t.restored(ctx, live)
	if err != nil {
		return err
	}
	if steps := merge.JSONPatch(live.Root, restored); len(steps) > 0 {
		stored, err := t.patch(ctx, live.Object, steps)
		if err != nil {
			return t.explainRestore(err, live)
		}
		live = tree.Read(stored.Object)
	}
	t.warnOfChanged(record)
	return t.removeMarks(ctx, live, ownershipAfter(record, live))
}

// restored returns the object's content with the old values back in it.
func (t *Target) restored(ctx context.Context, live *tree.Live) (*undo.Record, *tree.Node, error) {
	record, root := t.loadRecord(live), live.Root.Copy()
	switch {
	case record == nil:
		record = undo.New(live, t.marks, true)
	case t.desired.Patch != nil && t.marks.Marker(live.Object.GetLabels()).Claim == "":
		record.Abandon(root) // Whoever removed the patch's token has decided what stays.
	default:
		if err := t.giveUpGoneOwners(ctx, record, live.Object); err != nil {
			return nil, nil, err
		}
		record.RestoreAll(root)
	}
	return record, root, nil
}

// ownershipAfter gives the fields that a record has put back to their old managers.
func ownershipAfter(record *undo.Record, live *tree.Live) *merge.Ownership {
	ownership := merge.NewOwnership(live)
	for _, m := range record.Managers() {
		ownership.Give(m.Name, m.Operation, m.Fields)
		ownership.Take(record.Marks(), m.Fields)
	}
	return ownership
}

// handBack is for the fields that an update has put back. They have their old values
// already, so if this fails, they only keep our manager until the end.
func (t *Target) handBack(ctx context.Context, record *undo.Record, stored api.Stored) api.Stored {
	steps := ownershipAfter(record, tree.Read(stored.Object)).JSONPatch()
	if len(steps) == 0 {
		return stored
	}
	handed, err := t.patchWithTests(ctx, stored.Object, steps)
	if err == nil {
		stored.Object = handed.Object
	}
	return stored
}

func (t *Target) warnOfChanged(record *undo.Record) {
	if changed := record.Changed(); len(changed) > 0 {
		t.warn("Not restored: some fields of", "Someone else has changed these, or removed the patch's label, so they keep their current values:\n  "+
			strings.Join(changed, "\n  "))
	}
}

func (t *Target) explainRestore(err error, live *tree.Live) error {
	err = t.explain(err, live.Object.Object, nil)
	if !is[*object.InvalidError](err) && !is[*object.ImmutableError](err) {
		return err
	}
	return &object.UnsafeError{
		Reason: "the server refuses the old values: " + strings.TrimPrefix(err.Error(), "the configuration is invalid: "),
		Advice: `To leave the object as it is, apply on_destroy = "release", and then destroy.`,
	}
}

// RestorePreview is what [Target.Restore] would do.
type RestorePreview struct {
	Preview
	// Changed are the fields that stay, because someone else has changed them.
	Changed []string
}

// PreviewRestore previews a Restore, by a dry run where it may.
func (t *Target) PreviewRestore(ctx context.Context) (RestorePreview, error) {
	o, err := t.get(ctx)
	if err != nil {
		return RestorePreview{}, err
	}
	t.ref.APIVersion = o.GetAPIVersion()
	live, _ := t.probe(ctx, o, true)
	record, restored, err := t.restored(ctx, live)
	if err != nil {
		return RestorePreview{}, err
	}
	var result *tree.Node
	var refused error
	if len(merge.JSONPatch(live.Root, restored)) > 0 {
		stored, err := t.dryRun(ctx, live, restored)
		if err == nil {
			result = live.Parse(stored.Object.Object)
		} else if explained := t.explainRestore(err, live); is[*object.UnsafeError](explained) {
			refused = explained
		}
	}
	summary, _ := merge.Summarize(live, restored, result, t.desired.ShowValues)
	p := RestorePreview{Preview: previewOf(summary), Changed: record.Changed()}
	p.Found, p.Refusal, p.RestoresOnlyPart = t.wrap(o), refused, record.Partial
	return p, nil
}
