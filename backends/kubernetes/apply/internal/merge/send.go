package merge

import (
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// An edit is sent in one of two ways. If it only adds and changes, it is one
// server-side apply. But an apply cannot remove what another manager owns, and removes
// all that its own manager no longer sends. So any other edit is a JSON patch, followed
// by an apply that changes no value and only records which fields are ours.

// Probes returns the contents whose dry-run apply would settle how the live object
// merges, where its managedFields leave a doubt that matters to this declaration.
//
// Every list matters to a record of old values, which is read long after it was written.
func (d Declaration) Probes(live *tree.Live, forRecord bool) []map[string]any {
	parsed := d.parse(live)
	var probes []map[string]any
	if parsed.root.Contains(func(n *tree.Node) bool { return mayLose(n, live.Root.Counterpart(n)) }) ||
		forRecord && live.Root.Contains(func(n *tree.Node) bool { return n.Guessed && mayBeKeyed(n) }) {
		probes = append(probes, live.Root.Fields())
	}
	isNewList := func(n *tree.Node) bool { return mayBeKeyed(n) && len(itemsOf(live.Root.Counterpart(n))) == 0 }
	if parsed.root.Contains(func(n *tree.Node) bool { return n.Item && n.Guessed || forRecord && isNewList(n) }) {
		probes = append(probes, parsed.root.Fields())
	}
	return probes
}

// mayBeKeyed reports whether n has items, and no rule says that they are replaced together.
func mayBeKeyed(n *tree.Node) bool {
	return n.Form == tree.Leaf && len(itemsOf(n)) > 0 && n.Rule == kinds.NoRule && !n.Atomic && !n.InPod()
}

// mayLose reports whether a wrong guess about a live node could remove a part of it.
func mayLose(n, live *tree.Node) bool {
	if live == nil || !live.Guessed {
		return false
	}
	return len(extras(n, live)) > 0 || len(itemsOf(live)) > 0 && !n.Rule.Equal(n.Content(), live.Content())
}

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

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns the JSON pointer to a field.
func Pointer(names ...string) string {
	var pointer strings.Builder
	for _, name := range names {
		pointer.WriteString("/" + pointerEscapes.Replace(name))
	}
	return pointer.String()
}

// maxSteps is how many steps a map gets before it is replaced whole. The server takes
// 10,000 in one patch.
const maxSteps = 1000

// JSONPatch returns the steps that turn one tree into another. Each comes after a test
// of the value that it replaces, so nothing that has changed meanwhile is overwritten.
func JSONPatch(before, after *tree.Node) []Operation { return jsonPatch("", before, after) }

func jsonPatch(pointer string, before, after *tree.Node) []Operation {
	if before != nil && after != nil && before.Form == tree.Map && after.Form == tree.Map {
		var patch []Operation
		for _, child := range after.Children {
			patch = append(patch, jsonPatch(pointer+Pointer(child.Name), before.Get(child.Name), child)...)
		}
		for _, child := range before.Children {
			if after.Get(child.Name) == nil {
				patch = append(patch, jsonPatch(pointer+Pointer(child.Name), child, nil)...)
			}
		}
		if len(patch) <= maxSteps || pointer == "" || pointer == "/metadata" { // A tree has only a part of those two.
			return patch
		}
	}
	old, value := before.Content(), after.Content()
	switch {
	case kinds.NoRule.Equal(old, value):
		return nil
	case value == nil:
		return []Operation{{"test", pointer, old}, {Op: "remove", Path: pointer}}
	}
	return []Operation{{"test", pointer, old}, {"add", pointer, value}}
}
