package kubernetes

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxPathLength = 4096

// Path picks a part of an object, in the API's spelling:
//
//	spec.template.spec.containers[name=app].image
//	spec.ports[port=53,protocol=UDP]
//	spec.template.spec.containers[0].args
//	metadata.annotations["example.com/token"]
type Path struct {
	text  string
	steps []step
}

// step is a field, an item by its fields, or else an item by its position.
type step struct {
	isField bool
	field   string
	match   map[string]string
	index   int
}

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	fieldPattern  = regexp.MustCompile(`^(?:\.([^.\[\]"\s]+)|\[(` + quoted + `)\])`)
	indexPattern  = regexp.MustCompile(`^\[([0-9]{1,9})\]`)
	clausePattern = regexp.MustCompile(`^[\[,]([A-Za-z0-9_-]+)=(` + quoted + `|[^,\[\]"]+)`)
	plainWord     = regexp.MustCompile(`^[A-Za-z0-9_/-]+$`)
)

// ParsePath reads a [Path].
func ParsePath(text string) (Path, error) {
	if len(text) > maxPathLength {
		return Path{}, fmt.Errorf("a path may have %d bytes at most", maxPathLength)
	}
	p := Path{text: text}
	rest := text
	if !strings.HasPrefix(text, `["`) {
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

func parseStep(text string) (s step, rest string, err error) {
	if m := fieldPattern.FindStringSubmatch(text); m != nil {
		s.isField = true
		s.field, err = unquote(m[1] + m[2])
		return s, text[len(m[0]):], err
	}
	if m := indexPattern.FindStringSubmatch(text); m != nil {
		s.index, err = strconv.Atoi(m[1])
		return s, text[len(m[0]):], err
	}
	s.match = map[string]string{}
	for opening := "["; strings.HasPrefix(text, opening); opening = "," {
		m := clausePattern.FindStringSubmatch(text)
		if m == nil {
			break
		}
		if s.match[m[1]], err = unquote(m[2]); err != nil {
			return s, "", err
		}
		text = text[len(m[0]):]
	}
	rest, closed := strings.CutPrefix(text, "]")
	if !closed || len(s.match) == 0 {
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

func fieldStep(name string) string {
	if plainWord.MatchString(name) {
		return "." + name
	}
	return "[" + strconv.Quote(name) + "]"
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }

// pick returns the position of the item that s names in a list, or -1.
func (s step) pick(items []any) int {
	if s.match == nil {
		if s.isField || s.index >= len(items) {
			return -1
		}
		return s.index
	}
	return slices.IndexFunc(items, func(item any) bool {
		for name, want := range s.match {
			if got := keyOf(item, []string{name})[name]; got == nil || fmt.Sprint(got) != want {
				return false
			}
		}
		return true
	})
}

// follow returns what s names within value, or nil.
func (s step) follow(value any) any {
	switch v := value.(type) {
	case map[string]any:
		if s.isField {
			return v[s.field]
		}
	case []any:
		if i := s.pick(v); i >= 0 {
			return v[i]
		}
	case Unknown:
		return v
	}
	return nil
}

func (p Path) in(content map[string]any) any {
	var value any = content
	for _, s := range p.steps {
		value = s.follow(value)
	}
	return value
}
