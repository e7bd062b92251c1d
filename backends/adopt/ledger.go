package adopt

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// Ledger is all that the resources of one run know of one another, by the keys of their
// objects. At plan it finds resources that would work against each other. At apply it
// lets one resource at a time work on an object, and replaces the marker where a backend
// has no room for one. The zero value is ready for use.
type Ledger struct {
	mu        sync.Mutex
	entries   map[string]*entry
	applying  bool
	refreshed bool // Whether a group has been refreshed.
}

// entry is what the ledger knows of one object.
type entry struct {
	lock chan struct{} // A mutex that a context can interrupt. It guards the next two.
	// marker is the last one that this run put on the object, or retained.
	marker Marker
	// created says that a Create of this run holds the object, and shares it with no other.
	created bool

	createFailed atomic.Bool // Whether a Create of this run failed to get it.
	intents      []Intent    // The ledger's mutex guards it.
}

// entry needs the ledger's mutex.
func (l *Ledger) entry(key string) *entry {
	if l.entries[key] == nil {
		if l.entries == nil {
			l.entries = map[string]*entry{}
		}
		l.entries[key] = &entry{lock: make(chan struct{}, 1)}
	}
	return l.entries[key]
}

func (l *Ledger) get(key string) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entry(key)
}

// lock waits until no other resource works on an object. The caller must unlock.
func (l *Ledger) lock(ctx context.Context, key string) (*entry, error) {
	e := l.get(key)
	select {
	case e.lock <- struct{}{}:
		return e, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for another resource in this run to finish with it: %w", ctx.Err())
	}
}

func (e *entry) unlock() { <-e.lock }

// NoteFailure records that a new resource failed before it reached its object. If it is
// the new block of a rename, the old block must not delete that object.
func (l *Ledger) NoteFailure(key string) { l.get(key).createFailed.Store(true) }

// HasFailed reports whether a Create of this run has failed to get an object.
func (l *Ledger) HasFailed(key string) bool { return l.get(key).createFailed.Load() }

// NoteApply records that the run has begun to change things.
func (l *Ledger) NoteApply() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.applying = true
}

// NoteGroupRefresh records that the run has refreshed a [Group], which an apply never does.
func (l *Ledger) NoteGroupRefresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refreshed = true
}

// IsApplying reports whether NoteApply was called. Terraform plans each resource again
// as it applies it, and only this tells most of those plans from the one that a user reviews.
func (l *Ledger) IsApplying() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.applying
}
