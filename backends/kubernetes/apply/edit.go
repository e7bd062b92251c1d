package apply

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/refusal"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// planEdit works out an adoption or an update. Without dryRun, it asks the server only
// where the result decides whether, or what, to write.
func (c *Client) planEdit(ctx context.Context, change Change, dryRun bool) (Change, error) {
	if change.Action == Update && change.Marker().Unfinished == adopt.Created {
		change.Spec.Restore = false // There was nothing before it.
	}
	s := c.senderFor(change.Item)
	change, err := s.withEdit(ctx, change)
	switch {
	case err != nil && change.edit != nil:
		change.Summary = change.edit.Summarize(nil, change.Spec.ShowValues)
	case err == nil && (dryRun || change.Spec.PreventRestart || change.Spec.Restore):
		change, err = s.check(ctx, change)
	}
	if errors.Is(err, adopt.ErrConflict) {
		return change, wait.Transient(err, 0)
	}
	return change.refused(err)
}

// withEdit merges the spec into the object, and refuses what is clearly invalid or
// unsafe. The change has the edit even then, if it could be worked out.
func (s sender) withEdit(ctx context.Context, c Change) (Change, error) {
	o := c.Live.Object
	live, certain := s.probe(ctx, c.Item, c.Spec.Restore)
	var failed error
	request := merge.Request{
		Declaration: c.declaration(), Marks: s.marks, Marker: c.Marker(), PruneOnAdopt: c.Spec.PruneOnAdopt,
		Try: func(content *tree.Node) (*tree.Node, error) {
			stored, err := s.dryRun(ctx, live, content)
			switch {
			case err == nil:
				return live.Parse(stored.Object.Object), nil
			case apierrors.IsInvalid(err):
				return nil, err
			case wait.IsTransient(err):
				failed = err
			}
			return nil, nil
		},
	}
	if c.Action == Update {
		request.Prior = c.prior()
	}
	for _, former := range c.Spec.Former {
		request.Former = append(request.Former, merge.Declaration{Content: c.asServerReads(former)})
	}
	c.record, c.uncertain = c.startRecord(live, c.Action == Adopt), !certain
	if c.Spec.Restore {
		request.Restorer, failed = c.record, s.giveUpGoneOwners(ctx, c.record, o)
	}
	request.EditStrings = c.stringEditor()
	edit, err := merge.NewEdit(live, request)
	if err := cmp.Or(err, c.explain(failed, nil)); err != nil {
		return c, err
	}
	c.edit = edit
	if err := c.Spec.CheckImmutable(o.Object); err != nil {
		return c, err
	}
	if err := checkOverlap(edit, s.marks); err != nil {
		return c, cmp.Or(c.explain(failed, nil), err) // If a dry run failed, the field may only be a default.
	}
	return c, s.checkOwners(ctx, map[string]any{"metadata": edit.Merged.Get("metadata").Content()}, o.Object)
}

// probeManager applies in dry runs only, so that their managedFields show how an object merges.
const probeManager = "terraform-provider-ensure/probe"

// probe parses a live object. Where its managedFields leave a doubt, it asks the server.
func (s sender) probe(ctx context.Context, it Item, forRecord bool) (live *tree.Live, certain bool) {
	o := it.Live.Object
	live = tree.Read(o)
	contents := it.declaration().Probes(live, forRecord)
	var probes []*unstructured.Unstructured
	for _, content := range contents {
		stored, err := s.apply(ctx, content, o, api.WriteOptions{Manager: probeManager, DryRun: true, Force: true})
		if err == nil {
			probes = append(probes, stored.Object)
		}
	}
	if len(probes) > 0 {
		live = tree.Read(o, probes...)
	}
	return live, len(probes) == len(contents)
}

// check describes an edit by a dry run, and adds it to the record. Where the server
// cannot be asked, the merge alone answers.
func (s sender) check(ctx context.Context, c Change) (Change, error) {
	e := c.edit
	var result *tree.Node
	var refused error
	c.Incomplete = e.HasUnknowns()
	if !c.Incomplete {
		stored, err := s.dryRun(ctx, e.Live, e.Merged)
		err = s.findCause(ctx, c.Live, err)
		switch {
		case err == nil:
			result = e.Live.Parse(stored.Object.Object)
			c.Checked, c.Warnings, refused = true, c.serverWarnings(stored), e.CheckAppended(result)
		case refusal.IsAdmissionFailure(err), errors.Is(err, errMissingReference):
			c.Unchecked = c.explain(err, e)
		case !apierrors.IsForbidden(err) && !errors.Is(err, api.ErrNotServed):
			refused = c.explain(err, e)
		}
	}
	c.Summary = e.Summarize(result, c.Spec.ShowValues)
	c.NoEffect = append(c.NoEffect, c.partsWithNoEffect()...)
	if refused == nil && c.Spec.Restore {
		refused = cmp.Or(c.record.Extend(e.Start, cmp.Or(result, e.Merged), e), c.record.CheckSize(e.Merged))
		c.RestoresOnlyPart = c.record.Partial
	}
	if refused == nil && c.Spec.PreventRestart && len(c.Restarts) > 0 {
		refused = &object.RestartError{Fields: c.Restarts}
	}
	return c, refused
}

var errMissingReference = errors.New("the server cannot find something that it refers to, such as a binding's role")

// findCause tells two answers of "not found" apart: that the object is gone, and that
// something else is missing, which the server would say again and again.
func (s sender) findCause(ctx context.Context, live Live, err error) error {
	if apierrors.IsNotFound(err) {
		if now, getErr := s.api.Get(ctx, s.ref); getErr == nil && now.GetResourceVersion() == live.Version() {
			return errMissingReference
		}
	}
	return err
}
