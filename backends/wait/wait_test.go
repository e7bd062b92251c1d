package wait_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-ensure/backends/wait"
)

const ms = time.Millisecond

var (
	errFatal = errors.New("refused")
	errBusy  = errors.New("busy")
)

// Steps of a script that are not states.
const (
	absent = "absent"
	fatal  = "fatal"
	busy   = "busy"  // A transient error.
	later  = "later" // One with a Retry-After of 7 s.
	hang   = "hang"
)

type conf = wait.StateChangeConf[int, string]

// script answers each call with its next step, and then with the last for ever.
// An object is the number of the call that found it.
type script struct {
	steps []string
	start time.Time
	calls []time.Duration
}

func newScript(steps ...string) *script { return &script{steps: steps, start: time.Now()} }

func (s *script) refresh(ctx context.Context) (int, string, error) {
	step := s.steps[min(len(s.calls), len(s.steps)-1)]
	s.calls = append(s.calls, time.Since(s.start))
	switch step {
	case absent:
		return 0, "", fmt.Errorf("the thing was %w", wait.ErrNotFound)
	case fatal:
		return 0, "", errFatal
	case busy:
		return 0, "", wait.Transient(errBusy, 0)
	case later:
		return 0, "", wait.Transient(errBusy, 7*time.Second)
	case hang:
		<-ctx.Done()
		return 0, "", ctx.Err()
	}
	return len(s.calls), step, nil
}

// run waits on a script, which is its steps with spaces between.
func run(ctx context.Context, c conf, steps string) (*script, int, error) {
	s := newScript(strings.Fields(steps)...)
	c.Refresh = s.refresh
	last, err := c.WaitForStateContext(ctx)
	return s, last, err
}

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestVerdicts(t *testing.T) {
	up, starting, broken := []string{"up"}, []string{"starting"}, []string{"broken"}
	for name, test := range map[string]struct {
		conf        conf
		steps       string
		calls, last int
		err         string
	}{
		"target":           {conf{Pending: starting, Target: up}, "starting starting up", 3, 3, ""},
		"failed":           {conf{Target: up, Failed: broken}, "odd broken", 2, 2, `reached the failed state "broken"`},
		"unlisted":         {conf{Pending: starting, Target: up}, "starting odd", 2, 2, `unexpected state "odd"`},
		"fatal error":      {conf{Target: up}, "starting fatal", 2, 1, "refused"},
		"transient errors": {conf{Target: up}, "busy later up", 3, 3, ""},
		"gone":             {conf{}, "up busy absent", 3, 1, ""},
		"never found":      {conf{Target: up}, "absent", 21, 0, "not found in 21 checks"},
		"found in between": {conf{Target: up, NotFoundChecks: 1}, "absent starting absent absent", 4, 2, "not found in 2 checks"},
		"listed twice":     {conf{Pending: up, Target: []string{"up", "up"}, ContinuousTargetOccurence: 2}, "up", 2, 2, ""},
		"in a row":         {conf{Target: up, ContinuousTargetOccurence: 2}, "up absent up odd up busy up up", 8, 8, ""},
		"time-out": {
			conf{Target: up, Timeout: time.Second}, "starting", 3, 3, "timed out after 1s; last seen: starting",
		},
		"time-out in an outage": {
			conf{Target: up, Timeout: time.Second}, "starting later", 2, 1, "timed out after 1s; last seen: starting; last error: busy",
		},
		"time-out after an outage": {
			conf{Target: up, Timeout: time.Second}, "busy starting hang", 3, 2, "timed out after 1s; last seen: starting",
		},
		"time-out in flight": {conf{Target: up, Timeout: time.Second}, "hang", 1, 0, "timed out after 1s, before any answer"},
		"time-out in the delay": {
			conf{Target: up, Timeout: time.Second, Delay: time.Minute}, "up", 0, 0, "timed out after 1s, before any answer",
		},
		"out of patience":  {conf{Target: up, Patience: 10 * time.Second}, "later", 2, 0, "gave up after try 2: busy"},
		"patience renewed": {conf{Target: up, Patience: 10 * time.Second}, "later starting later up", 4, 4, ""},
		"described": {
			conf{Target: up, Failed: broken, Describe: func(n int) string { return fmt.Sprint("pod ", n, " crashed") }},
			"broken", 1, 1, "pod 1 crashed",
		},
	} {
		inBubble(t, name, func(t *testing.T) {
			s, last, err := run(t.Context(), test.conf, test.steps)
			text := ""
			if err != nil {
				text = err.Error()
			}
			if len(s.calls) != test.calls || last != test.last || text != test.err {
				t.Errorf("got %d calls, object %d, %q; want %d, %d, %q", len(s.calls), last, text, test.calls, test.last, test.err)
			}
			if wait.IsTransient(err) {
				t.Error("a wait's own error invites another try")
			}
		})
	}
}

