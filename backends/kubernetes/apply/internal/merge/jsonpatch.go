package merge

import (
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns the JSON pointer to a field.
func Pointer(names ...string) string {
	var pointer strings.Builder
	for _, name := range names {
		pointer.WriteString("/" + pointerEscapes.Replace(name))
	}
	return pointer.String()
}

// maxSteps is how many steps a map gets before it is replaced whole. The server takes
// 10,000 in one patch.
const maxSteps = 1000

// JSONPatch returns the steps that turn one tree into another. Each comes after a test
// of the value that it replaces, so nothing that has changed meanwhile is overwritten.
func JSONPatch(before, after *tree.Node) []Operation { return jsonPatch("", before, after) }

func jsonPatch(pointer string, before, after *tree.Node) []Operation {
	if before != nil && after != nil && before.Form == tree.Map && after.Form == tree.Map {
		var patch []Operation
		for _, child := range after.Children {
			patch = append(patch, jsonPatch(pointer+Pointer(child.Name), before.Get(child.Name), child)...)
		}
		for _, child := range before.Children {
			if after.Get(child.Name) == nil {
				patch = append(patch, jsonPatch(pointer+Pointer(child.Name), child, nil)...)
			}
		}
		if len(patch) <= maxSteps || pointer == "" || pointer == "/metadata" { // A tree has only a part of those two.
			return patch
		}
	}
	old, value := before.Content(), after.Content()
	switch {
	case kinds.NoRule.Equal(old, value):
		return nil
	case value == nil:
		return []Operation{{"test", pointer, old}, {Op: "remove", Path: pointer}}
	}
	return []Operation{{"test", pointer, old}, {"add", pointer, value}}
}
