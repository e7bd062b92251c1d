// Package kustomization is the data source ensure_kubernetes_kustomization.
package kustomization

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/kubernetes/kustomize"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

// DataSource returns ensure_kubernetes_kustomization.
func DataSource() *schema.Resource {
	return &schema.Resource{
		Description: "Renders a kustomize folder, as `kustomize build` " + kustomize.Version + " does with no flags. " +
			"It contacts no cluster, and runs no plugin.",
		ReadContext: read,
		Schema: map[string]*schema.Schema{
			"path": {
				Type: schema.TypeString, Required: true, ValidateFunc: validation.StringIsNotWhiteSpace,
				Description: "The folder that holds `kustomization.yaml`. Start it with `path.module`.",
			},
			"content": {
				Type: schema.TypeString, Computed: true, Sensitive: true,
				Description: "The objects, as YAML documents. It is stored in state, Secrets included.",
			},
			"id": {Type: schema.TypeString, Computed: true, Description: "The same as `path`."},
		},
	}
}

func read(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	path := attr.Get[string](d, "path")
	content, err := kustomize.Build(ctx, path)
	if err != nil {
		return diag.Diagnostics{{
			Severity: diag.Error, AttributePath: cty.GetAttrPath("path"),
			Summary: "Cannot build the kustomization in " + path, Detail: report.Sentence(err.Error()),
		}}
	}
	d.SetId(path)
	return diag.FromErr(d.Set("content", content))
}
