// Package kubernetes lists the provider's kubernetes block and its resources.
package kubernetes

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/provider/internal/kubernetes/absent"
	"terraform-provider-ensure/provider/internal/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/kubernetes/deployment"
	"terraform-provider-ensure/provider/internal/kubernetes/documents"
	"terraform-provider-ensure/provider/internal/kubernetes/kustomization"
	"terraform-provider-ensure/provider/internal/kubernetes/manifest"
	"terraform-provider-ensure/provider/internal/kubernetes/object"
	"terraform-provider-ensure/provider/internal/kubernetes/patch"
	"terraform-provider-ensure/provider/internal/kubernetes/restart"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// Backend returns the kubernetes block and its resources.
func Backend() lifecycle.Backend {
	return lifecycle.Backend{
		Name: common.BlockName, Block: common.Block(), Connect: common.Configure,
		Resources: []*lifecycle.Registration{
			bundle.Register(),
			deployment.Register(),
			manifest.Register(),
			patch.Register(),
			absent.Register(),
		},
		EphemeralResources: map[string]*lifecycle.Ephemeral{"ensure_kubernetes_object": object.Ephemeral()},
		Actions:            map[string]*lifecycle.Action{"ensure_kubernetes_restart": restart.Action()},
		DataSources: map[string]*schema.Resource{
			"ensure_kubernetes_documents":     documents.DataSource(),
			"ensure_kubernetes_kustomization": kustomization.DataSource(),
			"ensure_kubernetes_object":        object.DataSource(),
			"ensure_kubernetes_objects":       object.ListDataSource(),
		},
	}
}
