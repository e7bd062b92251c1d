package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// checkValues checks values against the schemas of a chart and its subcharts. Helm's own
// check would read any URL or file that a schema names, and quote values in its errors.
func checkValues(c *helmchart.Chart, values map[string]any, path []string) error {
	var problems []error
	if len(c.Schema) > 0 {
		problems = append(problems, checkSchema(c, values, path))
	}
	for _, sub := range c.Dependencies() {
		if below, ok := values[sub.Name()].(map[string]any); ok {
			problems = append(problems, checkValues(sub, below, append(slices.Clip(path), sub.Name())))
		}
	}
	return errors.Join(problems...)
}

func checkSchema(c *helmchart.Chart, values map[string]any, path []string) error {
	const location = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema))
	if err != nil {
		return fmt.Errorf("the values.schema.json of %s is not JSON: %w", c.Name(), err)
	}
	partial := dropOutsideReferences(document)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // It loads nothing.
	var schema *jsonschema.Schema
	if err = compiler.AddResource(location, document); err == nil {
		schema, err = compiler.Compile(location)
	}
	if err != nil {
		return fmt.Errorf("the values.schema.json of %s is not a valid schema: %w", c.Name(), err)
	}
	invalid, _ := errors.AsType[*jsonschema.ValidationError](schema.Validate(values))
	if problems := describe(invalid, path, partial); len(problems) > 0 {
		slices.Sort(problems)
		return fmt.Errorf("the values do not match the values.schema.json of %s: %s", c.Name(), strings.Join(slices.Compact(problems), "; "))
	}
	return nil
}

// dropOutsideReferences makes each reference to another document accept anything, and
// reports whether there was one.
func dropOutsideReferences(document any) (dropped bool) {
	ids := []string{"/values.schema.json"}
	eachMap(document, func(schema map[string]any) {
		for _, keyword := range []string{"$id", "id"} {
			if id, ok := schema[keyword].(string); ok {
				ids = append(ids, "/"+strings.TrimSuffix(id, "#"))
			}
		}
	})
	eachMap(document, func(schema map[string]any) {
		if draft, ok := schema["$schema"].(string); ok && !strings.Contains(draft, "://json-schema.org/") {
			delete(schema, "$schema")
		}
		for _, keyword := range []string{"$ref", "$dynamicRef"} {
			reference, _ := schema[keyword].(string)
			target, _, _ := strings.Cut(reference, "#")
			isInside := func(id string) bool { return strings.HasSuffix(id, "/"+strings.TrimPrefix(target, "/")) }
			if target != "" && !slices.ContainsFunc(ids, isInside) {
				delete(schema, keyword)
				dropped = true
			}
		}
	})
	return dropped
}

func eachMap(value any, visit func(map[string]any)) {
	switch v := value.(type) {
	case map[string]any:
		visit(v)
		for _, field := range v {
			eachMap(field, visit)
		}
	case []any:
		for _, item := range v {
			eachMap(item, visit)
		}
	}
}

// describe says which values break which rules, and quotes no value. A partial schema
// matches too much, so it cannot refuse a value for matching.
func describe(e *jsonschema.ValidationError, path []string, partial bool) (problems []string) {
	if e == nil {
		return nil
	}
	for _, cause := range e.Causes {
		problems = append(problems, describe(cause, path, partial)...)
	}
	if len(e.Causes) > 0 {
		return problems
	}
	rule := fmt.Sprintf("breaks the rule %q", strings.Join(e.ErrorKind.KeywordPath(), "/"))
	switch k := e.ErrorKind.(type) {
	case *kind.Not, *kind.OneOf:
		if partial {
			return nil
		}
		rule = `breaks a rule "not" or "oneOf"`
	case *kind.FalseSchema:
		rule = "is not allowed"
	case *kind.Type:
		rule = fmt.Sprintf("has the type %s, and must have %s", k.Got, strings.Join(k.Want, " or "))
	case *kind.Required:
		rule = "needs " + strings.Join(k.Missing, ", ")
	case *kind.AdditionalProperties:
		rule = "must not have " + strings.Join(slices.Sorted(slices.Values(k.Properties)), ", ")
	case *kind.Enum:
		rule = fmt.Sprintf("must be one of %v", k.Want)
	case *kind.Pattern:
		rule = "must match " + k.Want
	case *kind.Minimum:
		rule = "must be at least " + k.Want.RatString()
	case *kind.Maximum:
		rule = "must be at most " + k.Want.RatString()
	}
	return []string{cmp.Or(strings.Join(slices.Concat(path, e.InstanceLocation), "."), "the top level") + " " + rule}
}
