package lifecycle

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
)

// ErrUnknown says that something cannot be known before apply. Plan and refresh
// then contact nothing.
var ErrUnknown = errors.New("not known until apply")

// Backend is all that the provider needs to know of one API.
type Backend struct {
	// Name is the name of its block in the provider's configuration.
	Name  string
	Block *schema.Schema
	// Connect reads the block, and contacts nothing. d does not outlive the call.
	Connect            func(s *Session, d attr.Values) Dial
	Resources          []*Registration
	DataSources        map[string]*schema.Resource
	EphemeralResources map[string]*Ephemeral
	Actions            map[string]*Action
}

// Dial makes a backend's client. It is called once, on first use. Resources get
// the client from [Connection].
type Dial func() (any, error)

// Session is a configured provider, which lives for one plan or one apply.
type Session struct {
	UserAgent string
	Config    cty.Value // As written, unknown values included.
	Defaults  adopt.Policy
	// ShowValues is the default for whether a plan lists values beside field names.
	ShowValues bool

	ledger      adopt.Ledger
	handovers   sync.Map
	successors  sync.Map // Of each replacement that this process has planned, by [instance].
	connections map[string]Dial

	plannedChange, saidRebuilt atomic.Bool
}

// Configure lets each backend read its block.
func (s *Session) Configure(d attr.Values, backends []Backend) {
	s.connections = map[string]Dial{}
	for _, b := range backends {
		s.connections[b.Name] = sync.OnceValues(b.Connect(s, d))
	}
}

// Ledger returns what the resources of this run know of one another.
func (s *Session) Ledger() *adopt.Ledger { return &s.ledger }

// Knows reports whether the provider's argument or block is wholly known.
func (s *Session) Knows(name string) bool {
	return attr.At(s.Config, name).IsWhollyKnown()
}

// Connection returns the client of the backend with this name. While its block is
// unknown it returns [ErrUnknown], because the SDK reads an unknown value as empty,
// which would send requests to some default.
func Connection[C any](s *Session, name string) (C, error) {
	var none C
	if !s.Knows(name) {
		return none, fmt.Errorf("the provider's %s block is %w", name, ErrUnknown)
	}
	client, err := s.connections[name]()
	if err != nil {
		return none, err
	}
	return client.(C), nil
}
