package tfcli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// Result is what a command printed. Its Expect methods fail the test, showing
// the whole output, and can be chained.
type Result struct {
	// Text is Stdout and Stderr with every run of white space made one space,
	// so that wrapping and alignment do not matter, and without the CLI's own
	// warning about dev_overrides.
	Text string

	Stdout, Stderr string
	ExitCode       int // -1 if it was killed.

	t    testing.TB
	name string
}

var overrideNotice = regexp.MustCompile(`Warning: Provider development overrides are in effect .*?(published releases|may error unexpectedly)\. ?`)

func flatten(text string) string { return strings.Join(strings.Fields(text), " ") }

// String returns Text.
func (r Result) String() string { return r.Text }

// Contains reports whether Text has text, however that is spaced.
func (r Result) Contains(text string) bool { return strings.Contains(r.Text, flatten(text)) }

// Expect requires every one of texts.
func (r Result) Expect(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !r.Contains(text) {
			r.fail(fmt.Sprintf("%q in the output", text))
		}
	}
	return r
}

// ExpectNot forbids every one of texts.
func (r Result) ExpectNot(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if r.Contains(text) {
			r.fail(fmt.Sprintf("no %q in the output", text))
		}
	}
	return r
}

// ExpectMatch requires Text to match a regular expression.
func (r Result) ExpectMatch(pattern string) Result {
	r.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(r.Text) {
		r.fail(fmt.Sprintf("output that matches %q", pattern))
	}
	return r
}

// ExpectSuccess requires exit code 0.
func (r Result) ExpectSuccess() Result {
	r.t.Helper()
	return r.expectCode(0, "success")
}

// ExpectFailure requires an orderly failure: a crash of the provider is not one.
func (r Result) ExpectFailure() Result {
	r.t.Helper()
	return r.expectCode(1, "an error").ExpectNot("plugin crashed", "Plugin did not respond")
}

func (r Result) expectCode(code int, meaning string) Result {
	r.t.Helper()
	if r.ExitCode != code {
		r.fail(meaning)
	}
	return r
}

func (r Result) fail(expected string) {
	r.t.Helper()
	r.t.Fatalf("%s: expected %s; it exited with %d after printing:\n%s%s", r.name, expected, r.ExitCode, r.Stdout, r.Stderr)
}
