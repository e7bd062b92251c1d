package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

func init() { schema.DescriptionKind = schema.StringMarkdown }

// server adds to the SDK's protocol server what the SDK lacks: warnings at plan,
// moved blocks from other providers, terraform query, and verbatim blocks.
type server struct {
	*schema.GRPCProviderServer
	provider *schema.Provider
	types    map[string]*registration
}

func newServer(version string, types []*registration) *server {
	s := &server{types: map[string]*registration{}, provider: &schema.Provider{
		Schema:               providerSchema(),
		ResourcesMap:         map[string]*schema.Resource{},
		DataSourcesMap:       dataSources(),
		ConfigureContextFunc: configure(version),
	}}
	for _, t := range types {
		s.types[t.name], s.provider.ResourcesMap[t.name] = t, t.resource
	}
	s.GRPCProviderServer = schema.NewGRPCProviderServer(s.provider)
	return s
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
	for name := range s.types {
		resp.ListResources = append(resp.ListResources, tfprotov5.ListResourceMetadata{TypeName: name})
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
		t.verbatim.describe(resp.ResourceSchemas[name].Block)
		makeIDReadOnly(resp.ResourceSchemas[name].Block)
		resp.ListResourceSchemas[name] = listSchema(ctx, t)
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

func isNull(v *tfprotov5.DynamicValue) bool {
	if v == nil {
		return true
	}
	null, err := v.IsNull()
	return null || err != nil
}
