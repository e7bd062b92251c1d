package protocol

import (
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

func (s *server) ValidateEphemeralResourceConfig(
	ctx context.Context, req *tfprotov5.ValidateEphemeralResourceConfigRequest,
) (*tfprotov5.ValidateEphemeralResourceConfigResponse, error) {
	e, ok := s.ephemerals[req.TypeName]
	if !ok {
		return s.GRPCProviderServer.ValidateEphemeralResourceConfig(ctx, req)
	}
	config, err := blockValue(e.Schema, req.Config)
	if err != nil {
		return nil, err
	}
	return &tfprotov5.ValidateEphemeralResourceConfigResponse{Diagnostics: protoDiagnostics(validateBlock(e.Schema, config))}, nil
}

func (s *server) OpenEphemeralResource(
	ctx context.Context, req *tfprotov5.OpenEphemeralResourceRequest,
) (*tfprotov5.OpenEphemeralResourceResponse, error) {
	e, ok := s.ephemerals[req.TypeName]
	if !ok {
		return s.GRPCProviderServer.OpenEphemeralResource(ctx, req)
	}
	config, err := blockValue(e.Schema, req.Config)
	if err != nil {
		return nil, err
	}
	ctx, _ = report.Collect(s.StopContext(ctx))
	var computed map[string]cty.Value
	err = lifecycle.ErrUnknown
	if session, ok := s.session(); ok && config.IsWhollyKnown() {
		computed, err = e.Open(ctx, session, config)
	}
	unknown := errors.Is(err, lifecycle.ErrUnknown)
	resp := &tfprotov5.OpenEphemeralResourceResponse{}
	if err != nil && !unknown {
		resp.Diagnostics = append(resp.Diagnostics, protoDiagnostic(e.Diagnose(config, err)))
		return resp, nil
	}
	result := config.AsValueMap()
	maps.Copy(result, computed)
	for name, attribute := range e.Schema {
		if unknown && attribute.Computed {
			result[name] = cty.UnknownVal(result[name].Type())
		}
	}
	return resp, encode(&resp.Result, cty.ObjectVal(result))
}

// CloseEphemeralResource has nothing to do, since opening only reads.
func (s *server) CloseEphemeralResource(context.Context, *tfprotov5.CloseEphemeralResourceRequest) (*tfprotov5.CloseEphemeralResourceResponse, error) {
	return &tfprotov5.CloseEphemeralResourceResponse{}, nil
}
