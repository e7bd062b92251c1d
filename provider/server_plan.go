package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
)

type replacingKey struct{}

func isReplacing(ctx context.Context) bool { return ctx.Value(replacingKey{}) == true }

// PlanResourceChange adds to the SDK's plan the notes of CustomizeDiff, and those of
// a destroy, for which the SDK calls nothing.
func (s *server) PlanResourceChange(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	t, ok := s.types[req.TypeName]
	if !ok {
		return s.GRPCProviderServer.PlanResourceChange(ctx, req)
	}
	inner := *req
	if err := t.verbatim.pack(&inner.PriorState, &inner.ProposedNewState, &inner.Config); err != nil {
		return nil, err
	}
	creating, destroying := isNull(req.PriorState), isNull(req.ProposedNewState)
	ctx, notes := withNotes(ctx)
	// Only the create half of a replacement inherits private state.
	ctx = context.WithValue(ctx, replacingKey{}, creating && len(req.PriorPrivate) > 0)

	resp, err := s.GRPCProviderServer.PlanResourceChange(ctx, &inner)
	if err != nil {
		return nil, err
	}
	if !creating && !destroying && len(resp.RequiresReplace) == 0 && resp.PlannedState != inner.PriorState {
		prior, planned := inner.PriorState, &resp.PlannedState
		if err := errors.Join(t.keepNulls(prior, planned), t.planOutputs(prior, planned), t.hedge(prior, planned)); err != nil {
			return nil, err
		}
	}
	if !creating && (destroying || len(resp.RequiresReplace) > 0) {
		prior, err := t.data(inner.PriorState)
		if err != nil {
			return nil, err
		}
		t.planDestroy(ctx, prior, s.configuredOnDestroy(t, resp.PlannedState))
		if !destroying {
			if err := s.foreseeSuccessor(ctx, inner); err != nil {
				return nil, err
			}
		}
	}
	for _, d := range notes.all() {
		resp.Diagnostics = append(resp.Diagnostics, protoDiagnostic(d))
	}
	t.verbatim.refineReplace(resp.RequiresReplace)
	return resp, t.verbatim.unpack(&resp.PlannedState)
}

// foreseeSuccessor adds the warnings about the create half of a replacement.
// Terraform plans that half in a second call, of which it shows only the errors.
func (s *server) foreseeSuccessor(ctx context.Context, req tfprotov5.PlanResourceChangeRequest) error {
	const msgpackNull = 0xc0
	req.PriorState, req.PriorIdentity, req.ProposedNewState = &tfprotov5.DynamicValue{MsgPack: []byte{msgpackNull}}, nil, req.Config
	successor, notes := withNotes(context.WithValue(ctx, replacingKey{}, true))
	_, err := s.GRPCProviderServer.PlanResourceChange(successor, &req)
	for _, d := range notes.all() {
		if d.Severity == diag.Warning {
			notesOf(ctx).add(d)
		}
	}
	return err
}

// configuredOnDestroy returns a planned on_destroy or, for a destroy, the provider's.
func (s *server) configuredOnDestroy(t *registration, planned *tfprotov5.DynamicValue) adopt.OnDestroy {
	if !isNull(planned) {
		if value, err := t.value(planned); err == nil {
			return adopt.OnDestroy(knownString(value.GetAttr("on_destroy")))
		}
	}
	if configured, ok := s.provider.Meta().(*session); ok {
		return configured.defaults.OnDestroy
	}
	return ""
}

// data opens a state as the SDK would hand it to Delete.
func (t *registration) data(state *tfprotov5.DynamicValue) (*schema.ResourceData, error) {
	value, err := t.value(state)
	if err != nil {
		return nil, err
	}
	instance, err := t.resource.ShimInstanceStateFromValue(value)
	if err != nil {
		return nil, err
	}
	return t.resource.Data(instance), nil
}
