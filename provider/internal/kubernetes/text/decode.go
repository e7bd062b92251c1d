package text

import (
	"fmt"
	"math"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// decoder turns nodes into what decoding JSON would give, within the limits.
type decoder struct {
	limit, bytes int
	aliased      int
	alias        *yaml.Node // The outermost alias that is being followed.
}

// decode reads a node that is inside depth mappings and lists.
func (d *decoder) decode(n *yaml.Node, depth int) (any, error) {
	line := n.Line
	if d.alias != nil {
		if line, d.aliased = d.alias.Line, d.aliased+1; d.aliased > maxAliased {
			return nil, errorAt(line, "aliases expand to more than the limit of %d values", maxAliased)
		}
	}
	if d.bytes += len(n.Value); d.bytes > d.limit {
		return nil, errorAt(line, "aliases expand the text past the limit of %d MiB", d.limit>>20)
	}
	switch {
	case n.Kind == yaml.AliasNode:
		if d.alias == nil {
			d.alias = n
			defer func() { d.alias = nil }()
		}
		return d.decode(n.Alias, depth)
	case n.Style&yaml.TaggedStyle != 0 && !knownTags[n.Tag]:
		return nil, errorAt(n.Line, "a tag is not one of YAML's own; if the value is text that starts with !, put it in quotes")
	case n.Kind == yaml.ScalarNode:
		return scalar(n)
	case depth >= maxDepth:
		return nil, tooDeep(line)
	case n.Kind == yaml.MappingNode:
		return d.mapping(n, depth+1)
	}
	items := make([]any, len(n.Content))
	for i, item := range n.Content {
		var err error
		if items[i], err = d.decode(item, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

var knownTags = map[string]bool{
	"!!str": true, "!!int": true, "!!float": true, "!!bool": true, "!!null": true, "!!binary": true,
	"!!timestamp": true, "!!map": true, "!!seq": true, "!!merge": true,
}

// mapping leaves out nulls, which declare nothing.
func (d *decoder) mapping(n *yaml.Node, depth int) (map[string]any, error) {
	fields, lines := make(map[string]any, len(n.Content)/2), make(map[string]int, len(n.Content)/2)
	var merged []any
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		name, err := d.key(key, depth)
		if err != nil {
			return nil, err
		}
		if first, seen := lines[name]; seen {
			return nil, errorAt(key.Line, "the key %q is a duplicate of the one on line %d: remove one", name, first)
		}
		lines[name] = key.Line
		value, err := d.decode(n.Content[i+1], depth)
		switch sources, several := value.([]any); {
		case err != nil:
			return nil, err
		case isMerge(key) && several:
			merged = sources
		case isMerge(key):
			merged = []any{value}
		case value != nil:
			fields[name] = value
		}
	}
	for _, source := range merged {
		entries, ok := source.(map[string]any)
		if !ok {
			return nil, errorAt(lines["<<"], "<< takes a mapping or a list of mappings")
		}
		for name, value := range entries {
			if _, own := lines[name]; !own && fields[name] == nil {
				fields[name] = value
			}
		}
	}
	return fields, nil
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// key refuses a key that kubectl would silently respell, as it makes "true" of on.
func (d *decoder) key(n *yaml.Node, depth int) (string, error) {
	value, err := d.decode(n, depth)
	written := resolved(n)
	if name, ok := value.(string); ok || err != nil {
		return name, err
	}
	switch {
	case written.Kind != yaml.ScalarNode:
		return "", errorAt(n.Line, "a key is %s, not a string; is this a template that was not rendered?", describe(value))
	case value == nil || fmt.Sprint(value) != written.Value:
		return "", errorAt(n.Line, "the key %s is ambiguous, as YAML reads it as %s: put it in quotes", written.Value, describe(value))
	}
	return written.Value, nil
}

// oldBooleans are those of YAML 1.1, which is what kubectl reads.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func scalar(n *yaml.Node) (any, error) {
	tag := n.ShortTag()
	if truth, ok := oldBooleans[n.Value]; ok && (n.Style == 0 || tag == "!!bool") {
		return truth, nil
	}
	if tag == "!!str" || tag == "!!timestamp" || tag == "!!merge" {
		return n.Value, nil
	}
	var value any
	if n.Decode(&value) != nil { // Its error quotes the value.
		return nil, errorAt(n.Line, "a value is not what its tag %s says", tag)
	}
	switch v := value.(type) {
	case int:
		return int64(v), nil
	case uint64:
		return float64(v), nil
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return nil, errorAt(n.Line, "JSON has no such number; if it is text, put it in quotes")
		}
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int64(v), nil
		}
	case string:
		if !utf8.ValidString(v) {
			return nil, errorAt(n.Line, "a !!binary value is not UTF-8 text; to keep it as base64, remove the tag")
		}
	}
	return value, nil
}
