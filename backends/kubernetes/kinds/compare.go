package kinds

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Equal reports whether two values of the field are the same, however their numbers
// and quantities are written. An unknown value equals nothing, and null is absence.
func (f *Rule) Equal(a, b any) bool {
	switch x := a.(type) {
	case map[string]any:
		y, ok := b.(map[string]any)
		for name, value := range x {
			ok = ok && f.Child(name).Equal(value, y[name])
		}
		for name, value := range y {
			ok = ok && (value == nil || x[name] != nil)
		}
		return ok
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(f.ordered(x), f.ordered(y), f.Equal)
	}
	return f.equalScalars(a, b)
}

// Same reports whether the server would store a declared value as the live one,
// once it has filled in the defaults that are known here.
func (f *Rule) Same(declared, live any) bool {
	return f.Equal(declared, live) || f.Equal(f.WithoutDefaults(declared), f.WithoutDefaults(live))
}

// Covers reports whether a live value has all that is declared. Fields that only
// the live one has, and zero values that the server omits, make no difference.
func (f *Rule) Covers(declared, live any) bool {
	switch d := declared.(type) {
	case map[string]any:
		l, ok := live.(map[string]any)
		ok = ok || live == nil
		for name, value := range d {
			child := f.Child(name)
			omitted := l[name] == nil && object.IsZero(value) && !child.KeepsZero && !child.Atomic
			ok = ok && (omitted || child.Covers(value, l[name]))
		}
		return ok
	case []any:
		l, _ := live.([]any)
		return slices.EqualFunc(f.ordered(d), f.ordered(l), f.Covers)
	}
	return declared == nil || f.equalScalars(declared, live)
}

// ordered sorts a list whose order means nothing, and drops its repeats.
func (f *Rule) ordered(list []any) []any {
	if !f.Unordered {
		return list
	}
	sorted := slices.SortedFunc(slices.Values(list), func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return slices.CompactFunc(sorted, NoRule.Equal)
}

func (f *Rule) equalScalars(a, b any) bool {
	if _, unknown := a.(object.Unknown); unknown {
		return false
	}
	if reflect.DeepEqual(a, b) {
		return true
	}
	x, isNumberA := asText(a)
	y, isNumberB := asText(b)
	if f.Quantity {
		return f.equalQuantities(x, y)
	}
	return isNumberA && isNumberB && x == y // 1 and 1.0.
}

// asText returns "" for what is neither a string nor a number.
func asText(value any) (text string, isNumber bool) {
	switch v := value.(type) {
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	text, _ = value.(string)
	return text, false
}

func (f *Rule) equalQuantities(a, b string) bool {
	x, errA := ParseQuantity(a)
	y, errB := ParseQuantity(b)
	if f.Rounded {
		x.RoundUp(resource.Milli)
		y.RoundUp(resource.Milli)
	}
	return errA == nil && errB == nil && x.Cmp(y) == 0
}

var hugeQuantity = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{2}|.{100}`)

// ParseQuantity refuses a quantity with so many digits, or so large an exponent,
// that working with it could take minutes.
func ParseQuantity(text string) (resource.Quantity, error) {
	if hugeQuantity.MatchString(text) {
		return resource.Quantity{}, errors.New("it has too many digits")
	}
	return resource.ParseQuantity(text)
}
