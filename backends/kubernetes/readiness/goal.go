package readiness

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Goal is what a user asks of an object. The zero value asks for nothing.
type Goal struct {
	condition string
	fields    []field
}

type field struct {
	path    object.Path
	pattern *regexp.Regexp
}

// ParseGoal reads a condition that must be True, which may be empty, and a map from
// paths to the regular expressions that their values must match.
func ParseGoal(condition string, fields map[string]string) (Goal, error) {
	goal := Goal{condition: condition}
	for _, text := range slices.Sorted(maps.Keys(fields)) {
		path, err := object.ParsePath(text)
		if err != nil {
			return Goal{}, err
		}
		pattern, err := regexp.Compile(fields[text])
		if err != nil {
			return Goal{}, fmt.Errorf(`the value for %s is not a regular expression (%w). To wait for any value, use ".+"`, text, err)
		}
		goal.fields = append(goal.fields, field{path, pattern})
	}
	return goal, nil
}

var (
	// A real condition type may have dots too, as in example.com/Ready.
	looksLikePath = regexp.MustCompile(`^\.?(status|spec|metadata|data)\.[^/]*$|^\.|^jsonpath=|[\[{]`)
	kubectlSyntax = regexp.MustCompile(`^condition=([^=]+)|^([^=]+)=(?i:true)$`)
)

// CheckCondition refuses a text that cannot be the type of a condition.
func CheckCondition(name string) error {
	kubectl := kubectlSyntax.FindStringSubmatch(name)
	switch {
	case looksLikePath.MatchString(name):
		return fmt.Errorf("%q is a path, not a condition. To wait for the value of a field, use wait_for_fields", name)
	case kubectl != nil:
		return fmt.Errorf("%q is not a condition. Give only its type: %q", name, kubectl[1]+kubectl[2])
	case strings.Contains(name, "="), name != strings.TrimSpace(name):
		return fmt.Errorf("%q is not a condition such as \"Ready\". To wait for a value other than True, use wait_for_fields", name)
	}
	return nil
}

// IsZero reports whether the goal asks for nothing.
func (g Goal) IsZero() bool { return g.condition == "" && len(g.fields) == 0 }

// Check judges an object by the goal alone, without the rule for its kind.
func (g Goal) Check(o *unstructured.Unstructured) Status {
	if g.condition == "" {
		return g.withFields(o, Status{Ready, "it exists"})
	}
	return Compute(o, g)
}

// Values returns the value at each path that has one. It returns none of a Secret's.
func (g Goal) Values(o *unstructured.Unstructured) map[string]string {
	values := map[string]string{}
	if object.RefOf(o.Object).IsSecret() {
		return values
	}
	for _, f := range g.fields {
		if value, ok := f.valueIn(o); ok {
			values[f.path.String()] = value
		}
	}
	return values
}

// withFields holds back a status until every field matches.
func (g Goal) withFields(o *unstructured.Unstructured, status Status) Status {
	var problems []string
	for _, f := range g.fields {
		value, ok := f.valueIn(o)
		switch {
		case !ok:
			problems = append(problems, fmt.Sprintf("%s has no value", f.path))
		case f.pattern.MatchString(value):
		case object.RefOf(o.Object).IsSecret():
			problems = append(problems, fmt.Sprintf("%s does not match", f.path))
		default:
			problems = append(problems, fmt.Sprintf("%s is %q, which does not match %q", f.path, value, f.pattern))
		}
	}
	switch {
	case len(problems) == 0 || status.State == Failed:
		return status
	case status.State == Pending:
		problems = slices.Insert(problems, 0, status.Text)
	}
	return Status{Pending, strings.Join(problems, "; ")}
}

// valueIn returns a string as it is, and any other value as JSON.
func (f field) valueIn(o *unstructured.Unstructured) (string, bool) {
	value := f.path.In(o.Object)
	if text, ok := value.(string); ok {
		return text, true
	}
	text, err := json.Marshal(value)
	return string(text), err == nil && value != nil
}
