package protocol

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// PlanResourceChange adds to the SDK's plan the diagnostics of CustomizeDiff, and
// those of a destroy, for which the SDK calls nothing.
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
	if creating && len(req.PriorPrivate) > 0 { // Only the create half of a replacement inherits private state.
		ctx = lifecycle.WithReplacement(ctx)
	}
	var saidStays bool
	inner.PriorPrivate, saidStays = takeSaidStays(req.PriorPrivate)

	resp, err := s.GRPCProviderServer.PlanResourceChange(ctx, &inner)
	switch {
	case err != nil, creating, t.PlanDestroy == nil:
	case destroying || len(resp.RequiresReplace) > 0:
		saidStays, err = s.planDestroy(ctx, t, inner, resp.PlannedState)
	case resp.PlannedState != inner.PriorState:
		err = errors.Join(t.correctUpdate(inner.PriorState, &resp.PlannedState), t.copyAsWritten(inner.Config, &resp.PlannedState))
	}
	if err != nil {
		return nil, err
	}
	if saidStays {
		resp.PlannedPrivate = withSaidStays(resp.PlannedPrivate)
	}
	resp.Diagnostics = append(resp.Diagnostics, protoDiagnostics(notes.All())...)
	if creating {
		s.noteFailure(t, inner.Config, resp.Diagnostics)
	}
	if session, ok := s.provider.Meta().(*lifecycle.Session); ok && !destroying && resp.PlannedState != inner.PriorState {
		session.NotePlannedChange()
	}
	refineReplace(t.Verbatim, resp.RequiresReplace)
	return resp, t.Verbatim.Unpack(&resp.PlannedState)
}

// planDestroy plans a destroy or, if there is a planned state, a replacement.
func (s *server) planDestroy(
	ctx context.Context, t *registration, req tfprotov5.PlanResourceChangeRequest, planned *tfprotov5.DynamicValue,
) (saidStays bool, err error) {
	session, configured := s.provider.Meta().(*lifecycle.Session)
	prior, err := t.data(req.PriorState)
	if err != nil || !configured {
		return false, err
	}
	if verbatim.IsNull(planned) {
		return t.PlanDestroy(ctx, session, prior, session.Defaults.OnDestroy), nil
	}
	successor, err := t.value(planned)
	if err != nil {
		return false, err
	}
	saidStays = t.PlanDestroy(ctx, session, prior, adopt.OnDestroy(attr.KnownString(successor.GetAttr("on_destroy"))))
	return saidStays, s.previewSuccessor(lifecycle.WithSuccessor(ctx, prior), req)
}

// noteFailure tells the lifecycle of a configuration that got an error. Apply
// validates and plans each resource again, while others are being destroyed.
func (s *server) noteFailure(t *registration, config *tfprotov5.DynamicValue, diagnostics []*tfprotov5.Diagnostic) {
	session, configured := s.provider.Meta().(*lifecycle.Session)
	if t == nil || t.NoteFailure == nil || !configured || !hasError(diagnostics) {
		return
	}
	if value, err := t.value(config); err == nil {
		t.NoteFailure(session, value)
	}
}

// previewSuccessor adds the warnings about the create half of a replacement.
// Terraform plans that half in a second call, of which it shows only the errors.
func (s *server) previewSuccessor(ctx context.Context, req tfprotov5.PlanResourceChangeRequest) error {
	const msgpackNull = 0xc0
	req.PriorState, req.PriorIdentity, req.ProposedNewState = &tfprotov5.DynamicValue{MsgPack: []byte{msgpackNull}}, nil, req.Config
	successor, notes := report.Collect(ctx)
	_, err := s.GRPCProviderServer.PlanResourceChange(successor, &req)
	for _, d := range notes.All() {
		if d.Severity == diag.Warning {
			report.CollectorOf(ctx).Add(d)
		}
	}
	return err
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
	instance.RawState = value
	return t.Resource.Data(instance), nil
}
