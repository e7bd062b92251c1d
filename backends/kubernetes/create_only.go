package kubernetes

import (
	"fmt"
	"maps"
	"slices"
)

// CheckCreateOnly refuses a path that matches nothing declared.
func CheckCreateOnly(declared map[string]any, createOnly []Path) error {
	ref := RefOf(declared)
	declared = withoutStringData(ref, declared)
	for _, p := range createOnly {
		if p.forKind(ref).in(declared) == nil && !hasUnknownKey(declared) {
			return fmt.Errorf("the path %q matches nothing that is declared", p)
		}
	}
	return nil
}

// hasUnknownKey reports whether a list item may yet turn out to match a path.
func hasUnknownKey(content map[string]any) bool {
	return parse(content, nil).contains(func(n *node) bool { return containsUnknown(n.key) })
}

// keepingLive returns declared with, at each path where from has a value, that
// value in place of its own.
func keepingLive(declared, from map[string]any, createOnly []Path) map[string]any {
	return transplantAll(declared, from, declared, createOnly)
}

// readAsDeclared is the reverse: at a create-only path any live value will do.
func readAsDeclared(live, declared map[string]any, createOnly []Path) map[string]any {
	return transplantAll(live, declared, declared, createOnly)
}

func transplantAll(into, from, declared map[string]any, createOnly []Path) map[string]any {
	for _, p := range createOnly {
		into, _ = transplant(into, from, p.forKind(RefOf(declared)).byKey(declared), "").(map[string]any)
	}
	return into
}

// transplant copies only what is on the way to the end of steps.
func transplant(into, from any, steps []step, field string) any {
	if into == nil || from == nil {
		return into
	}
	if len(steps) == 0 {
		if fields, ok := into.(map[string]any); ok && freeMaps[field] {
			// Of labels, data and the like, each key is a value of its own.
			live, _ := from.(map[string]any)
			fields = maps.Clone(fields)
			for name := range fields {
				fields[name] = transplant(fields[name], live[name], nil, "")
			}
			return fields
		}
		return from
	}
	s := steps[0]
	switch v := into.(type) {
	case map[string]any:
		if s.follow(v) != nil {
			v = maps.Clone(v)
			v[s.field] = transplant(v[s.field], s.follow(from), steps[1:], s.field)
		}
		return v
	case []any:
		if i := s.pick(v); i >= 0 {
			v = slices.Clone(v)
			v[i] = transplant(v[i], s.follow(from), steps[1:], "")
		}
		return v
	}
	return into
}

// byKey returns the steps with each position in declared turned into that item's
// key, since in the live list another writer may have put an item before it.
func (p Path) byKey(declared map[string]any) []step {
	steps := slices.Clone(p.steps)
	var value any = declared
	list := ""
	for i, s := range p.steps {
		value = s.follow(value)
		keys, keyed := podListKeys[list]
		if key := keyOf(value, keys); keyed && !s.isField && s.match == nil && key[keys[0]] != nil {
			steps[i].match = map[string]string{}
			for name, part := range key {
				steps[i].match[name] = fmt.Sprint(part)
			}
		}
		list = s.field
	}
	return steps
}
