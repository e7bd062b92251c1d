package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is a parsed text. An edit changes it, and outdates all its nodes.
type Document struct {
	Text   string
	Root   *Node
	IsJSON bool

	endings Endings
	src     source
}

// maxNodes limits what aliases may expand to.
const maxNodes = 1 << 20

// Parse reads one YAML document, or one JSON value. An error never quotes the text.
func Parse(text string, earlier Endings) (*Document, error) {
	d := &Document{Text: text, endings: EndingsOf(text, earlier)}
	d.src = source(d.endings.Terminate(text))
	body := strings.TrimPrefix(text, ByteOrderMark)
	s := &scanner{src: d.src, at: len(text) - len(body), anchors: map[*yaml.Node]*Node{}}
	// Some JSON is not valid YAML, such as the escape \/.
	if d.IsJSON = json.Valid([]byte(body)); d.IsJSON {
		d.Root = s.json()
		return d, s.err
	}
	parsed, err := parseYAML(body)
	if err != nil {
		return nil, err
	}
	d.Root = s.document(parsed)
	return d, s.err
}

var lineNumber = regexp.MustCompile(`^yaml: (line \d+):`)

func parseYAML(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	root := &yaml.Node{Kind: yaml.ScalarNode}
	for first := true; ; first = false {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			if m := lineNumber.FindStringSubmatch(err.Error()); m != nil {
				return nil, fmt.Errorf("it is not valid YAML or JSON, near %s", m[1])
			}
			return nil, errors.New("it is not valid YAML or JSON")
		case first:
			root = next.Content[0]
		case !isBlank(next.Content[0]):
			return nil, errors.New("it has more than one YAML document")
		}
	}
}

func isBlank(y *yaml.Node) bool {
	return y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
}

// scanner walks a valid text to find where each value starts and ends.
type scanner struct {
	src     source
	at      int
	anchors map[*yaml.Node]*Node
	err     error
}

func (s *scanner) fail(problem string) {
	if s.err == nil {
		s.err = fmt.Errorf("line %d has %s", 1+strings.Count(string(s.src[:s.at]), "\n"), problem)
	}
}

func (s *scanner) rest() string { return string(s.src[s.at:]) }

func (s *scanner) skipSpace() { s.at = len(s.src) - len(strings.TrimLeft(s.rest(), " \t\r\n")) }

// skipFiller passes space and comments.
func (s *scanner) skipFiller() {
	for s.skipSpace(); strings.HasPrefix(s.rest(), "#"); s.skipSpace() {
		s.at = s.src.nextLine(s.at)
	}
}

// accept passes a sign, if it comes next.
func (s *scanner) accept(sign string) bool {
	before := s.at
	s.skipFiller()
	if strings.HasPrefix(s.rest(), sign) {
		s.at += len(sign)
		return true
	}
	s.at = before
	return false
}

func (s *scanner) expect(sign string) {
	if !s.accept(sign) {
		s.fail("a form of YAML that cannot be edited")
	}
}

// take passes what a pattern matches here, and returns it.
func (s *scanner) take(pattern *regexp.Regexp) string {
	found := pattern.FindString(s.rest())
	s.at += len(found)
	return found
}

// attach makes child the next child of n, and passes the comma after it.
func (s *scanner) attach(n, child *Node, names map[string]bool) {
	if n.Kind == Map && names[child.Name] {
		s.fail("a key that its map has already")
	}
	names[child.Name], child.Parent, n.Children = true, n, append(n.Children, child)
	if n.flow && s.accept(",") {
		child.comma = s.at - 1
	}
}

var (
	doubleQuoted = regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	jsonWord     = regexp.MustCompile(`^[\w.+-]+`)
	property     = regexp.MustCompile(`^(?:&[\w-]+|![^\s]*)`)
	directive    = regexp.MustCompile(`^%.*`)
	startMarker  = regexp.MustCompile(`^---\s`)
	integer      = regexp.MustCompile(`^-?(0|[1-9][0-9]*)$`)
)

func (s *scanner) json() *Node {
	s.skipSpace()
	n := &Node{head: s.at, open: s.at, start: s.at}
	switch {
	case s.accept("{"):
		n.Kind = Map
		s.jsonEntries(n, "}")
	case s.accept("["):
		n.Kind = List
		s.jsonEntries(n, "]")
	case s.rest()[0] == '"':
		n.Kind = Scalar
		_ = json.Unmarshal([]byte(s.take(doubleQuoted)), &n.Value) // The text is valid.
	default:
		n.setScalar(&yaml.Node{Kind: yaml.ScalarNode, Value: s.take(jsonWord)})
	}
	n.end = s.at
	return n
}

func (s *scanner) jsonEntries(n *Node, closing string) {
	n.flow = true
	for names := map[string]bool{}; !s.accept(closing); {
		child := s.json()
		if key := child; s.accept(":") {
			open := s.at
			child = s.json()
			child.Name, child.head, child.open = fmt.Sprint(key.Value), key.start, open
		}
		s.attach(n, child, names)
	}
	n.collect()
}

