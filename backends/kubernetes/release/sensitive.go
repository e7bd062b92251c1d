package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
)

// AsApplied stands, in [values.Arguments.SetSensitive], for the value that the name was last applied with.
const AsApplied = "(sensitive value, kept in the cluster)"

// recallValues puts in the values that were applied before, where those count. A write-only
// value may be ephemeral, and so new in every run.
func (r *Release) recallValues(c *Config) error {
	last := cmp.Or(r.store.memory.Applied, &applied{})
	c.Values.SetSensitive = recalled(c.Values.SetSensitive, last.Sensitive, func(s values.Set) bool { return s.Value == AsApplied })
	c.Values.SetWriteOnly = recalled(c.Values.SetWriteOnly, last.WriteOnly, func(values.Set) bool {
		return !r.isNew() && last.WriteOnlyRevision == c.WriteOnlyRevision
	})
	if at := slices.IndexFunc(c.Values.SetSensitive, func(s values.Set) bool { return s.Value == AsApplied }); at >= 0 {
		return fmt.Errorf("set_sensitive[%d] is ignored, and %s no longer has its value. Take it out of ignore_changes", at, r.store.memories.ref())
	}
	return nil
}

func recalled(wanted, earlier []values.Set, stays func(values.Set) bool) []values.Set {
	sets := slices.Clone(wanted)
	for i, s := range sets {
		for _, e := range earlier { // Of two with one name, the later one won.
			if e.Name == s.Name && stays(s) {
				sets[i] = e
			}
		}
	}
	return sets
}

// markSensitive finds what the user's sensitive values reach, by renders with others. If the
// chart refuses those, every field counts as sensitive.
func markSensitive(ctx context.Context, c *chart.Chart, in chart.Input, out *chart.Output, arguments values.Arguments) error {
	if out.Draws != nil {
		in.Draws, in.Regenerate = out.Draws, false
	}
	var secrets []string
	for _, s := range slices.Concat(arguments.SetSensitive, arguments.SetWriteOnly) {
		secrets = append(secrets, s.Value)
	}
	accepts := func(change func(string) string) bool {
		if !slices.ContainsFunc(secrets, func(s string) bool { return change(s) != s }) {
			return true
		}
		other, err := previewWith(ctx, c, in, arguments, change)
		out.MarkDifferences(cmp.Or(other, &chart.Output{}), secrets)
		return err == nil
	}
	if !accepts(scrambled) {
		accepts(scrambledAtEnd) // Most checks are of a prefix, so this may still show the names.
	}
	accepts(flipped) // By itself, since it may turn off what has the other values.
	return ctx.Err()
}

// hideSensitive hides the words of a render's error that change with the sensitive values.
func hideSensitive(ctx context.Context, c *chart.Chart, in chart.Input, failure error, arguments values.Arguments) error {
	if !in.HasSecrets || ctx.Err() != nil {
		return failure
	}
	_, other := previewWith(ctx, c, in, arguments, scrambled)
	if other == nil {
		return failure
	}
	words, others := strings.Split(failure.Error(), " "), strings.Split(other.Error(), " ")
	if len(words) != len(others) { // It is another failure.
		return failure
	}
	for i := range words {
		if words[i] != others[i] {
			words[i] = redact.Placeholder
		}
	}
	return &rewordedError{failure, strings.Join(words, " ")}
}

type rewordedError struct {
	err  error
	text string
}

func (e *rewordedError) Error() string { return e.text }
func (e *rewordedError) Unwrap() error { return e.err }

// previewWith renders with each sensitive value changed.
func previewWith(ctx context.Context, c *chart.Chart, in chart.Input, arguments values.Arguments, change func(string) string) (_ *chart.Output, err error) {
	for _, sets := range []*[]values.Set{&arguments.SetSensitive, &arguments.SetWriteOnly} {
		*sets = slices.Clone(*sets)
		for i, s := range *sets {
			(*sets)[i].Value = change(s.Value)
		}
	}
	if in.Values, err = values.Merge(arguments); err != nil {
		return nil, err
	}
	return c.Preview(ctx, in)
}

func flipped(value string) string {
	return cmp.Or(map[string]string{"true": "false", "false": "true"}[strings.ToLower(value)], value)
}

func isWord(value string) bool {
	return slices.Contains([]string{"", "true", "false", "null"}, strings.ToLower(value))
}

// scrambled changes a text or a number, and keeps its type and its form.
func scrambled(value string) string {
	next := func(r rune) rune {
		switch {
		case r == 'z', r == 'Z', r == '9', r == 'f', r == 'F': // Hexadecimal digits stay so.
			return r - 1
		case 'a' <= r && r < 'z', 'A' <= r && r < 'Z', '0' <= r && r < '9':
			return r + 1
		case r > '~':
			return 'x'
		}
		return r
	}
	switch other := strings.Map(next, value); {
	case isWord(value):
		return value
	case other == value:
		return value + "x"
	default:
		return other
	}
}

func scrambledAtEnd(value string) string {
	if isWord(value) {
		return value
	}
	_, size := utf8.DecodeLastRuneInString(value)
	return value[:len(value)-size] + scrambled(value[len(value)-size:])
}
