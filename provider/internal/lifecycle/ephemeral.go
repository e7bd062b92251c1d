package lifecycle

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Ephemeral is an ephemeral resource: values that Terraform reads again in each plan
// and apply, and never stores.
type Ephemeral struct {
	Description string
	Schema      map[string]*schema.Schema
	// Open returns the computed attributes for a known configuration. Those that it
	// leaves out are null. After [ErrUnknown] they are all unknown.
	Open func(ctx context.Context, s *Session, config cty.Value) (map[string]cty.Value, error)
	// Diagnose describes any other error of Open.
	Diagnose func(config cty.Value, err error) diag.Diagnostic
}

// NotePlannedChange records that this run has planned a create or an update.
func (s *Session) NotePlannedChange() { s.plannedChange.Store(true) }

// HasPendingChanges reports whether this run has planned changes and applied none.
// For what depends on such a change, that tells a plan from an apply.
func (s *Session) HasPendingChanges() bool { return s.plannedChange.Load() && !s.ledger.IsApplying() }
