package object

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// DataSource returns the data source ensure_kubernetes_object.
func DataSource() *schema.Resource {
	fields := attributes()
	fields["id"] = &schema.Schema{Type: schema.TypeString, Computed: true, Description: "The object's `uid`, or `absent`."}
	fields["object"] = &schema.Schema{
		Type: schema.TypeString, Computed: true,
		Description: "The object as JSON, for `jsondecode`. It is null if the object does not exist. " +
			"A Secret's values are null in it, and annotations that copy them are left out.",
	}
	return &schema.Resource{
		Description: "Reads a Kubernetes object of any kind, and can wait for it. It writes nothing. " +
			"To read a Secret's values, use the ephemeral resource of the same name.",
		Schema: fields, ReadWithoutTimeout: read,
	}
}

func read(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	s, _ := meta.(*lifecycle.Session)
	ctx, _ = report.Collect(ctx)
	found, err := lookupOf(d.GetRawConfig()).run(ctx, s)
	if err != nil {
		return diag.Diagnostics{diagnose(d.GetRawConfig(), err)}
	}
	d.SetId("absent")
	values := map[string]any{"exists": found.Object != nil, "fields": found.Fields}
	if found.Object != nil {
		d.SetId(string(found.Object.GetUID()))
		values["object"], err = render(found.WithoutSecrets())
	}
	return diag.FromErr(errors.Join(err, attr.SetAll(d, values)))
}
