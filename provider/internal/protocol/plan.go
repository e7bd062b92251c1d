package protocol

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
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
	var private *lifecycle.Private
	private, inner.PriorPrivate = takePrivate(req.PriorPrivate)

	resp, err := s.GRPCProviderServer.PlanResourceChange(lifecycle.WithPrivate(ctx, private), &inner)
	switch {
	case err != nil, creating:
	case destroying || len(resp.RequiresReplace) > 0:
		err = s.planDestroy(ctx, t, inner, resp.PlannedState)
	case resp.PlannedState != inner.PriorState:
		err = errors.Join(t.correctUpdate(inner.PriorState, &resp.PlannedState), t.copyAsWritten(inner.Config, &resp.PlannedState))
	}
	if err == nil && resp.PlannedState != inner.PriorState {
		err = t.conceal(ctx, inner.PriorState, &resp.PlannedState)
	}
	if err != nil {
		return nil, err
	}
	resp.PlannedPrivate = joinPrivate(*private, resp.PlannedPrivate)
	resp.Diagnostics = append(resp.Diagnostics, protoDiagnostics(notes.All())...)
	if creating {
		s.noteFailure(t, inner.Config, resp.Diagnostics)
	}
	if session, ok := s.session(); ok && !destroying && resp.PlannedState != inner.PriorState {
		session.NotePlannedChange()
	}
	refineReplace(t.Verbatim, resp.RequiresReplace)
	return resp, t.Verbatim.Unpack(&resp.PlannedState)
}

// planDestroy plans a destroy or, if there is a planned state, a replacement.
func (s *server) planDestroy(ctx context.Context, t *registration, req tfprotov5.PlanResourceChangeRequest, planned *tfprotov5.DynamicValue) error {
	session, configured := s.session()
	prior, err := t.data(req.PriorState)
	if err != nil || !configured {
		return err
	}
	destruction := lifecycle.Destruction{Values: prior, Session: session, Configured: session.Defaults.OnDestroy}
	if verbatim.IsNull(planned) {
		t.Destroying(ctx, destruction)
		return nil
	}
	next, err := t.value(planned)
	if err != nil {
		return err
	}
	if next.Type().HasAttribute("on_destroy") {
		destruction.Configured = adopt.OnDestroy(attr.StringAt(next, "on_destroy"))
	}

	// Terraform plans the create half in a second call, of which it shows only the errors.
	// So its warnings come from a preview.
	const msgpackNull = 0xc0
	req.PriorState, req.PriorIdentity, req.ProposedNewState = &tfprotov5.DynamicValue{MsgPack: []byte{msgpackNull}}, nil, req.Config
	private := &lifecycle.Private{Replaces: new(lifecycle.PriorOf(prior))}
	previewing, notes := report.Collect(lifecycle.WithPrivate(ctx, private))
	_, err = s.GRPCProviderServer.PlanResourceChange(previewing, &req)
	destruction.Successor = private.Successor
	t.Destroying(ctx, destruction)
	for _, d := range notes.All() {
		if d.Severity == diag.Warning {
			report.CollectorOf(ctx).Add(d)
		}
	}
	return err
}

// noteFailure tells the lifecycle of a configuration that got an error.
func (s *server) noteFailure(t *registration, config *tfprotov5.DynamicValue, diagnostics []*tfprotov5.Diagnostic) {
	session, configured := s.session()
	if t == nil || !configured || !hasError(diagnostics) {
		return
	}
	if value, err := t.value(config); err == nil {
		t.NoteFailure(session, value)
	}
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

// refineReplace points a replacement at its cause within the block.
func refineReplace(v *verbatim.Block, paths []*tftypes.AttributePath) {
	for i, path := range paths {
		if v != nil && path.Equal(tftypes.NewAttributePath().WithAttributeName(v.Name)) {
			paths[i] = protoPath(v.ReplaceAt)
		}
	}
}
