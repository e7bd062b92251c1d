package generated

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// field is one scalar of an object, or one empty map or list.
type field struct {
	at    int // The object's position in its run.
	path  string
	value any
	other any // Its value in the run that it was compared with.
}

func (f field) parsed() object.Path {
	p, _ := object.ParsePath(f.path) // walk wrote it.
	return p
}

// walk calls visit for each field of a value, with what other has in the same place.
func walk(path string, value, other any, visit func(path string, value, other any)) {
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	if len(fields)+len(items) == 0 {
		visit(strings.TrimPrefix(path, "."), value, other)
	}
	otherFields, _ := other.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		walk(path+object.FieldStep(name), fields[name], otherFields[name], visit)
	}
	otherItems, _ := other.([]any)
	names := namesOf(items)
	// A name that differs may be generated, and must stay out of the path.
	byName := names != nil && slices.Equal(names, namesOf(otherItems))
	for i, item := range items {
		step := fmt.Sprintf("[%d]", i)
		if byName {
			step = object.ItemName(map[string]any{"name": names[i]}, nil)
		}
		walk(path+step, item, object.Step{Index: i}.Follow(otherItems), visit)
	}
}

// namesOf returns nil unless each item has a name of its own.
func namesOf(items []any) (names []string) {
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name := object.String(fields, "name")
		if name == "" || slices.Contains(names, name) {
			return nil
		}
		names = append(names, name)
	}
	return names
}

// differences returns the fields of some objects that other objects lack, or give another value.
func differences(objects, others []Object) (found []field) {
	for at, o := range objects {
		other := counterpart(objects, at, others)
		if reflect.DeepEqual(o.Content, other) {
			continue
		}
		walk("", o.Content, other, func(path string, value, other any) {
			if !reflect.DeepEqual(value, other) && path != "apiVersion" && path != "kind" {
				found = append(found, field{at, path, value, other})
			}
		})
	}
	return found
}

// CommonLines hides each line of a text that another text lacks.
func CommonLines(text, other string) string {
	lines, others := strings.Split(text, "\n"), strings.Split(other, "\n")
	for i, line := range lines {
		if strings.TrimSpace(line) != "" && !slices.Contains(others, line) {
			lines[i] = redact.Placeholder
		}
	}
	return strings.Join(lines, "\n")
}

// counterpart finds one of some objects among others: by its template and name, or else
// by its position among the objects of that template and kind.
func counterpart(objects []Object, at int, others []Object) map[string]any {
	o := objects[at]
	isSibling := func(other Object) bool {
		return other.Template == o.Template && other.Content["kind"] == o.Content["kind"]
	}
	isSame := func(other Object) bool { return isSibling(other) && other.identity() == o.identity() }
	if at < len(others) && isSame(others[at]) {
		return others[at].Content
	}
	if i := slices.IndexFunc(others, isSame); i >= 0 {
		return others[i].Content
	}
	position := 0
	for _, before := range objects[:at] {
		if isSibling(before) {
			position++
		}
	}
	for _, other := range others {
		if isSibling(other) {
			if position--; position < 0 {
				return other.Content
			}
		}
	}
	return nil
}

// identity tells apart two hooks of one name for different events.
func (o Object) identity() string {
	return strings.TrimSpace(object.RefOf(o.Content).Key() + " " + object.String(o.Content, "metadata", "annotations", "helm.sh/hook"))
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func decode(text string) (string, bool) {
	plain, err := base64.StdEncoding.DecodeString(text)
	return string(plain), err == nil && len(plain) > 0
}

// layers returns a value as text, and then what each layer of base64 holds.
func layers(value any) []string {
	if value == nil {
		return nil
	}
	found := []string{fmt.Sprint(value)}
	for {
		plain, ok := decode(found[len(found)-1])
		if !ok {
			return found
		}
		found = append(found, plain)
	}
}
