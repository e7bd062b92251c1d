package text

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"terraform-provider-ensure/backends/kubernetes/object"
)

var (
	scalars = append(strings.Fields(`yes No ON y N true False yEs "yes" 'on' 0644 0o644 08 0x1F 0b11 1_000 +1 -0 1.0 1.10 .5 1e3 1E-2 1e
		9223372036854775807 18446744073709551615 1e30 12:30 2026-01-01 2026-01-01T10:00:00Z 500m = << ~ null "" é😀 "a\tb\u0085" '#'`),
		"", "two words", "!!str 1", "!!float 1", "!!int '7'", "!!bool yes", "!!binary aGk=", "!!null ~")
	blockScalars = []string{"|\n@x", "|-\n@x", "|+\n@x\n", "|\n@x\n@  y\n@", ">\n@x\n@y\n\n@z", ">+\n@x\n@  y", "|\n@---\n@# x", "x\n@y\n\n@z"}
	keys         = []string{"a", "b", "c", "1", "1.5", "true", `"on"`, "'no'", "---x", "a.b/c"}
)

// writer makes random YAML that means the same to kubectl.
type writer struct {
	*rand.Rand
	anchors int  // Each is on a mapping.
	plain   bool // No anchors, merges or tags.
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
	if w.IntN(3) == 0 && !w.plain { // It comes first, so that the own keys win for kubectl too.
		fields = append(fields, "<<: ["+w.mapping(0, "")+", "+w.mapping(0, "")+"]")
	}
	for _, k := range w.Perm(len(keys))[:1+w.IntN(4)] {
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

// The oracle is the library with which kubectl reads YAML.
func TestYAMLMeansWhatItMeansToKubectl(t *testing.T) {
	for seed := range uint64(1000) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 0)), plain: seed%2 == 0}
		text := w.pick([]string{"", "---\n", "--- !!map\n"}) + widget + "spec: " + w.mapping(2, "  ") + w.pick([]string{"", "\n", "\n---x: 1\n"})
		converted, err := utilyaml.ToJSON([]byte(text))
		var want map[string]any
		if err = errors.Join(err, utiljson.Unmarshal(converted, &want)); err != nil {
			t.Fatalf("seed %d: %v, in:\n%s", seed, err, text)
		}
		dropNulls(want)
		if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %#v, want %#v, from:\n%s", seed, got, want, text)
		}
	}
}

func dropNulls(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			dropNulls(item)
		}
	case map[string]any:
		for name, field := range v {
			if dropNulls(field); field == nil {
				delete(v, name)
			}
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

// kubectl lets the later one win.
func TestAnOwnKeyWinsOverAMergedOne(t *testing.T) {
	if got := mustParse(t, widget+"spec: {a: own, <<: {a: merged, b: merged}}")["spec"]; !reflect.DeepEqual(got, map[string]any{"a": "own", "b": "merged"}) {
		t.Errorf("got %q", got)
	}
}

// Charts write these, and their users cannot edit them.
func TestWhatChartsWrite(t *testing.T) {
	const job = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\nspec:\n  template:\n    metadata:\n      annotations:\n"
	for written, meant := range map[string]string{
		head + "  labels:\n    app: web\n    tier: x\n    'app': \"web\"\n":                         head + "  labels: {app: web, tier: x}",
		head + "data: {a: b, c: d}\ndata:\n  c: d\n  a: b\n":                                        head + "data: {a: b, c: d}",
		`{"apiVersion": "v1", "kind": "ConfigMap", "kind": "ConfigMap", "metadata": {"name": "a"}}`: head,
		widget + "  labels:\n    tier:\n  annotations:\n    note: # None.\n":                        widget + `  labels: {tier: ""}` + "\n" + `  annotations: {note: ""}`,
		job + "        note:\n":          job + `        note: ""`,
		secret + "  a: b\ndata:\n  c:\n": secret + "  a: b\n" + `data: {c: ""}`,
		// Only the server knows what such a map of a custom resource is.
		widget + "spec:\n  labels:\n    tier:\n": widget + "spec: {labels: {}}",
	} {
		want := mustParse(t, meant)
		documents, err := Split(written, "")
		if err != nil || !reflect.DeepEqual(documents[0].Content, want) || !reflect.DeepEqual(mustParse(t, written), want) {
			t.Errorf("got %v and %v, want %v, from:\n%s", documents, err, want, written)
		}
	}
}

// A state has masks in place of a Secret's values, which are not base64.
func TestAnEmptyValueIsReadAfterAMistakeToo(t *testing.T) {
	content := mustParse(t, "apiVersion: v1\nkind: Secret\ndata: {a: (masked)}\nmetadata:\n  name: a\n  labels:\n    tier:\n")
	if got := object.Get(content, "metadata", "labels", "tier"); got != "" {
		t.Errorf("the label is %v", got)
	}
}

func TestReviseKeepsAnEmptyValue(t *testing.T) {
	const text = head + "  annotations:\n    note:\ndata:\n  k: a\n"
	want := strings.Replace(text, "k: a", "k: b", 1)
	if got := Revise(text, mustParse(t, want)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
