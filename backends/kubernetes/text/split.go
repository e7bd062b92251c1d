package text

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Document is one object of a longer text, as a manifest of its own.
type Document struct {
	Ref     object.Ref // As it is written.
	Text    string
	Content map[string]any // What Parse returns for Text.
	Line    int            // Where the object starts in the longer text.
}

// Split returns the objects of a text's documents and lists, in order. A document
// keeps its text as it is. Two copies of an object are an error; for that check, an
// object with no namespace is in the given one, or in "default".
func Split(text, namespace string) ([]Document, error) {
	if len(text) > maxStreamBytes {
		return nil, fmt.Errorf("the text has %d bytes, and the limit is %d MiB", len(text), maxStreamBytes>>20)
	}
	documents, err := readDocuments(text, maxStreamBytes)
	if err != nil {
		return nil, err
	}
	s := splitter{namespace: cmp.Or(namespace, "default"), lines: map[object.Ref]int{}}
	for _, d := range documents {
		if err := s.add(d); err != nil {
			return nil, err
		}
	}
	return s.found, nil
}

type splitter struct {
	namespace string
	found     []Document
	lines     map[object.Ref]int // By what identifies an object.
}

func (s *splitter) add(d document) error {
	if isList(d.value) {
		return s.addItems(d)
	}
	o, err := identify(d)
	if err = cmp.Or(err, o.wrongType); err != nil {
		return err
	}
	ref := object.RefOf(o.whole)
	identity := object.Ref{APIVersion: ref.Group(), Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, s.namespace), Name: ref.Name}
	if first, seen := s.lines[identity]; seen {
		return errorAt(d.root.Line, "%s is a duplicate of the object on line %d: remove one", ref, first)
	}
	s.lines[identity] = d.root.Line

	text := d.source
	if text == "" {
		text = o.rewritten(o.whole, defaultLayout)
	}
	expanded := 0
	for n := range descendants(d.root) {
		expanded += len(n.Value)
	}
	if size := max(len(text), expanded); size > maxObjectBytes {
		return errorAt(d.root.Line, "%s: %w", ref, tooLarge(size))
	}
	s.found = append(s.found, Document{Ref: ref, Text: text, Content: o.content(), Line: d.root.Line})
	return nil
}

func (s *splitter) addItems(d document) error {
	nodes := d.root
	items, bare := d.value.([]any)
	list, _ := d.value.(map[string]any)
	if !bare {
		_, nodes, _ = stepInto(d.root, "items")
		items, _ = list["items"].([]any)
		if items == nil && list["items"] != nil {
			return errorAt(nodes.Line, "%w", wrongType("items", list["items"], aList))
		}
	}
	of := object.RefOf(list)
	for i, item := range items {
		node := nodes.Content[i]
		// The API's own lists, such as ConfigMapList, say once what their items are.
		if fields, ok := item.(map[string]any); ok && !bare && of.Kind != "List" && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"], fields["kind"] = of.APIVersion, strings.TrimSuffix(of.Kind, "List")
			head := nodeFor(map[string]any{"apiVersion": fields["apiVersion"], "kind": fields["kind"]})
			node = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: append(head.Content, node.Content...)}
		}
		if err := s.add(document{value: item, root: node, isJSON: d.isJSON}); err != nil {
			return err
		}
	}
	return nil
}
