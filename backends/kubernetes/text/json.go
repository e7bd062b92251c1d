package text

import (
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// firstJSON reads the JSON object or list that starts a text, if one does, and says
// where it ends. A YAML parser would refuse some JSON, and change some of its strings.
func firstJSON(text string) (d document, end int) {
	var raw json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&raw) != nil || raw[0] != '{' && raw[0] != '[' {
		return document{}, 0
	}
	end = int(decoder.InputOffset())
	tokens := json.NewDecoder(strings.NewReader(text[:end]))
	tokens.UseNumber()
	line, counted := 1, int64(0)
	var next func() *yaml.Node
	next = func() *yaml.Node {
		token, _ := tokens.Token() // The text is valid.
		line, counted = line+strings.Count(text[counted:tokens.InputOffset()], "\n"), tokens.InputOffset()
		n := jsonNode(token)
		if n.Line = line; n.Kind != yaml.ScalarNode {
			for tokens.More() {
				n.Content = append(n.Content, next())
			}
			_, _ = tokens.Token() // The closing bracket.
		}
		return n
	}
	return document{root: next(), source: string(raw) + "\n", isJSON: true}, end
}

// jsonNode returns the node that a token starts.
func jsonNode(token json.Token) *yaml.Node {
	switch v := token.(type) {
	case json.Delim:
		if v == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: v}
	case json.Number: // The tag keeps one that is too large from passing as text.
		n := &yaml.Node{Kind: yaml.ScalarNode, Value: v.String()}
		if n.ShortTag() == "!!str" {
			n.Tag = "!!float"
		}
		return n
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(v)}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
}
