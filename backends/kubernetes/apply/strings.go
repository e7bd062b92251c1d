package apply

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// StringPart is the part of a string that a [Patch] wants.
type StringPart = undo.StringPart

func (it Item) parts() []StringPart { return cmp.Or(it.Spec.Patch, &Patch{}).Parts }

func (p Patch) stringPaths() []object.Path {
	paths := make([]object.Path, len(p.Parts))
	for i, part := range p.Parts {
		paths[i] = part.Path
	}
	return paths
}

func (p Patch) checkParts(ref object.Ref) error {
	for _, part := range p.Parts {
		if err := part.Part.Check(ref.IsSecret()); err != nil {
			return fmt.Errorf("in the block for %s, %w", part.Path, err)
		}
	}
	return nil
}

// DriftedParts returns the inner paths at which the object is not as the spec's parts declare.
func (it Item) DriftedParts() []string {
	if it.Spec.Patch == nil {
		return nil
	}
	live := tree.Read(it.Live.Object)
	return cmp.Or(it.loadRecord(live), undo.New(live, it.marks(), true)).PartDrift(it.parts())
}

// stringEditor returns the [merge.Request.EditStrings] of a change, or nil if it needs none.
func (c Change) stringEditor() func(*tree.Node) (merge.InStrings, error) {
	if len(c.parts()) == 0 && (c.record == nil || !c.record.HasParts()) {
		return nil
	}
	return func(root *tree.Node) (merge.InStrings, error) {
		err := c.record.EditStrings(root, undo.StringEdit{
			Parts: c.parts(), Permanent: !c.Spec.Restore, KeepDrift: c.Action == Update && !c.Memory.RewriteParts,
		})
		return c.record.PartChanges, c.explainString(err)
	}
}

func (c Change) partsWithNoEffect() (lines []string) {
	if c.record != nil {
		for _, path := range c.record.NotFound {
			lines = append(lines, path+" (the text has nothing at this path)")
		}
	}
	return lines
}

// explainString turns an [undo.StringError], or nil, into an [object.UnsafeError].
func (it Item) explainString(err error) error {
	failed, ok := errors.AsType[*undo.StringError](err)
	if !ok {
		return err
	}
	if inner, ok := errors.AsType[*embedded.OverlapError](err); ok && inner.Path != "" {
		return overlapError(embedded.Join(failed.Path, inner.Path), object.Marks{Patch: inner.Patch}, it.Live.Object)
	}
	advice := "Check the block's arguments against the text that the object has, and fix one of them."
	if errors.Is(err, embedded.ErrSecret) {
		advice = `Add a new value instead. To overwrite it permanently, set on_destroy = "release".`
	}
	return &object.UnsafeError{Reason: err.Error(), Advice: advice}
}

// partTexts returns the values of the parts as a declaration, for a redactor.
func (it Item) partTexts() map[string]any {
	texts := map[string]any{}
	for _, part := range it.parts() {
		for _, text := range part.Part.Texts() {
			texts[strconv.Itoa(len(texts))] = text
		}
	}
	return secret.FoldStringData(map[string]any{"apiVersion": it.Live.Ref.APIVersion, "kind": it.Live.Ref.Kind, "stringData": texts})
}
