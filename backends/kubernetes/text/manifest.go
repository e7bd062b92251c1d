// Package text reads Kubernetes objects from YAML or JSON as people save them,
// and writes drift back into such a text.
//
// A text is parsed once, into nodes that know their lines. Aliases and merges are
// expanded within the limits, and each value then means what it means to kubectl.
//
// An error never quotes a value, which may be a Secret's. Nor does it quote a key
// that could be part of one: in {password: ab,cd}, YAML reads cd as a key.
package text

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/utils/lru"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// The limits, which the manual states.
const (
	maxObjectBytes = 3 << 20 // What the API server takes in a request.
	maxStreamBytes = 32 << 20
	maxDepth       = 200
	maxAliased     = 100_000 // Values that aliases may add to a text.
)

// ErrSeveral says that a text holds more than the one object that was expected.
var ErrSeveral = errors.New("a manifest is one object")

func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// manifest is one object of a text.
type manifest struct {
	document
	whole     map[string]any // With the fields that only a server writes.
	wrongType error          // The first value that does not fit the kind.
}

func (o manifest) content() map[string]any { return object.WithoutServerFields(o.whole) }

// Parse returns what a text declares, without nulls and what `kubectl get` adds. The
// result is shared, and must not be changed.
func Parse(text string) (map[string]any, error) {
	if content, ok := parsed.Get(text); ok {
		return content.(map[string]any), nil
	}
	o, err := readOne(text)
	if err != nil {
		return nil, err
	}
	content := o.content()
	parsed.Add(text, content)
	return content, nil
}

// Validate is Parse and a check of types. It is for configuration only: a state
// holds whatever the server had, and masks in place of a Secret's values.
func Validate(text string) error {
	o, err := readOne(text)
	if err != nil {
		return err
	}
	parsed.Add(text, o.content())
	return o.wrongType
}

func tooLarge(bytes int) error {
	return fmt.Errorf("the text has %d bytes, and the limit for an object is %d MiB", bytes, maxObjectBytes>>20)
}

func readOne(text string) (manifest, error) {
	if len(text) > maxObjectBytes {
		return manifest{}, tooLarge(len(text))
	}
	documents, err := readDocuments(text, maxObjectBytes)
	switch {
	case err != nil:
		return manifest{}, err
	case len(documents) == 0:
		return manifest{}, errors.New("the text holds no object")
	case len(documents) > 1:
		return manifest{}, errorAt(documents[1].root.Line, "a second document starts here, but %w", ErrSeveral)
	case isList(documents[0].value):
		return manifest{}, errorAt(documents[0].root.Line, "this is a list, but %w", ErrSeveral)
	}
	return identify(documents[0])
}

// isList tells a list of objects from an object whose kind ends in List.
func isList(value any) bool {
	fields, ok := value.(map[string]any)
	if !ok {
		_, ok = value.([]any)
		return ok
	}
	ref := object.RefOf(fields)
	_, hasItems := fields["items"].([]any)
	return ref.Kind == "List" && ref.Group() == "" || strings.HasSuffix(ref.Kind, "List") && hasItems && ref.Name == ""
}

// identify checks that a document says which object it is.
func identify(d document) (manifest, error) {
	fields, ok := d.value.(map[string]any)
	if !ok {
		return manifest{}, errorAt(d.root.Line, "this is %s, not an object with an apiVersion, a kind and metadata "+
			"(to read a file, use the file function)", describe(d.value))
	}
	metadata, _ := fields["metadata"].(map[string]any)
	for _, part := range []struct {
		path  string
		value any
	}{
		{"apiVersion", fields["apiVersion"]}, {"kind", fields["kind"]},
		{"metadata.name", metadata["name"]}, {"metadata.namespace", metadata["namespace"]},
	} {
		_, isString := part.value.(string)
		switch empty := part.value == nil || part.value == ""; {
		case empty && part.path == "metadata.namespace":
		case empty && part.path == "metadata.name" && metadata["generateName"] != nil:
			return manifest{}, errorAt(lineOf(d.root, "metadata.generateName"),
				"metadata.name is missing, and generateName cannot replace it, because an object is found by its name")
		case empty:
			return manifest{}, errorAt(lineOf(d.root, part.path), "%s is missing", part.path)
		case !isString:
			return manifest{}, errorAt(lineOf(d.root, part.path), "%w", wrongType(part.path, part.value, aString))
		}
	}
	// One part more each time, so that the error has that part's line.
	ref := object.RefOf(fields)
	for i, path := range []string{"apiVersion", "kind", "metadata.namespace", "metadata.name"} {
		partial := []object.Ref{
			{APIVersion: ref.APIVersion, Kind: "Any"},
			{APIVersion: ref.APIVersion, Kind: ref.Kind},
			{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace},
			ref,
		}[i]
		if err := partial.Validate(); err != nil {
			return manifest{}, errorAt(lineOf(d.root, path), "%w", err)
		}
	}
	return manifest{document: d, whole: fields, wrongType: fitTypes(d, ref)}, nil
}

// Line returns the line of a field, given as the API server's messages give it,
// or that of the nearest enclosing one. It is 0 if the text has no such field.
func Line(text, path string) int {
	o, err := readOne(text)
	if err != nil {
		return 0
	}
	if key, _, _ := stepInto(o.root, path); key == nil {
		return 0
	}
	return lineOf(o.root, path)
}

// parsed lets the steps of one plan share one reading of a text.
var parsed = lru.New(256)
