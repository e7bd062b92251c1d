package text

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Render returns content as JSON, which Terraform shows, and generates
// configuration for, as a structure rather than as one long string.
func Render(content map[string]any) string {
	text, _ := json.Marshal(content) //nolint:errchkjson // It was decoded from JSON.
	return string(text)
}

// Revise returns a text that declares content. It keeps the given text's order,
// comments, quoting and indentation, so that a line diff shows what has drifted.
func Revise(text string, content map[string]any) string {
	o, err := readOne(text)
	if err != nil {
		return Render(content)
	}
	whole, _ := rebased(o.whole, o.content(), content).(map[string]any)
	if reflect.DeepEqual(whole, o.whole) {
		return text
	}
	revised := o.rewritten(whole, layoutOf(o.root))
	if strings.Contains(text, "\r\n") {
		revised = strings.ReplaceAll(revised, "\n", "\r\n")
	}
	return revised
}

// rebased makes to whole the changes that turn part, which is some of it, into changed.
func rebased(whole, part, changed any) any {
	all, ok := whole.(map[string]any)
	before, _ := part.(map[string]any)
	after, stillMapping := changed.(map[string]any)
	if !ok || !stillMapping {
		return changed
	}
	result := maps.Clone(all)
	for name := range before {
		delete(result, name)
	}
	for name, value := range after {
		result[name] = rebased(all[name], before[name], value)
	}
	return result
}

// rewritten writes the object again with new content and no aliases. The YAML
// encoder changes some unusual strings, and then the result is JSON.
func (o manifest) rewritten(whole map[string]any, l layout) string {
	asJSON := Render(whole)
	if o.isJSON {
		return asJSON
	}
	text := encode(revisedNode(o.root, o.whole, whole), l)
	if again, err := readOne(text); err != nil || Render(again.whole) != asJSON {
		return asJSON
	}
	return text
}

// layout is how a YAML text is indented.
type layout struct {
	indent       int
	compactLists bool // A list's dashes are directly below its key.
}

var defaultLayout = layout{indent: 2}

func layoutOf(root *yaml.Node) layout {
	l := defaultLayout
	for n := range descendants(root) {
		for key, value := range entries(n) {
			switch {
			case value.Style != 0:
			case value.Kind == yaml.SequenceNode:
				l.compactLists = value.Column == key.Column
			case value.Kind == yaml.MappingNode && n == root:
				l.indent = max(value.Column-key.Column, defaultLayout.indent)
			}
		}
	}
	return l
}

// encode returns "" if it fails, which is then refused as a manifest.
func encode(n *yaml.Node, l layout) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(l.indent)
	if l.compactLists {
		encoder.CompactSeqIndent()
	}
	if encoder.Encode(n) != nil || encoder.Close() != nil {
		return ""
	}
	return text.String()
}

// nodeFor returns the node for a value that the text does not have.
func nodeFor(value any) *yaml.Node {
	n := &yaml.Node{}
	_ = n.Encode(value) // Then the node is empty, which rewritten notices.
	return n
}

// revisedNode returns a copy of n, which decodes to before, that decodes to after.
func revisedNode(n *yaml.Node, before, after any) *yaml.Node {
	result := *n
	result.Content = nil
	switch kind := describe(after); {
	case kind == aMapping && n.Kind == yaml.MappingNode:
		old, _ := before.(map[string]any)
		now, _ := after.(map[string]any)
		written := map[string]bool{}
		for key, value := range entries(n) {
			written[key.Value] = true
			if now[key.Value] != nil {
				result.Content = append(result.Content, key, revisedNode(value, old[key.Value], now[key.Value]))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(now)) {
			if !written[name] {
				result.Content = append(result.Content, nodeFor(name), nodeFor(now[name]))
			}
		}
	case kind == aList && n.Kind == yaml.SequenceNode:
		old, _ := before.([]any)
		now, _ := after.([]any)
		for i, from := range pairUp(old, now) {
			if from < 0 {
				result.Content = append(result.Content, nodeFor(now[i]))
			} else {
				result.Content = append(result.Content, revisedNode(n.Content[from], old[from], now[i]))
			}
		}
	case !reflect.DeepEqual(before, after):
		result = *nodeFor(after)
		result.LineComment = n.LineComment
		if kind == aString && describe(before) == aString && n.Style&^yaml.TaggedStyle != 0 {
			result.Style = n.Style &^ yaml.TaggedStyle
		}
	}
	return &result
}

// pairUp returns, for each item that a list has now, the position of the old item
// that it stands for, or -1. The positions only rise.
func pairUp(old, now []any) []int {
	from := make([]int, len(now))
	next := 0
	for i, item := range now {
		spare := (len(old) - next) - (len(now) - i)
		same := func(other any) bool { return sameItem(item, other) }
		switch skip := slices.IndexFunc(old[next:next+max(spare+1, 0)], same); {
		case skip > 0:
			next += skip
		case spare < 0 && (next == len(old) || !same(old[next])):
			from[i] = -1
			continue
		}
		from[i] = next
		next++
	}
	return from
}

func sameItem(a, b any) bool {
	x, _ := a.(map[string]any)
	y, _ := b.(map[string]any)
	name, named := x["name"].(string)
	return named && y["name"] == name || reflect.DeepEqual(a, b)
}
