package text

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
)

// document is one document of a text, or one item of a list.
type document struct {
	value  any        // From kubectl's decoder, without the fields that are null.
	root   *yaml.Node // The same as nodes, for their lines in the whole text.
	source string     // Empty if the document has no text of its own.
	isJSON bool
}

// readDocuments returns the documents that are not empty. As for kubectl, each
// stands alone: an alias cannot reach into another.
func readDocuments(text string, limits *expander) ([]document, error) {
	var documents []document
	for line, rest := range sections(normalize(text)) {
		// A section is one YAML document, or any number of JSON values.
		for strings.TrimSpace(rest) != "" {
			d, length, err := readDocument(rest, line, limits)
			if err != nil {
				return nil, err
			}
			if d.value != nil {
				documents = append(documents, d)
			}
			line, rest = line+strings.Count(rest[:length], "\n"), rest[length:]
		}
	}
	return documents, nil
}

// readDocument reads the first document of a text, and says how long it is.
func readDocument(text string, line int, limits *expander) (d document, length int, err error) {
	// Some JSON is not valid YAML, so syntaxErr counts only if the text is not JSON.
	written, syntaxErr := parseNodes(text)
	if errors.Is(syntaxErr, io.EOF) {
		return d, len(text), nil
	}
	input := text
	if written != nil {
		d.root, err = limits.expandAt(written, line)
		if err != nil {
			return d, 0, err
		}
		if needsRewriting(text, written) {
			input = encode(simplified(d.root), defaultLayout)
		}
	}

	raw, decodeErr := toJSON(input)
	start := len(text) - len(strings.TrimLeft(text, " \t\n"))
	d.source, length = text, len(text)
	switch {
	case len(raw) > 0 && strings.HasPrefix(text[start:], string(raw)) && strings.ContainsAny(text[start:start+1], "{["):
		d.isJSON, d.source, length = true, string(raw)+"\n", start+len(raw)
	case syntaxErr != nil:
		return d, 0, syntaxError(text, line, syntaxErr)
	case decodeErr != nil: // It may quote a value.
		return d, 0, unreadable(d.root)
	case len(raw) == 0:
		return d, length, nil
	}
	line += strings.Count(text[:start], "\n")
	duplicates, err := kjson.UnmarshalStrict(raw, &d.value, kjson.DisallowDuplicateFields)
	if err != nil || len(duplicates) > 0 {
		return d, 0, errorAt(line, "this JSON has a duplicate key, or a number that is too large")
	}
	if d.root == nil {
		d.root, err = limits.expandAt(nodeFor(d.value), line)
	}
	if err == nil {
		err = checkUnchanged(d.root, d.value)
	}
	d.value = withoutNulls(d.value)
	return d, length, err
}

// toJSON converts the first document of a text as kubectl does. JSON stays as it is.
func toJSON(text string) (raw json.RawMessage, err error) {
	// kubectl reads no bare list, so its decoder tries JSON only after an object.
	values := 1
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		text, values = "{}\n"+text, 2
	}
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for range values {
		raw = nil
		err = decoder.Decode(&raw)
	}
	return raw, err
}

// needsRewriting reports whether kubectl's decoder must get the expanded document,
// not the text. It has its own limit on aliases, lets << replace the keys before it,
// reformats a tagged time, adds a newline to a last block of text that has none, and
// refuses some lines that start with ---. JSON has none of these.
func needsRewriting(text string, written *yaml.Node) bool {
	for n := range descendants(written) {
		isBlock := n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
		if n.Kind == yaml.AliasNode || n.Tag == "!!merge" || n.Style&yaml.TaggedStyle != 0 || isBlock && !strings.HasSuffix(text, "\n") {
			return true
		}
	}
	return strings.HasPrefix(text, "---") || written.Style != yaml.FlowStyle && strings.Contains(text, "\n---")
}

// simplified returns the same values with no comments, and with quotes around every
// string that was not written plain.
func simplified(n *yaml.Node) *yaml.Node {
	result := &yaml.Node{Kind: n.Kind, Value: n.Value}
	switch tagged := n.Style&yaml.TaggedStyle != 0; {
	case n.Kind != yaml.ScalarNode:
	case tagged && n.Tag != "!!str" && n.Tag != "!!timestamp":
		result.Tag, result.Style = n.Tag, yaml.TaggedStyle|yaml.DoubleQuotedStyle
	case n.Style != 0 || n.Tag == "!!merge" || strings.Contains(n.Value, "\n"):
		result.Style = yaml.DoubleQuotedStyle
	}
	for _, below := range n.Content {
		result.Content = append(result.Content, simplified(below))
	}
	return result
}

// unreadable finds the scalar that kubectl's decoder refused.
func unreadable(root *yaml.Node) error {
	for n := range descendants(root) {
		if n.Kind != yaml.ScalarNode || n.Tag == "!!str" {
			continue
		}
		if _, err := toJSON(encode(simplified(n), defaultLayout)); err != nil {
			return errorAt(n.Line, "JSON has no such number, or the value does not match its tag; if it is text, put it in quotes")
		}
	}
	for n := range descendants(root) {
		for key := range entries(n) {
			if key.Tag != "!!str" {
				return ambiguousKey(key)
			}
		}
	}
	return errorAt(root.Line, "this is not valid YAML or JSON")
}

func ambiguousKey(key *yaml.Node) error {
	return errorAt(key.Line, "YAML reads this key as a boolean, a number or null, not as it is written: put it in quotes")
}

// checkUnchanged refuses what the decoder changes without saying so: the key on
// becomes "true", and bytes that are not text are replaced.
func checkUnchanged(n *yaml.Node, value any) error {
	switch v := value.(type) {
	case string:
		if n.Tag == "!!binary" && strings.ContainsRune(v, utf8.RuneError) {
			return errorAt(n.Line, "a !!binary value is not UTF-8 text; to keep it as base64, remove the tag")
		}
	case []any:
		for i := range min(len(v), len(n.Content)) {
			if err := checkUnchanged(n.Content[i], v[i]); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, below := range entries(n) {
			field, found := v[key.Value]
			if !found && key.Style != yaml.DoubleQuotedStyle {
				return ambiguousKey(key)
			}
			if err := checkUnchanged(below, field); err != nil {
				return err
			}
		}
	}
	return nil
}

// withoutNulls drops the fields that are null, which declare nothing. It also makes
// 1.0 the integer 1 in JSON, as it is in YAML.
func withoutNulls(value any) any {
	switch v := value.(type) {
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int64(v)
		}
	case []any:
		for i, item := range v {
			v[i] = withoutNulls(item)
		}
	case map[string]any:
		for name, field := range v {
			v[name] = withoutNulls(field)
			if field == nil {
				delete(v, name)
			}
		}
	}
	return value
}
