package faults

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Request is what the log keeps and what a Match sees.
type Request struct {
	Method string
	Path   string // Escaped, as it was sent.
	Query  url.Values
	Header http.Header
	Body   []byte
	Time   time.Time
}

// String gives the method, path and query.
func (r Request) String() string {
	if len(r.Query) == 0 {
		return r.Method + " " + r.Path
	}
	return r.Method + " " + r.Path + "?" + r.Query.Encode()
}

// Match selects requests. It must not call the Injector.
type Match func(Request) bool

// Any matches every request.
func Any(Request) bool { return true }

// Writes matches requests that can change something: all but GET, HEAD,
// OPTIONS and Kubernetes's dry runs.
func Writes(r Request) bool {
	return !Method(http.MethodGet, http.MethodHead, http.MethodOptions)(r) && !r.Query.Has("dryRun")
}

// Watches matches Kubernetes watch requests.
func Watches(r Request) bool { return r.Query.Get("watch") == "true" }

// Method matches any of the methods.
func Method(methods ...string) Match {
	return func(r Request) bool { return slices.Contains(methods, r.Method) }
}

// PathContains matches requests with part in their escaped path.
func PathContains(part string) Match {
	return func(r Request) bool { return strings.Contains(r.Path, part) }
}

// On matches one method with part in the escaped path.
func On(method, part string) Match { return All(Method(method), PathContains(part)) }

// All matches what every one of matches does.
func All(matches ...Match) Match {
	return func(r Request) bool {
		return !slices.ContainsFunc(matches, func(m Match) bool { return !m(r) })
	}
}

// Not matches what match does not.
func Not(match Match) Match { return func(r Request) bool { return !match(r) } }

// Skip lets the first n requests that match go by, and matches the rest. It
// counts, so use each result in one place.
func Skip(n int, match Match) Match {
	var seen atomic.Int64
	return func(r Request) bool { return match(r) && seen.Add(1) > int64(n) }
}
