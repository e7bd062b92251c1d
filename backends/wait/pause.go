package wait

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	firstPause        = 200 * time.Millisecond
	longestPause      = 10 * time.Second
	longestRetryPause = 4 * time.Second
)

// sleep pauses for d or until woken, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
		case <-timer.C:
		case _, open := <-wake:
			if !open { // A closed channel must not turn polling into spinning.
				wake = nil
				continue
			}
		}
		return ctx.Err() == nil
	}
}

// doubled returns d doubled n times, but no more than limit.
func doubled(d time.Duration, n int, limit time.Duration) time.Duration {
	for ; n > 0 && d < limit; n-- {
		d *= 2
	}
	return min(d, limit)
}

// retryPause backs off with jitter, so that parallel callers spread out, and is
// never shorter than the server asked for.
func retryPause(failures int, err error) time.Duration {
	backoff := doubled(firstPause, failures-1, longestRetryPause)
	jitter := rand.N(backoff / 2)
	if t, ok := errors.AsType[*transientError](err); ok && t.retryAfter > backoff/2 {
		return t.retryAfter + jitter
	}
	return backoff/2 + jitter
}
