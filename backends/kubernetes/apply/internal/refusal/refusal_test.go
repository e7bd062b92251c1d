package refusal

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"terraform-provider-ensure/backends/internal/redact"
)

func TestExplain(t *testing.T) {
	invalid := func(problems ...*field.Error) error { return apierrors.NewInvalid(schema.GroupKind{}, "x", problems) }
	at := field.NewPath("spec", "a")
	for name, c := range map[string]struct {
		exists bool
		err    error
		want   string
	}{
		"a string":                    {true, invalid(field.Invalid(at, "s3cret", "too short")), "the configuration is invalid: spec.a: Invalid value: (hidden): too short (line 7)"},
		"a number":                    {true, invalid(field.Invalid(at, 1234, "too large")), "the configuration is invalid: spec.a: Invalid value: too large (line 7)"},
		"a list":                      {true, invalid(field.Invalid(at, []string{"other"}, "no")), "the configuration is invalid: spec.a: Invalid value: no (line 7)"},
		"immutable":                   {true, invalid(field.Invalid(at, "s3cret", "field is immutable")), "the field spec.a is immutable, and differs from the configuration"},
		"a policy that uses the word": {true, apierrors.NewBadRequest("this team's labels are immutable"), "the configuration is invalid: this team's labels are immutable"},
		"a partial create": {
			false, invalid(field.Required(at, "")), "it does not exist, and the configuration is not enough to create it: spec.a: Required value (line 7)",
		},
		"a repeat":      {true, invalid(field.Required(at, ""), field.Required(at, "")), "the configuration is invalid: spec.a: Required value (line 7)"},
		"a failed test": {true, apierrors.NewGenericServerResponse(422, "", schema.GroupResource{}, "", "", 0, false), "it has changed since it was read"},
	} {
		w := Write{Exists: c.exists, Redactor: redact.New("s3cret"), Line: func(string) int { return 7 }}
		if got := w.Explain(c.err).Error(); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
