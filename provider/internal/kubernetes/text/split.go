package text

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"terraform-provider-ensure/backends/kubernetes"
)

// Document is one object of a longer text, as a manifest of its own.
type Document struct {
	Ref  kubernetes.Ref // As it is written.
	Text string
}

// Split returns the objects of a text's documents and lists, in order. A document
// keeps its text as it is.
func Split(text string) ([]Document, error) {
	if len(text) > maxStreamBytes {
		return nil, fmt.Errorf("the text has %d bytes, and the limit is %d MiB", len(text), maxStreamBytes>>20)
	}
	documents, err := readDocuments(normalize(text))
	if err != nil {
		return nil, err
	}
	s := splitter{lines: map[kubernetes.Ref]int{}}
	budget := &decoder{limit: maxStreamBytes}
	for _, d := range documents {
		value, err := budget.decode(d.root, 0)
		if err == nil {
			err = s.add(d, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.found, nil
}

type splitter struct {
	found []Document
	lines map[kubernetes.Ref]int // By what identifies an object.
}

func (s *splitter) add(d document, value any) error {
	if isList(value) {
		return s.addItems(d, value)
	}
	o, err := identify(d, value)
	if err == nil {
		err = checkTypes(o)
	}
	if err != nil {
		return err
	}
	ref := kubernetes.RefOf(o.whole)
	identity := kubernetes.Ref{APIVersion: ref.Group(), Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, "default"), Name: ref.Name}
	if first, seen := s.lines[identity]; seen {
		return errorAt(d.root.Line, "%s is a duplicate of the object on line %d: remove one", ref, first)
	}
	s.lines[identity] = d.root.Line

	text := d.source
	if text == "" {
		text = o.rewritten(o.whole)
	}
	if _, err := Parse(text); err != nil { // It has an object's own limits.
		return errorAt(d.root.Line, "%s: %w", ref, err)
	}
	s.found = append(s.found, Document{Ref: ref, Text: text})
	return nil
}

func (s *splitter) addItems(d document, value any) error {
	nodes := d.root
	items, bare := value.([]any)
	list, _ := value.(map[string]any)
	if !bare {
		_, nodes, _ = stepInto(d.root, "items")
		var ok bool
		if items, ok = list["items"].([]any); !ok && list["items"] != nil {
			return errorAt(nodes.Line, "%w", wrongType("items", list["items"], aList))
		}
	}
	of := kubernetes.RefOf(list)
	for i, item := range items {
		node := resolved(resolved(nodes).Content[i])
		// The API's own lists, such as ConfigMapList, say once what their items are.
		if fields, ok := item.(map[string]any); ok && !bare && of.Kind != "List" && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"], fields["kind"] = of.APIVersion, strings.TrimSuffix(of.Kind, "List")
			head := fresh(map[string]any{"apiVersion": fields["apiVersion"], "kind": fields["kind"]})
			node = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: append(head.Content, node.Content...)}
		}
		if err := s.add(document{root: node, isJSON: d.isJSON}, item); err != nil {
			return err
		}
	}
	return nil
}
