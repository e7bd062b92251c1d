package apply

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/refusal"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Preview is what a write would do. It holds paths, and values only under [Desired.ShowValues].
type Preview struct {
	Found   adopt.Object[Live]
	Changes []string
	// SideEffects are the changes of an update that a diff of [Desired.Prior] and
	// [Desired.Content] does not show.
	SideEffects []string
	// Stays are the fields that are no longer declared, and keep their value.
	Stays     []string
	Restarts  []string // The changes that would replace running pods.
	RunsPods  bool
	Leftovers []string // Undeclared containers, env and volumes that would stay.
	// NoEffect is what looks like a removal, and removes nothing. Each line says why.
	NoEffect []string
	// Incomplete says that some declared values are not yet known, and may change more.
	Incomplete bool
	// RestoresOnlyPart says that the resource has made changes that it did not record.
	RestoresOnlyPart bool
	// Warnings are the server's, such as Pod Security's.
	Warnings []string
	// Unchecked is why the dry run failed, if admission may stop the write in the same way.
	Unchecked error
	// Refusal is why an adoption would be refused. It is no error yet, as the
	// object may be gone by then.
	Refusal error
}

// PreviewCreate previews a Create, by a dry run where it may. If the object is absent
// and could be created, it returns wait.ErrNotFound, with any Warnings and Unchecked.
func (t *Target) PreviewCreate(ctx context.Context) (Preview, error) {
	var refused error
	if t.desired.Patch == nil && !object.ContainsUnknown(t.declared) {
		var stored api.Stored
		stored, refused = t.post(ctx, adopt.Marker{}, true)
		if refused == nil {
			t.client.api.Remember(t.ref, nil)
			return Preview{Warnings: t.serverWarnings(stored)}, wait.ErrNotFound
		}
		if wait.IsTransient(refused) && !refusal.IsAdmissionFailure(refused) {
			return Preview{}, refused
		}
	}
	p, err := t.preview(ctx, true)
	switch absent := errors.Is(err, wait.ErrNotFound); {
	case absent && (is[*object.InvalidError](refused) || is[*object.UnsafeError](refused)):
		return p, refused
	case absent && refusal.IsAdmissionFailure(refused):
		p.Unchecked = refused
	case is[*object.ImmutableError](err), is[*object.RestartError](err), is[*object.UnsafeError](err), is[*object.InvalidError](err) && (t.desired.Patch != nil || mayBeValid(refused)):
		p.Refusal, err = err, nil
	}
	return p, err
}

// mayBeValid reports whether a create was refused only because the object exists.
func mayBeValid(refused error) bool {
	invalid, ok := errors.AsType[*object.InvalidError](refused)
	return ok && invalid.InUse || errors.Is(refused, adopt.ErrConflict)
}

// PreviewUpdate previews an Update.
func (t *Target) PreviewUpdate(ctx context.Context) (Preview, error) { return t.preview(ctx, false) }

func (t *Target) preview(ctx context.Context, adopting bool) (Preview, error) {
	live, err := t.read(ctx)
	if err != nil {
		return Preview{}, err
	}
	found := t.wrap(live)
	if found.Deleting {
		return Preview{Found: found}, nil
	}
	c, err := t.newChange(ctx, live, found.Marker, adopting)
	var p Preview
	switch {
	case err == nil:
		p, err = t.check(ctx, c)
	case c != nil:
		p = previewOf(c.Summarize(nil, t.desired.ShowValues))
	}
	if errors.Is(err, adopt.ErrConflict) {
		return p, wait.Transient(err, 0)
	}
	t.client.api.Remember(t.ref, live)
	p.Found = found
	return p, err
}

// check previews a change by a dry run, and adds it to its record. Where the server
// cannot be asked, the merge alone answers.
func (t *Target) check(ctx context.Context, c *change) (Preview, error) {
	var result *tree.Node
	toRecord := c.Merged
	var warnings []string
	var refused, unchecked error
	if !c.HasUnknowns() {
		t.edit = c.Edit
		stored, err := t.dryRun(ctx, c.Live, c.Merged)
		switch {
		case err == nil:
			result, warnings = c.Live.Parse(stored.Object.Object), t.serverWarnings(stored)
			toRecord, refused = result, c.CheckAppended(result)
		case refusal.IsAdmissionFailure(err):
			unchecked = t.explain(err, c.Live.Object.Object, c.Edit)
		case !apierrors.IsForbidden(err) && !errors.Is(err, api.ErrNotServed):
			refused = t.explain(err, c.Live.Object.Object, c.Edit)
		}
	}
	p := previewOf(c.Summarize(result, t.desired.ShowValues))
	p.Incomplete, p.Warnings, p.Unchecked = c.HasUnknowns(), warnings, unchecked
	if refused == nil && t.desired.Restore {
		refused = cmp.Or(c.record.Extend(c.Start, toRecord, c), c.record.CheckSize(c.Merged))
		p.RestoresOnlyPart = c.record.Partial
	}
	if refused == nil && t.desired.PreventRestart && len(p.Restarts) > 0 {
		refused = &object.RestartError{Fields: p.Restarts}
	}
	return p, refused
}

func previewOf(s merge.Summary) Preview {
	return Preview{
		Changes: s.Changes, SideEffects: s.SideEffects, Stays: s.Stays,
		Restarts: s.Restarts, RunsPods: s.RunsPods, Leftovers: s.Leftovers, NoEffect: s.NoEffect,
	}
}
