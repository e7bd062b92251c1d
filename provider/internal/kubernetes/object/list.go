package object

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// ListDataSource returns the data source ensure_kubernetes_objects.
func ListDataSource() *schema.Resource {
	single := attributes()
	return &schema.Resource{
		Description:        "Lists the Kubernetes objects of one kind, under keys that suit `for_each`. It writes nothing.",
		ReadWithoutTimeout: readList,
		Schema: map[string]*schema.Schema{
			"api_version": single["api_version"],
			"kind":        single["kind"],
			"namespace": {
				Type: schema.TypeString, Optional: true,
				ValidateFunc: validation.StringIsNotEmpty, // An empty variable must not mean every namespace.
				Description:  "The namespace, if the kind has one. Defaults to all namespaces.",
			},
			"label_selector": {
				Type: schema.TypeString, Optional: true, ValidateFunc: parsesWith(func(text string) (labels.Selector, error) { return labels.Parse(text) }),
				Description: "Picks objects by their labels, such as `app=web,tier!=cache`.",
			},
			"field_selector": {
				Type: schema.TypeString, Optional: true, ValidateFunc: parsesWith(fields.ParseSelector),
				Description: "Picks objects by fields that the server can select on, such as `metadata.name!=kube-proxy`.",
			},
			"objects": {
				Type: schema.TypeMap, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
				Description: "Each object as JSON, for `jsondecode`, by `group/kind/namespace/name`, such as `core/Service/shop/web` " +
					"or `core/Namespace/shop`. A Secret's values are null in it, and annotations that copy them are left out.",
			},
			"id": {Type: schema.TypeString, Computed: true, Description: "The start of the keys."},
		},
	}
}

func parsesWith[S any](parse func(string) (S, error)) schema.SchemaValidateFunc { //nolint:staticcheck // It gets the key.
	return attr.ValidateWith(func(text string) error {
		_, err := parse(text)
		return err
	})
}

func readList(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	s, _ := meta.(*lifecycle.Session)
	ctx, _ = report.Collect(ctx)
	get := func(name string) string { return attr.Get[string](d, name) }
	selection := apply.Selection{
		Of:     object.Ref{APIVersion: get("api_version"), Kind: get("kind"), Namespace: get("namespace")},
		Labels: get("label_selector"), Fields: get("field_selector"),
	}
	objects, err := list(ctx, s, selection)
	if err != nil {
		return diag.Diagnostics{diagnoseList(selection.Of, err)}
	}
	d.SetId(selection.Of.Key())
	return diag.FromErr(d.Set("objects", objects))
}

func list(ctx context.Context, s *lifecycle.Session, selection apply.Selection) (map[string]string, error) {
	client, err := common.Client(s)
	if err != nil {
		return nil, err
	}
	all, err := client.Select(ctx, selection)
	if err != nil {
		return nil, err
	}
	objects := make(map[string]string, len(all))
	for _, found := range all {
		if objects[object.RefOf(found.Object.Object).Key()], err = render(found.WithoutSecrets()); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func diagnoseList(of object.Ref, err error) diag.Diagnostic {
	advice := "Fix the problem and try again."
	switch {
	case errors.Is(err, api.ErrNotServed):
		advice = report.Choices("Check api_version and kind.", "If this configuration installs the CRD, add that resource to depends_on.")
	case errors.Is(err, lifecycle.ErrUnknown):
		advice = "Nothing was contacted. Add the resource that creates the cluster to this block's depends_on. " +
			"Terraform then reads the objects during apply."
	case apierrors.IsForbidden(err) && of.Namespace == "":
		advice = report.Choices("Allow these credentials to list that kind in the whole cluster.", "Set namespace.")
	}
	return diag.Diagnostic{
		Severity: diag.Error, Summary: "Cannot list " + of.Kind + " objects in " + cmp.Or(of.Namespace, "the cluster"),
		Detail: report.Sentence(err.Error()) + "\n\n" + advice,
	}
}
