package provider

import (
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/rancher"
)

// errUnknown says that something cannot be known before apply. Plan and refresh
// then contact nothing.
var errUnknown = errors.New("not known until apply")

// session is a configured provider, which lives for one plan or one apply.
type session struct {
	userAgent string
	config    cty.Value // As written, unknown values included.
	defaults  adopt.Policy
	ledger    adopt.Ledger

	// instances holds the priorInstance of each resource planned so far, by type
	// and ID. The create half of a replacement is planned with no prior state, and
	// finds its other half here.
	instances sync.Map

	// vrackOf holds the vRack that a Create of this run has chosen for each service.
	vrackOf sync.Map

	// One lazy connection for each backend.
	kubernetes func() (*kubernetes.Client, error)
	ovh        func() (*ovh.Client, error)
	rancher    func() (*rancher.Client, error)
}

// knows reports whether the provider's argument or block is wholly known.
func (s *session) knows(name string) bool {
	return s.config.IsKnown() && (s.config.IsNull() || s.config.GetAttr(name).IsWhollyKnown())
}

// lazily returns a function that calls connect once, on first use. While the
// provider's block is unknown it returns errUnknown instead, for the SDK reads an
// unknown value as empty, which would send requests to some default.
func lazily[C any](s *session, block string, connect func() (C, error)) func() (C, error) {
	return sync.OnceValues(func() (C, error) {
		if !s.knows(block) {
			var none C
			return none, fmt.Errorf("the provider's %s block is %w", block, errUnknown)
		}
		return connect()
	})
}
