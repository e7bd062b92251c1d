package kubernetes

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// Equivalent reports whether two declarations ask for the same thing, though they
// may spell a quantity differently or differ at a create-only path.
func Equivalent(prior, declared map[string]any, createOnly []Path) bool {
	prior, declared = withoutStringData(RefOf(prior), prior), withoutStringData(RefOf(declared), declared)
	return equal(keepingLive(declared, prior, createOnly), prior, "", "")
}

// equal compares two values of a field, which is in the field named parent.
func equal(a, b any, parent, field string) bool {
	switch x := a.(type) {
	case map[string]any:
		y, ok := b.(map[string]any)
		if !ok || len(x) != len(y) {
			return false
		}
		for name, value := range x {
			if other, ok := y[name]; !ok || !equal(value, other, field, name) {
				return false
			}
		}
		return true
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, func(v, w any) bool { return equal(v, w, parent, field) })
	}
	return equalScalars(a, b, parent, field)
}

// satisfies reports whether a live value is what was declared. Within it, what
// the server adds and the zero values that it omits make no difference.
func satisfies(declared, live any, parent, field string) bool {
	switch d := declared.(type) {
	case map[string]any:
		l, ok := live.(map[string]any)
		if !ok && live != nil {
			return false
		}
		for name, value := range d {
			if l[name] == nil && object.IsZero(value) && !storedZeros[name] {
				continue
			}
			if !satisfies(value, l[name], field, name) {
				return false
			}
		}
		return true
	case []any:
		l, _ := live.([]any)
		if unorderedLists[field] && (field != "values" || strings.HasPrefix(parent, "match")) {
			d, l = sortedScalars(d), sortedScalars(l)
		}
		return slices.EqualFunc(d, l, func(v, w any) bool { return satisfies(v, w, parent, field) })
	}
	return declared == nil || equalScalars(declared, live, parent, field)
}

// storedZeros are the fields, inside lists that are compared whole, where the server
// keeps a zero because it means something else than absence.
var storedZeros = setOf("tolerationSeconds", "mode")

// unorderedLists are the lists of scalars whose order means nothing. The
// Deployment's schema has them as sets, which forget it.
var unorderedLists = setOf("values", "namespaces", "matchLabelKeys", "supplementalGroups", "accessModes", "monitors", "targetWWNs")

func sortedScalars(list []any) []any {
	byText := map[string]any{}
	for _, item := range list {
		text, ok := scalarText(item)
		if !ok {
			return list
		}
		byText[text] = item
	}
	sorted := make([]any, 0, len(byText))
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		sorted = append(sorted, byText[text])
	}
	return sorted
}

// The API has no mark for a quantity, so it is known by where it stands.
var (
	quantityMaps   = setOf("limits", "requests", "overhead", "hard", "capacity", "podFixed", "max", "min", "default", "defaultRequest", "maxLimitRequestRatio")
	quantityFields = setOf("sizeLimit", "divisor", "averageValue")
)

func equalScalars(a, b any, parent, field string) bool {
	if _, unknown := a.(Unknown); unknown {
		return false
	}
	if reflect.DeepEqual(a, b) {
		return true
	}
	x, isScalarA := scalarText(a)
	y, isScalarB := scalarText(b)
	_, isStringA := a.(string)
	_, isStringB := b.(string)
	switch {
	case !isScalarA || !isScalarB:
		return false
	case quantityMaps[parent] || quantityFields[field] && !freeMaps[parent]:
		return equalQuantities(x, y)
	}
	return x == y && !isStringA && !isStringB // 1 and 1.0.
}

func equalQuantities(a, b string) bool {
	x, errA := resource.ParseQuantity(a)
	y, errB := resource.ParseQuantity(b)
	// The server keeps three decimal places.
	x.RoundUp(resource.Milli)
	y.RoundUp(resource.Milli)
	return errA == nil && errB == nil && x.Cmp(y) == 0
}

func scalarText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	return "", false
}

// satisfiedBy reports whether the live node holds what the declared leaf says.
func (n *node) satisfiedBy(live *node) bool {
	return live != nil && satisfies(n.content(), live.content(), n.parent.field(), n.field())
}

// differences returns the topmost paths at which two trees differ.
func differences(before, after *node) []string {
	switch {
	case before == nil:
		return []string{after.path()}
	case after == nil:
		return []string{before.path() + " (removed)"}
	case before.form == leaf || before.form != after.form:
		if equal(before.content(), after.content(), before.parent.field(), before.field()) {
			return nil
		}
		return []string{after.path()}
	}
	var found []string
	for _, kid := range after.kids {
		found = append(found, differences(before.get(kid.name), kid)...)
	}
	for _, kid := range before.kids {
		if after.get(kid.name) == nil {
			found = append(found, differences(kid, nil)...)
		}
	}
	if !slices.Equal(sharedNames(before, after), sharedNames(after, before)) && after.form == keyedList {
		found = append(found, after.path()+" (order)")
	}
	return found
}

// sharedNames returns, in n's order, the names of its kids that other has too.
func sharedNames(n, other *node) []string {
	var names []string
	for _, kid := range n.kids {
		if other.get(kid.name) != nil {
			names = append(names, kid.name)
		}
	}
	return names
}

func setOf(names ...string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
