package wait_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/retry"

	"terraform-provider-ensure/backends/wait"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// generate keeps clear of the differences in StateChangeConf's doc comment, each
// of which has a test of its own. Only the one about counting takes a look at the
// script: see recounts.
func generate(r *rand.Rand) (conf, []string) {
	c := conf{
		Pending:                   pick(r, nil, []string{"starting"}, []string{"starting", "slow"}),
		Target:                    pick(r, nil, []string{"up"}, []string{"up", "idle"}),
		NotFoundChecks:            pick(r, 0, 1, 3),
		ContinuousTargetOccurence: pick(r, 0, 1, 2, 3),
		Delay:                     pick(r, 0, 0, time.Second),
		MinTimeout:                pick(r, 0, 50*ms, 300*ms, 3*time.Second, 10*time.Second),
		PollInterval:              pick(r, 0, 0, 700*ms, 20*time.Second),
		Timeout:                   time.Hour,
	}
	if c.ContinuousTargetOccurence <= 1 {
		// Never at the very instant of a call, where either may come first.
		c.Timeout = pick(r, 500*ms, 5*time.Second, time.Minute, time.Hour) + time.Microsecond
	}
	var steps []string
	for range 1 + r.IntN(10) {
		step := pick(r, "starting", "starting", "starting", "slow", "up", "up", "idle", "odd", absent, absent, fatal)
		steps = append(steps, slices.Repeat([]string{step}, pick(r, 1, 1, 1, 2, 3, 20, 21))...)
	}
	return c, append(steps, fatal)
}

// recounts returns the first call after which the SDK keeps a count of target
// observations that we start again, or 0.
func recounts(c conf, steps []string) int {
	isTarget := func(step string) bool { return slices.Contains(c.Target, step) || step == absent && len(c.Target) == 0 }
	for i := 1; i < len(steps); i++ {
		if isTarget(steps[i-1]) && !isTarget(steps[i]) && !slices.Contains(c.Pending, steps[i]) {
			return i + 1
		}
	}
	return 0
}

func ourVerdict(ctx context.Context, c conf, s *script) string {
	c.Refresh = s.refresh
	last, err := c.WaitForStateContext(ctx)
	if unexpected, ok := errors.AsType[*wait.StateError](err); ok {
		return "unexpected: " + unexpected.State
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "timed out"
	case errors.Is(err, wait.ErrNotFound):
		return "not found"
	case err != nil:
		return err.Error()
	case len(c.Target) == 0:
		return "gone"
	}
	return fmt.Sprint("reached: ", last)
}

func sdkVerdict(ctx context.Context, c conf, s *script) string {
	sdk := retry.StateChangeConf{
		Pending: c.Pending, Target: c.Target, NotFoundChecks: c.NotFoundChecks, ContinuousTargetOccurence: c.ContinuousTargetOccurence,
		Timeout: c.Timeout, Delay: c.Delay, MinTimeout: c.MinTimeout, PollInterval: c.PollInterval,
		Refresh: func() (any, string, error) {
			value, state, err := s.refresh(ctx)
			if errors.Is(err, wait.ErrNotFound) {
				return nil, "", nil
			}
			return value, state, err
		},
	}
	last, err := sdk.WaitForStateContext(ctx)
	if unexpected, ok := errors.AsType[*retry.UnexpectedStateError](err); ok {
		return "unexpected: " + unexpected.State
	}
	_, timedOut := errors.AsType[*retry.TimeoutError](err)
	_, notFound := errors.AsType[*retry.NotFoundError](err)
	switch {
	case timedOut:
		return "timed out"
	case notFound:
		return "not found"
	case err != nil:
		return err.Error()
	case last == nil:
		return "gone"
	}
	return fmt.Sprint("reached: ", last)
}

func TestSameVerdictAsTheSDK(t *testing.T) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard) // The SDK logs every poll.

	compared := map[string]int{}
	for seed := range uint64(4000) {
		synctest.Test(t, func(t *testing.T) {
			c, steps := generate(rand.New(rand.NewPCG(seed, 0)))
			ours := newScript(steps...)
			got := ourVerdict(t.Context(), c, ours)
			theirs := newScript(steps...)
			want := sdkVerdict(t.Context(), c, theirs)

			same := got == want && len(ours.calls) == len(theirs.calls)
			switch at := recounts(c, steps); {
			case at > 0 && len(theirs.calls) > at:
				// From here on we may only be the more patient.
				same = same || len(ours.calls) > len(theirs.calls) && (want == "gone" || want[:4] == "reac")
			case c.ContinuousTargetOccurence <= 1:
				same = same && slices.Equal(ours.calls, theirs.calls)
				fallthrough
			default:
				compared[want[:4]]++
			}
			if !same {
				t.Fatalf("seed %d: %+v on %v\nours: %s, calls at %v\nSDK:  %s, calls at %v", seed, c, steps, got, ours.calls, want, theirs.calls)
			}
		})
	}
	for _, verdict := range []string{"reached", "gone", "not found", "unexpected", "timed out", "refused"} {
		if n := compared[verdict[:4]]; n < 100 {
			t.Errorf("only %d cases ended as %q", n, verdict)
		}
	}
}
