package text

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// expander replaces the aliases and merges of a document with what they stand for,
// within the limits, and checks its keys and scalars. All later steps see a plain tree.
type expander struct {
	maxBytes       int
	bytes, aliased int // Over all the documents of a text.
	firstLine      int // Of the document, in the whole text.
	aliasLine      int // Of the outermost alias that is being followed, or 0.
}

var knownTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!map", "!!seq", "!!merge"}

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
		return nil, errorAt(line, "the nesting is deeper than the limit of %d levels", maxDepth)
	case n.Kind == yaml.ScalarNode:
		if _, ok := scalarOf(n); !ok {
			return nil, errorAt(line, "JSON has no such value, or it does not match its tag; if it is text, put it in quotes")
		}
	}
	result := *n
	result.Line, result.Anchor, result.Content = line, "", make([]*yaml.Node, len(n.Content))
	if n.Anchor != "" && n.Tag == "!!null" {
		result.Value = "null" // Not an empty value: the anchor may be text that lacks quotes.
	}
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

// merge checks a mapping's keys, drops the entries that only repeat an earlier one,
// and replaces << with the entries that it adds.
func merge(mapping *yaml.Node) error {
	type entry struct{ key, value *yaml.Node }
	var own, sources []*yaml.Node
	seen := make(map[string]entry, len(mapping.Content)/2)
	for key, value := range entries(mapping) {
		switch first, repeated := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return errorAt(key.Line, "a key is a mapping or a list, not a string; is this a template that was not rendered?")
		case fmt.Sprint(valueOf(key)) != key.Value:
			return errorAt(key.Line, "YAML reads this key as a boolean, a number or null, not as it is written: put it in quotes")
		case repeated && reflect.DeepEqual(valueOf(value), valueOf(first.value)):
			continue
		case repeated:
			return errorAt(key.Line, "this key is a duplicate of the one on line %d, with another value: remove one", first.key.Line)
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = []*yaml.Node{value}
		}
		seen[key.Value] = entry{key, value}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return errorAt(seen["<<"].key.Line, "<< needs a mapping or a list of mappings")
		}
		for key, value := range entries(source) {
			if _, taken := seen[key.Value]; !taken {
				own, seen[key.Value] = append(own, key, value), entry{key, value}
			}
		}
	}
	mapping.Content = own
	return nil
}
