// Package redact makes text from a server safe to show: free of secrets, and short.
package redact

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Placeholder stands in a message where a secret was.
const Placeholder = "(hidden)"

const (
	// A shorter secret is hidden only in quotes, or it would match ordinary words.
	minUnquoted = 8
	maxLength   = 1000
)

// Redactor hides a set of secrets. The zero value hides nothing.
type Redactor struct{ replacer *strings.Replacer }

// New returns a Redactor for the secrets. Empty ones are ignored.
func New(secrets ...string) Redactor {
	// Longest first, so that a secret that starts with another is hidden whole.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, strconv.Quote(secret), Placeholder)
		}
		if len(secret) >= minUnquoted {
			pairs = append(pairs, secret, Placeholder)
		}
	}
	return Redactor{strings.NewReplacer(pairs...)}
}

// Hide replaces each secret in text by the [Placeholder].
func (r Redactor) Hide(text string) string {
	if r.replacer == nil {
		return text
	}
	return r.replacer.Replace(text)
}

// Text hides the secrets and then truncates. In the other order, a secret that
// was cut would no longer match.
func (r Redactor) Text(text string) string { return Truncate(r.Hide(text)) }

// Error returns err with its message passed through [Redactor.Text], or nil for nil.
func (r Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	return &redactedError{text: r.Text(err.Error()), err: err}
}

type redactedError struct {
	text string
	err  error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.err }

// Truncate keeps the start and the end of a long text.
func Truncate(text string) string {
	if len(text) <= maxLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxLength/2]+" … "+text[len(text)-maxLength/2:], "")
}
