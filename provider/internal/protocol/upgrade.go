package protocol

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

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
