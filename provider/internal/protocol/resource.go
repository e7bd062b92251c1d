package protocol

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// A resource's calls, apart from its plan. Each packs a verbatim block on the way in, and
// unpacks it on the way out.

func (s *server) verbatimOf(typeName string) *verbatim.Block {
	if t, ok := s.types[typeName]; ok {
		return t.Verbatim
	}
	return nil
}

func (s *server) ValidateResourceTypeConfig(ctx context.Context, req *tfprotov5.ValidateResourceTypeConfigRequest) (*tfprotov5.ValidateResourceTypeConfigResponse, error) {
	inner := *req
	if err := s.verbatimOf(req.TypeName).Pack(&inner.Config); err != nil {
		return nil, err
	}
	resp, err := s.GRPCProviderServer.ValidateResourceTypeConfig(ctx, &inner)
	if err != nil {
		return nil, err
	}
	s.noteFailure(s.types[req.TypeName], inner.Config, resp.Diagnostics)
	return resp, nil
}

func (s *server) ReadResource(ctx context.Context, req *tfprotov5.ReadResourceRequest) (*tfprotov5.ReadResourceResponse, error) {
	v, inner := s.verbatimOf(req.TypeName), *req
	if err := v.Pack(&inner.CurrentState); err != nil {
		return nil, err
	}
	private, sdks := takePrivate(req.Private)
	resp, err := s.GRPCProviderServer.ReadResource(lifecycle.WithPrivate(ctx, private), &inner)
	if err != nil {
		return nil, err
	}
	resp.Private = stored(private, sdks)
	t := s.types[req.TypeName]
	return resp, errors.Join(t.keepNulls(inner.CurrentState, &resp.NewState), t.copyAsWritten(inner.CurrentState, &resp.NewState), v.Unpack(&resp.NewState))
}

func (s *server) ApplyResourceChange(ctx context.Context, req *tfprotov5.ApplyResourceChangeRequest) (*tfprotov5.ApplyResourceChangeResponse, error) {
	v, inner := s.verbatimOf(req.TypeName), *req
	if err := v.Pack(&inner.PriorState, &inner.PlannedState, &inner.Config); err != nil {
		return nil, err
	}
	if session, ok := s.session(); ok {
		session.Ledger().NoteApply()
	}
	var private *lifecycle.Private
	private, inner.PlannedPrivate = takePrivate(req.PlannedPrivate)
	resp, err := s.GRPCProviderServer.ApplyResourceChange(lifecycle.WithPrivate(ctx, private), &inner)
	if err != nil {
		return nil, err
	}
	resp.Private = stored(private, resp.Private)
	t, written := s.types[req.TypeName], inner.PlannedState
	if hasError(resp.Diagnostics) { // A resource with such a block keeps its state when it fails.
		written = inner.PriorState
	}
	return resp, errors.Join(t.keepNulls(inner.PlannedState, &resp.NewState), t.copyAsWritten(written, &resp.NewState), v.Unpack(&resp.NewState))
}

func (s *server) ImportResourceState(ctx context.Context, req *tfprotov5.ImportResourceStateRequest) (*tfprotov5.ImportResourceStateResponse, error) {
	resp, err := s.GRPCProviderServer.ImportResourceState(ctx, req)
	if err != nil {
		return nil, err
	}
	for _, r := range resp.ImportedResources {
		if err := s.verbatimOf(req.TypeName).Unpack(&r.State); err != nil {
			return nil, err
		}
	}
	return resp, nil
}
