package text

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const styled = `# The widget.
apiVersion: example.com/v1
kind: Widget
metadata:
  name: a
  uid: left-alone
spec:
  size: 1 # Why.
  é: 'quoted'
  flow: {a: x, b: [p, q]}
  script: |
    first
    second
  # The items.
  items:
  - name: one
    value: "1"
  - name: two
    value: "2"
  - name: three
  last: true
status:
  phase: Active
`

const anchored = widget + `spec:
  base: &base {a: x, b: z} # Shared.
  copy: *base
  merged:
    <<: *base
    c: w
`

// Each case is an edit to the text. Revising the text to what the edited one
// declares must give the edited one, byte for byte.
func TestReviseTouchesOnlyWhatChanged(t *testing.T) {
	for name, edit := range map[string][]string{
		"nothing":            {},
		"a number":           {"size: 1", "size: 20"},
		"a quoted string":    {"'quoted'", "'it''s'"},
		"an old boolean":     {"name: one", `name: "no"`},
		"a type":             {"last: true", `last: "true"`},
		"inside brackets":    {"a: x", `a: 'x,z'`, "[p, q]", "[q, p]"},
		"a key in brackets":  {"a: x, ", ""},
		"a block of text":    {"    second\n", "    other\n    third\n"},
		"a scalar to a list": {"last: true", "last:\n  - 1"},
		"a key goes":         {"  size: 1 # Why.\n", ""},
		"a block goes":       {"  script: |\n    first\n    second\n", ""},
		"a key comes":        {"  last: true\n", "  last: true\n  more: 1\n"},
		"an item goes":       {"  - name: one\n    value: \"1\"\n", "", `"2"`, `"3"`},
		"an item comes":      {"  - name: two\n", "  - name: new\n  - name: two\n"},
		"an item is first":   {"  - name: one\n", "  - name: new\n  - name: one\n"},
		"an item's first":    {"- name: two\n    value", "- value"},
	} {
		for _, save := range []func(string) string{
			func(text string) string { return text },
			strings.NewReplacer("\n", "\r\n").Replace,
			strings.NewReplacer("\n  - ", "\n    - ", "\n    value", "\n      value").Replace,
			strings.NewReplacer("\n  - ", "\n        - ", "\n    value", "\n          value", "\n    ", "\n        ", "\n  ", "\n    ").Replace,
		} {
			want := save(strings.NewReplacer(edit...).Replace(styled))
			if got := Revise(save(styled), mustParse(t, want)); got != want {
				t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
			}
		}
	}
}

func TestReviseExpandsAliases(t *testing.T) {
	const want = widget + "spec:\n  base: {a: other, b: z} # Shared.\n  copy: {a: x, b: z} # Shared.\n  merged:\n    c: w\n    a: x\n    b: z\n"
	if got := Revise(anchored, mustParse(t, want)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestReviseKeepsJSON(t *testing.T) {
	const text = `{"apiVersion":"v1","data":{"k":"a"},"kind":"ConfigMap","metadata":{"name":"a","uid":"u"}}`
	want := strings.Replace(text, `"k":"a"`, `"k":"b"`, 1)
	if got := Revise(text, mustParse(t, want)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

var awkwardStrings = []string{"", " ", "a", "no", "~", "0644", "1e3", "<<", "- a", "a: b", "#", "\n", " a\nb", "a\n\n", "\ta\n", "---", "\u0085", "\r", "2026-01-01"}

// mutated returns a value with some of its parts changed, added or removed.
func mutated(t *rapid.T, value any) any {
	word := rapid.SampledFrom(awkwardStrings)
	if rapid.IntRange(0, 5).Draw(t, "replace") == 5 {
		return rapid.SampledFrom([]any{
			word.Draw(t, "text"), int64(7), 0.5, false, []any{}, map[string]any{}, []any{nil, map[string]any{word.Draw(t, "key"): word.Draw(t, "value")}},
		}).Draw(t, "other")
	}
	keep := func() bool { return rapid.IntRange(0, 5).Draw(t, "drop") < 5 }
	switch v := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if keep() {
				fields[name] = mutated(t, v[name])
			}
		}
		return fields
	case []any:
		items := []any{}
		for _, item := range v {
			for range rapid.IntRange(0, 2).Draw(t, "copies") {
				items = append(items, mutated(t, item))
			}
		}
		return items
	}
	return value
}

func TestRevisedTextDeclaresTheContent(t *testing.T) {
	drifts := rapid.Custom(func(r *rapid.T) drifted {
		text := rapid.SampledFrom([]string{styled, anchored}).Draw(r, "text")
		content := maps.Clone(mustParse(t, text))
		content["spec"] = mutated(r, content["spec"])
		return drifted{text, content}
	})
	for seed := range 200 {
		d := drifts.Example(seed)
		revised := Revise(d.text, d.content)
		if got := mustParse(t, revised); !reflect.DeepEqual(got, d.content) {
			t.Fatalf("seed %d: got %#v, want %#v, from:\n%s", seed, got, d.content, revised)
		}
	}
}

type drifted struct {
	text    string
	content map[string]any
}