func TestSchedule(t *testing.T) {
	for name, test := range map[string]struct {
		conf conf
		want []time.Duration // In milliseconds.
	}{
		"backoff":           {conf{}, []time.Duration{0, 200, 600, 1400, 3000, 6200, 12600, 22600, 32600}},
		"delay":             {conf{Delay: time.Second}, []time.Duration{1000, 1200, 1600}},
		"MinTimeout":        {conf{MinTimeout: 3 * time.Second}, []time.Duration{0, 3000, 9000, 19000}},
		"long MinTimeout":   {conf{MinTimeout: 15 * time.Second}, []time.Duration{0, 15000, 30000, 45000}},
		"MaxInterval":       {conf{MaxInterval: 500 * ms}, []time.Duration{0, 200, 600, 1100, 1600}},
		"long PollInterval": {conf{PollInterval: 200 * time.Second}, []time.Duration{0, 200000, 400000}},
	} {
		inBubble(t, name, func(t *testing.T) {
			test.conf.Target = []string{"up"}
			s, _, err := run(t.Context(), test.conf, strings.Repeat("starting ", len(test.want)-1)+"up")
			for i := range s.calls {
				s.calls[i] /= ms
			}
			if err != nil || !slices.Equal(s.calls, test.want) {
				t.Errorf("called at %d ms, with %v; want %d", s.calls, err, test.want)
			}
		})
	}
}

func TestRetriesBackOffWithJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, _ := run(t.Context(), conf{Target: []string{"up"}}, strings.Repeat("busy ", 30)+"up")
		distinct := map[time.Duration]bool{}
		for i := range 30 {
			pause, limit := s.calls[i+1]-s.calls[i], min(200*ms<<i, 4*time.Second)
			if distinct[pause] = true; pause < limit/2 || pause >= limit {
				t.Errorf("pause %d is %s, want from half of %s to all of it", i, pause, limit)
			}
		}
		if len(distinct) < 20 {
			t.Errorf("only %d distinct pauses", len(distinct))
		}
	})
}

func TestWake(t *testing.T) {
	slow := func(wake chan struct{}) conf {
		return conf{Target: []string{"up"}, PollInterval: time.Minute, Wake: wake}
	}
	inBubble(t, "cuts a pause short", func(t *testing.T) {
		wake := make(chan struct{})
		time.AfterFunc(time.Second, func() { wake <- struct{}{} })
		if s, _, _ := run(t.Context(), slow(wake), "starting up"); s.calls[1] != time.Second {
			t.Errorf("called at %v", s.calls)
		}
	})
	inBubble(t, "yields to Retry-After", func(t *testing.T) {
		wake := make(chan struct{}, 1)
		wake <- struct{}{}
		if s, _, _ := run(t.Context(), slow(wake), "later up"); s.calls[1] < 7*time.Second {
			t.Errorf("called at %v", s.calls)
		}
	})
	inBubble(t, "closed", func(t *testing.T) {
		wake := make(chan struct{})
		close(wake)
		if s, _, _ := run(t.Context(), slow(wake), "starting up"); s.calls[1] != time.Minute {
			t.Errorf("called at %v", s.calls)
		}
	})
}

func TestCancellationTakesNoTime(t *testing.T) {
	for _, steps := range []string{"starting", "starting later", "starting hang"} {
		inBubble(t, steps, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(5*time.Second, cancel)
			s, _, err := run(ctx, conf{Target: []string{"up"}}, steps)
			stopped, ok := errors.AsType[*wait.StoppedError](err)
			if !ok || !errors.Is(err, context.Canceled) || stopped.Seen != "starting" || time.Since(s.start) != 5*time.Second {
				t.Errorf("got %v after %s", err, time.Since(s.start))
			}
		})
	}
}

func TestNestedWaits(t *testing.T) {
	nest := func(ctx context.Context, inner conf, steps string) (tries int, err error) {
		_, err = wait.Retry(ctx, time.Hour, func(ctx context.Context) (int, error) {
			tries++
			_, last, err := run(ctx, inner, steps)
			return last, err
		})
		return tries, err
	}
	inBubble(t, "the inner observation is reported", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := nest(ctx, conf{}, "going"); err == nil || !strings.Contains(err.Error(), "last seen: going") {
			t.Errorf("got %v", err)
		}
	})
	inBubble(t, "patience is not multiplied", func(t *testing.T) {
		if tries, err := nest(t.Context(), conf{Patience: time.Second}, "busy"); tries != 1 || !errors.Is(err, errBusy) {
			t.Errorf("got %v after %d tries", err, tries)
		}
	})
}

func TestRetry(t *testing.T) {
	for steps, want := range map[string]error{"busy up": nil, "busy absent": wait.ErrNotFound, "busy fatal": errFatal, "later": errBusy} {
		inBubble(t, steps, func(t *testing.T) {
			s := newScript(strings.Fields(steps)...)
			_, err := wait.Retry(t.Context(), 10*time.Second, func(ctx context.Context) (int, error) {
				n, _, err := s.refresh(ctx)
				return n, err
			})
			if !errors.Is(err, want) || len(s.calls) != 2 {
				t.Errorf("got %v after %d calls, want %v after 2", err, len(s.calls), want)
			}
		})
	}
}

// Something that may pass is not a definite absence, whatever it wraps.
func TestTransientIsNeverAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		doubtful := wait.Transient(wait.ErrNotFound, 0)
		_, err := wait.Retry(t.Context(), time.Second, func(context.Context) (int, error) { return 0, doubtful })
		if errors.Is(doubtful, wait.ErrNotFound) || err == nil || errors.Is(err, wait.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	})
}

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		ctx := wait.WithProgress(t.Context(), func(line string) { lines = append(lines, line) })
		_, _, err := run(ctx, conf{Target: []string{"up"}}, "absent starting starting later up")
		if err != nil || len(lines) != 3 || lines[0] != "waiting: not found" || lines[1] != "waiting: starting" ||
			!strings.HasPrefix(lines[2], "trying again in 7") {
			t.Errorf("got %q, %v", lines, err)
		}
	})
}
