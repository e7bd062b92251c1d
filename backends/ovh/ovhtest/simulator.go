// Package ovhtest simulates the vRack part of the OVHcloud API: its three ways
// to authenticate, its attachments, and the tasks that make and undo them.
//
// It is written from OVHcloud's published schema and documentation and has not
// been compared with the live service. Where those sources are silent, Options
// offers every plausible answer.
//
// Tasks advance with the clock and need no goroutine, so a Simulator also
// works as a plain http.Handler inside a testing/synctest bubble.
package ovhtest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// The vRacks that every simulated account starts with.
const (
	VRack      = "pn-1000"
	OtherVRack = "pn-2000"
)

// The credentials that the simulator accepts.
//
//nolint:gosec // They open nothing but the simulator.
const (
	ApplicationKey    = "ovhtest-application-key"
	ApplicationSecret = "ovhtest-application-secret"
	ConsumerKey       = "ovhtest-consumer-key"
	ClientID          = "ovhtest-client-id"
	ClientSecret      = "ovhtest-client-secret"
	AccessToken       = "ovhtest-access-token"
)

// Options choose how the simulator behaves. The zero value is usable.
type Options struct {
	// TaskDuration is how long a task runs. With zero it has ended by the next request.
	TaskDuration time.Duration
	// KeepFinished is how long a done or cancelled task can still be listed
	// and fetched. With zero it answers 404 at once.
	KeepFinished time.Duration
	// EarlyMembership shows a task's effect from its submission, not from its end.
	EarlyMembership bool
	// MembershipLag delays a task's effect past its end.
	MembershipLag time.Duration
	// ConflictStatus answers a write that collides with a membership or a
	// pending task: 400, 403 or, by default, 409.
	ConflictStatus int
	// TaskNoun replaces the kind in a task's function, after "add" or "remove".
	TaskNoun string
	// NullServiceName and NullTargetDomain null those fields of every task.
	NullServiceName, NullTargetDomain bool
	// BareErrors leaves errorCode and details out of every error, so that only
	// its class and message tell the cause. The API uses both forms.
	BareErrors bool
	// ClockSkew is how far the API's clock is ahead of this machine's.
	ClockSkew time.Duration
	// Middleware, if set, wraps the handler that Start serves.
	Middleware func(http.Handler) http.Handler
}

// Member is a service that can be attached to a vRack.
type Member struct {
	// Kind is written as in the API's paths, such as "cloudProject".
	Kind string
	// ID is the service's name, UUID or CIDR block.
	ID string
}

// Project returns the member for a Public Cloud project.
func Project(id string) Member { return Member{Kind: "cloudProject", ID: id} }

// Request is one request that reached the simulator.
type Request struct {
	Method string
	// Path is as sent, still escaped, without the API's "/1.0".
	Path   string
	Body   string
	Status int
	Reply  string
}

type membership struct {
	vrack  string
	region string
}

// Simulator is one OVHcloud account. It is safe for concurrent use. Any member
// name is a service of that account, until Terminate says otherwise.
type Simulator struct {
	mux *http.ServeMux

	mu         sync.Mutex
	opts       Options
	vracks     []string
	members    map[Member]membership
	terminated map[Member]bool
	expired    map[string]bool
	denied     map[string]bool
	deniedCall []string
	revoked    bool
	tokens     map[string]time.Time // OAuth2 tokens and when they expire
	tasks      []*task
	outcomes   []Outcome
	lastTaskID int64
	requests   []Request
}

// New returns a simulator that listens nowhere.
func New(opts Options) *Simulator {
	s := &Simulator{
		opts:       opts,
		vracks:     []string{VRack, OtherVRack},
		members:    map[Member]membership{},
		terminated: map[Member]bool{},
		expired:    map[string]bool{},
		denied:     map[string]bool{},
		tokens:     map[string]time.Time{},
		lastTaskID: 7000,
	}
	s.mux = s.routes()
	return s
}

// Server is a Simulator that listens on loopback.
type Server struct {
	*Simulator
	// URL is the server's root, such as http://127.0.0.1:1234.
	URL string

	server *httptest.Server
}

