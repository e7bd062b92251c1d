package protocol

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// PlanResourceChange adds to the SDK's plan the notes of CustomizeDiff, and those of
// a destroy, for which the SDK calls nothing.
func (s *server) PlanResourceChange(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	t, ok := s.types[req.TypeName]
	if !ok {
		return s.GRPCProviderServer.PlanResourceChange(ctx, req)
	}
	inner := *req
	if err := t.Verbatim.Pack(&inner.PriorState, &inner.ProposedNewState, &inner.Config); err != nil {
		return nil, err
	}
	creating, destroying := verbatim.IsNull(req.PriorState), verbatim.IsNull(req.ProposedNewState)
	ctx, notes := report.Collect(ctx)
	// Only the create half of a replacement inherits private state.
	ctx = lifecycle.WithReplacing(ctx, creating && len(req.PriorPrivate) > 0)

	resp, err := s.GRPCProviderServer.PlanResourceChange(ctx, &inner)
	if err != nil {
		return nil, err
	}
	if !creating && !destroying && len(resp.RequiresReplace) == 0 && resp.PlannedState != inner.PriorState {
		if err := t.correctUpdate(inner.PriorState, &resp.PlannedState); err != nil {
			return nil, err
		}
	}
	if !creating && (destroying || len(resp.RequiresReplace) > 0) {
		prior, err := t.data(inner.PriorState)
		if err != nil {
			return nil, err
		}
		t.PlanDestroy(ctx, prior, s.configuredOnDestroy(t, resp.PlannedState))
		if !destroying {
			if err := s.previewSuccessor(ctx, inner); err != nil {
				return nil, err
			}
		}
	}
	for _, d := range notes.All() {
		resp.Diagnostics = append(resp.Diagnostics, protoDiagnostic(d))
	}
	refineReplace(t.Verbatim, resp.RequiresReplace)
	return resp, t.Verbatim.Unpack(&resp.PlannedState)
}

// previewSuccessor adds the warnings about the create half of a replacement.
// Terraform plans that half in a second call, of which it shows only the errors.
func (s *server) previewSuccessor(ctx context.Context, req tfprotov5.PlanResourceChangeRequest) error {
	const msgpackNull = 0xc0
	req.PriorState, req.PriorIdentity, req.ProposedNewState = &tfprotov5.DynamicValue{MsgPack: []byte{msgpackNull}}, nil, req.Config
	successor, notes := report.Collect(lifecycle.WithReplacing(ctx, true))
	_, err := s.GRPCProviderServer.PlanResourceChange(successor, &req)
	for _, d := range notes.All() {
		if d.Severity == diag.Warning {
			report.CollectorOf(ctx).Add(d)
		}
	}
	return err
}

// configuredOnDestroy returns a planned on_destroy or, for a destroy, the provider's.
func (s *server) configuredOnDestroy(t *registration, planned *tfprotov5.DynamicValue) adopt.OnDestroy {
	if !verbatim.IsNull(planned) {
		if value, err := t.value(planned); err == nil {
			return adopt.OnDestroy(attr.KnownString(value.GetAttr("on_destroy")))
		}
	}
	if configured, ok := s.provider.Meta().(*lifecycle.Session); ok {
		return configured.Defaults.OnDestroy
	}
	return ""
}

// data opens a state as the SDK would hand it to Delete.
func (t *registration) data(state *tfprotov5.DynamicValue) (*schema.ResourceData, error) {
	value, err := t.value(state)
	if err != nil {
		return nil, err
	}
	instance, err := t.Resource.ShimInstanceStateFromValue(value)
	if err != nil {
		return nil, err
	}
	return t.Resource.Data(instance), nil
}
