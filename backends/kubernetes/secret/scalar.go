package secret

import (
	"encoding/json"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// scalar is a string, a number or a boolean of an object.
type scalar struct {
	value any
	rule  *kinds.Rule
}

func (s scalar) text() string {
	text, _ := s.value.(string)
	return text
}

// hashed returns the text that a seal is made from. It tells 1 from "1". That of a quantity
// is what the server stores, so that a live value opens the seal of the declared one.
func (s scalar) hashed() string {
	if s.rule.Quantity {
		if q, err := kinds.ParseQuantity(fmt.Sprint(s.value)); err == nil {
			if s.rule.Rounded {
				q.RoundUp(resource.Milli)
			}
			return "\x00quantity " + q.String()
		}
	}
	if text, isString := s.value.(string); isString {
		return text
	}
	text, _ := json.Marshal(s.value)
	return "\x00" + string(text)
}

// eachScalar visits those of a value.
func eachScalar(value any, rule *kinds.Rule, visit func(scalar)) {
	switch v := value.(type) {
	case map[string]any:
		for name, field := range v {
			eachScalar(field, rule.Child(name), visit)
		}
	case []any:
		for _, item := range v {
			eachScalar(item, rule, visit)
		}
	case string, bool, int64, float64:
		visit(scalar{v, rule})
	}
}

func replaceScalars(content map[string]any, replace func(scalar) any) map[string]any {
	replaced, _ := replaceScalarsIn(content, kinds.RulesOf(object.RefOf(content)), replace).(map[string]any)
	return replaced
}

func replaceScalarsIn(value any, rule *kinds.Rule, replace func(scalar) any) any {
	switch v := value.(type) {
	case map[string]any:
		fields := maps.Clone(v)
		for name, field := range v {
			fields[name] = replaceScalarsIn(field, rule.Child(name), replace)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = replaceScalarsIn(item, rule, replace)
		}
		return items
	case string, bool, int64, float64:
		return replace(scalar{v, rule})
	}
	return value
}
