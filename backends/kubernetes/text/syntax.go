package text

import (
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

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

// parseNodes returns the first value of a text as nodes, which know their lines.
// If something follows that value, it returns an error too.
func parseNodes(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); err != nil {
		return nil, err
	}
	root := first.Content[0]
	root.HeadComment = strings.TrimSpace(first.HeadComment + "\n" + root.HeadComment)
	switch err := decoder.Decode(&second); {
	case errors.Is(err, io.EOF):
		return root, nil
	case err == nil:
		return root, errors.New("did not find expected <document start>")
	default:
		return root, err
	}
}

// descendants yields a node and all that is inside it.
func descendants(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) { visit(n, yield) }
}

func visit(n *yaml.Node, yield func(*yaml.Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Content, func(below *yaml.Node) bool { return !visit(below, yield) })
}

var (
	yamlMessage  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	slashComment = regexp.MustCompile(`(^|\s)//`)
)

// syntaxError gives the line at fault. The parser names none, or the one where the
// enclosing block starts, so this finds the shortest start of the text that fails in the same way.
func syntaxError(text string, firstLine int, err error) error {
	const worthSearching = 256 << 10
	m := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	lines := strings.SplitAfter(text, "\n")
	if len(text) <= worthSearching {
		line = 1 + sort.Search(len(lines)-1, func(i int) bool {
			_, other := parseNodes(strings.Join(lines[:i+1], ""))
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
		return errorAt(at, "this line is indented with a tab: use spaces")
	case strings.Contains(nearby, "\u00a0"):
		return errorAt(at, "this line or the one before has a no-break space: use a normal space")
	case strings.Contains(nearby, "```"):
		return errorAt(at, "a Markdown fence is not part of YAML: remove it")
	case strings.HasPrefix(text, "//"):
		return errorAt(firstLine, "JSON and YAML do not allow a // comment: remove it")
	case slashComment.MatchString(nearby):
		return errorAt(at, "this line or the one before has a // comment, which JSON and YAML do not allow: remove it")
	default:
		return errorAt(at, "this is not valid YAML or JSON: %s", cause)
	}
}
