package object

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxPathLength = 4096

// Path picks a part of an object, with the API's field names:
//
//	spec.template.spec.containers[name=app].image
//	spec.ports[port=53,protocol=UDP]
//	spec.template.spec.containers[0].args
//	metadata.annotations["example.com/token"]
type Path struct {
	text  string
	steps []Step
}

// Step is a field, an item by its fields, or else an item by its position.
type Step struct {
	IsField bool
	Field   string
	Match   map[string]string
	Index   int
}

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	fieldPattern  = regexp.MustCompile(`^(?:\.([^.\[\]"\s]+)|\[(` + quoted + `)\])`)
	indexPattern  = regexp.MustCompile(`^\[([0-9]{1,9})\]`)
	clausePattern = regexp.MustCompile(`^[\[,]([A-Za-z0-9_-]+)=(` + quoted + `|[^,\[\]"]+)`)
	plainWord     = regexp.MustCompile(`^[A-Za-z0-9_/-]+$`)
)

// ParsePath reads a [Path].
func ParsePath(text string) (Path, error) { return parsePath(text, `["`) }

// ParseInnerPath reads a [Path] in a value that may be a list, so it may start with an item.
func ParseInnerPath(text string) (Path, error) { return parsePath(text, "[") }

// parsePath takes a path to start with a field's name, unless it starts with a bracket.
func parsePath(text, bracket string) (Path, error) {
	if len(text) > maxPathLength {
		return Path{}, fmt.Errorf("the path is longer than the limit of %d bytes", maxPathLength)
	}
	p := Path{text: text}
	rest := text
	if !strings.HasPrefix(text, bracket) {
		rest = "." + text
	}
	for rest != "" {
		s, after, err := parseStep(rest)
		if err != nil {
			return Path{}, fmt.Errorf(`cannot read the path %q from character %d: expected a form such as `+
				`spec.containers[name=app].image or data["tls.key"]`, text, max(1, len(text)-len(rest)+1))
		}
		p.steps, rest = append(p.steps, s), after
	}
	return p, nil
}

func parseStep(text string) (s Step, rest string, err error) {
	if m := fieldPattern.FindStringSubmatch(text); m != nil {
		s.IsField = true
		s.Field, err = unquote(m[1] + m[2])
		return s, text[len(m[0]):], err
	}
	if m := indexPattern.FindStringSubmatch(text); m != nil {
		s.Index, err = strconv.Atoi(m[1])
		return s, text[len(m[0]):], err
	}
	s.Match = map[string]string{}
	for opening := "["; strings.HasPrefix(text, opening); opening = "," {
		m := clausePattern.FindStringSubmatch(text)
		if m == nil {
			break
		}
		if s.Match[m[1]], err = unquote(m[2]); err != nil {
			return s, "", err
		}
		text = text[len(m[0]):]
	}
	rest, closed := strings.CutPrefix(text, "]")
	if !closed || len(s.Match) == 0 {
		return s, "", errors.New("not a step")
	}
	return s, rest, nil
}

func unquote(text string) (string, error) {
	if strings.HasPrefix(text, `"`) {
		return strconv.Unquote(text)
	}
	return text, nil
}

func quoteIfNeeded(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// FieldStep writes a field name as a step of a path.
func FieldStep(name string) string {
	if plainWord.MatchString(name) {
		return "." + name
	}
	return "[" + strconv.Quote(name) + "]"
}

// Steps returns a copy of a path's steps.
func Steps(p Path) []Step { return slices.Clone(p.steps) }

// String returns the path as it was written.
func (p Path) String() string { return p.text }

// SamePaths reports whether two lists of paths are written alike.
func SamePaths(a, b []Path) bool {
	return slices.EqualFunc(a, b, func(x, y Path) bool { return x.text == y.text })
}

// Pick returns the position of the item that s names in a list, or -1.
func (s Step) Pick(items []any) int {
	if s.Match == nil {
		if s.IsField || s.Index >= len(items) {
			return -1
		}
		return s.Index
	}
	return slices.IndexFunc(items, s.Matches)
}

// Matches reports whether an item has the fields that s asks for. A port that gives
// no protocol counts as TCP.
func (s Step) Matches(item any) bool {
	fields, _ := item.(map[string]any)
	for name, want := range s.Match {
		got := fields[name]
		if name == "protocol" && IsZero(got) {
			got = "TCP"
		}
		if got == nil || fmt.Sprint(got) != want {
			return false
		}
	}
	return s.Match != nil
}

// Follow returns what s names within value, or nil.
func (s Step) Follow(value any) any {
	switch v := value.(type) {
	case map[string]any:
		if s.IsField {
			return v[s.Field]
		}
	case []any:
		if i := s.Pick(v); i >= 0 {
			return v[i]
		}
	case Unknown:
		return v
	}
	return nil
}

// In returns the value at the path, or nil.
func (p Path) In(content map[string]any) any { return Follow(content, p.steps) }

// Set replaces the value of a field that exists.
func (p Path) Set(content map[string]any, value any) {
	last := p.steps[len(p.steps)-1]
	switch parent := Follow(content, p.steps[:len(p.steps)-1]).(type) {
	case map[string]any:
		parent[last.Field] = value
	case []any:
		parent[last.Pick(parent)] = value
	}
}

// Follow returns the value at the end of some steps, or nil.
func Follow(value any, steps []Step) any {
	for _, s := range steps {
		value = s.Follow(value)
	}
	return value
}

// Without returns a copy of a value without all that the steps pick, and whether there
// was any. It needs at least one step, and picks items only by their fields.
func Without(value any, steps []Step) (rest any, removed bool) {
	s, isLast := steps[0], len(steps) == 1
	switch v := value.(type) {
	case map[string]any:
		if s.Follow(v) == nil {
			return v, false
		}
		v = maps.Clone(v)
		if isLast {
			delete(v, s.Field)
			return v, true
		}
		v[s.Field], removed = Without(v[s.Field], steps[1:])
		return v, removed
	case []any:
		items := []any{}
		for _, item := range v {
			changed := s.Matches(item)
			if changed && !isLast {
				item, changed = Without(item, steps[1:])
			}
			if !changed || !isLast {
				items = append(items, item)
			}
			removed = removed || changed
		}
		return items, removed
	}
	return value, false
}

// ItemName is "[name=app]" for a keyed item, and `[="a"]` for a set's member.
func ItemName(key map[string]any, item any) string {
	if key == nil {
		text, _ := json.Marshal(item)
		return "[=" + string(text) + "]"
	}
	parts := make([]string, 0, len(key))
	for _, name := range slices.Sorted(maps.Keys(key)) {
		parts = append(parts, name+"="+quoteIfNeeded(fmt.Sprint(key[name])))
	}
	return "[" + strings.Join(parts, ",") + "]"
}
