package merge

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
)

// An edit is sent in one of two ways. If it only adds and changes, it is one
// server-side apply. But an apply cannot remove what another manager owns, and removes
// all that its own manager no longer sends. So any other edit is a JSON patch, followed
// by an apply that changes no value and only records which fields are ours.

// CanApply reports whether a forced apply of [Edit.Applied] gives [Edit.Merged].
func (e *Edit) CanApply() bool {
	if e.removes || e.request.Restorer != nil || len(e.declared.appended) > 0 {
		return false
	}
	sent, applier := e.project(e.Merged), applierOf(e.request.Marks)
	return !e.Live.Root.Contains(func(n *tree.Node) bool {
		return slices.ContainsFunc(n.Owners, applier) && sent.Counterpart(n) == nil
	})
}

// Applied returns the body of the apply: the declared fields, as they are in [Edit.Merged].
func (e *Edit) Applied() map[string]any { return e.project(e.Merged).Fields() }

// Owned returns the body of the apply that follows a JSON patch. It changes nothing.
func (e *Edit) Owned(stored *tree.Live) map[string]any {
	owned := e.project(stored.Root)
	owned.Walk(func(n *tree.Node) bool {
		declared, now := e.declared.root.Counterpart(n), stored.Root.Counterpart(n)
		if declared != nil && now != nil && now.Guessed && len(extras(declared, now)) > 0 {
			n.Remove()
		}
		return true
	})
	return owned.Fields()
}

// project returns the declared part of from, with our marks.
func (e *Edit) project(from *tree.Node) *tree.Node {
	sent := e.declared.root.Copy()
	sent.Walk(func(n *tree.Node) bool {
		switch now := from.Counterpart(n); {
		case now == nil && n.Parent != nil, e.declared.appended.has(n), e.declared.leftAlone.has(n) && !n.IsKey():
			n.Remove()
		case n.Form == tree.Leaf || n.Form != now.Form || now.Atomic:
			n.Parent.Add(now.Copy())
		default:
			return true
		}
		return false
	})
	mark(sent, e.request.Marks, e.request.Marker)
	annotation := e.request.Marks.RecordAnnotation()
	record, _ := from.Get("metadata", "annotations", annotation).Content().(string)
	sent.SetMetadata("annotations", annotation, record)
	return sent
}
