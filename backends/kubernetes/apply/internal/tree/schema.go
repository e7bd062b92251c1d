package tree

import "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

// mergeSchema is how the server merges each part of an object, as far as its
// managedFields show. The items of a list share the list's.
type mergeSchema struct {
	fields      map[string]*mergeSchema
	keys        []string       // Of a list whose items are merged by key.
	keyDefaults map[string]any // What the server put in a key that an apply left out.
	set         bool           // A list of scalars that are merged by value.
}

func (s *mergeSchema) field(name string) *mergeSchema {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

func (s *mergeSchema) learn(fields *fieldpath.Set, applied bool) {
	for element := range fields.Members.All() {
		s.learnElement(element)
	}
	for element := range fields.Children.All() {
		below, _ := fields.Children.Get(element)
		s.learnElement(element).learn(below, applied)
		if !applied || element.Key == nil {
			continue
		}
		for _, part := range *element.Key {
			if !below.Members.Has(fieldpath.PathElement{FieldName: &part.Name}) {
				s.keyDefaults[part.Name] = part.Value.Unstructured()
			}
		}
	}
}

// learnElement returns the schema of what is at the element.
func (s *mergeSchema) learnElement(element fieldpath.PathElement) *mergeSchema {
	switch {
	case element.FieldName != nil:
		if s.fields == nil {
			s.fields = map[string]*mergeSchema{}
		}
		if s.fields[*element.FieldName] == nil {
			s.fields[*element.FieldName] = &mergeSchema{}
		}
		return s.fields[*element.FieldName]
	case element.Value != nil:
		s.set = true
	case element.Key != nil && s.keys == nil:
		s.keyDefaults = map[string]any{}
		for _, part := range *element.Key {
			s.keys = append(s.keys, part.Name)
		}
	}
	return s
}
