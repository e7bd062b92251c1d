// Package secret keeps a Secret's values, and any value that a user may have marked
// sensitive, out of messages, plans and state.
package secret

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Mask stands, in refreshed content, for a Secret's value that someone changed. It
// is never sent to the server.
const Mask = "(changed outside Terraform)"

// FoldStringData folds a Secret's stringData into its data, as the server does.
// The other packages then see only data.
func FoldStringData(content map[string]any) map[string]any {
	plain := object.Map(content, "stringData")
	if plain == nil || !object.RefOf(content).IsSecret() {
		return content
	}
	data := map[string]any{}
	maps.Copy(data, object.Map(content, "data"))
	for key, value := range plain {
		if text, ok := value.(string); ok && !isStandIn(text) {
			value = base64.StdEncoding.EncodeToString([]byte(text))
		}
		data[key] = value
	}
	content = maps.Clone(content)
	content["data"] = data
	delete(content, "stringData")
	return content
}

// Steps returns the steps of a path in an object, where a Secret's stringData.k is data.k.
func Steps(ref object.Ref, p object.Path) []object.Step {
	steps := object.Steps(p)
	if ref.IsSecret() && len(steps) > 0 && steps[0].Field == "stringData" {
		steps[0].Field = "data"
	}
	return steps
}

// MaskDrift writes a Secret's refreshed content as it was declared, under data or
// stringData, with the [Mask] in place of each value that has changed.
func MaskDrift(declared, refreshed, live map[string]any) map[string]any {
	if !object.RefOf(declared).IsSecret() {
		return refreshed
	}
	want, have := object.Map(FoldStringData(declared), "data"), object.Map(refreshed, "data")
	sections := map[string]map[string]any{}
	for _, name := range []string{"data", "stringData"} {
		if values := object.Map(declared, name); values != nil {
			sections[name] = maps.Clone(values)
			maps.DeleteFunc(sections[name], func(key string, _ any) bool { return have[key] == nil && want[key] != nil })
		}
	}
	for key, value := range have {
		section := "data"
		if sections["stringData"][key] != nil {
			section = "stringData"
		} else if sections["data"] == nil {
			sections["data"] = map[string]any{}
		}
		if value != want[key] {
			sections[section][key] = Mask
		}
	}
	refreshed = maps.Clone(refreshed)
	delete(refreshed, "data")
	for name, values := range sections {
		refreshed[name] = values
	}
	annotations := object.Map(refreshed, "metadata", "annotations")
	for key, value := range annotations {
		if value != object.Get(declared, "metadata", "annotations", key) && CopiesValue(live, object.String(annotations, key)) {
			annotations[key] = Mask
		}
	}
	return refreshed
}

var wholeObject = regexp.MustCompile(`\b(data|stringData)\\?"?\s*:|^[A-Za-z0-9+/=]{100,}$`)

// CopiesValue reports whether an annotation of a Secret may hold one of its values,
// or an older one. Some tools keep the whole object there, plain or packed.
func CopiesValue(content map[string]any, annotation string) bool {
	if !object.RefOf(content).IsSecret() {
		return false
	}
	values := dataValues(content)
	return wholeObject.MatchString(annotation) || annotation != "" && slices.Contains(values, annotation) ||
		redact.New(values...).Hide(annotation) != annotation
}

// dataValues returns a Secret's values, encoded and plain.
func dataValues(content map[string]any) []string {
	if !object.RefOf(content).IsSecret() {
		return nil
	}
	var values []string
	for _, value := range object.Map(FoldStringData(content), "data") {
		encoded, _ := value.(string)
		if isStandIn(encoded) {
			continue
		}
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		values = append(values, encoded, string(plain))
	}
	return values
}
