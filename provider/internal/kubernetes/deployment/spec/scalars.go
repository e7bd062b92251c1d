package spec

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// scalar converts one kind of value. Errors never quote it, as it may be sensitive.
type scalar struct {
	ty cty.Type
	// toAPI takes a known value that is not null. It returns nil for one that means unset.
	toAPI   func(cty.Value) (any, error)
	fromAPI func(any) cty.Value
	hint    string // For the description.
}

func scalarFor(t reflect.Type) *scalar {
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		return quantity
	case reflect.TypeFor[intstr.IntOrString]():
		return intOrString
	}
	return map[reflect.Kind]*scalar{
		reflect.String: plainString, reflect.Bool: boolean, reflect.Int32: int32Number, reflect.Int64: int64Number,
	}[t.Kind()]
}

var (
	plainString = &scalar{
		ty:      cty.String,
		toAPI:   func(v cty.Value) (any, error) { return v.AsString(), nil },
		fromAPI: asString,
	}
	boolean = &scalar{
		ty:      cty.Bool,
		toAPI:   func(v cty.Value) (any, error) { return v.True(), nil },
		fromAPI: func(v any) cty.Value { return cty.BoolVal(v == true) },
	}
	int32Number, int64Number = number(32), number(64)

	decimalString = parsed("A whole number.", asString, func(text string) (any, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, errors.New("it must be a whole number")
		}
		return n, nil
	})
	octalString = parsed("An octal string, such as `\"0644\"`.",
		func(v any) cty.Value { return cty.StringVal(fmt.Sprintf("0%03o", v)) },
		func(text string) (any, error) {
			// Without its 0, "420" could as well be the API's decimal for 0644.
			n, err := strconv.ParseUint(text, 8, 12)
			if err != nil || !strings.HasPrefix(text, "0") {
				return nil, errors.New(`it must be an octal mode in quotes, with a leading 0, such as "0644"`)
			}
			return int64(n), nil
		})
	intOrString = parsed("", asString, func(text string) (any, error) {
		if n, err := strconv.ParseInt(text, 10, 32); err == nil {
			return n, nil
		}
		return text, nil
	})
	quantity = parsed("", asString, func(text string) (any, error) {
		if _, err := kinds.ParseQuantity(text); err != nil {
			return nil, errors.New(`it must be a quantity, such as "250m" or "512Mi"`)
		}
		return text, nil
	})
)

func asString(v any) cty.Value { return cty.StringVal(fmt.Sprint(v)) }

// parsed is a string that stands for something else. As "" is no such thing, it
// means unset, which it does in hashicorp/kubernetes too.
func parsed(hint string, fromAPI func(any) cty.Value, parse func(string) (any, error)) *scalar {
	return &scalar{ty: cty.String, hint: hint, fromAPI: fromAPI, toAPI: func(v cty.Value) (any, error) {
		if v.AsString() == "" {
			return nil, nil
		}
		return parse(v.AsString())
	}}
}

func number(bits int) *scalar {
	return &scalar{
		ty: cty.Number,
		toAPI: func(v cty.Value) (any, error) {
			n, accuracy := v.AsBigFloat().Int64()
			if rest := n >> (bits - 1); accuracy != big.Exact || rest != 0 && rest != -1 {
				return nil, fmt.Errorf("it must be a whole number that fits in %d bits", bits)
			}
			return n, nil
		},
		fromAPI: func(v any) cty.Value {
			n, _ := v.(int64)
			return cty.NumberIntVal(n)
		},
	}
}
