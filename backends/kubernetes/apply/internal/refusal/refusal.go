// Package refusal turns the server's answer to a refused write into an error that says
// what is wrong, and quotes no secret.
package refusal

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

var (
	// quotedValue is a number, struct or list that the server quotes as the bad value.
	quotedValue    = regexp.MustCompile(`(?s)((?:Invalid|Duplicate|Unsupported) value): (?:[\w.&*\[\]]*[\[{].*[\]}]|-?[0-9.]+)(: |$)`)
	immutableWords = regexp.MustCompile(`immutable|may not change|cannot change|cannot be changed|updates to .* forbidden|may not be (changed|updated)`)
	// malformedWords mark content that could not even be decoded, which an apply reports as a 500.
	malformedWords = regexp.MustCompile(`failed to create typed patch object.*?\): (.*)`)
	// missingPermission is how authorization, as opposed to admission, forbids a request.
	missingPermission = regexp.MustCompile(`cannot \w+ resource`)
)

// failedPatch is all that the server says of a JSON patch whose test fails, or whose path is gone.
const failedPatch = "the server rejected our request due to an error in our request"

// IsAdmissionFailure reports whether a webhook was down, or a policy or quota said no.
func IsAdmissionFailure(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed calling webhook") ||
		apierrors.IsForbidden(err) && !missingPermission.MatchString(err.Error()))
}

// IsWebhookDown reports whether the server could not reach a webhook. It goes by the
// server's words, as the answer is a plain 500.
func IsWebhookDown(err error) bool {
	return strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for")
}

// IsQuotaFailure reports whether a ResourceQuota said no.
func IsQuotaFailure(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// CannotApply reports whether the credentials or the kind allow no server-side apply.
func CannotApply(err error) bool {
	return apierrors.IsMethodNotSupported(err) || apierrors.IsUnsupportedMediaType(err) ||
		apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot patch resource")
}

// Write is what is known of a write that was refused.
type Write struct {
	Ref        object.Ref
	Exists     bool        // False for a create.
	Edit       *merge.Edit // Optional.
	Redactor   redact.Redactor
	ShowValues bool
	// Line, if set, returns the line of the user's text that declares a field, or 0.
	Line func(path string) int
}

// Explain returns an error of package object, adopt.ErrConflict, or else err, redacted.
func (w Write) Explain(err error) error {
	if m := malformedWords.FindStringSubmatch(err.Error()); m != nil {
		return &object.InvalidError{Problems: []string{w.withLineNumbers(w.Redactor.Text(m[1]))}}
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case ok && (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || w.Exists && apierrors.IsNotFound(err)):
		return fmt.Errorf("%w: %w", adopt.ErrConflict, err)
	case api.IsTooLarge(err):
		return &object.InvalidError{Problems: []string{"the object is too large for the cluster to store. The usual limit is 1.5 MiB, so make it smaller or split it"}}
	case apierrors.IsInvalid(err) && strings.HasPrefix(status.ErrStatus.Message, failedPatch):
		return fmt.Errorf("it has %w", adopt.ErrConflict)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
		return w.explainInvalid(status.ErrStatus)
	}
	return w.Redactor.Error(err)
}

func (w Write) explainInvalid(status metav1.Status) error {
	causes := []metav1.StatusCause{{Message: status.Message}}
	if details := status.Details; details != nil && len(details.Causes) > 0 {
		causes = details.Causes
	}
	scrub, invalid := w.Redactor, &object.InvalidError{InUse: true}
	for _, cause := range causes {
		text := withoutValue(cause)
		cause.Field = w.byKey(cause.Field)
		switch {
		case cause.Field == "metadata.uid":
			return fmt.Errorf("%w: it was replaced", adopt.ErrConflict)
		case w.Exists && cause.Field != "" && immutableWords.MatchString(scrub.Hide(text)):
			return w.immutable(cause.Field)
		}
		invalid.Partial = invalid.Partial || !w.Exists && !w.Ref.IsWorkload() && cause.Type == metav1.CauseTypeFieldValueRequired
		invalid.InUse = invalid.InUse && strings.Contains(text, "already allocated")
		invalid.Problems = append(invalid.Problems, w.withLineNumbers(scrub.Text(strings.TrimPrefix(cause.Field+": "+text, ": "))))
		if w.Edit != nil {
			invalid.Blocking = append(invalid.Blocking, w.Edit.Mentioned(cause.Field[strings.LastIndex(cause.Field, ".")+1:]+" "+text)...)
		}
	}
	slices.Sort(invalid.Blocking)
	invalid.Problems, invalid.Blocking = slices.Compact(invalid.Problems), slices.Compact(invalid.Blocking)
	return invalid
}

// byKey names the items in a path by their keys. The server counts them in the merged
// object, so its positions need not be those of the configuration.
func (w Write) byKey(field string) string {
	if w.Edit == nil {
		return field
	}
	for _, position := range slices.Backward(itemPosition.FindAllStringIndex(field, -1)) {
		end := position[1]
		path, _ := object.ParsePath(field[:end]) // With no steps, it finds the root.
		if n := w.Edit.Merged.Find(object.Steps(path)); n != nil && n.Key != nil {
			return n.Path() + field[end:]
		}
	}
	return field
}

var itemPosition = regexp.MustCompile(`\[[0-9]+\]`)

// immutable names what differs within a field that the server calls immutable.
func (w Write) immutable(field string) error {
	e, err := w.Edit, &object.ImmutableError{Field: field}
	path, parseErr := object.ParsePath(field)
	if parseErr != nil || e == nil {
		return err
	}
	before, after := e.Live.Root.Find(object.Steps(path)), e.Merged.Find(object.Steps(path))
	switch n := cmp.Or(after, before); {
	case n == nil:
	case n.Form == tree.Leaf && w.ShowValues && !w.Ref.IsSecret():
		err.Live, err.Declared = merge.Show(before.Content()), merge.Show(after.Content())
	case n.Form != tree.Leaf:
		within := slices.DeleteFunc(e.Summarize(nil, w.ShowValues).Fields, func(change string) bool {
			return !strings.HasPrefix(change, n.Path()+".") && !strings.HasPrefix(change, n.Path()+"[")
		})
		err.Differences = redact.Truncate(strings.Join(within, ", "))
	}
	return err
}

// namedField finds the fields that a problem is about.
var namedField = regexp.MustCompile(`unknown field "([^"]+)"|Go struct field \w*\.(\S+) of type \S+|^(\S+): .*`)

// withLineNumbers adds to a problem the lines that it is about.
func (w Write) withLineNumbers(problem string) string {
	if w.Line == nil {
		return problem
	}
	problem = strings.TrimPrefix(problem, "patch: ")
	return namedField.ReplaceAllStringFunc(problem, func(mention string) string {
		m := namedField.FindStringSubmatch(mention)
		if line := w.Line(m[1] + m[2] + m[3]); line > 0 {
			return fmt.Sprintf("%s (line %d)", mention, line)
		}
		return mention
	})
}

// withoutValue drops from a cause's message a quoted value that no redactor would match.
func withoutValue(cause metav1.StatusCause) string {
	if _, reason, ok := strings.Cut(cause.Message, `}": `); ok && cause.Field == "patch" {
		return reason
	}
	return quotedValue.ReplaceAllString(cause.Message, "$1$2")
}
