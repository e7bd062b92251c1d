package protocol

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// The calls that need little of the wrapper but a verbatim block packed on the
// way in and unpacked on the way out.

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
	if session, ok := s.provider.Meta().(*lifecycle.Session); ok {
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

func (s *server) UpgradeResourceState(ctx context.Context, req *tfprotov5.UpgradeResourceStateRequest) (*tfprotov5.UpgradeResourceStateResponse, error) {
	v := s.verbatimOf(req.TypeName)
	if v == nil || req.RawState == nil || len(req.RawState.JSON) == 0 {
		return s.GRPCProviderServer.UpgradeResourceState(ctx, req)
	}
	inner, err := s.upgradeAndPack(ctx, v, *req)
	if err != nil {
		return &tfprotov5.UpgradeResourceStateResponse{
			Diagnostics: protoError("Cannot open the state of "+req.TypeName, report.Sentence(err.Error())),
		}, nil
	}
	resp, err := s.GRPCProviderServer.UpgradeResourceState(ctx, inner)
	if err != nil {
		return nil, err
	}
	return resp, v.Unpack(&resp.UpgradedState)
}

// upgradeAndPack runs the StateUpgraders itself, so that they see the block as it
// was stored rather than packed.
func (s *server) upgradeAndPack(ctx context.Context, v *verbatim.Block, req tfprotov5.UpgradeResourceStateRequest) (*tfprotov5.UpgradeResourceStateRequest, error) {
	state, err := decodeJSONObject(req.RawState.JSON)
	if err != nil {
		return nil, err
	}
	for _, upgrader := range s.types[req.TypeName].Resource.StateUpgraders {
		if int64(upgrader.Version) == req.Version {
			state, err = upgrader.Upgrade(ctx, state, s.provider.Meta())
			if err != nil {
				return nil, err
			}
			req.Version++
		}
	}
	state[v.Name], err = v.PackStored(state[v.Name])
	if err != nil {
		return nil, err
	}
	req.RawState = &tfprotov5.RawState{}
	req.RawState.JSON, err = json.Marshal(state)
	return &req, err
}

// decodeJSONObject keeps numbers exact.
func decodeJSONObject(text []byte) (map[string]any, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&object)
	return object, err
}

// refineReplace points a replacement at its cause within the block.
func refineReplace(v *verbatim.Block, paths []*tftypes.AttributePath) {
	for i, path := range paths {
		if v != nil && path.Equal(tftypes.NewAttributePath().WithAttributeName(v.Name)) {
			paths[i] = protoPath(v.ReplaceAt)
		}
	}
}
