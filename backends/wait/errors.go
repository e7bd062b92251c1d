package wait

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrNotFound says, bare or wrapped, that an object is definitely absent. A
// refusal, a server error or a timeout is not absence.
var ErrNotFound = errors.New("not found")

// Transient marks err as worth another try, no sooner than retryAfter, which may
// be zero. It returns nil for nil. The result is never [ErrNotFound], since a
// temporary error never proves absence.
func Transient(err error, retryAfter time.Duration) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrNotFound) {
		err = errors.New(err.Error())
	}
	return &transientError{err: err, retryAfter: retryAfter}
}

// IsTransient reports whether err is marked by [Transient]. The error of a wait
// that has already given up on such errors is not.
func IsTransient(err error) bool {
	_, transient := errors.AsType[*transientError](err)
	_, gaveUp := errors.AsType[*gaveUpError](err)
	return transient && !gaveUp
}

// Throttled is [Transient] for a request that the server refused to look at, such
// as with HTTP 429. A write that ends so did not happen.
func Throttled(err error, retryAfter time.Duration) error {
	marked := Transient(err, retryAfter)
	if t, ok := errors.AsType[*transientError](marked); ok {
		t.throttled = true
	}
	return marked
}

// IsThrottled reports whether err is marked by [Throttled].
func IsThrottled(err error) bool {
	t, ok := errors.AsType[*transientError](err)
	return ok && t.throttled
}

type transientError struct {
	throttled  bool
	err        error
	retryAfter time.Duration
}

func (e *transientError) Error() string { return e.err.Error() }
func (e *transientError) Unwrap() error { return e.err }

type gaveUpError struct {
	tries int
	err   error
}

func (e *gaveUpError) Error() string { return fmt.Sprintf("gave up after try %d: %v", e.tries, e.err) }
func (e *gaveUpError) Unwrap() error { return e.err }

// StateError ends a wait that saw a failed state, or one that was not listed.
type StateError struct {
	State  string
	Seen   string // The observation, in words.
	Failed bool   // Whether the state is listed in Failed.
}

func (e *StateError) Error() string {
	switch {
	case e.Seen == e.State && e.Failed:
		return fmt.Sprintf("reached the failed state %q", e.State)
	case e.Seen == e.State:
		return fmt.Sprintf("unexpected state %q", e.State)
	case e.Failed:
		return e.Seen
	}
	return fmt.Sprintf("unexpected state %q: %s", e.State, e.Seen)
}

// StoppedError ends a wait that timed out or was cancelled.
type StoppedError struct {
	Cause   error // [context.DeadlineExceeded] or [context.Canceled].
	After   time.Duration
	Seen    string // The last observation, in words; empty if there was none.
	LastErr error  // The transient error since that observation, if any.
}

func (e *StoppedError) Error() string {
	text := "interrupted"
	if errors.Is(e.Cause, context.DeadlineExceeded) {
		text = "timed out"
	}
	text += " after " + e.After.Round(100*time.Millisecond).String()
	if e.Seen != "" {
		text += "; last seen: " + e.Seen
	}
	if e.LastErr != nil {
		text += "; last error: " + e.LastErr.Error()
	}
	if e.Seen == "" && e.LastErr == nil {
		text += ", before any answer"
	}
	return text
}

func (e *StoppedError) Unwrap() error { return e.Cause }
