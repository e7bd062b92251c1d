package text

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// entries yields a mapping's keys and values, and nothing for any other node.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// descendants yields a node and all that is inside it.
func descendants(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) { visit(n, yield) }
}

func visit(n *yaml.Node, yield func(*yaml.Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Content, func(below *yaml.Node) bool { return !visit(below, yield) })
}

// lineOf returns the line of the deepest node that is on a path.
func lineOf(n *yaml.Node, path string) int {
	line := n.Line
	for path != "" {
		var start *yaml.Node
		if start, n, path = stepInto(n, path); start == nil {
			break
		}
		line = start.Line
	}
	return line
}

// stepInto takes the first step of a path such as spec.ports[0].name, data[a.b] or
// .spec.containers[name="app"]. The server does not quote a key that has dots, so
// the longest key that fits wins. It returns where the entry starts, or nil.
func stepInto(n *yaml.Node, path string) (start, value *yaml.Node, rest string) {
	path = strings.TrimPrefix(path, ".")
	if n.Kind == yaml.MappingNode {
		for key, below := range entries(n) {
			for _, spelling := range []string{key.Value, "[" + key.Value + "]", "[" + strconv.Quote(key.Value) + "]"} {
				after, ok := strings.CutPrefix(path, spelling)
				if ok && spelling != "" && (after == "" || after[0] == '.' || after[0] == '[') && (start == nil || len(after) < len(rest)) {
					start, value, rest = key, below, after
				}
			}
		}
		return start, value, rest
	}
	selector, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
	for i, item := range n.Content {
		if selector == strconv.Itoa(i) || selects(selector, item) {
			return item, item, rest
		}
	}
	return nil, nil, ""
}

// selects reports whether an item has a selector's first field, such as name="app".
func selects(selector string, item *yaml.Node) bool {
	clause, _, _ := strings.Cut(selector, ",")
	name, want, ok := strings.Cut(clause, "=")
	if !ok || item.Kind != yaml.MappingNode {
		return false
	}
	_, value, _ := stepInto(item, name)
	return value != nil && value.Value == strings.Trim(want, `"`)
}
