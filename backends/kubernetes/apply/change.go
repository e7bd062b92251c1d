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
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// probeManager applies in dry runs only, so that their managedFields show how an object merges.
const probeManager = "terraform-provider-ensure/probe"

// change is one write to a live object, before it is sent.
type change struct {
	*merge.Edit
	record *undo.Record // Nil unless the object has, or gets, old values to restore.
	// uncertain says that the server could not be asked how some part merges.
	uncertain bool
}

func (t *Target) declaration() merge.Declaration {
	patch := cmp.Or(t.desired.Patch, &Patch{})
	return merge.Declaration{Content: t.declared, CreateOnly: t.desired.CreateOnly, Append: patch.Append, Remove: patch.Remove}
}

func (t *Target) priorDeclaration() merge.Declaration {
	patch := cmp.Or(t.desired.Patch, &Patch{})
	return merge.Declaration{Content: t.prior, CreateOnly: t.desired.PriorCreateOnly, Append: patch.PriorAppend}
}

func (t *Target) applied(d merge.Declaration) merge.Applied {
	return merge.Applied{Declaration: d, Adjustments: t.desired.Adjustments, Marks: t.marks, Claim: t.desired.Claim}
}

// newChange works a write out, and refuses one that is clearly invalid or unsafe.
// It returns the change even then, if it could be worked out.
func (t *Target) newChange(ctx context.Context, o *unstructured.Unstructured, m adopt.Marker, adopting bool) (*change, error) {
	live, certain := t.probe(ctx, o, t.desired.Restore)
	var failed error
	request := merge.Request{
		Declaration: t.declaration(), Marks: t.marks, Marker: m, Prune: t.desired.Prune,
		Try: func(content *tree.Node) (*tree.Node, error) {
			stored, err := t.dryRun(ctx, live, content)
			if err == nil {
				return live.Parse(stored.Object.Object), nil
			}
			if wait.IsTransient(err) {
				failed = err
			}
			if apierrors.IsInvalid(err) {
				return nil, err
			}
			return nil, nil
		},
	}
	if !adopting && t.prior != nil {
		request.Prior = new(t.applied(t.priorDeclaration()))
	}
	record := t.startRecord(live, adopting)
	if t.desired.Restore {
		request.Restorer, failed = record, t.giveUpGoneOwners(ctx, record, o)
	}
	edit, err := merge.NewEdit(live, request)
	if err := cmp.Or(err, t.explain(failed, o.Object, nil)); err != nil {
		return nil, err
	}
	c := &change{Edit: edit, record: record, uncertain: !certain}
	if err := merge.CheckSelector(o.Object, t.declared, t.desired.CreateOnly); err != nil {
		return c, t.desired.HideSelector(err)
	}
	if err := t.checkOverlap(edit); err != nil {
		return c, cmp.Or(t.explain(failed, o.Object, nil), err) // If a dry run failed, the field may only be a default.
	}
	return c, t.checkOwners(ctx, map[string]any{"metadata": edit.Merged.Get("metadata").Content()}, o.Object)
}

// probe parses a live object. Where its managedFields leave a doubt, it asks the server.
func (t *Target) probe(ctx context.Context, o *unstructured.Unstructured, forRecord bool) (live *tree.Live, certain bool) {
	live = tree.Read(o)
	contents := t.declaration().Probes(live, forRecord)
	var probes []*unstructured.Unstructured
	for _, content := range contents {
		stored, err := t.apply(ctx, content, o, api.WriteOptions{Manager: probeManager, DryRun: true, Force: true})
		if err == nil {
			probes = append(probes, stored.Object)
		}
	}
	if len(probes) > 0 {
		live = tree.Read(o, probes...)
	}
	return live, len(probes) == len(contents)
}

// dryRun has the server check other content for the object, and fill in its defaults.
func (t *Target) dryRun(ctx context.Context, live *tree.Live, content *tree.Node) (api.Stored, error) {
	return t.sendPatch(ctx, withoutTests(merge.JSONPatch(live.Root, content)), true)
}

// HideSelector removes the values from an error of [CheckSelector], unless they may be shown.
func (d Desired) HideSelector(err error) error {
	if immutable, ok := errors.AsType[*object.ImmutableError](err); ok && !d.ShowValues && !d.ShowSelector {
		return &object.ImmutableError{Field: immutable.Field}
	}
	return err
}
