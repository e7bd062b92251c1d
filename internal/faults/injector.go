// Package faults puts failures between a client and an HTTP server, and logs
// the requests that pass.
//
//	p := faults.Serve(t, handler)
//	p.Once(faults.Method("POST"), faults.LoseReply())
//	// Point the client at p.URL and run it.
//	if n := p.Count(faults.Writes); n != 1 { ... }
//
// A rule that never fires fails its test, unless it is marked Optional.
//
// Go's HTTP client repeats an idempotent request by itself when a reused
// connection dies, so a single Reset of a GET may never reach the caller.
package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Injector is middleware that logs every request and applies the first rule
// that matches it. It is safe for concurrent use.
type Injector struct {
	next http.Handler

	mu      sync.Mutex
	rules   []*Rule
	log     []Request
	outages int
	open    map[*http.Request]context.CancelFunc
}

// New returns an Injector in front of next, with no rules.
func New(t TB, next http.Handler) *Injector {
	i := &Injector{next: next, open: map[*http.Request]context.CancelFunc{}}
	t.Cleanup(func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		for _, rule := range i.rules {
			if rule.Hits() == 0 && !rule.optional.Load() && !t.Failed() && !t.Skipped() {
				t.Errorf("%s: this fault matched no request, so the test did not try it", rule.source)
			}
		}
	})
	return i
}

// Rule is a fault in force.
type Rule struct {
	match  Match
	fault  Fault
	limit  int64  // Negative for none.
	source string // The file and line that added it.

	hits          atomic.Int64
	off, optional atomic.Bool
}

// Optional lets the test pass even if the rule never fires.
func (r *Rule) Optional() *Rule {
	r.optional.Store(true)
	return r
}

// Hits counts the requests that the rule has been applied to.
func (r *Rule) Hits() int { return int(r.hits.Load()) }

// Clear ends the rule.
func (r *Rule) Clear() { r.off.Store(true) }

// Once applies fault to the next request that matches.
func (i *Injector) Once(match Match, fault Fault) *Rule { return i.add(1, match, fault) }

// Always applies fault to every request that matches, until it is cleared.
func (i *Injector) Always(match Match, fault Fault) *Rule { return i.add(-1, match, fault) }

// Times applies fault to the next n requests that match.
func (i *Injector) Times(n int, match Match, fault Fault) *Rule { return i.add(n, match, fault) }

func (i *Injector) add(limit int, match Match, fault Fault) *Rule {
	_, file, line, _ := runtime.Caller(2)
	rule := &Rule{match: match, fault: fault, limit: int64(limit), source: fmt.Sprintf("%s:%d", filepath.Base(file), line)}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.rules = append(i.rules, rule)
	return rule
}

// Clear ends every rule.
func (i *Injector) Clear() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, rule := range i.rules {
		rule.Clear()
	}
}

// Down cuts every open request, watch streams included, and resets every new
// one until up is called.
func (i *Injector) Down() (up func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.outages++
	for _, cut := range i.open {
		cut()
	}
	return sync.OnceFunc(func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.outages--
	})
}

// Outage is Down for d. It returns at once.
func (i *Injector) Outage(d time.Duration) { time.AfterFunc(d, i.Down()) }

// Requests returns, in order of arrival, the logged requests that satisfy
// every match. Requests that met a fault are among them.
func (i *Injector) Requests(matches ...Match) []Request {
	i.mu.Lock()
	log := slices.Clone(i.log)
	i.mu.Unlock()
	match := All(matches...)
	return slices.DeleteFunc(log, func(r Request) bool { return !match(r) })
}

// Count is the length of Requests.
func (i *Injector) Count(matches ...Match) int { return len(i.Requests(matches...)) }

// ClearLog forgets the requests so far.
func (i *Injector) ClearLog() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.log = nil
}

// ServeHTTP implements http.Handler.
func (i *Injector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))

	fault := i.admit(r, body, cut)
	defer func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		delete(i.open, r)
	}()
	fault(w, r, i.next)
	if ctx.Err() != nil {
		// A stream that was cut must not look as if it had ended well.
		panic(http.ErrAbortHandler)
	}
}

// admit logs r and chooses what happens to it.
func (i *Injector) admit(r *http.Request, body []byte, cut context.CancelFunc) Fault {
	seen := Request{
		Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.Query(),
		Header: r.Header.Clone(), Body: body, Time: time.Now(),
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.log = append(i.log, seen)
	i.open[r] = cut
	if i.outages > 0 {
		return Reset()
	}
	for _, rule := range i.rules {
		if !rule.off.Load() && rule.hits.Load() != rule.limit && rule.match(seen) {
			rule.hits.Add(1)
			return rule.fault
		}
	}
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }
}
