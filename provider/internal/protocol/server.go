// Package protocol wraps the SDK's protocol server, to add what it lacks.
package protocol

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/provider/internal/lifecycle"
)

// registration adds the wire's conversions to a resource type.
type registration struct{ *lifecycle.Registration }

func init() { schema.DescriptionKind = schema.StringMarkdown }

// server adds to the SDK's protocol server what the SDK lacks: warnings at plan,
// moved blocks from other providers, terraform query, ephemeral resources, actions,
// and verbatim blocks.
type server struct {
	*schema.GRPCProviderServer
	provider   *schema.Provider
	types      map[string]*registration
	ephemerals map[string]*lifecycle.Ephemeral
	actions    map[string]*lifecycle.Action
}

// New serves a provider, whose ResourcesMap holds the backends' resources.
func New(provider *schema.Provider, backends []lifecycle.Backend) tfprotov5.ProviderServer {
	s := &server{
		GRPCProviderServer: schema.NewGRPCProviderServer(provider), provider: provider,
		types: map[string]*registration{}, ephemerals: map[string]*lifecycle.Ephemeral{}, actions: map[string]*lifecycle.Action{},
	}
	for _, b := range backends {
		maps.Copy(s.ephemerals, b.EphemeralResources)
		maps.Copy(s.actions, b.Actions)
		for _, t := range b.Resources {
			s.types[t.Name] = &registration{t}
		}
	}
	return s
}

// session is false until the provider is configured.
func (s *server) session() (*lifecycle.Session, bool) {
	session, configured := s.provider.Meta().(*lifecycle.Session)
	return session, configured
}

// capabilities leaves out GenerateResourceConfig: the SDK's emits an id, which
// then fails validation, whereas Terraform's own fallback does not.
func capabilities() *tfprotov5.ServerCapabilities {
	return &tfprotov5.ServerCapabilities{GetProviderSchemaOptional: true, PlanDestroy: true, MoveResourceState: true}
}

func (s *server) GetMetadata(ctx context.Context, req *tfprotov5.GetMetadataRequest) (*tfprotov5.GetMetadataResponse, error) {
	resp, err := s.GRPCProviderServer.GetMetadata(ctx, req)
	if err != nil {
		return nil, err
	}
	resp.ServerCapabilities = capabilities()
	for name, t := range s.types {
		if t.Addressing.List != nil {
			resp.ListResources = append(resp.ListResources, tfprotov5.ListResourceMetadata{TypeName: name})
		}
	}
	for name := range s.ephemerals {
		resp.EphemeralResources = append(resp.EphemeralResources, tfprotov5.EphemeralResourceMetadata{TypeName: name})
	}
	for name := range s.actions {
		resp.Actions = append(resp.Actions, tfprotov5.ActionMetadata{TypeName: name})
	}
	return resp, nil
}

func (s *server) GetProviderSchema(ctx context.Context, req *tfprotov5.GetProviderSchemaRequest) (*tfprotov5.GetProviderSchemaResponse, error) {
	resp, err := s.GRPCProviderServer.GetProviderSchema(ctx, req)
	if err != nil {
		return nil, err
	}
	resp.ServerCapabilities = capabilities()
	resp.ListResourceSchemas = map[string]*tfprotov5.Schema{}
	for name, t := range s.types {
		t.Verbatim.Describe(resp.ResourceSchemas[name].Block)
		makeIDReadOnly(resp.ResourceSchemas[name].Block)
		for _, attribute := range resp.ResourceSchemas[name].Block.Attributes {
			attribute.WriteOnly = attribute.WriteOnly || slices.Contains(t.WriteOnly, attribute.Name)
		}
		if t.Addressing.List != nil {
			resp.ListResourceSchemas[name] = blockSchema(ctx, "", t.Addressing.ListFilters)
		}
	}
	resp.EphemeralResourceSchemas = map[string]*tfprotov5.Schema{}
	for name, e := range s.ephemerals {
		resp.EphemeralResourceSchemas[name] = blockSchema(ctx, e.Description, e.Schema)
	}
	for name, a := range s.actions {
		resp.ActionSchemas[name] = &tfprotov5.ActionSchema{Schema: blockSchema(ctx, a.Description, a.Arguments())}
	}
	return resp, nil
}

// makeIDReadOnly corrects the SDK, which calls its implicit id optional and then
// refuses a configuration that sets it, such as the one pulumi import writes.
func makeIDReadOnly(resource *tfprotov5.SchemaBlock) {
	for _, attribute := range resource.Attributes {
		if attribute.Name == "id" {
			attribute.Optional = false
		}
	}
}
