package text

import (
	"math"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// valueOf returns what an expanded node means, without the fields that are null,
// which declare nothing.
func valueOf(n *yaml.Node) any { return decode(n, false) }

func decode(n *yaml.Node, keepNulls bool) any {
	switch n.Kind {
	case yaml.MappingNode:
		fields := make(map[string]any, len(n.Content)/2)
		for key, below := range entries(n) {
			if value := decode(below, keepNulls); value != nil || keepNulls {
				fields[key.Value] = value
			}
		}
		return fields
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = decode(item, keepNulls)
		}
		return items
	default:
		value, _ := scalarOf(n)
		return value
	}
}

// scalarOf reads a scalar as kubectl does, and reports whether JSON can hold it.
func scalarOf(n *yaml.Node) (value any, ok bool) {
	tag := n.ShortTag()
	// YAML 1.1, which kubectl reads, has more words for true and false.
	if truth, isWord := booleans[n.Value]; isWord && (n.Style == 0 || tag == "!!bool") {
		return truth, true
	}
	if tag == "!!str" || tag == "!!timestamp" || tag == "!!merge" {
		return n.Value, true
	}
	ok = n.Decode(&value) == nil
	switch v := value.(type) {
	case string: // From !!binary.
		return v, utf8.ValidString(v)
	case int:
		return int64(v), ok
	case uint64:
		return float64(v), ok
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int64(v), ok
		}
		return v, !math.IsInf(v, 0) && !math.IsNaN(v)
	}
	return value, ok
}

var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}
