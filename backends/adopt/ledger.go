package adopt

import (
	"context"
	"fmt"
	"sync"
)

// Ledger is one run's memory of its claims. It lets one resource at a time work on
// an object, catches two resources that create one object, and replaces the
// marker where a backend has no room for one. The zero value is ready for use.
type Ledger struct {
	mu      sync.Mutex
	entries map[string]*entry
}

// entry is what the ledger knows of one object. The lock guards the rest.
type entry struct {
	lock         chan struct{} // A mutex that a context can interrupt.
	marker       Marker        // The last one that this run put on the object, or retained.
	created      bool          // Whether a Create of this run holds the object.
	createFailed bool          // Whether a Create of this run failed to get it.
}

// lock waits until no other resource works on an object. The caller must unlock.
func (l *Ledger) lock(ctx context.Context, key string) (*entry, error) {
	l.mu.Lock()
	e := l.entries[key]
	if e == nil {
		if l.entries == nil {
			l.entries = map[string]*entry{}
		}
		e = &entry{lock: make(chan struct{}, 1)}
		l.entries[key] = e
	}
	l.mu.Unlock()

	select {
	case e.lock <- struct{}{}:
		return e, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for another resource in this run to finish with it: %w", ctx.Err())
	}
}

func (e *entry) unlock() { <-e.lock }
