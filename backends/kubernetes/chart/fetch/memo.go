package fetch

import (
	"context"
	"sync"
)

// memo does each piece of work once, and shares its result.
type memo[K comparable, V any] struct{ entries sync.Map }

type memoEntry[V any] struct {
	turn  chan struct{} // A lock that a caller can stop waiting for.
	done  bool
	value V
	err   error
}

// get also shares a failure, so that many releases do not each wait for one dead server.
// If a caller gives up, the next one does the work.
func (m *memo[K, V]) get(ctx context.Context, key K, work func() (V, error)) (V, error) {
	stored, _ := m.entries.LoadOrStore(key, &memoEntry[V]{turn: make(chan struct{}, 1)})
	e := stored.(*memoEntry[V])
	select {
	case <-ctx.Done():
		var none V
		return none, ctx.Err()
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	}
	if !e.done {
		e.value, e.err = work()
		e.done = e.err == nil || ctx.Err() == nil
	}
	return e.value, e.err
}