func (s *scanner) document(y *yaml.Node) *Node {
	open := s.at
	for s.skipFiller(); s.take(directive) != ""; {
		s.skipFiller()
	}
	if startMarker.MatchString(s.rest()) {
		s.at += len("---")
		open = s.at
	}
	root := s.yaml(y)
	root.head, root.open = root.start, open
	return root
}

func (s *scanner) yaml(y *yaml.Node) *Node {
	if !isBlank(y) || y.Anchor != "" || y.Style != 0 {
		s.skipProperties(y)
	}
	n := &Node{start: s.at}
	switch {
	case y.Kind == yaml.AliasNode && s.anchors[y.Alias] == nil:
		s.fail("an alias inside its own anchor")
	case y.Kind == yaml.AliasNode:
		anchor := s.anchors[y.Alias]
		n.Kind, n.Value, n.Children, n.plain, n.size, n.alias = anchor.Kind, anchor.Value, anchor.Children, anchor.plain, anchor.size, true
		s.expect("*" + y.Value)
	case y.Kind == yaml.ScalarNode:
		n.setScalar(y)
		s.scalar(y)
	default:
		s.collection(n, y)
	}
	if n.size > maxNodes {
		s.fail("aliases that expand to too many values")
		n.size = 0
	}
	if n.end = s.at; y.Anchor != "" {
		s.anchors[y] = n
	}
	return n
}

// skipProperties passes a node's anchor and tag, and stops where its value starts.
func (s *scanner) skipProperties(y *yaml.Node) {
	for _, has := range []bool{y.Anchor != "", y.Style&yaml.TaggedStyle != 0} {
		if has {
			s.skipFiller()
			s.take(property)
		}
	}
	if !isBlank(y) {
		s.skipFiller()
	}
}

func (s *scanner) collection(n *Node, y *yaml.Node) {
	opening, closing, step := "[", "]", 1
	if n.Kind = List; y.Kind == yaml.MappingNode {
		n.Kind, opening, closing, step = Map, "{", "}", 2
	}
	n.flow = y.Style&yaml.FlowStyle != 0
	bracketed := n.flow && s.accept(opening) // The map in [a: b] has no brackets.
	n.flow = bracketed
	names := map[string]bool{}
	for i := 0; i < len(y.Content) && s.err == nil; i += step {
		s.skipFiller()
		head, key := s.at, &yaml.Node{}
		if n.Kind == Map {
			key = y.Content[i]
			s.key(key)
		} else if !n.flow {
			s.expect("-")
		}
		open := s.at
		child := s.yaml(y.Content[i+step-1])
		child.Name, child.plainName, child.head, child.open = key.Value, key.Style == 0, head, open
		s.attach(n, child, names)
	}
	if bracketed {
		s.expect(closing)
	}
	n.collect()
}

func (s *scanner) key(y *yaml.Node) {
	if y.Kind != yaml.ScalarNode {
		s.fail("a key that is not a single value")
	}
	s.accept("? ")
	s.yaml(y)
	s.accept(":")
}

func (s *scanner) scalar(y *yaml.Node) {
	switch {
	case y.Style&yaml.DoubleQuotedStyle != 0:
		s.take(doubleQuoted)
	case y.Style&yaml.SingleQuotedStyle != 0:
		s.take(singleQuoted)
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		s.at = s.src.lineEnd(s.at)
		s.words(y.Value)
		// After |+, the empty lines at the end are a part of the value.
		for range len(y.Value) - len(strings.TrimRight(y.Value, "\n")) - 1 {
			s.at = s.src.nextLine(s.at)
		}
		s.at = s.src.lineEnd(s.at)
	default:
		s.words(y.Value)
	}
}

// words passes a scalar without quotes. It differs from its value only in space.
func (s *scanner) words(value string) {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }) {
		if s.skipSpace(); !strings.HasPrefix(s.rest(), word) {
			s.fail("a form of YAML that cannot be edited")
			return
		}
		s.at += len(word)
	}
}

func (n *Node) setScalar(y *yaml.Node) {
	n.Kind, n.Value = Scalar, y.Value
	if y.Style == 0 && !strings.Contains(y.Value, "\n") {
		n.plain = y.Value
	}
	var float float64
	switch tag := y.ShortTag(); {
	case tag == "!!null":
		n.Kind, n.Value = Null, nil
	case tag == "!!bool":
		n.Value = strings.EqualFold(y.Value, "true")
	case tag != "!!int" && tag != "!!float":
	case integer.MatchString(y.Value):
		n.Value = number(y.Value)
	case y.Decode(&float) == nil:
		n.Value = number(strconv.FormatFloat(float, 'f', -1, 64))
	}
}
