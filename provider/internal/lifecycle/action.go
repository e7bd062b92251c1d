package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/provider/internal/attr"
)

// Action is work that Terraform starts before or after a change to a resource, or
// with -invoke. It has no state, so each run does it again.
type Action struct {
	Description string
	// Schema leaves out timeout, which every action has. Timeout is its default.
	Schema  map[string]*schema.Schema
	Timeout time.Duration
	// Preview, if set, adds warnings to a plan in which the configuration is known.
	// It cannot fail the plan, because the same apply may remove the cause.
	Preview func(ctx context.Context, s *Session, config cty.Value)
	// Invoke does the work. The user sees what it says, and what its waits report.
	Invoke func(ctx context.Context, s *Session, config cty.Value, say func(line string)) error
	// Diagnose describes an error of Invoke.
	Diagnose func(config cty.Value, err error) diag.Diagnostic
}

// Arguments returns the action's whole schema.
func (a *Action) Arguments() map[string]*schema.Schema {
	arguments := maps.Clone(a.Schema)
	arguments["timeout"] = &schema.Schema{
		Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateTimeout,
		Description: fmt.Sprintf("How long to wait, such as `90s`. Defaults to `%.0fm`.", a.Timeout.Minutes()),
	}
	return arguments
}

// Run invokes the action within its timeout.
func (a *Action) Run(ctx context.Context, s *Session, config cty.Value, say func(line string)) error {
	timeout, _ := time.ParseDuration(attr.StringAt(config, "timeout")) // It is valid, or unset.
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, a.Timeout))
	defer cancel()
	return a.Invoke(ctx, s, config, say)
}
