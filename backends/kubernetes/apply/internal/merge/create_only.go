package merge

import (
	"fmt"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// CheckCreateOnly refuses a path that matches nothing declared.
func CheckCreateOnly(content map[string]any, createOnly []object.Path) error {
	ref := object.RefOf(content)
	content = secret.FoldStringData(content)
	for _, p := range createOnly {
		if object.Follow(content, secret.Steps(ref, p)) == nil && !hasUnknownKey(content) {
			return fmt.Errorf("the path %q matches nothing in the configuration", p)
		}
	}
	return nil
}

// hasUnknownKey reports whether a list item may yet turn out to match a path. The key of
// any item may be sealed.
func hasUnknownKey(content map[string]any) bool {
	return secret.IsSealed(content) || tree.Parse(content).Contains(func(n *tree.Node) bool { return object.ContainsUnknown(n.Key) })
}

// withLiveValues returns content with, at each path where live has a value, that
// value in place of its own.
func withLiveValues(content, live map[string]any, paths []object.Path, parse func(map[string]any) *tree.Node) map[string]any {
	if len(paths) == 0 {
		return content
	}
	root, ref := parse(content), object.RefOf(content)
	for _, p := range paths {
		content, _ = copyAtPath(content, live, byKey(secret.Steps(ref, p), root), root.Rule).(map[string]any)
	}
	return content
}

// copyAtPath copies only what is on the way to the end of steps.
func copyAtPath(into, from any, steps []object.Step, rule *kinds.Rule) any {
	if into == nil || from == nil {
		return into
	}
	fields, isMap := into.(map[string]any)
	if len(steps) == 0 {
		if !isMap || !rule.HasUserKeys() {
			return from
		}
		live, _ := from.(map[string]any)
		fields = maps.Clone(fields)
		for name := range fields {
			fields[name] = copyAtPath(fields[name], live[name], nil, kinds.NoRule)
		}
		return fields
	}
	s := steps[0]
	if isMap && s.Follow(fields) != nil {
		fields = maps.Clone(fields)
		fields[s.Field] = copyAtPath(fields[s.Field], s.Follow(from), steps[1:], rule.Child(s.Field))
		return fields
	}
	items, _ := into.([]any)
	if i := s.Pick(items); i >= 0 {
		items = slices.Clone(items)
		items[i] = copyAtPath(items[i], s.Follow(from), steps[1:], rule)
		return items
	}
	return into
}

// byKey turns each position in the declared content into that item's key, since in
// the live list another writer may have put an item before it.
func byKey(steps []object.Step, n *tree.Node) []object.Step {
	for i, s := range steps {
		n = n.Step(s)
		if n == nil || n.Key == nil || s.Match != nil {
			continue
		}
		steps[i].Match = map[string]string{}
		for name, part := range n.Key {
			steps[i].Match[name] = fmt.Sprint(part)
		}
	}
	return steps
}
