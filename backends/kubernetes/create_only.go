package kubernetes

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// CheckCreateOnly refuses a path that matches nothing declared.
func CheckCreateOnly(declared map[string]any, createOnly []Path) error {
	ref := RefOf(declared)
	declared = withoutStringData(ref, declared)
	for _, p := range createOnly {
		var value any = declared
		for _, s := range stepsFor(ref, p) {
			value = s.Follow(value)
		}
		if value == nil && !hasUnknownKey(declared) {
			return fmt.Errorf("the path %q matches nothing that is declared", p)
		}
	}
	return nil
}

// hasUnknownKey reports whether a list item may yet turn out to match a path.
func hasUnknownKey(content map[string]any) bool {
	return parse(content, nil).contains(func(n *node) bool { return object.ContainsUnknown(n.key) })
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
		into, _ = transplant(into, from, byKey(stepsFor(RefOf(declared), p), declared), "").(map[string]any)
	}
	return into
}

// transplant copies only what is on the way to the end of steps.
func transplant(into, from any, steps []object.Step, field string) any {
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
		if s.Follow(v) != nil {
			v = maps.Clone(v)
			v[s.Field] = transplant(v[s.Field], s.Follow(from), steps[1:], s.Field)
		}
		return v
	case []any:
		if i := s.Pick(v); i >= 0 {
			v = slices.Clone(v)
			v[i] = transplant(v[i], s.Follow(from), steps[1:], "")
		}
		return v
	}
	return into
}

// byKey returns the steps with each position in declared turned into that item's
// key, since in the live list another writer may have put an item before it.
func byKey(steps []object.Step, declared map[string]any) []object.Step {
	var value any = declared
	list := ""
	for i, s := range steps {
		value = s.Follow(value)
		keys, keyed := podListKeys[list]
		if key := object.KeyOf(value, keys); keyed && !s.IsField && s.Match == nil && key[keys[0]] != nil {
			steps[i].Match = map[string]string{}
			for name, part := range key {
				steps[i].Match[name] = fmt.Sprint(part)
			}
		}
		list = s.Field
	}
	return steps
}
