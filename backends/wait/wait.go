// Package wait polls something until it reaches a state. It is the one place
// where the provider sleeps or retries, and needs only the standard library.
package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const defaultNotFoundChecks = 20

// StateChangeConf waits for an object of type T to reach a state of type S.
//
// It keeps the vocabulary of the Terraform SDK's retry.StateChangeConf, and for
// the same results of Refresh reaches the same result after the same number of
// calls, except that:
//
//   - Absence is [ErrNotFound], not a nil result.
//   - A state in Failed ends the wait with a [StateError], even if Pending is empty.
//   - An error marked by [Transient] is retried. Any other still ends the wait.
//   - Target observations must really be consecutive: the SDK does not start
//     counting again after an absence, or after a state that is not listed.
//   - A state counts once however often it is listed, and Target outranks Pending.
//   - The pauses between repeated target observations are no shorter than 200 ms,
//     and backoff does not grow from them, so a timeout may come after other calls.
//   - Timeout and cancellation stop a Refresh in flight, which the SDK gives 30
//     seconds more, and both give a [StoppedError] with the last observation.
//   - A zero Timeout leaves the limit to the context.
//   - MinTimeout and PollInterval are honoured at any size.
type StateChangeConf[T any, S comparable] struct {
	// Pending lists the states on the way. If it is empty, any state may be.
	Pending []S
	// Target lists the states that end the wait. If it is empty, absence does.
	Target []S
	// Failed lists the states from which no target will be reached.
	Failed []S

	// Refresh makes one observation. It must return once its context is done.
	Refresh func(context.Context) (T, S, error)
	// Describe, if set, puts an observation in words for errors and progress.
	Describe func(T) string

	// Timeout limits the whole wait, Delay included.
	Timeout time.Duration
	// Delay comes before the first Refresh, which is otherwise immediate.
	Delay time.Duration
	// MinTimeout is the shortest pause between polls. Pauses double from 200 ms.
	MinTimeout time.Duration
	// MaxInterval is the longest pause between polls: 10 s unless set.
	MaxInterval time.Duration
	// PollInterval, if set, is every pause between polls.
	PollInterval time.Duration
	// Patience, if set, limits how long Refresh may return nothing but transient errors.
	Patience time.Duration
	// Wake cuts a pause short, though never the one after a transient error.
	Wake <-chan struct{}

	// NotFoundChecks is how many absences in a row are tolerated: 20 unless set.
	NotFoundChecks int
	// ContinuousTargetOccurence is how many target observations in a row end the
	// wait: 1 unless set. The spelling is the SDK's.
	ContinuousTargetOccurence int
}

// WaitForStateContext runs the wait. With or without an error, it returns the
// last object that Refresh found.
func (c *StateChangeConf[T, S]) WaitForStateContext(ctx context.Context) (T, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	p := poll[T, S]{conf: c, started: time.Now()}
	pause, wake := c.Delay, (<-chan struct{})(nil)
	for sleep(ctx, pause, wake) {
		value, state, err := c.Refresh(ctx)
		switch {
		case err == nil || errors.Is(err, ErrNotFound):
			done, result := p.observe(ctx, value, state, err == nil)
			if done {
				return p.last, result
			}
			pause, wake = p.interval(), c.Wake
		case ctx.Err() != nil && (IsTransient(err) || errors.Is(err, ctx.Err())):
			return p.last, p.stopped(ctx, err)
		case IsTransient(err):
			pause, err = p.recordTransientError(ctx, err)
			if err != nil {
				return p.last, err
			}
			wake = nil
		default:
			return p.last, err
		}
	}
	return p.last, p.stopped(ctx, nil)
}

// poll is the progress of one wait.
type poll[T any, S comparable] struct {
	conf    *StateChangeConf[T, S]
	started time.Time

	last     T
	lastSeen string
	targets  int
	absences int
	pauses   int

	lastErr      error
	failures     int
	failingSince time.Time
}

func (p *poll[T, S]) observe(ctx context.Context, value T, state S, found bool) (done bool, err error) {
	c := p.conf
	p.lastErr, p.failures = nil, 0
	seen := ErrNotFound.Error()
	if found {
		p.last, p.absences, seen = value, 0, fmt.Sprint(state)
		if c.Describe != nil {
			seen = c.Describe(value)
		}
	}
	changed := seen != p.lastSeen
	p.lastSeen = seen

	switch {
	case found && slices.Contains(c.Failed, state):
		return true, &StateError{State: fmt.Sprint(state), Seen: seen, Failed: true}
	case found && slices.Contains(c.Target, state), !found && len(c.Target) == 0:
		p.targets++
		return p.targets >= c.ContinuousTargetOccurence, nil
	case !found:
		p.absences++
		if limit := c.NotFoundChecks; p.absences > limit && (limit != 0 || p.absences > defaultNotFoundChecks) {
			return true, fmt.Errorf("%w in %d checks", ErrNotFound, p.absences)
		}
	case len(c.Pending) > 0 && !slices.Contains(c.Pending, state):
		return true, &StateError{State: fmt.Sprint(state), Seen: seen}
	}
	p.targets = 0
	if changed {
		report(ctx, "waiting: "+seen)
	}
	return false, nil
}

// recordTransientError notes a transient error. It returns the pause before the next try, or
// an error once Patience has run out.
func (p *poll[T, S]) recordTransientError(ctx context.Context, err error) (time.Duration, error) {
	if p.failures == 0 {
		p.failingSince = time.Now()
	}
	p.lastErr, p.targets = err, 0
	p.failures++
	pause := retryPause(p.failures, err)
	if patience := p.conf.Patience; patience > 0 && time.Since(p.failingSince)+pause > patience {
		return 0, &gaveUpError{tries: p.failures, err: err}
	}
	report(ctx, fmt.Sprintf("trying again in %s: %v", pause.Round(time.Millisecond), err))
	return pause, nil
}

func (p *poll[T, S]) interval() time.Duration {
	c := p.conf
	if c.PollInterval > 0 {
		return c.PollInterval
	}
	if p.targets == 0 {
		p.pauses++
	}
	longest := c.MaxInterval
	if longest <= 0 {
		longest = longestPause
	}
	return max(doubled(max(firstPause, c.MinTimeout), p.pauses-1, longest), c.MinTimeout)
}

// stopped explains a wait whose context is done. If that also stopped a wait
// inside Refresh, the inner one saw more, and its error is returned.
func (p *poll[T, S]) stopped(ctx context.Context, interrupted error) error {
	if inner, ok := errors.AsType[*StoppedError](interrupted); ok && (inner.Seen != "" || inner.LastErr != nil) {
		return interrupted
	}
	return &StoppedError{Cause: ctx.Err(), After: time.Since(p.started), Seen: p.lastSeen, LastErr: p.lastErr}
}
