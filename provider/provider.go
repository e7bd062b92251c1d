// Package provider is the Terraform side of ensure: its configuration, its
// resources, the lifecycle that they share, and the protocol server.
package provider

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"terraform-provider-ensure/backends/adopt"
)

// New returns the provider as a protocol 5 server, for plugin.Serve or for the
// ProtoV5ProviderFactories of resource.Test. The version goes in the User-Agent.
func New(version string) tfprotov5.ProviderServer {
	return newServer(version, resourceTypes())
}

func resourceTypes() []*registration {
	return []*registration{
		kubernetesDeployment().register(),
		kubernetesManifest().register(),
		vrackAttachment().register(),
		etcdBackup().register(),
	}
}

func dataSources() map[string]*schema.Resource {
	return map[string]*schema.Resource{"ensure_kubernetes_documents": kubernetesDocuments()}
}

func providerSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"owner": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validateOwner,
			Description: "Names this configuration in the marker on its objects, so that a configuration with " +
				"another owner, or none, refuses to adopt them. A valid Kubernetes label value. Defaults to `ENSURE_OWNER`.",
		},
		"if_exists": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validateIfExists,
			Description: "The default `if_exists` of every resource: `adopt` (the default), `fail` or `take_over`.",
		},
		"on_destroy": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validateOnDestroy,
			Description: "The default `on_destroy` of every resource: `auto` (the default), `delete` or `release`.",
		},
		"kubernetes": kubernetesBlock(),
		"ovh":        ovhBlock(),
		"rancher":    rancherBlock(),
	}
}

func configure(version string) schema.ConfigureContextFunc {
	return func(_ context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
		s := &session{
			userAgent: "terraform-provider-ensure/" + version,
			config:    d.GetRawConfig(),
			defaults: adopt.Policy{
				Owner:     stringOr(d, "owner", os.Getenv("ENSURE_OWNER")),
				IfExists:  adopt.IfExists(stringOr(d, "if_exists", string(adopt.Adopt))),
				OnDestroy: adopt.OnDestroy(stringOr(d, "on_destroy", string(adopt.Auto))),
			},
		}
		if _, errs := validateOwner(s.defaults.Owner, "ENSURE_OWNER"); len(errs) > 0 {
			return nil, diag.FromErr(errs[0])
		}
		s.kubernetes = connectKubernetes(s, d)
		s.ovh = connectOVH(s, d)
		s.rancher = connectRancher(s, d)
		return s, nil
	}
}

var (
	validateIfExists = validation.StringInSlice(
		[]string{string(adopt.Adopt), string(adopt.Fail), string(adopt.TakeOver)}, false)
	validateOnDestroy = validation.StringInSlice(
		[]string{string(adopt.Auto), string(adopt.Delete), string(adopt.Release)}, false)
)

func validateOwner(value any, key string) ([]string, []error) {
	owner, _ := value.(string)
	if problems := content.IsLabelValue(owner); len(problems) > 0 {
		return nil, []error{fmt.Errorf("%s %q is not a valid Kubernetes label value: %s", key, owner, strings.Join(problems, "; "))}
	}
	return nil, nil
}
