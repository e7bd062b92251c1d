package document

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// style is how new values are written. A scalar is always on one line, so that the
// lines around it cannot change its meaning.
type style int

const (
	blockStyle style = iota
	flowStyle
	jsonStyle
)

// String returns the value on one line. [Parse] reads that back.
func (n *Node) String() string { return flowStyle.inline(n) }

// entry writes a child of a map or list. Its later lines are indented to a column.
func (s style) entry(of Kind, n *Node, column int) string {
	head := "- "
	switch {
	case of == Map:
		head = s.key(n) + ": "
	case s != blockStyle:
		head = ""
	}
	if s != blockStyle || len(n.Children) == 0 {
		return head + s.inline(n)
	}
	if of == Map {
		head = s.key(n) + ":\n" + spaces(column+2)
	}
	return head + block(n, column+2)
}

func block(n *Node, column int) string {
	return strings.Join(blockStyle.entries(n, column), "\n"+spaces(column))
}

func (s style) entries(n *Node, column int) []string {
	entries := make([]string, len(n.Children))
	for i, child := range n.Children {
		entries[i] = s.entry(n.Kind, child, column)
	}
	return entries
}

func (s style) inline(n *Node) string {
	switch n.Kind {
	case Map:
		return "{" + strings.Join(max(s, flowStyle).entries(n, 0), ", ") + "}"
	case List:
		return "[" + strings.Join(max(s, flowStyle).entries(n, 0), ", ") + "]"
	case Null:
		return "null"
	}
	if text, ok := n.Value.(string); ok {
		return s.text(text, n.plain != "")
	}
	if n.plain != "" && (s != jsonStyle || json.Valid([]byte(n.plain))) {
		return n.plain
	}
	return fmt.Sprint(n.Value)
}

func (s style) key(n *Node) string { return s.text(n.Name, n.plainName) }

var flowWord = regexp.MustCompile(`^(\w[\w./-]*|<<)$`)

// text leaves a string without quotes if it had none, since readers of YAML differ on
// what words such as "on" mean. It also does where quotes make no difference to any.
func (s style) text(text string, wasPlain bool) string {
	if s == blockStyle || s == flowStyle && flowWord.MatchString(text) {
		if written, _ := yaml.Marshal(text); wasPlain && text != "" || string(written) == text+"\n" {
			return text
		}
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string cannot fail.
	return strings.TrimSuffix(quoted.String(), "\n")
}

func spaces(count int) string { return strings.Repeat(" ", count) }
