package text

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const byteOrderMark = "\uFEFF"

// document is one document of a text. Its nodes have their lines in the whole text.
type document struct {
	root   *yaml.Node
	source string // Empty if the document has no text of its own.
	isJSON bool
}

// normalize keeps every line where it is. A byte order mark may start any line of
// files that were joined.
func normalize(text string) string {
	text = strings.TrimPrefix(text, byteOrderMark)
	if strings.Contains(text, "\r") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	return strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
}

// readDocuments returns the documents that are not empty. As for kubectl, each
// stands alone: an alias cannot reach into another.
func readDocuments(text string) ([]document, error) {
	var documents []document
	start, end, startLine, line, blank := 0, 0, 1, 1, true
	flush := func() error {
		if blank {
			return nil
		}
		found, err := readChunk(text[start:end], startLine)
		documents = append(documents, found...)
		return err
	}
	for current := range strings.Lines(text) {
		rest, isMarker := cutMarker(current)
		if isMarker {
			if err := flush(); err != nil {
				return nil, err
			}
			if start, startLine, blank = end, line, isBlank(rest); blank {
				start, startLine = end+len(current), line+1
			}
		} else if blank {
			blank = isBlank(current) || strings.HasPrefix(current, "%YAML")
		}
		end, line = end+len(current), line+1
	}
	err := flush()
	return documents, err
}

func cutMarker(line string) (rest string, ok bool) {
	if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "...") {
		return "", false
	}
	rest = line[3:]
	return rest, rest == "" || strings.ContainsAny(rest[:1], " \t\n")
}

// isBlank reports whether a line is empty or a comment.
func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func readChunk(text string, firstLine int) ([]document, error) {
	if trimmed := strings.TrimSpace(text); trimmed[0] == '{' || trimmed[0] == '[' {
		if documents, err := readJSON(text, firstLine); !errors.Is(err, errNotJSON) {
			return documents, err
		}
	}
	root, err := readYAML(text)
	if err != nil {
		return nil, syntaxError(text, firstLine, err)
	}
	if root == nil || root.Tag == "!!null" {
		return nil, nil
	}
	shiftLines(root, firstLine-1)
	return []document{{root: root, source: text}}, nil
}

func readYAML(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); err != nil {
		return nil, err
	}
	// The decoder stops at the end of a document, whatever follows it.
	switch err := decoder.Decode(&second); {
	case err == nil:
		return nil, errors.New("did not find expected <document start>")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	root := first.Content[0]
	root.HeadComment = strings.TrimSpace(first.HeadComment + "\n" + root.HeadComment)
	return root, nil
}

func shiftLines(n *yaml.Node, by int) {
	n.Line += by
	for _, below := range n.Content {
		shiftLines(below, by)
	}
}

var (
	yamlMessage  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	slashComment = regexp.MustCompile(`(^|\s)//`)
)

// syntaxError gives the line at fault. The parser names none, or the one where the
// enclosing block starts, so this finds the shortest start of the text that fails alike.
func syntaxError(text string, firstLine int, err error) error {
	const worthSearching = 256 << 10
	m := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	lines := strings.SplitAfter(text, "\n")
	if len(text) <= worthSearching {
		line = 1 + sort.Search(len(lines)-1, func(i int) bool {
			_, other := readYAML(strings.Join(lines[:i+1], ""))
			return other != nil && other.Error() == err.Error()
		})
	}
	line = min(max(line, 1), len(lines))
	at, nearby := firstLine+line-1, strings.Join(lines[max(line-2, 0):line], "")
	switch cause := m[2]; {
	case strings.Contains(cause, "exceeded max depth"):
		return tooDeep(at)
	case strings.HasPrefix(cause, "unknown anchor"): // It quotes what may be a password.
		return errorAt(at, "an alias has no anchor; if the value is text that starts with *, put it in quotes")
	case strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		return errorAt(at, "YAML is indented with spaces, and this line has a tab")
	case strings.Contains(nearby, "\u00a0"):
		return errorAt(at, "this line or the one before has a no-break space, which YAML does not take for a space")
	case strings.Contains(nearby, "```"):
		return errorAt(at, "a Markdown fence is not part of YAML: remove it")
	case slashComment.MatchString(nearby):
		return errorAt(at, "this line or the one before has a // comment, which neither JSON nor YAML allows")
	default:
		return errorAt(at, "this is not valid YAML or JSON: %s", cause)
	}
}

func tooDeep(line int) error {
	return errorAt(line, "the nesting is deeper than the limit of %d levels", maxDepth)
}

var errNotJSON = errors.New("not JSON")

// jsonReader reads JSON into YAML's nodes. The YAML parser itself would refuse or
// alter some of it: surrogate pairs, long keys, and tabs and breaks in some places.
type jsonReader struct {
	*json.Decoder
	text         string
	offset, line int
}

// readJSON reads one value or several in a row.
func readJSON(text string, firstLine int) ([]document, error) {
	r := jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: firstLine}
	r.UseNumber()
	var documents []document
	for strings.TrimSpace(text[r.InputOffset():]) != "" {
		start := r.InputOffset()
		root, err := r.node(0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document{root: root, source: strings.TrimSpace(text[start:r.InputOffset()]) + "\n", isJSON: true})
	}
	return documents, nil
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	token, err := r.Token()
	if err != nil {
		return nil, errNotJSON
	}
	end := int(r.InputOffset())
	r.line, r.offset = r.line+strings.Count(r.text[r.offset:end], "\n"), end
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case string:
		n.Value, n.Style = token, yaml.DoubleQuotedStyle
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Value = strconv.FormatBool(token)
	case nil:
		n.Value = "null"
	case json.Delim:
		if depth >= maxDepth {
			return nil, tooDeep(r.line)
		}
		if n.Kind = yaml.MappingNode; token == '[' {
			n.Kind = yaml.SequenceNode
		}
		for r.More() {
			below, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, below)
		}
		if _, err := r.Token(); err != nil {
			return nil, errNotJSON
		}
	}
	return n, nil
}
