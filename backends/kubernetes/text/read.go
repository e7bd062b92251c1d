package text

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is one document of a text, or one item of a list.
type document struct {
	root   *yaml.Node // With no aliases or merges, and with its lines in the whole text.
	value  any        // What root means.
	source string     // Empty if the document has no text of its own.
	isJSON bool
}

// readDocuments returns the documents that are not empty. As for kubectl, each
// stands alone: an alias cannot reach into another.
func readDocuments(text string, maxBytes int) (documents []document, err error) {
	e := expander{maxBytes: maxBytes}
	for line, rest := range sections(normalize(text)) {
		// A section is any number of JSON values, or one YAML document.
		for strings.TrimSpace(rest) != "" {
			d, length := firstJSON(rest)
			if !d.isJSON {
				d.source, length = rest, len(rest)
				if d.root, err = parseYAML(rest, line); err != nil {
					return nil, err
				}
			}
			e.firstLine = line
			if d.root, err = e.expand(d.root, 0); err != nil {
				return nil, err
			}
			if d.value = valueOf(d.root); d.value != nil {
				documents = append(documents, d)
			}
			line, rest = line+strings.Count(rest[:length], "\n"), rest[length:]
		}
	}
	return documents, nil
}

const byteOrderMark = "\uFEFF"

// normalize keeps every line where it is. A byte order mark may start any line of
// files that were joined.
func normalize(text string) string {
	text = strings.TrimPrefix(text, byteOrderMark)
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
}

var marker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

// sections yields each part of a text between document markers, with its first line.
func sections(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, end, startLine, line, blank := 0, 0, 1, 1, true
		for current := range strings.Lines(text) {
			if marker.MatchString(current) {
				if !blank && !yield(startLine, text[start:end]) {
					return
				}
				start, startLine, blank = end, line, isBlank(current[3:])
				if blank {
					start, startLine = end+len(current), line+1
				}
			} else if blank {
				blank = isBlank(current) || strings.HasPrefix(current, "%YAML")
			}
			end, line = end+len(current), line+1
		}
		if !blank {
			yield(startLine, text[start:end])
		}
	}
}

// isBlank reports whether a line is empty or a comment.
func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// parseYAML parses a section that starts on a line of the whole text.
func parseYAML(text string, line int) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode}, nil
	} else if err != nil {
		return nil, syntaxError(line, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, syntaxError(line, cmp.Or(err, errors.New("more text follows the object")))
	}
	root := first.Content[0]
	root.HeadComment = strings.TrimSpace(first.HeadComment + "\n" + root.HeadComment)
	return root, nil
}

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxError gives the parser's line, which may be where the enclosing block starts.
func syntaxError(firstLine int, err error) error {
	m := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	cause := m[2] + ". Check the indentation and the quotes, and remove any tab, no-break space, // comment or Markdown fence"
	if strings.HasPrefix(cause, "unknown anchor") { // The only message that quotes the text.
		cause = "an alias has no anchor. If the value is text that starts with *, put it in quotes"
	}
	if line == 0 {
		return errorAt(firstLine, "the document that starts here is not valid YAML or JSON: %s", cause)
	}
	return errorAt(firstLine+line-1, "the text near this line is not valid YAML or JSON: %s", cause)
}
