package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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

// markSensitive finds the fields that the user's sensitive values reach, by a render with
// others. If the chart refuses those, every field counts as sensitive.
func markSensitive(ctx context.Context, c *chart.Chart, in chart.Input, out *chart.Output, arguments values.Arguments) error {
	if len(arguments.SetSensitive)+len(arguments.SetWriteOnly) == 0 {
		return nil
	}
	arguments.SetSensitive, arguments.SetWriteOnly = scrambled(arguments.SetSensitive), scrambled(arguments.SetWriteOnly)
	if out.Draws != nil {
		in.Draws, in.Regenerate = out.Draws, false
	}
	var other *chart.Output
	var err error
	if in.Values, err = values.Merge(arguments); err == nil {
		other, _ = c.Preview(ctx, in)
	}
	out.MarkDifferences(cmp.Or(other, &chart.Output{}))
	return ctx.Err()
}

// scrambled changes each value, and keeps its type and its form.
func scrambled(sets []values.Set) []values.Set {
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
	others := slices.Clone(sets)
	for i, s := range others {
		switch other := strings.Map(next, s.Value); {
		case slices.Contains([]string{"", "true", "false", "null"}, s.Value):
		case other == s.Value:
			others[i].Value += "x"
		default:
			others[i].Value = other
		}
	}
	return others
}
