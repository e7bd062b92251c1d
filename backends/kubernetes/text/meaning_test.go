package text

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// releasedValue is how the first release read YAML, less its checks. It had its
// own decoder, and texts that it read are in users' states.
func releasedValue(n *yaml.Node) (value any) {
	switch n.Kind {
	case yaml.AliasNode:
		return releasedValue(n.Alias)
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range n.Content {
			items = append(items, releasedValue(item))
		}
		return items
	case yaml.MappingNode:
		return releasedMapping(n)
	}
	tag := n.ShortTag()
	isTrue := slices.Contains(strings.Fields("y Y yes Yes YES on On ON"), n.Value)
	isFalse := slices.Contains(strings.Fields("n N no No NO off Off OFF"), n.Value)
	switch {
	case (isTrue || isFalse) && (n.Style == 0 || tag == "!!bool"):
		return isTrue
	case tag == "!!str", tag == "!!timestamp", tag == "!!merge":
		return n.Value
	}
	_ = n.Decode(&value)
	switch v := value.(type) {
	case int:
		return int64(v)
	case uint64:
		return float64(v)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int64(v)
		}
	}
	return value
}

func releasedMapping(n *yaml.Node) map[string]any {
	fields, own := map[string]any{}, map[string]bool{}
	var merged []any
	for key, below := range entries(n) {
		own[key.Value] = true
		value := releasedValue(below)
		switch sources, several := value.([]any); {
		case key.Tag == "!!merge" && several:
			merged = sources
		case key.Tag == "!!merge":
			merged = []any{value}
		case value != nil:
			fields[key.Value] = value
		}
	}
	for _, source := range merged {
		for name, value := range source.(map[string]any) {
			if !own[name] && fields[name] == nil {
				fields[name] = value
			}
		}
	}
	return fields
}

var (
	scalars = append(strings.Fields(`yes No ON y N true False yEs "yes" 'on' 0644 0o644 08 0x1F 0b11 1_000 +1 -0 1.0 1.10 .5 1e3 1E-2 1e
		9223372036854775807 18446744073709551615 1e30 12:30 2026-01-01 2026-01-01T10:00:00Z 500m = << ~ null "" é😀 "a\tb\u0085" '#'`),
		"", "two words", "!!str 1", "!!float 1", "!!int '7'", "!!bool yes", "!!timestamp 2026-01-01", "!!binary aGk=", "!!null ~")
	blockScalars = []string{"|\n@x", "|-\n@x", "|+\n@x\n", "|\n@x\n@  y\n@", ">\n@x\n@y\n\n@z", ">+\n@x\n@  y", "|\n@---\n@# x", "x\n@y\n\n@z"}
	keys         = []string{"a", "b", "c", "1", "1.5", "true", `"on"`, "'no'", "---x", "a.b/c"}
)

// writer makes random YAML that the first release accepted.
type writer struct {
	*rand.Rand
	anchors int  // Each is on a mapping.
	plain   bool // No anchors, merges or tags, so the decoder gets the text as it is.
}

func (w *writer) pick(from []string) string { return from[w.IntN(len(from))] }

// value writes in flow style if indent is "".
func (w *writer) value(depth int, indent string) string {
	switch n := w.IntN(8); {
	case n == 0 && indent != "":
		return strings.ReplaceAll(w.pick(blockScalars), "@", indent)
	case n == 1 && w.anchors > 0:
		return fmt.Sprintf("*m%d ", w.IntN(w.anchors))
	case n == 2 && depth > 0:
		return "[" + w.mapping(depth-1, "") + ", " + w.value(depth-1, "") + " ]"
	case n == 3 && depth > 0 && indent != "":
		return "\n" + indent + "- " + w.value(depth-1, indent+"  ") + "\n" + indent + "- " + w.value(depth-1, indent+"  ")
	case n <= 5 && depth > 0:
		return w.mapping(depth-1, indent)
	}
	scalar := w.pick(scalars)
	if w.plain && strings.HasPrefix(scalar, "!") {
		return "x"
	}
	return scalar
}

func (w *writer) mapping(depth int, indent string) string {
	below := ""
	if indent != "" {
		below = indent + "  "
	}
	var fields []string
	mergeAt := w.IntN(6)
	for i, k := range w.Perm(len(keys))[:1+w.IntN(4)] {
		if i == mergeAt && !w.plain {
			fields = append(fields, "<<: ["+w.mapping(0, "")+", "+w.mapping(0, "")+"]")
		}
		fields = append(fields, keys[k]+": "+w.value(depth, below))
	}
	text := "\n" + indent + strings.Join(fields, "\n"+indent)
	if indent == "" {
		text = "{" + strings.Join(fields, " , ") + " }"
	}
	if !w.plain && w.IntN(3) == 0 {
		w.anchors++
		return fmt.Sprintf("&m%d %s", w.anchors-1, text)
	}
	return text
}

func TestYAMLMeansWhatItMeantToTheFirstRelease(t *testing.T) {
	for seed := range uint64(1000) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 0)), plain: seed%2 == 0}
		text := w.pick([]string{"", "---\n", "--- !!map\n"}) + widget + "spec: " + w.mapping(2, "  ") + w.pick([]string{"", "\n", "\n---x: 1\n"})
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatalf("seed %d: %v, in:\n%s", seed, err, text)
		}
		if got, want := mustParse(t, text), releasedValue(document.Content[0]); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %#v, want %#v, from:\n%s", seed, got, want, text)
		}
	}
}

// A YAML parser would refuse or change each of these strings.
func TestJSONIsReadAsJSON(t *testing.T) {
	for _, written := range []string{`"\ud83d\ude00"`, "\"a\u0085b\"", "\"\x7f\"", "\"a \u2028 b\"", `"` + strings.Repeat("k", 2000) + `"`} {
		var word string
		if err := json.Unmarshal([]byte(written), &word); err != nil {
			t.Fatal(err)
		}
		object := func(name string) string {
			return fmt.Sprintf(`{"apiVersion":"a.io/v1","kind":"A","metadata":{"name":%q},"spec":{%s:[%[2]s,1.0,null],"b":null}}`, name, written)
		}
		documents, err := Split(object("a")+"\n["+object("b")+"]\n---\n\t["+object("c")+"] ["+object("d")+"]", "")
		if err != nil || len(documents) != 4 {
			t.Fatalf("%.20s: %d documents, and %v", written, len(documents), err)
		}
		for _, d := range documents {
			if want := map[string]any{word: []any{word, int64(1), nil}}; !reflect.DeepEqual(d.Content["spec"], want) {
				t.Errorf("%s: got %#v, want %#v", d.Ref, d.Content["spec"], want)
			}
		}
	}
}

// kubectl adds the newline. Doing so now could change a password in use.
func TestALastBlockWithNoNewlineGetsNone(t *testing.T) {
	if got := mustParse(t, secret+"  password: |\n    x")["stringData"]; !reflect.DeepEqual(got, map[string]any{"password": "x"}) {
		t.Errorf("got %q", got)
	}
}
