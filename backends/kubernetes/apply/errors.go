package apply

import (
	"errors"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/refusal"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// scrubber hides the values of the declarations, and the secrets in live forms of the object.
func (t *Target) scrubber(contents ...map[string]any) redact.Redactor {
	return secret.Redactor(t.desired.ShowValues, []map[string]any{t.declared, t.prior}, contents)
}

// explain turns the server's refusal of a write into one of this package's errors, or
// the adopt package's, free of secrets. Live is nil for a create. The edit is optional.
func (t *Target) explain(err error, live map[string]any, e *merge.Edit) error {
	if err == nil {
		return nil
	}
	err = refusal.Write{
		Ref: t.ref, Exists: live != nil, Edit: e, Redactor: t.scrubber(live), ShowValues: t.desired.ShowValues, Line: t.desired.Line,
	}.Explain(err)
	if errors.Is(err, adopt.ErrConflict) {
		t.conflicts++
	}
	return err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
