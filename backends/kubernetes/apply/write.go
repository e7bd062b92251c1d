package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Adopt implements [adopt.Backend].
func (t *Target) Adopt(ctx context.Context, found adopt.Object[Live], m adopt.Marker) (adopt.Object[Live], error) {
	return t.write(ctx, found.Value.object, m, true)
}

// Update implements [adopt.Backend].
func (t *Target) Update(ctx context.Context, found adopt.Object[Live], m adopt.Marker) (adopt.Object[Live], error) {
	t.updates++
	if t.updates == 1 && t.desired.WasReady && t.onlyMetadataChanges() {
		t.settled = found.Value.object.GetGeneration()
	}
	return t.write(ctx, found.Value.object, m, false)
}

func (t *Target) onlyMetadataChanges() bool {
	body := func(content map[string]any) map[string]any {
		content = maps.Clone(content)
		delete(content, "metadata")
		return content
	}
	// A path that leaves create_only is a change too, which a killed run may have written.
	samePaths := slices.EqualFunc(t.desired.CreateOnly, t.desired.PriorCreateOnly, func(a, b object.Path) bool { return a.String() == b.String() })
	return t.desired.Patch == nil && samePaths && merge.Equivalent(body(t.prior), body(t.declared), nil)
}

// write brings a live object to the declaration. A refusal comes before any change.
func (t *Target) write(ctx context.Context, live *unstructured.Unstructured, m adopt.Marker, adopting bool) (adopt.Object[Live], error) {
	var none adopt.Object[Live]
	if err := t.migrateManagerVersions(ctx, live); err != nil {
		return none, err
	}
	c, err := t.newChange(ctx, live, m, adopting)
	if err == nil && (t.desired.PreventRestart || t.desired.Restore) {
		var p Preview
		p, err = t.check(ctx, c)
		err = cmp.Or(err, p.Unchecked)
	}
	if err == nil && c.record != nil {
		c.record.WriteTo(c.Merged, m.Claim)
	}
	if err != nil {
		return none, err
	}
	t.edit, t.record = c.Edit, c.record
	stored, err := t.send(ctx, c)
	if err != nil {
		return none, t.explain(err, live.Object, c.Edit)
	}
	if t.desired.Restore {
		stored = t.handBack(ctx, c.record, stored)
		t.warnOfChanged(c.record)
	}
	written := t.written(stored)
	written.Value.Ready = written.Value.Ready || t.desired.Patch != nil && !t.patchMustWait(c, stored.Object)
	return written, nil
}

// send is one forced apply where that gives the right result, and otherwise a JSON
// patch of the same steps as the dry run.
func (t *Target) send(ctx context.Context, c *change) (api.Stored, error) {
	live := c.Live.Object
	if c.CanApply() && !c.uncertain && !t.isStarved() {
		return t.apply(ctx, c.Applied(), live, api.WriteOptions{Force: true})
	}
	ownership := merge.NewOwnership(c.Live)
	ownership.Gather(t.marks)
	patched, err := t.patch(ctx, live, slices.Concat(ownership.JSONPatch(), merge.JSONPatch(c.Live.Root, c.Merged)))
	// An apply would start managedFields on an object that has none, which no restore could undo.
	if err != nil || t.desired.Restore && len(c.Live.Managers) == 0 {
		return patched, err
	}
	owned, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (api.Stored, error) {
		return t.apply(ctx, c.Owned(tree.Read(patched.Object)), patched.Object, api.WriteOptions{}) // It is safe to repeat.
	})
	if err != nil { // The content is written, and only the note of which fields are ours is not.
		return patched, ctx.Err()
	}
	return api.Stored{Object: owned.Object, Warnings: patched.Warnings}, nil
}

// apply holds only for the same object. Forced, it also needs the same resourceVersion;
// otherwise the server refuses it if someone has changed a field that it sends.
func (t *Target) apply(ctx context.Context, content map[string]any, onto *unstructured.Unstructured, options api.WriteOptions) (api.Stored, error) {
	guarded := &unstructured.Unstructured{Object: content}
	guarded.SetUID(onto.GetUID())
	if options.Force && !options.DryRun {
		guarded.SetResourceVersion(onto.GetResourceVersion())
	}
	options.Manager = cmp.Or(options.Manager, t.marks.Manager())
	return t.client.api.Patch(ctx, t.ref, types.ApplyYAMLPatchType, guarded.Object, options)
}

// Release implements [adopt.Backend]. It removes our labels and field managers, so
// that another tool can write the object without a conflict.
func (t *Target) Release(ctx context.Context, found adopt.Object[Live]) error {
	live := tree.Read(found.Value.object)
	t.noteReleased(live.Object)
	return t.removeMarks(ctx, live, merge.NewOwnership(live))
}

func (t *Target) removeMarks(ctx context.Context, live *tree.Live, ownership *merge.Ownership) error {
	t.ref.APIVersion = live.Object.GetAPIVersion()
	ownership.Take(t.marks, nil)
	steps := slices.Concat(ownership.JSONPatch(), merge.JSONPatch(live.Root, merge.WithoutMarks(live.Root, t.marks)))
	if len(steps) == 0 {
		return nil
	}
	_, err := t.patch(ctx, live.Object, steps)
	return t.explain(err, live.Object.Object, nil)
}

func (t *Target) warn(summary, detail string) {
	if t.desired.Warn != nil {
		t.desired.Warn(summary+" "+t.ref.String(), detail)
	}
}

// written takes in the answer to a write, with the server's own warnings, such
// as Pod Security's.
func (t *Target) written(stored api.Stored) adopt.Object[Live] {
	if warnings := t.serverWarnings(stored); len(warnings) > 0 {
		t.warn("Kubernetes warns about", strings.Join(warnings, "\n"))
	}
	return t.wrap(stored.Object)
}

func (t *Target) serverWarnings(stored api.Stored) []string {
	if len(stored.Warnings) == 0 {
		return nil
	}
	contents := []map[string]any{stored.Object.Object}
	if t.edit != nil {
		contents = append(contents, t.edit.Live.Object.Object)
	}
	scrub := t.scrubber(contents...)
	warnings := make([]string, len(stored.Warnings))
	for i, text := range stored.Warnings {
		warnings[i] = scrub.Text(text)
	}
	return warnings
}
