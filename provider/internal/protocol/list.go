package protocol

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

// ValidateListResourceConfig has nothing to add to Terraform's check against the schema.
func (s *server) ValidateListResourceConfig(context.Context, *tfprotov5.ValidateListResourceConfigRequest) (*tfprotov5.ValidateListResourceConfigResponse, error) {
	return &tfprotov5.ValidateListResourceConfigResponse{}, nil
}

// ListResource serves terraform query. Each result is what importing it would give.
func (s *server) ListResource(ctx context.Context, req *tfprotov5.ListResourceRequest) (*tfprotov5.ListResourceServerStream, error) {
	t, ok := s.types[req.TypeName]
	if !ok || t.Addressing.List == nil {
		return s.GRPCProviderServer.ListResource(ctx, req)
	}
	return &tfprotov5.ListResourceServerStream{Results: func(yield func(tfprotov5.ListResourceResult) bool) {
		ids, err := s.listIDs(ctx, t, req.Config)
		var sent int64
		for _, id := range ids {
			var result *tfprotov5.ListResourceResult
			result, err = s.listResult(ctx, req, id)
			if err != nil {
				break
			}
			if result == nil { // Deleted since it was listed.
				continue
			}
			sent++
			if !yield(*result) || sent == req.Limit {
				return
			}
		}
		if err != nil {
			yield(tfprotov5.ListResourceResult{Diagnostics: protoError("Cannot list "+t.Name, report.Sentence(err.Error()))})
		}
	}}, nil
}

func (s *server) listIDs(ctx context.Context, t *registration, config *tfprotov5.DynamicValue) ([]string, error) {
	filters, err := blockValue(t.Addressing.ListFilters, config)
	if err != nil {
		return nil, err
	}
	session, configured := s.session()
	if !configured || !filters.IsWhollyKnown() {
		return nil, lifecycle.ErrUnknown
	}
	ctx, _ = report.Collect(ctx)
	return t.Addressing.List(ctx, session, filters)
}

func (s *server) listResult(ctx context.Context, req *tfprotov5.ListResourceRequest, id string) (*tfprotov5.ListResourceResult, error) {
	imported, err := s.ImportResourceState(ctx, &tfprotov5.ImportResourceStateRequest{TypeName: req.TypeName, ID: id})
	if err != nil {
		return nil, err
	}
	result := &tfprotov5.ListResourceResult{DisplayName: id, Diagnostics: imported.Diagnostics}
	if len(imported.ImportedResources) == 0 {
		return result, nil
	}
	r := imported.ImportedResources[0]
	result.Identity = r.Identity
	if !req.IncludeResource {
		return result, nil
	}
	read, err := s.ReadResource(ctx, &tfprotov5.ReadResourceRequest{
		TypeName: req.TypeName, CurrentState: r.State, CurrentIdentity: r.Identity, Private: r.Private,
	})
	if err != nil || len(read.Diagnostics) == 0 && verbatim.IsNull(read.NewState) {
		return nil, err
	}
	result.Resource, result.Diagnostics = read.NewState, read.Diagnostics
	return result, nil
}
