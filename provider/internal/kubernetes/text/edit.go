package text

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// editor changes YAML where it stands, so that every other line stays as it was.
// It does not foresee all that YAML allows: its result must be checked.
type editor struct {
	lines   []string
	splices []splice
}

// splice replaces the text between two places.
type splice struct {
	from, to place
	text     string
}

// place counts lines and bytes from 0.
type place struct{ line, column int }

func (e *editor) placeOf(n *yaml.Node) (place, bool) {
	if n.Line < 1 || n.Line > len(e.lines) {
		return place{}, false
	}
	runes := []rune(e.lines[n.Line-1])
	if n.Column < 1 || n.Column > len(runes) {
		return place{}, false
	}
	return place{n.Line - 1, len(string(runes[:n.Column-1]))}, true
}

// edit makes a node that decodes to before decode to after. If it cannot, it
// changes nothing, and the caller writes the enclosing entry again.
func (e *editor) edit(n *yaml.Node, before, after any) bool {
	mark, done := len(e.splices), reflect.DeepEqual(before, after)
	switch kind := describe(after); {
	case done:
	case n.Kind == yaml.ScalarNode && kind != aMapping && kind != aList:
		done = e.editScalar(n, revisedNode(n, before, after))
	case n.Kind == yaml.MappingNode && kind == aMapping:
		old, _ := before.(map[string]any)
		now, _ := after.(map[string]any)
		done = len(now) > 0 && e.editMapping(n, old, now)
	case n.Kind == yaml.SequenceNode && kind == aList:
		old, _ := before.([]any)
		now, _ := after.([]any)
		done = len(now) > 0 && e.editList(n, old, now)
	}
	if !done {
		e.splices = e.splices[:mark]
	}
	return done
}

var quotedScalar = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)

// editScalar replaces a scalar that is on one line by another.
func (e *editor) editScalar(n, revised *yaml.Node) bool {
	at, ok := e.placeOf(n)
	if !ok || n.Anchor != "" {
		return false
	}
	rest := e.lines[at.line][at.column:]
	written := quotedScalar.FindString(rest)
	if n.Style == 0 && strings.HasPrefix(rest, n.Value) {
		written = n.Value
	}
	if revised.Style == 0 && strings.ContainsAny(revised.Value, ",[]{}") { // They would end it inside brackets.
		revised.Style = yaml.DoubleQuotedStyle
	}
	revised.LineComment = ""
	text := strings.TrimSuffix(encode(revised, defaultIndent), "\n")
	if written == "" || strings.Contains(text, "\n") {
		return false
	}
	e.splices = append(e.splices, splice{at, place{at.line, at.column + len(written)}, text})
	return true
}

func (e *editor) editMapping(n *yaml.Node, old, now map[string]any) bool {
	inBlock := n.Style&yaml.FlowStyle == 0
	unseen := maps.Clone(now)
	var last place
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		start, ok := e.placeOf(key)
		if !ok {
			return false
		}
		before, after := old[key.Value], now[key.Value]
		delete(unseen, key.Value)
		switch last = start; {
		case before == nil && after == nil, after != nil && e.edit(value, before, after):
		case !inBlock:
			return false
		case after != nil:
			entry := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{bare(key), bare(revisedNode(value, before, after))}}
			e.replace(start, entry)
		case !e.remove(start):
			return false
		}
	}
	// What is left was merged in, or is new. Either way an entry of its own settles it.
	maps.DeleteFunc(unseen, func(name string, value any) bool { return reflect.DeepEqual(old[name], value) })
	if len(unseen) == 0 {
		return true
	}
	if inBlock {
		e.insert(e.endOf(last), last.column, fresh(unseen))
	}
	return inBlock
}

func (e *editor) editList(n *yaml.Node, old, now []any) bool {
	from := pairUp(old, now)
	if n.Style&yaml.FlowStyle != 0 {
		for i := range now {
			if len(old) != len(now) || !e.edit(n.Content[i], old[i], now[i]) {
				return false
			}
		}
		return true
	}
	dashes := make([]place, len(old))
	for i, item := range n.Content {
		at, ok := e.placeOf(item)
		if !ok || strings.TrimSpace(e.lines[at.line][:at.column]) != "-" {
			return false
		}
		dashes[i] = place{at.line, indentOf(e.lines[at.line])}
	}
	kept := make([]bool, len(old))
	previous := place{dashes[0].line - 1, len(e.lines[max(dashes[0].line-1, 0)])}
	for i, item := range now {
		j := from[i]
		if j < 0 {
			e.insert(previous, dashes[0].column, fresh([]any{item}))
			continue
		}
		if !e.edit(n.Content[j], old[j], item) {
			e.replace(dashes[j], &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{bare(revisedNode(n.Content[j], old[j], item))}})
		}
		kept[j], previous = true, e.endOf(dashes[j])
	}
	for j, dash := range dashes {
		if !kept[j] && !e.remove(dash) {
			return false
		}
	}
	return true
}

// bare drops the comments around a node, which stay where they are in the text.
func bare(n *yaml.Node) *yaml.Node {
	c := *n
	c.HeadComment, c.FootComment = "", ""
	return &c
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// endOf returns where the entry or item that starts at a key or a dash ends.
func (e *editor) endOf(start place) place {
	isDash := func(text string) bool { return text == "-" || strings.HasPrefix(text, "- ") }
	isKey := !isDash(e.lines[start.line][start.column:])
	last := start.line
	for i := start.line + 1; i < len(e.lines); i++ {
		line := e.lines[i]
		indent := indentOf(line)
		if indent < len(line) && (indent > start.column || indent == start.column && isKey && isDash(line[indent:])) {
			last = i
		} else if !isBlank(line) {
			break
		}
	}
	return place{last, len(e.lines[last])}
}

func (e *editor) replace(start place, entry *yaml.Node) {
	end, indent := e.endOf(start), defaultIndent
	if end.line > start.line && entry.Kind == yaml.MappingNode {
		indent = max(indent, indentOf(e.lines[start.line+1])-start.column)
	}
	e.splices = append(e.splices, splice{start, end, indented(encode(entry, indent), start.column)[start.column:]})
}

func (e *editor) insert(after place, column int, entries *yaml.Node) {
	e.splices = append(e.splices, splice{after, after, "\n" + indented(encode(entries, defaultIndent), column)})
}

// remove takes whole lines, so it cannot take an entry that shares one with a dash.
func (e *editor) remove(start place) bool {
	if start.line == 0 || indentOf(e.lines[start.line]) != start.column {
		return false
	}
	e.splices = append(e.splices, splice{place{start.line - 1, len(e.lines[start.line-1])}, e.endOf(start), ""})
	return true
}

func indented(text string, columns int) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		if line != "" || i == 0 {
			lines[i] = strings.Repeat(" ", columns) + line
		}
	}
	return strings.Join(lines, "\n")
}

// result returns the edited text, or "" if two edits overlap.
func (e *editor) result() string {
	text, starts := strings.Join(e.lines, "\n"), make([]int, len(e.lines))
	for i := 1; i < len(starts); i++ {
		starts[i] = starts[i-1] + len(e.lines[i-1]) + 1
	}
	offset := func(p place) int { return starts[max(p.line, 0)] + p.column }
	slices.SortStableFunc(e.splices, func(a, b splice) int { return cmp.Compare(offset(a.from), offset(b.from)) })
	var out strings.Builder
	done := 0
	for _, s := range e.splices {
		if offset(s.from) < done {
			return ""
		}
		out.WriteString(text[done:offset(s.from)] + s.text)
		done = offset(s.to)
	}
	return out.String() + text[done:]
}
