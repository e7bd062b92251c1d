// Package values merges a release's values as hashicorp/helm 3 does. Its errors name
// an argument and a line, and never quote a value.
package values

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"
)

// Arguments are the resource's arguments of the same names, in the order in which
// they are merged. A later one wins.
type Arguments struct {
	Values       []string // YAML texts.
	Set          []Set
	SetList      []SetList
	SetSensitive []Set
	SetWriteOnly []Set
}

// Set is one value, written as for `helm install --set`.
type Set struct {
	Name, Value string
	Type        Type
}

// SetList is one list. Each item is read as an [Auto] value.
type SetList struct {
	Name  string
	Items []string
}

// Type says how the value of a [Set] is read.
type Type string

// The values of [Type]. The empty one means Auto.
const (
	Auto    Type = "auto"    // true, false, null and whole numbers are not strings.
	String  Type = "string"  // Everything is a string.
	Literal Type = "literal" // The value is YAML, and the name is one top-level key.
)

// Merge returns the values that override a chart's own.
func Merge(a Arguments) (map[string]any, error) {
	merged := map[string]any{}
	for i, text := range a.Values {
		var next map[string]any
		if err := yaml.Unmarshal([]byte(text), &next); err != nil {
			return nil, fmt.Errorf("values[%d] is not a YAML map%s", i, lineOf(err))
		}
		merged = loader.MergeMaps(merged, next)
	}
	var lists []Set
	for _, list := range a.SetList {
		lists = append(lists, Set{Name: list.Name, Value: "{" + strings.Join(list.Items, ",") + "}"})
	}
	writeOnly := map[string]any{} // Merged as a whole, so that one of its lists replaces another.
	err := errors.Join(
		setAll(merged, "set", a.Set),
		setAll(merged, "set_list", lists),
		setAll(merged, "set_sensitive", a.SetSensitive),
		setAll(writeOnly, "set_wo", a.SetWriteOnly),
	)
	if err != nil {
		return nil, err
	}
	return loader.MergeMaps(merged, writeOnly), nil
}

func setAll(into map[string]any, argument string, sets []Set) error {
	for i, s := range sets {
		if err := s.applyTo(into); err != nil {
			return fmt.Errorf("%s[%d], with the name %q: %w", argument, i, s.Name, err)
		}
	}
	return nil
}

func (s Set) applyTo(values map[string]any) error {
	switch s.Type {
	case "", Auto, String:
		return assignAll(values, s.Name+"="+s.Value, s.Type == String)
	case Literal:
		var parsed map[string]any
		if yaml.Unmarshal([]byte(s.Name+": "+s.Value), &parsed) != nil {
			return errors.New("the value is not valid YAML")
		}
		values[s.Name] = parsed[s.Name]
		return nil
	}
	return fmt.Errorf(`the type is %q: use "auto", "string" or "literal"`, s.Type)
}

var linePattern = regexp.MustCompile(`yaml: line (\d+):`)

// lineOf takes only the line from the parser's error. The rest may quote a value.
func lineOf(err error) string {
	if m := linePattern.FindStringSubmatch(err.Error()); m != nil {
		return ": check line " + m[1]
	}
	return ""
}
