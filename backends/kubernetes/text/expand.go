package text

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// expander replaces the aliases and merges of a document with what they stand for,
// within the limits. All later steps see a plain tree.
type expander struct {
	maxBytes       int
	bytes, aliased int // Over all the documents of a text.
	firstLine      int
	aliasLine      int // Of the outermost alias that is being followed, or 0.
}

var knownTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!map", "!!seq", "!!merge"}

// expandAt expands a document that starts on a line of the whole text.
func (e *expander) expandAt(root *yaml.Node, line int) (*yaml.Node, error) {
	e.firstLine = line
	return e.expand(root, 0)
}

// expand returns a copy of a node that is inside depth mappings and lists.
func (e *expander) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	line := cmp.Or(e.aliasLine, e.firstLine+max(n.Line-1, 0))
	e.bytes += len(n.Value)
	if e.aliasLine > 0 {
		e.aliased++
	}
	switch {
	case e.aliased > maxAliased:
		return nil, errorAt(line, "aliases expand to more than the limit of %d values", maxAliased)
	case e.bytes > e.maxBytes:
		return nil, errorAt(line, "aliases expand the text past the limit of %d MiB", e.maxBytes>>20)
	case n.Kind == yaml.AliasNode:
		defer func(outer int) { e.aliasLine = outer }(e.aliasLine)
		e.aliasLine = line
		return e.expand(n.Alias, depth)
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, n.Tag):
		return nil, errorAt(line, "this is not a YAML tag; if the value is text that starts with !, put it in quotes")
	case n.Kind != yaml.ScalarNode && depth >= maxDepth:
		return nil, tooDeep(line)
	}
	result := *n
	result.Line, result.Anchor, result.Content = line, "", make([]*yaml.Node, len(n.Content))
	for i, below := range n.Content {
		var err error
		result.Content[i], err = e.expand(below, depth+1)
		if err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.MappingNode {
		return &result, merge(&result)
	}
	return &result, nil
}

func tooDeep(line int) error {
	return errorAt(line, "the nesting is deeper than the limit of %d levels", maxDepth)
}

// merge checks a mapping's keys, and replaces << with the entries that it adds.
func merge(mapping *yaml.Node) error {
	var own, sources []*yaml.Node
	lines := make(map[string]int, len(mapping.Content)/2)
	for key, value := range entries(mapping) {
		first, seen := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			return errorAt(key.Line, "a key is a mapping or a list, not a string; is this a template that was not rendered?")
		case seen:
			return errorAt(key.Line, "this key is a duplicate of the one on line %d: remove one", first)
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = []*yaml.Node{value}
		}
		lines[key.Value] = key.Line
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return errorAt(lines["<<"], "<< needs a mapping or a list of mappings")
		}
		for key, value := range entries(source) {
			if _, seen := lines[key.Value]; !seen && value.Tag != "!!null" {
				own, lines[key.Value] = append(own, key, value), key.Line
			}
		}
	}
	mapping.Content = own
	return nil
}
