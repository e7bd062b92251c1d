package generated

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Comparison is a run of the templates beside one with other secrets. What differs depends
// on a secret. Where the other run has nothing, as when the chart refuses those secrets, a
// value counts as sensitive, and a name only if it shows a secret.
type Comparison struct {
	Objects, Others []Object
	Secrets         []string
}

func (c Comparison) showsSecret(text string) bool {
	return slices.ContainsFunc(c.Secrets, func(s string) bool {
		return slices.ContainsFunc(forms(s), func(form string) bool { return strings.Contains(text, form) })
	})
}

// Sensitive returns, for each object, the fields whose values must be hidden.
func (c Comparison) Sensitive() [][]object.Path {
	paths := make([][]object.Path, len(c.Objects))
	for _, f := range c.withoutNames(differences(c.Objects, c.Others)) {
		paths[f.at] = append(paths[f.at], f.parsed())
	}
	return paths
}

// naming matches the fields that say what an object is, or what it refers to.
var naming = regexp.MustCompile(`\.(name|kind|apiVersion)$|^metadata\.annotations\["helm\.sh/[^"]*"\]$`)

// withoutNames keeps those readable that are sensitive only for lack of a counterpart.
func (c Comparison) withoutNames(fields []field) []field {
	type name struct {
		at   int
		text string
	}
	public := map[name]bool{}
	for _, f := range fields {
		if text, ok := f.value.(string); ok && f.other == nil && naming.MatchString(f.path) && !c.showsSecret(text) {
			public[name{f.at, text}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool {
		text, _ := f.value.(string)
		return f.other == nil && public[name{f.at, text}]
	})
}

// Names returns what depends on a secret, and may show in a path or a message: the name of an
// object or an image, a key of a map, what tells the items of a list apart, and a number.
func (c Comparison) Names() []secret.Name {
	finder := nameFinder{Comparison: c, public: map[string]bool{}}
	for _, o := range c.Others {
		finder.notePublic(o.Content)
	}
	for at, o := range c.Objects {
		if other := counterpart(c.Objects, at, c.Others); !reflect.DeepEqual(o.Content, other) {
			finder.inMap(o.Content, other, kinds.RulesOf(object.RefOf(o.Content)), false)
		}
	}
	return finder.found
}

// nameField matches the fields whose values a message may have.
var nameField = regexp.MustCompile(`^(name|namespace|image)$|[a-z]Name$`)

type nameFinder struct {
	Comparison
	public map[string]bool // Each key and value of the other run.
	found  []secret.Name
}

func (f *nameFinder) notePublic(value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			f.public[key] = true
			f.notePublic(field)
		}
	case []any:
		for _, item := range v {
			f.notePublic(item)
		}
	default:
		f.public[fmt.Sprint(v)] = true
	}
}

func (f *nameFinder) inMap(fields, others map[string]any, rule *kinds.Rule, isItem bool) {
	// A key that depends on a secret has another in its place.
	spare := slices.DeleteFunc(slices.Sorted(maps.Keys(others)), func(key string) bool { return fields[key] != nil })
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		other, shared := others[key]
		if !shared && (rule == kinds.NoRule || rule.HasUserKeys()) {
			var otherKey any
			if len(spare) > 0 {
				otherKey, other, spare = spare[0], others[spare[0]], spare[1:]
			}
			f.note(key, otherKey)
		}
		isName := nameField.MatchString(key) || isItem && (rule == kinds.NoRule || slices.Contains(rule.Keys, key))
		f.in(fields[key], other, rule.Child(key), isName)
	}
}

func (f *nameFinder) in(value, other any, rule *kinds.Rule, isName bool) {
	const shortNumber = 2 // One would be found in too many messages.
	switch v := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		f.inMap(v, others, rule, false)
	case []any:
		for i, item := range v {
			otherItem := object.Step{Index: i}.Follow(other)
			if fields, isMap := item.(map[string]any); isMap {
				others, _ := otherItem.(map[string]any)
				f.inMap(fields, others, rule, true)
			} else {
				f.in(item, otherItem, rule, rule == kinds.NoRule || rule.Set)
			}
		}
	case string:
		if isName {
			f.note(v, other)
		}
	case int64, float64:
		if text := fmt.Sprint(v); isName || len(text) > shortNumber {
			f.note(text, other)
		}
	}
}

func (f *nameFinder) note(text string, other any) {
	const longest = 317 // That of a label's key.
	switch {
	case f.public[text], len(text) > longest, strings.Contains(text, "\n"):
	case other != nil:
		f.found = append(f.found, secret.Name{Text: text, Other: fmt.Sprint(other)})
	case f.showsSecret(text):
		f.found = append(f.found, secret.Name{Text: text})
	}
}
