// Package provider is the Terraform side of ensure: its own arguments, and the
// list of backends.
package provider

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes"
	"terraform-provider-ensure/provider/internal/kubernetes/helm"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/ovh"
	"terraform-provider-ensure/provider/internal/protocol"
	"terraform-provider-ensure/provider/internal/rancher"
)

// New returns the provider as a protocol 5 server, for plugin.Serve or for the
// ProtoV5ProviderFactories of resource.Test. The version goes in the User-Agent.
func New(version string) tfprotov5.ProviderServer {
	all := backends()
	return protocol.New(build(version, all), all)
}

func backends() []lifecycle.Backend {
	return []lifecycle.Backend{
		kubernetes.Backend(),
		helm.Backend(),
		ovh.Backend(),
		rancher.Backend(),
	}
}

func build(version string, all []lifecycle.Backend) *schema.Provider {
	p := &schema.Provider{
		Schema:               arguments(),
		ResourcesMap:         map[string]*schema.Resource{},
		DataSourcesMap:       map[string]*schema.Resource{},
		ConfigureContextFunc: configure(version, all),
	}
	for _, b := range all {
		p.Schema[b.Name] = b.Block
		maps.Copy(p.DataSourcesMap, b.DataSources)
		for _, t := range b.Resources {
			p.ResourcesMap[t.Name] = t.Resource
		}
	}
	return p
}

func arguments() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"owner": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validateOwner,
			Description: "A name for this configuration, which is put in a label on its objects. A configuration with another " +
				"owner, or none, then refuses to adopt them. It must be a valid Kubernetes label value. Defaults to `ENSURE_OWNER`.",
		},
		"if_exists": {
			Type: schema.TypeString, Optional: true, ValidateFunc: lifecycle.ValidateIfExists,
			Description: "The default `if_exists` of every resource: `adopt` (the default), `fail` or `take_over`.",
		},
		"on_destroy": {
			Type: schema.TypeString, Optional: true, ValidateFunc: lifecycle.ValidateOnDestroy,
			Description: "The default `on_destroy` of every resource: `auto` (the default), `restore`, `delete` or `release`.",
		},
		"show_values": {
			Type: schema.TypeBool, Optional: true,
			Description: "The default `show_values` of every Kubernetes resource: whether a plan shows old and new values " +
				"beside the fields that it lists. A Secret's values are never shown. Defaults to `false`.",
		},
	}
}

func configure(version string, all []lifecycle.Backend) schema.ConfigureContextFunc {
	return func(_ context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
		s := &lifecycle.Session{
			UserAgent:  "terraform-provider-ensure/" + version,
			Config:     d.GetRawConfig(),
			ShowValues: attr.Get[bool](d, "show_values"),
			Defaults: adopt.Policy{
				Owner:     attr.StringOr(d, "owner", os.Getenv("ENSURE_OWNER")),
				IfExists:  adopt.IfExists(attr.StringOr(d, "if_exists", string(adopt.Adopt))),
				OnDestroy: adopt.OnDestroy(attr.StringOr(d, "on_destroy", string(adopt.Auto))),
			},
		}
		if _, errs := validateOwner(s.Defaults.Owner, "ENSURE_OWNER"); len(errs) > 0 {
			return nil, diag.Diagnostics{{Severity: diag.Error, Summary: "Invalid ENSURE_OWNER", Detail: errs[0].Error()}}
		}
		s.Configure(d, all)
		return s, nil
	}
}

func validateOwner(value any, key string) ([]string, []error) {
	owner, _ := value.(string)
	if problems := content.IsLabelValue(owner); len(problems) > 0 {
		return nil, []error{fmt.Errorf("%s %q is not a valid Kubernetes label value: %s", key, owner, strings.Join(problems, "; "))}
	}
	return nil, nil
}
