package merge

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// InStrings is what a write changes inside strings, by the path of each string.
type InStrings map[string][]embedded.Change

// checkStrings refuses the path of a string that a patch could not edit.
func (d Declaration) checkStrings() error {
	ref := object.RefOf(d.Content)
	for i, p := range d.Strings {
		steps := secret.Steps(ref, p)
		isWithin := func(other object.Path) bool {
			around := secret.Steps(ref, other)
			return len(around) <= len(steps) && reflect.DeepEqual(around, steps[:len(around)])
		}
		switch {
		case slices.ContainsFunc(steps, func(s object.Step) bool { return !s.IsField && s.Match == nil }):
			return fmt.Errorf("a block has the path %q, which selects an item by its position. Select it by a field, such as [name=app]", p)
		case isProtected(steps), !steps[len(steps)-1].IsField:
			return fmt.Errorf("a block has the path %q, but a patch cannot edit that. Name a string, such as data.KEY", p)
		case object.Follow(secret.FoldStringData(d.Content), steps) != nil:
			return fmt.Errorf("a block has the path %q, but the manifest also sets it", p)
		case slices.ContainsFunc(d.Remove, isWithin):
			return fmt.Errorf("a block has the path %q, but remove takes that away", p)
		case slices.ContainsFunc(d.Strings[:i], isWithin):
			return fmt.Errorf("two blocks have the path %q. Join them, or give one a patch of its own", p)
		}
	}
	return nil
}

// editedStrings returns those of which the edit has a part, as it starts from them.
func (e *Edit) editedStrings() []*tree.Node {
	var nodes []*tree.Node
	for _, p := range e.request.Strings {
		if n := e.Start.Find(secret.Steps(e.Start.Ref(), p)); n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// EditsInside reports whether the edit has only a part of a string.
func (e *Edit) EditsInside(n *tree.Node) bool { return slices.Contains(e.editedStrings(), n) }

// checkStringsStay returns an [object.InvalidError] if the rest of the edit overwrites such a string.
func (e *Edit) checkStringsStay() error {
	for _, n := range e.editedStrings() {
		if e.Merged.Counterpart(n).Content() != n.Content() {
			return &object.InvalidError{Problems: []string{"a block edits " + n.Path() + ", but the rest of the patch replaces or removes it"}}
		}
	}
	return nil
}

// describe gives a change one line, or one for each inner path of the strings in it.
func (in InStrings) describe(c tree.Change, showValues bool) []string {
	var lines []string
	if len(in[c.Node().Path()]) == 0 {
		lines = append(lines, describe(c, showValues))
	}
	c.Node().Walk(func(n *tree.Node) bool {
		for _, inner := range in[n.Path()] {
			line := embedded.Join(n.Path(), inner.Path)
			switch {
			case showValues && inner.Path != "":
				line += ": " + redact.Truncate(cmp.Or(inner.Before, Show(nil))) + " -> " + redact.Truncate(cmp.Or(inner.After, Show(nil)))
			case inner.Removed:
				line += " (removed)"
			}
			lines = append(lines, line)
		}
		return len(in) > 0 && !c.Reordered
	})
	return lines
}
