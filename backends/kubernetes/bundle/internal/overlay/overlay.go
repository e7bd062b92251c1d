// Package overlay merges a partial manifest into a declared object, by the rules of a
// strategic merge patch. Kustomize's own library is not used: it drops a port that
// shares its number with another, and reorders init containers.
package overlay

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/kubernetes/text"
)

const directive = "$patch"

// Apply returns content with a patch in it. It changes nothing, and its errors quote no value.
func Apply(content map[string]any, patchText string) (map[string]any, error) {
	ref := object.RefOf(content)
	patch, err := text.ParsePatch(patchText, ref)
	if err != nil {
		return nil, err
	}
	if ref.IsSecret() && (setsValue(object.Map(patch, "data")) || setsValue(object.Map(patch, "stringData"))) {
		return nil, errors.New("it sets a value of a Secret, which Terraform would print and store. Put the value with the rest of the Secret")
	}
	// The state's content may have a seal for the key by which the patch names an item.
	value, err := merge(secret.Unseal(content, patch), patch, kinds.RulesOf(ref), "")
	if err != nil {
		return nil, err
	}
	merged, _ := value.(map[string]any)
	if object.RefOf(merged) != ref {
		return nil, errors.New("it removes the whole object, or a part of its name")
	}
	return object.WithoutServerFields(merged), nil
}

func setsValue(section map[string]any) bool {
	for key, value := range section {
		if value != nil && key != directive {
			return true
		}
	}
	return false
}

// merge returns nil for a value that the patch removes.
func merge(value, patch any, rule *kinds.Rule, path string) (any, error) {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch patch := patch.(type) {
	case nil:
		return nil, nil
	case map[string]any:
		if isMap || value == nil {
			return mergeFields(fields, patch, rule, path)
		}
	case []any:
		if isList || value == nil {
			return mergeItems(items, patch, rule, path)
		}
	default:
		if !isMap && !isList {
			return patch, nil
		}
	}
	return nil, fmt.Errorf("%s does not have the form that it has in the object: a list, a mapping or a single value", path)
}

func mergeFields(fields, patch map[string]any, rule *kinds.Rule, path string) (any, error) {
	merged := map[string]any{}
	switch patch[directive] {
	case nil, "merge":
		maps.Copy(merged, fields)
	case "replace":
	case "delete":
		return nil, nil
	default:
		return nil, fmt.Errorf("%s must be delete, replace or merge", join(path, directive))
	}
	for _, name := range slices.Sorted(maps.Keys(patch)) {
		if name == directive {
			continue
		}
		value, err := merge(merged[name], patch[name], rule.Child(name), join(path, name))
		if err != nil {
			return nil, err
		}
		if merged[name] = value; value == nil {
			delete(merged, name)
		}
	}
	return merged, nil
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// mergeItems leaves the items where they are, and puts new ones before them. A list whose
// items have no key is replaced.
func mergeItems(items, patch []any, rule *kinds.Rule, path string) (any, error) {
	replaces := func(item any) bool { return reflect.DeepEqual(item, map[string]any{directive: "replace"}) }
	if rule.Keys == nil && !rule.Set || slices.ContainsFunc(patch, replaces) {
		items = nil
	}
	items, added := slices.Clone(items), []any{}
	for i, change := range patch {
		fields, _ := change.(map[string]any)
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		switch {
		case replaces(change):
			continue
		case rule.Keys != nil && fields[rule.Keys[0]] == nil:
			return nil, fmt.Errorf("%s needs %s, which says which item it is", itemPath, rule.Keys[0])
		case rule.Keys == nil && fields[directive] == "delete":
			return nil, fmt.Errorf("%s cannot be deleted, because this list is replaced whole. Write the items that stay", itemPath)
		}
		at := slices.IndexFunc(items, func(item any) bool { return reflect.DeepEqual(keyOf(item, rule), keyOf(change, rule)) })
		var err error
		if at < 0 {
			change, err = merge(nil, change, rule, itemPath)
			added = append(added, change)
		} else {
			items[at], err = merge(items[at], change, rule, itemPath)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(append(added, items...), func(item any) bool { return item == nil }), nil
}

// keyOf returns what identifies an item. A default, such as a port's protocol, counts as absent.
func keyOf(item any, rule *kinds.Rule) any {
	fields, isMap := item.(map[string]any)
	if !isMap {
		return item
	}
	key := make([]any, len(rule.Keys))
	for i, name := range rule.Keys {
		if !rule.Child(name).IsDefault(fields[name], fields) {
			key[i] = fields[name]
		}
	}
	return key
}
