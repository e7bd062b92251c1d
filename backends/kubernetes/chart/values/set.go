package values

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Helm's limits.
const (
	maxIndex = 65536
	maxDepth = 30
)

var (
	errNoValue  = errors.New(`a comma starts another name=value pair, and one has no "=". To keep a comma, write \, ("\\," in Terraform)`)
	errOpenList = errors.New(`a value that starts with "{" is a list, and must end with "}". To keep the brace, write \{ ("\\{" in Terraform)`)
	errIndex    = fmt.Errorf("a list index is a number from 0 to %d in brackets, such as ports[0].name", maxIndex)
	errDepth    = fmt.Errorf("the name has more than %d dots", maxDepth)
	errEmpty    = errors.New("a part of the name is empty")
	errNotMap   = errors.New("the name goes into a map, but an earlier value put something else there")
	errNotList  = errors.New("the name goes into a list, but an earlier value put something else there")
)

// step is a key of a map, or an index of a list.
type step struct {
	key     string
	index   int
	isIndex bool
}

// scanner reads the syntax of --set: a.b[0].c=1,d={x,y}.
type scanner struct {
	rest        []rune
	onlyStrings bool
}

// assignAll applies each name=value pair of a text.
func assignAll(values map[string]any, text string, onlyStrings bool) error {
	for s := (scanner{[]rune(text), onlyStrings}); len(s.rest) > 0; {
		path, err := s.path()
		if err != nil {
			return err
		}
		value, err := s.value()
		if err != nil {
			return err
		}
		if _, err := assign(values, path, value); err != nil {
			return err
		}
	}
	return nil
}

// until reads up to and including one of the stops. At the end of the text, stop is 0.
func (s *scanner) until(stops string) (text string, stop rune) {
	var read []rune
	for escaped := false; len(s.rest) > 0; {
		r := s.rest[0]
		s.rest = s.rest[1:]
		switch {
		case escaped:
			read, escaped = append(read, r), false
		case r == '\\':
			escaped = true
		case strings.ContainsRune(stops, r):
			return string(read), r
		default:
			read = append(read, r)
		}
	}
	return string(read), 0
}

func (s *scanner) skip(r rune) bool {
	found := len(s.rest) > 0 && s.rest[0] == r
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

// path reads a name and its "=".
func (s *scanner) path() ([]step, error) {
	var path []step
	for range maxDepth + 1 {
		key, stop := s.until("=[,.")
		if stop == 0 || stop == ',' {
			return nil, errNoValue
		}
		if key == "" && (len(path) > 0 || stop != '=') {
			return nil, errEmpty
		}
		path = append(path, step{key: key})
		for stop == '[' {
			digits, _ := s.until("]")
			index, err := strconv.Atoi(digits)
			var extra string
			if extra, stop = s.until("=[."); err != nil || index < 0 || index > maxIndex || extra != "" || stop == 0 {
				return nil, errIndex
			}
			path = append(path, step{index: index, isIndex: true})
		}
		if stop == '=' {
			return path, nil
		}
	}
	return nil, errDepth
}

// value reads a value and the comma after it.
func (s *scanner) value() (any, error) {
	if !s.skip('{') {
		text, _ := s.until(",")
		return s.typed(text), nil
	}
	var list []any
	for {
		text, stop := s.until(",}")
		list = append(list, s.typed(text))
		switch stop {
		case 0:
			return nil, errOpenList
		case '}':
			s.skip(',')
			return list, nil
		}
	}
}

func (s *scanner) typed(text string) any {
	if s.onlyStrings {
		return text
	}
	if word, ok := map[string]any{"true": true, "false": false, "null": nil}[strings.ToLower(text)]; ok {
		return word
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && (text == "0" || text[0] != '0') {
		return n
	}
	return text
}

// absent is what assign finds where nothing was set. Helm treats null differently.
type absent struct{}

// assign returns current, with the value at the path.
func assign(current any, path []step, value any) (any, error) {
	if len(path) == 0 {
		return value, nil
	}
	if path[0].isIndex {
		return assignItem(current, path, value)
	}
	fields, ok := current.(map[string]any)
	if current == (absent{}) {
		fields = map[string]any{}
	} else if !ok {
		return nil, errNotMap
	}
	key := path[0].key
	below, found := fields[key]
	if !found {
		below = absent{}
	}
	below, err := assign(below, path[1:], value)
	if err == nil && key != "" {
		fields[key] = below
	}
	return fields, err
}

func assignItem(current any, path []step, value any) (any, error) {
	list, ok := current.([]any)
	if !ok && current != (absent{}) {
		return nil, errNotList
	}
	i := path[0].index
	list = append(list, make([]any, max(0, i+1-len(list)))...)
	item := list[i]
	if _, isMap := item.(map[string]any); item == nil || len(path) > 1 && !path[1].isIndex && !isMap {
		item = absent{}
	}
	var err error
	list[i], err = assign(item, path[1:], value)
	return list, err
}
