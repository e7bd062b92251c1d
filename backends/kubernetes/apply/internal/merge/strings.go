package merge

import (
	"cmp"
	"slices"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// InStrings is what a write changes inside strings, by the path of each string.
type InStrings map[string][]embedded.Change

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
func (e merger) checkStringsStay() error {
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
