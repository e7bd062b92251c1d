package release

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
)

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