// Start serves a new simulator on a free loopback port until Close.
func Start(opts Options) *Server {
	sim := New(opts)
	var handler http.Handler = sim
	if opts.Middleware != nil {
		handler = opts.Middleware(handler)
	}
	server := httptest.NewServer(handler)
	return &Server{Simulator: sim, URL: server.URL, server: server}
}

// Close stops the server and drops its connections.
func (s *Server) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
}

// Endpoint is the value for a client's endpoint setting.
func (s *Server) Endpoint() string { return s.URL + apiRoot }

// TokenURL is where an OAuth2 client gets its token.
func (s *Server) TokenURL() string { return s.URL + tokenPath }

// Env returns the variables, as NAME=value, that point a client at the server.
func (s *Server) Env() []string {
	return []string{
		"OVH_ENDPOINT=" + s.Endpoint(),
		"OVH_APPLICATION_KEY=" + ApplicationKey,
		"OVH_APPLICATION_SECRET=" + ApplicationSecret,
		"OVH_CONSUMER_KEY=" + ConsumerKey,
	}
}

// locked runs f on state that is up to date with the clock.
func (s *Simulator) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(time.Now())
	f()
}

// Configure changes the options. A running task keeps the timing it started with.
func (s *Simulator) Configure(change func(*Options)) {
	s.locked(func() { change(&s.opts) })
}

// AddVRack gives the account another vRack.
func (s *Simulator) AddVRack(name string) {
	s.locked(func() {
		if !slices.Contains(s.vracks, name) {
			s.vracks = append(s.vracks, name)
		}
	})
}

// RemoveVRack ends a vRack and its attachments.
func (s *Simulator) RemoveVRack(name string) {
	s.locked(func() {
		s.vracks = slices.DeleteFunc(s.vracks, func(v string) bool { return v == name })
		for m, in := range s.members {
			if in.vrack == name {
				delete(s.members, m)
			}
		}
	})
}

// Attach puts m in a vRack at once, as if it had been done long ago.
func (s *Simulator) Attach(vrack string, m Member) {
	s.locked(func() { s.members[m.canonical()] = membership{vrack: vrack} })
}

// Detach takes m out of its vRack at once.
func (s *Simulator) Detach(m Member) {
	s.locked(func() { delete(s.members, m.canonical()) })
}

// Holder returns the vRack that m is in, or "". A running task does not count.
func (s *Simulator) Holder(m Member) (vrack string) {
	s.locked(func() { vrack = s.members[m.canonical()].vrack })
	return vrack
}

// Terminate makes m a service that the account does not have.
func (s *Simulator) Terminate(m Member) {
	s.locked(func() {
		s.terminated[m.canonical()] = true
		delete(s.members, m.canonical())
	})
}

// Expire makes calls about a vRack, or writes about a member ID, answer 460.
func (s *Simulator) Expire(service string) {
	s.locked(func() { s.expired[service] = true })
}

// Deny makes IAM refuse exactly these actions, such as
// "vrack:apiovh:cloudProject/attach". With none, everything is allowed again.
func (s *Simulator) Deny(actions ...string) {
	s.locked(func() {
		clear(s.denied)
		for _, action := range actions {
			s.denied[action] = true
		}
	})
}

// DenyCalls takes calls out of the consumer key's access rules. Each is a method
// and the start of a path, such as "POST /vrack/pn-1000". With none, every call
// is allowed again.
func (s *Simulator) DenyCalls(calls ...string) {
	s.locked(func() { s.deniedCall = slices.Clone(calls) })
}

// Revoke makes every credential invalid, or valid again.
func (s *Simulator) Revoke(revoked bool) {
	s.locked(func() { s.revoked = revoked })
}

// ExpireTokens invalidates the OAuth2 tokens issued so far.
func (s *Simulator) ExpireTokens() {
	s.locked(func() { clear(s.tokens) })
}

// Requests returns every request so far, oldest first.
func (s *Simulator) Requests() (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

// Writes returns the attach and detach requests so far, refused ones included.
func (s *Simulator) Writes() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool {
		return r.Method == http.MethodGet || r.Path == tokenPath
	})
}
