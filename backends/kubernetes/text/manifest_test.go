package text

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const (
	head  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	clean = head + "data:\n  one: |\n    x/é😀\n  two: |\n    x/é😀\n"

	widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\n"
	secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n"
)

func mustParse(t testing.TB, text string) map[string]any {
	t.Helper()
	content, err := Parse(text)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	return content
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const asJSON = "\t{\n\t\"apiVersion\":\t\"v1\",\n\t\"kind\": \"ConfigMap\",\n\t\"metadata\": {\"name\": \"a\"},\n" +
		"\t\"data\": {\n\t\t\"one\": \"x\\/\\u00e9\\ud83d\\ude00\\n\",\n\t\t\"two\": \"x/é😀\\n\"\n\t}\n}\n"
	want := mustParse(t, clean)
	for name, text := range map[string]string{
		"BOM":               byteOrderMark + clean,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"separators":        "---\n--- # Empty.\n" + clean + "---\n# The end.\n---",
		"directive and end": "%YAML 1.2\n---\n" + clean + "...\n",
		"null document":     clean + "---\nnull\n",
		"comments":          "# Top.\n" + strings.ReplaceAll(clean, "name: a", "name: a # Why."),
		"indented":          "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"anchors":           head + "data:\n  one: &text |\n    x/é😀\n  two: *text\n",
		"merges":            head + "data:\n  <<: [{one: \"x/é😀\\n\"}, {one: no, two: lost}]\n  two: |\n    x/é😀\n",
		"nulls":             clean + "binaryData:\nimmutable: ~\n",
		"JSON with tabs":    asJSON,
		"JSON on Windows":   byteOrderMark + strings.ReplaceAll(asJSON, "\n", "\r\n"),
		"JSON, separated":   "---\n" + asJSON + "---\n",
		"kubectl get": strings.Replace(clean, "  name: a\n", `  name: a
  uid: 0b7e6a52
  resourceVersion: "7"
  creationTimestamp: 2026-01-01T00:00:00Z
  managedFields: [{manager: kubectl, fieldsV1: {"f:data": {}}}]
  labels: {terraform-provider-ensure/claim: abc, terraform-provider-ensure/owner: shop}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
status: {phase: Active}
`, 1),
	} {
		if err := Validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

// The oracle is the library with which kubectl reads YAML.
func TestScalarsMeanWhatTheyMeanToKubectl(t *testing.T) {
	for _, scalar := range strings.Fields(`yes No ON off y N true False yEs "yes" 'on' 0644 0o644 08 0x1F 0b11 1_000 +1 -0
		1.0 1.10 .5 1e3 1E-2 1e 9223372036854775807 18446744073709551615 12:30 1:2:3 2026-01-01 2026-01-01T10:00:00Z 500m 1Gi = << ~x`) {
		text := widget + "spec: {value: " + scalar + " }\n"
		converted, err := utilyaml.ToJSON([]byte(text))
		var want map[string]any
		if err = errors.Join(err, utiljson.Unmarshal(converted, &want)); err != nil {
			t.Fatalf("%s: %v", scalar, err)
		}
		if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", scalar, got["spec"], want["spec"])
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"# Nothing.\n":                                           "the text holds no object",
		"deployment.yaml":                                        "line 1: this is a string, not an object",
		"kind: A\nmetadata: {name: a}":                           "line 1: apiVersion is missing",
		"\n\napiVersion: v1\nKind: A":                            "line 3: kind is missing",
		"apiVersion: v1\nkind: A\nmetadata: {}":                  "line 3: metadata.name is missing",
		"apiVersion: v1\nkind: A\nmetadata:\n  generateName: a-": "line 4: metadata.name is missing, and generateName",
		"apiVersion: apps\nkind: A\nmetadata: {name: a}":         `line 1: "apps" is not an API version`,
		"apiVersion: v1\nkind: A\nmetadata:\n  name: 7":          "line 4: metadata.name is a number where a string is needed",
		"apiVersion: v1\nkind: A\nmetadata:\n  name: a/b":        `line 4: "a/b" is not a valid name`,
		"{\"kind\": \"A\",\n\"kind\": \"B\"}":                    `line 2: this key is a duplicate of the one on line 1`,

		head + "  namespace: no":                    "line 5: metadata.namespace is a boolean",
		head + "  namespace: A_B":                   `line 5: "A_B" is not a valid namespace`,
		"---\n" + head + "data:\n  k: a\n  'k': b":  `line 8: this key is a duplicate of the one on line 7`,
		head + "data:\n  on: a":                     "line 6: YAML reads this key as a boolean",
		head + "data:\n  1.10: a":                   "line 6: YAML reads this key as",
		head + "data:\n  a.b: 1.10":                 "line 6: a value in data is a number where a string is needed: put it in quotes",
		head + "data:\n  k: #fff":                   "line 6: a key in data has only a comment",
		head + "  labels:\n    k: null":             "line 6: a value in metadata.labels is null",
		`{"a": 1e999}`:                              "line 1: JSON has no such value",
		head + "data:\n  k: ~":                      `line 6: a value in data is null where a string is needed: write ""`,
		head + "data:\n  k: {{ .Values.k }}":        "line 6: a key is a mapping",
		head + `data: {"k": 1}`:                     "line 5: data.k is a number",
		head + "data:\n  ~: a":                      "line 6: YAML reads this key as",
		widget + "spec: !!binary /w==":              "line 5: JSON has no such value",
		`{"a": "\ud83d\ude00", "a": 1}`:             "line 1: this key is a duplicate",
		head + "immutable: 'true'":                  "line 5: immutable is a string where a boolean is needed",
		head + "  labels: {k: }":                    "line 5: a key in metadata.labels has no value",
		"apiVersion:\u00a0v1\nkind: A":              "line 2: the text near this line is not valid YAML",
		"// Why.\n{\n\"kind\": \"A\"}":              "// comment",
		"```yaml\n" + head:                          "line 1: the document that starts here is not valid YAML",
		"{\n// Why.\n\"kind\": \"A\"}":              "line 2: the text near this line is not valid YAML",
		head + "data:\n\tk: a":                      "line 6: the text near this line is not valid YAML",
		head + "data:\n  a: b\n  c: d\n e: f\nx: y": "line 7: the text near this line is not valid YAML",
		head + "data:\n  a: \"b\n  c: d\n":          "line 6: the text near this line is not valid YAML",
		widget + "  labels: {tier: yes}":            "line 5: a value in metadata.labels is a boolean",
		widget + "spec: .inf":                       "line 5: JSON has no such value",
		widget + "spec: {<<: 1}":                    "line 5: << needs a mapping",
		"{apiVersion: v1, kind: A}\nmetadata: {}\n": "line 1: the text near this line is not valid YAML",
		"apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - env:\n    - name: PORT\n      value: 80": "line 8: " +
			"spec.containers[0].env[0].value is a number",
	} {
		expectError(t, Validate(text), want)
	}
}

func TestSeveralAreNeverCutToTheFirst(t *testing.T) {
	one := Render(mustParse(t, clean))
	for _, text := range []string{
		clean + "---\n" + widget, clean + "...\n" + widget, one + "\n" + one, "[" + one + "]",
		"apiVersion: v1\nkind: List\nitems: [" + one + "]", "apiVersion: v1\nkind: ConfigMapList\nitems: []",
	} {
		if _, err := Parse(text); !errors.Is(err, ErrSeveral) {
			t.Errorf("the error is %v, for:\n%s", err, text)
		}
	}
	mustParse(t, "apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [x]")
}

func TestErrorsQuoteNoValue(t *testing.T) {
	for _, value := range []string{
		"*48151623", "!48151623", "!48151623 x", "&48151623", "48151623", "!!bool 48151623", "!!binary 48151623=", "@48151623", "#48151623", "[48151623]",
		"{48151623: a}", `"48151623\q"`, "48151623: a", "'48151623", "48151623\x01", "a\ndata: {k: 48151623_}",
	} {
		err := Validate(secret + "  password: " + value + "\n")
		if err == nil || strings.Contains(err.Error(), "48151623") || !strings.HasPrefix(err.Error(), fmt.Sprint("line ", 6+strings.Count(value, "\n"))) &&
			!strings.HasPrefix(err.Error(), "line 1: the document that starts here") {
			t.Errorf("%q: the error is %v", value, err)
		}
	}
}

// With no quotes around it, or with too little indentation, part of a value is a key.
func TestErrorsQuoteNoKeyThatMayBeAValue(t *testing.T) {
	for _, entries := range []string{
		"{p: ab,hunter2}", `{p: ab,"hunter2"}`, "{p: ab,hunter2: 1}", "{p: ab,hunter2,hunter2}", "{p: ab,hunter2: [x]}",
		"{p: ab,0x48151623}", "p: |\n  hunter2: 1", "p: |\n  hunter2: ~",
	} {
		err := Validate(secret + "  " + entries + "\n")
		if err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "48151623") || !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%q: the error is %v", entries, err)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) }
	padded := func(size int) string { return widget + "spec: " + strings.Repeat("x", size-len(widget+"spec: ")) }
	mustParse(t, widget+"spec: "+nested(maxDepth))
	mustParse(t, padded(maxObjectBytes))

	bomb := widget + "a0: &a0 {}\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{padded(maxObjectBytes + 1), "the limit for an object is 3 MiB"},
		{widget + "spec: " + nested(maxDepth+1), "line 5: the nesting is deeper than the limit of 200"},
		{widget + "spec: " + nested(500_000), "exceeded max depth"},
		{nested(500_000), "exceeded max depth"},
		{widget + "spec: &self [*self]", "line 5: the nesting is deeper"},
		{widget + "spec: &self {<<: *self}", "line 5: the nesting is deeper"},
		{bomb, "aliases expand to more than the limit of 100000 values"},
		{widget + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a]", "line 6: aliases expand the text past the limit of 3 MiB"},
	} {
		expectError(t, Validate(c.text), c.want)
	}
	_, err := Split(padded(maxObjectBytes+1), "")
	expectError(t, err, "the limit for an object is 3 MiB")
	_, err = Split(strings.Repeat("\n", maxStreamBytes+1), "")
	expectError(t, err, "the limit is 32 MiB")
}

func TestLine(t *testing.T) {
	text := widget + "spec:\n  a: 1\n  a.b: 2\n  items:\n  - name: x\n  - name: z\n    port: 1\n"
	for path, want := range map[string]int{
		"spec.a": 6, "spec.a.b": 7, "spec[a.b]": 7, "spec.items[1].port": 11, `.spec.items[name="z"].port`: 11,
		"spec.items[0].absent": 9, "spec.items[7]": 8, "absent": 0, "": 0,
	} {
		if got := Line(text, path); got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	const commented = "# Kept.\n" + widget + "spec: |\n  ---\n"
	documents, err := Split(byteOrderMark+"---\n"+commented+"---\n# Source: empty.yaml\n---\n"+byteOrderMark+`apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: &meta {name: b}}
- apiVersion: v1
  kind: ConfigMapList
  items:
  - metadata: *meta
    data: {k: "yes"}
---
{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "c"}}
[{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "d"}}]
---
{apiVersion: v1, kind: List}`, "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range documents {
		got = append(got, fmt.Sprintf("%d %s\n%s", d.Line, d.Ref, d.Text))
		if !reflect.DeepEqual(d.Content, mustParse(t, d.Text)) {
			t.Errorf("%s has the content %v", d.Ref, d.Content)
		}
	}
	want := []string{
		"3 Widget.example.com a\n" + commented,
		"15 Namespace b\n{apiVersion: v1, kind: Namespace, metadata: {name: b}}\n",
		"19 ConfigMap b\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\ndata: {k: \"yes\"}\n",
		"22 Secret c\n" + `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "c"}}` + "\n",
		"23 Secret d\n" + `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"d"}}`,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}

	for text, want := range map[string]string{
		widget + "---\n" + strings.Replace(widget, "/v1", "/v2", 1) + "  namespace: default": "line 6: Widget.example.com default/a is a duplicate of the object on line 1",
		widget + "---\n" + head + "data: {k: 1}":                                             "line 10: a value in data is a number",
		widget + "spec: &a 1\n---\n" + head + "data: *a":                                     "line 7: the document that starts here is not valid YAML or JSON: an alias has no anchor",
		"apiVersion: v1\nkind: List\nitems:\n- kind: A":                                      "line 4: apiVersion is missing",
		"apiVersion: v1\nkind: List\nitems: {}":                                              "line 3: items is a mapping where a list is needed",
	} {
		_, err := Split(text, "")
		expectError(t, err, want)
	}
}

func TestSplitFindsDuplicatesInTheGivenNamespace(t *testing.T) {
	text := head + "---\n" + head + "  namespace: shop\n"
	if _, err := Split(text, "other"); err != nil {
		t.Error(err)
	}
	_, err := Split(text, "shop")
	expectError(t, err, "line 6: ConfigMap shop/a is a duplicate of the object on line 1")
}

// The time for one document must not grow with their number.
func BenchmarkSplit(b *testing.B) {
	for format, document := range map[string]string{
		"YAML": "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: n%d\ndata:\n  key: value\n",
		"JSON": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "n%d"}, "data": {"key": "value"}}` + "\n",
	} {
		for _, count := range []int{1000, 10_000} {
			var text strings.Builder
			for i := range count {
				fmt.Fprintf(&text, document, i)
			}
			b.Run(fmt.Sprint(format, "/", count), func(b *testing.B) {
				for b.Loop() {
					if _, err := Split(text.String(), ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// FuzzText requires that no text crashes a reader, that what Split gives is a
// manifest, and that any manifest can be revised into any other.
func FuzzText(f *testing.F) {
	for _, text := range []string{clean, styled, anchored, `[{"apiVersion":"v1","kind":"A","metadata":{"name":"a"},"b":[1,{}]}]`} {
		f.Add(text, styled)
		f.Add(anchored, text)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		documents, _ := Split(a, "")
		for _, d := range documents {
			if err := Validate(d.Text); err != nil {
				t.Errorf("%v, in the document:\n%s", err, d.Text)
			}
		}
		if want, err := Parse(b); err == nil {
			if got := mustParse(t, Revise(a, want)); Render(got) != Render(want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}
