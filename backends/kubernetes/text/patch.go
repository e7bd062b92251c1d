package text

import (
	"cmp"
	"errors"

	"go.yaml.in/yaml/v3"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// ParsePatch returns a partial manifest of an object. It keeps the fields that are null,
// which a patch removes. The text need not name the object, and must not name another.
func ParsePatch(text string, of object.Ref) (map[string]any, error) {
	documents, err := readDocuments(text, maxObjectBytes)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, errors.New("the text holds no fields")
	case len(documents) > 1:
		return nil, errorAt(documents[1].root.Line, "a second document starts here, but a patch is for one object")
	}
	d := documents[0]
	patch, ok := d.value.(map[string]any)
	if !ok {
		return nil, errorAt(d.root.Line, "this is %s, not a part of a manifest. Write the fields to set, as they are in the object", describe(d.value))
	}
	named := object.RefOf(patch)
	for _, part := range [][3]string{
		{"apiVersion", named.APIVersion, of.APIVersion}, {"kind", named.Kind, of.Kind},
		{"metadata.name", named.Name, of.Name}, {"metadata.namespace", named.Namespace, of.Namespace},
	} {
		if path, got, want := part[0], part[1], part[2]; cmp.Or(got, want) != want {
			return nil, errorAt(lineOf(d.root, path), "%s is not the object's, and a patch cannot change it. Remove it", path)
		}
	}
	if err := fitTypes(document{root: withoutNulls(d.root), value: patch}, of); err != nil {
		return nil, err
	}
	return decode(d.root, true).(map[string]any), nil
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// withoutNulls returns a copy of a node that has only the fields that its value has.
func withoutNulls(n *yaml.Node) *yaml.Node {
	rest := *n
	rest.Content = nil
	for key, below := range entries(n) {
		if !isNull(below) {
			rest.Content = append(rest.Content, key, withoutNulls(below))
		}
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			rest.Content = append(rest.Content, withoutNulls(item))
		}
	}
	return &rest
}
