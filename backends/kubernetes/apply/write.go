package apply

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// write sends an adoption or an update.
func (s sender) write(ctx context.Context, c Change, m adopt.Marker) (Item, []Warning, error) {
	if err := s.migrateManagerVersions(ctx, c.Live.Object); err != nil {
		return c.Item, nil, c.explain(err, nil)
	}
	c.edit.Mark(m)
	if c.record != nil {
		c.record.WriteTo(c.edit.Merged, m.Claim)
	}
	stored, followUp, err := s.sendEdit(ctx, c)
	if err != nil {
		return c.Item, nil, c.explain(s.findCause(ctx, c.Live, err), c.edit)
	}
	if c.Spec.Restore && followUp == nil {
		stored.Object, followUp = s.handBack(ctx, c, stored.Object)
	}
	written, warnings := c.written(stored, m, c.edit)
	if followUp != nil {
		warnings = append(warnings, Warning{"Field managers not updated on " + s.ref.String(),
			"Its content was written, but the request that records who manages each field failed: " + c.redactor().Text(followUp.Error()) +
				"\nUntil the next update, another tool's server-side apply may report a conflict."})
	}
	if c.record != nil {
		written.Memory.RestoreRecord = c.record.Encode()
		warnings = append(warnings, notRestored(s.ref, c.record)...)
	}
	written.Memory.Ready = written.Memory.Ready || !mustWait(c, stored.Object)
	return written, warnings, ctx.Err()
}

// sendEdit is one forced apply where that gives the right result. Otherwise it is a JSON
// patch of the same steps as the dry run, and then an apply that records which fields
// are ours. If only that one fails, the content is written, and followUp says why.
//
// No apply works on an object that does not fit its CRD's new schema. A JSON patch does.
func (s sender) sendEdit(ctx context.Context, c Change) (_ api.Stored, followUp, err error) {
	e := c.edit
	if e.CanApply() && !c.uncertain && !s.starved {
		stored, err := s.apply(ctx, e.Applied(), c.Live.Object, api.WriteOptions{Force: true})
		if !api.IsSchemaMismatch(err) || !s.ref.IsCustom() {
			return stored, nil, err
		}
	}
	ownership := merge.NewOwnership(e.Live)
	ownership.Gather(s.marks)
	patched, err := s.patch(ctx, c.Live.Object, slices.Concat(ownership.JSONPatch(), merge.JSONPatch(e.Live.Root, e.Merged)))
	// An apply would start managedFields on an object that has none, which no restore could undo.
	if err != nil || c.Spec.Restore && len(e.Live.Managers) == 0 {
		return patched, nil, err
	}
	owned, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (api.Stored, error) {
		return s.recordOwnership(ctx, e, patched.Object)
	})
	if err == nil {
		patched.Object = owned.Object
	}
	return patched, err, nil
}

// recordOwnership is the apply that follows a JSON patch. It is safe to repeat.
func (s sender) recordOwnership(ctx context.Context, e *merge.Edit, patched *unstructured.Unstructured) (api.Stored, error) {
	stored, err := s.apply(ctx, e.Owned(tree.Read(patched)), patched, api.WriteOptions{})
	if !api.IsSchemaMismatch(err) {
		return stored, err
	}
	// Without a conversion webhook, the versions of a CRD have the same fields. Still, the
	// server fails if it must show a manager of an old version a field that only the new one has.
	steps := s.moveManagers(patched, func(string) bool { return true })
	if len(steps) == 0 {
		return stored, err
	}
	if _, err := s.patchWithTests(ctx, patched, steps); err != nil {
		return stored, err
	}
	return s.apply(ctx, e.Owned(tree.Read(patched)), patched, api.WriteOptions{})
}

// mustWait reports whether a write gives any reason to wait for the object.
func mustWait(c Change, stored *unstructured.Unstructured) bool {
	if c.Spec.Patch != nil {
		return patchMustWait(c, stored.Object)
	}
	body := func(content map[string]any) map[string]any {
		content = maps.Clone(content)
		delete(content, "metadata")
		return content
	}
	// A path that leaves create_only is a change too, which a killed run may have written.
	return !c.Memory.Ready || stored.GetGeneration() == 0 || stored.GetGeneration() != c.Live.Object.GetGeneration() ||
		!object.SamePaths(c.Spec.CreateOnly, c.Memory.CreateOnly) || !merge.Equivalent(body(c.Memory.Content), body(c.Spec.Content), nil)
}

// written returns the item as a write has left it, and warns of anything that the
// server did not store as it was declared. The edit is nil for a create.
func (it Item) written(stored api.Stored, m adopt.Marker, e *merge.Edit) (Item, []Warning) {
	var warnings []Warning
	if said := it.serverWarnings(stored); len(said) > 0 {
		warnings = []Warning{{"Kubernetes warns about " + it.Live.Ref.String(), strings.Join(said, "\n")}}
	}
	it.Live.Object = stored.Object
	declaration := it.declaration()
	outcome := merge.Compare(declaration, tree.Read(stored.Object), e)
	it.Memory = Memory{
		Content: it.Spec.Content, CreateOnly: declaration.CreateOnly, Append: declaration.Append,
		Claim: m.Claim, Adjustments: outcome.Adjustments, Ready: it.IsReady() && !it.MayOnlyLookReady(),
	}
	return it, slices.Concat(warnings,
		warning("The server dropped fields of", it.Live.Ref, "These were sent but not stored, so they have no effect. "+
			"The cluster may be too old for them, or have their feature gate off:", outcome.Dropped),
		warning("The server changed fields of", it.Live.Ref, "These were stored with other values, probably by an admission webhook:", outcome.Rewritten))
}
