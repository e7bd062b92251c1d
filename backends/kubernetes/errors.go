package kubernetes

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// CheckSelector returns an [ImmutableError] if a workload's selector would change.
// It is the commonest case by far, and needs no server.
func CheckSelector(old, declared map[string]any, createOnly []Path) error {
	before, after := object.Get(old, "spec", "selector"), object.Get(keepingLive(declared, old, createOnly), "spec", "selector")
	if !RefOf(declared).IsWorkload() || object.IsZero(before) || object.IsZero(after) || object.ContainsUnknown(after) ||
		satisfies(before, after, "", "") && satisfies(after, before, "", "") {
		return nil
	}
	return &ImmutableError{Field: "spec.selector", Live: jsonText(before), Declared: jsonText(after)}
}

func (t *Target) immutable(field string, live, declared map[string]any) error {
	err := &ImmutableError{Field: field}
	path, parseErr := ParsePath(field)
	if parseErr != nil {
		return err
	}
	before, after := path.In(live), path.In(declared)
	if len(secretsIn(t.ref, field, before))+len(secretsIn(t.ref, field, after)) == 0 {
		err.Live, err.Declared = jsonText(before), jsonText(after)
	}
	return err
}

func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return redact.Truncate(string(text))
}

var (
	// quotedStructure is a whole struct or list, which the server quotes as the bad value.
	quotedStructure = regexp.MustCompile(`(?s)(Invalid value): [\w.&*]*[\[{].*[\]}](: |$)`)
	immutableWords  = regexp.MustCompile(`immutable|may not change|cannot change|cannot be changed|updates to .* forbidden|may not be (changed|updated)`)
	// malformedWords mark content that could not even be decoded, which an apply reports as a 500.
	malformedWords = regexp.MustCompile(`failed to create typed patch object.*?\): (.*)`)
)

// explain turns the server's refusal of a write into one of this package's
// errors, or the adopt package's, free of secrets.
func (t *Target) explain(err error, live, sent map[string]any) error {
	scrub := t.scrubber(live, sent)
	if m := malformedWords.FindStringSubmatch(err.Error()); m != nil {
		return &InvalidError{Problems: []string{t.located(scrub.Text(m[1]))}}
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !ok:
		return scrub.Error(err)
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), live != nil && apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", adopt.ErrConflict, err)
	case !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) && !apierrors.IsRequestEntityTooLargeError(err):
		return scrub.Error(err)
	}
	causes := []metav1.StatusCause{{Message: status.ErrStatus.Message}}
	if details := status.ErrStatus.Details; details != nil && len(details.Causes) > 0 {
		causes = details.Causes
	}
	invalid := &InvalidError{}
	for _, cause := range causes {
		if cause.Field == "metadata.uid" {
			return fmt.Errorf("%w: it was replaced", adopt.ErrConflict)
		}
		text := withoutValue(cause)
		if live != nil && immutableWords.MatchString(text) {
			return t.immutable(cause.Field, live, sent)
		}
		invalid.Partial = invalid.Partial || live == nil && !t.ref.IsWorkload() && cause.Type == metav1.CauseTypeFieldValueRequired
		invalid.Problems = append(invalid.Problems, t.located(scrub.Text(strings.TrimPrefix(cause.Field+": "+text, ": "))))
	}
	return invalid
}

// namedField finds the fields that a problem is about.
var namedField = regexp.MustCompile(`unknown field "([^"]+)"|Go struct field \w*\.(\S+) of type \S+|^(\S+): .*`)

// located adds to a problem the lines that it is about.
func (t *Target) located(problem string) string {
	if t.desired.Line == nil {
		return problem
	}
	problem = strings.TrimPrefix(problem, "patch: ")
	return namedField.ReplaceAllStringFunc(problem, func(mention string) string {
		m := namedField.FindStringSubmatch(mention)
		if line := t.desired.Line(m[1] + m[2] + m[3]); line > 0 {
			return fmt.Sprintf("%s (line %d)", mention, line)
		}
		return mention
	})
}

// withoutValue drops a quoted object from a cause's message.
func withoutValue(cause metav1.StatusCause) string {
	if _, reason, ok := strings.Cut(cause.Message, `}": `); ok && cause.Field == "patch" {
		return reason
	}
	return quotedStructure.ReplaceAllString(cause.Message, "$1$2")
}

// missingToCreate returns what a workload needs and the content lacks.
func missingToCreate(ref Ref, content *node) []string {
	if !ref.IsWorkload() {
		return nil
	}
	var missing []string
	for _, path := range []string{"spec.selector", "spec.template.metadata.labels", "spec.template.spec.containers"} {
		if object.IsZero(content.get(strings.Split(path, ".")...).content()) {
			missing = append(missing, path+" is missing")
		}
	}
	if containers := content.get("spec", "template", "spec", "containers"); containers != nil {
		for _, c := range containers.kids {
			if c.get("image") == nil {
				missing = append(missing, c.path()+".image is missing")
			}
		}
	}
	return missing
}
