package adopt

import (
	"context"
	"fmt"
	"sync"
)

// Ledger is one run's memory of its claims. It makes work on an object take
// turns, catches two resources that create one object, and stands in for the
// marker where a backend has no room for one. The zero value is ready for use.
type Ledger struct {
	mu      sync.Mutex
	entries map[string]*entry
}

// entry is the ledger's line for one object. Holding the turn guards the rest.
type entry struct {
	turn    chan struct{}
	marker  Marker // The last one that this run put on the object, or retained.
	created bool   // Whether a Create of this run holds the object.
	wanted  bool   // Whether a Create of this run failed to get it.
}

// enter waits for the turn on an object. The caller must leave.
func (l *Ledger) enter(ctx context.Context, key string) (*entry, error) {
	l.mu.Lock()
	e := l.entries[key]
	if e == nil {
		if l.entries == nil {
			l.entries = map[string]*entry{}
		}
		e = &entry{turn: make(chan struct{}, 1)}
		l.entries[key] = e
	}
	l.mu.Unlock()

	select {
	case e.turn <- struct{}{}:
		return e, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for another resource in this run to finish with it: %w", ctx.Err())
	}
}

func (e *entry) leave() { <-e.turn }
