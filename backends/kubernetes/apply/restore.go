package apply

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// RestoreRecord returns the old values for the state to keep, once a refresh has
// joined its copy with the object's.
func (it Item) RestoreRecord() string {
	if it.Live.Object.GetAnnotations()[it.marks().RecordAnnotation()] == it.Memory.RestoreRecord {
		return it.Memory.RestoreRecord
	}
	if record := it.loadRecord(tree.Read(it.Live.Object)); record != nil {
		return record.Encode()
	}
	return ""
}

// hasLostRecord reports whether our object's copy of the record is not the one in state,
// as after `kubectl rollout undo`. The record counts as part of the marker, so that the
// next apply writes it again: a resource that takes the claim over has only that copy.
func (it Item) hasLostRecord() bool {
	return it.Memory.RestoreRecord != "" && it.Marker().Claim == it.Memory.Claim &&
		!undo.Matches(it.Memory.RestoreRecord, it.Live.Object.GetAnnotations()[it.marks().RecordAnnotation()])
}

// loadRecord leaves out the object's copy if that belongs to another resource's claim.
func (it Item) loadRecord(live *tree.Live) *undo.Record {
	return undo.Load(live, it.marks(), it.Memory.RestoreRecord, it.Memory.Claim == "" || undo.Holder(live, it.marks()) == it.Memory.Claim)
}

// startRecord returns the record that a write goes on with, or nil if there is none.
// The record on an object passes on with its claim.
func (it Item) startRecord(live *tree.Live, adopting bool) *undo.Record {
	record := undo.Load(live, it.marks(), it.Memory.RestoreRecord, true)
	switch {
	case record == nil && it.Spec.Restore:
		return undo.New(live, it.marks(), !adopting)
	case record == nil && len(it.parts()) > 0:
		return undo.New(live, it.marks(), true)
	case record != nil && !it.Spec.Restore:
		record.Partial = true
	}
	return record
}

// restoration is a live object, and its content with the old values back in it.
type restoration struct {
	live     *tree.Live
	restored *tree.Node
	record   *undo.Record
}

func (s sender) restoration(ctx context.Context, it Item) (restoration, error) {
	live, _ := s.probe(ctx, it, true)
	r := restoration{live: live, restored: live.Root.Copy(), record: it.loadRecord(live)}
	switch {
	case r.record == nil:
		r.record = undo.New(live, s.marks, true)
	case it.Spec.Patch != nil && !r.record.IsInForce(it.Memory.Claim):
		r.record.Abandon(r.restored)
	default:
		if err := s.giveUpGoneOwners(ctx, r.record, live.Object); err != nil {
			return r, err
		}
		r.record.RestoreAll(r.restored)
		if err := r.record.Err; err != nil {
			return r, &object.UnsafeError{Reason: err.Error(), Advice: "Fix the text in the object, and destroy again."}
		}
	}
	return r, nil
}

func (c *Client) planRestore(ctx context.Context, change Change) (Change, error) {
	s := c.senderFor(change.Item).inLiveVersion(change.Live)
	r, err := s.restoration(ctx, change.Item)
	if err != nil {
		return change.refused(err)
	}
	var result *tree.Node
	if len(merge.JSONPatch(r.live.Root, r.restored)) > 0 {
		stored, err := s.dryRun(ctx, r.live, r.restored)
		if err == nil {
			result, change.Checked = r.live.Parse(stored.Object.Object), true
		} else if explained := explainRestore(change.Item, err); is[*object.UnsafeError](explained) {
			change.Refusal = explained
		}
	}
	change.Summary, _ = merge.Summarize(r.live, r.restored, result, r.record.PartChanges, change.Spec.ShowValues)
	change.NotRestored, change.RestoresOnlyPart = r.record.Changed, r.record.Partial
	return change, nil
}

// restore first writes the old values, and only then removes the record and the marker,
// so that a killed run can be repeated.
func (s sender) restore(ctx context.Context, it Item) (Item, []Warning, error) {
	r, err := s.restoration(ctx, it)
	if err != nil {
		return it, nil, err
	}
	live := r.live
	if steps := merge.JSONPatch(live.Root, r.restored); len(steps) > 0 {
		stored, err := s.patch(ctx, live.Object, steps)
		if err != nil {
			return it, nil, explainRestore(it, err)
		}
		live = tree.Read(stored.Object)
	}
	err = it.explain(s.removeMarks(ctx, live, ownershipAfter(r.record, live)), nil)
	it.Live.Object = live.Object
	return it, notRestored(s.ref, r.record), err
}

// timeToFinish is what the wait after a restore leaves of the timeout, for the rest of a destroy.
const timeToFinish = 10 * time.Second

// awaitRestored waits for the rollout that a restore has started. If that fails, the restore stands.
func (c *Client) awaitRestored(ctx context.Context, before Live, it Item) []Warning {
	template := func(l Live) any { return object.Get(l.Content(), "spec", "template") }
	if !it.Spec.Goal.Wait || !it.Live.Ref.IsWorkload() || kinds.NoRule.Equal(template(before), template(it.Live)) {
		return nil
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-min(timeToFinish, time.Until(deadline)/2)))
		defer cancel()
	}
	it.Spec.Goal = Goal{Grace: it.Spec.Goal.Grace} // The rest was about our values.
	last, err := c.awaitReady(ctx, it, false)
	if err == nil || errors.Is(err, errDeletedMeanwhile) || last.Live.Object != nil && !last.Live.Exists() {
		return nil
	}
	return warning("Restored, but not ready:", it.Live.Ref,
		"Its old values are back, and Terraform no longer manages them. Check its pods, as the rollout did not finish:", []string{err.Error()})
}

// ownershipAfter gives the fields that a record has put back to their old managers.
func ownershipAfter(record *undo.Record, live *tree.Live) *merge.Ownership {
	ownership := merge.NewOwnership(live)
	for _, m := range record.Managers() {
		ownership.Give(m.Name, m.Operation, m.Fields)
		ownership.Take(record.Marks, m.Fields)
	}
	return ownership
}

// handBack is for the fields that an update has put back. They have their old values
// already, so after an error they only keep our manager. Any other write, even of the
// status, can change the list of managers, and then it looks again.
func (s sender) handBack(ctx context.Context, c Change, written *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	stale := false
	handed, err := adopt.Converge(ctx, func(ctx context.Context) (live *unstructured.Unstructured, err error) {
		if live = written; stale {
			if live, err = s.api.Get(ctx, s.ref); err != nil || live.GetUID() != written.GetUID() {
				return written, err
			}
		}
		stale = true
		steps := ownershipAfter(c.record, tree.Read(live)).JSONPatch()
		if len(steps) == 0 {
			return live, nil
		}
		stored, err := s.patchWithTests(ctx, live, steps)
		return stored.Object, c.explain(err, nil)
	})
	if err != nil {
		return written, err
	}
	return handed, nil
}

func notRestored(ref object.Ref, record *undo.Record) []Warning {
	return warning("Not restored: some fields of", ref,
		"Someone else has set these since, or has taken them over, so they keep their current values:", record.Changed)
}

func explainRestore(it Item, err error) error {
	err = it.explain(err, nil)
	reason := err.Error()
	if invalid, ok := errors.AsType[*object.InvalidError](err); ok {
		reason = strings.Join(invalid.Problems, "; ")
	} else if !is[*object.ImmutableError](err) {
		return err
	}
	return &object.UnsafeError{
		Reason: "the server refuses the old values: " + reason,
		Advice: `To leave the object as it is, apply on_destroy = "release", and then destroy.`,
	}
}
