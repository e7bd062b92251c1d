package object

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
)

// spelled writes steps as warnings and server_adjustments do.
func spelled(steps []Step) string {
	var text strings.Builder
	for _, s := range steps {
		switch {
		case s.IsField:
			text.WriteString(FieldStep(s.Field))
		case s.Match == nil:
			text.WriteString("[" + strconv.Itoa(s.Index) + "]")
		default:
			key := map[string]any{}
			for name, value := range s.Match {
				key[name] = value
			}
			text.WriteString(ItemName(key, nil))
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// FuzzParsePath requires that a path, as the provider would print it, can be pasted
// into create_only and mean the same, and that following one never crashes.
func FuzzParsePath(f *testing.F) {
	for _, text := range []string{
		"spec.template.spec.containers[name=app].image", "spec.ports[port=53,protocol=UDP]", "spec.containers[0].args",
		`metadata.annotations["example.com/a\"b"]`, `a[name="x,y]"]`, `a[""]`, `a["\xff"]`, "a[999999999]", "a[9999999999]",
		"", ".", "a..b", "a[", "a[]", "a[b=]", "a[b=c,]", `a["\q"]`, "a b", `["a.b"].c`,
	} {
		f.Add(text)
	}
	content := map[string]any{"a": []any{map[string]any{"name": "x"}, "b", nil}, "spec": map[string]any{"ports": Unknown{}}}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParsePath(text)
		if err != nil {
			return
		}
		p.In(content)
		printed := spelled(p.steps)
		if again, err := ParsePath(printed); len(printed) <= maxPathLength && (err != nil || !reflect.DeepEqual(again.steps, p.steps)) {
			t.Errorf("%q is printed as %q, which reads as %+v and %v", text, printed, again.steps, err)
		}
	})
}
