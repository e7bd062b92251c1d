package manifest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/text"
)

// Documents returns the data source ensure_kubernetes_documents.
func Documents() *schema.Resource {
	stringElements := &schema.Schema{Type: schema.TypeString}
	return &schema.Resource{
		Description: "Splits a text of several Kubernetes objects into one manifest each, ready for `for_each`. " +
			"It contacts no cluster.",
		ReadContext: readDocuments,
		Schema: map[string]*schema.Schema{
			"content": {
				Type: schema.TypeString, Required: true,
				Description: "YAML documents, JSON objects, or lists of either, such as `kubectl get` prints. Up to 32 MiB.",
			},
			"manifests": {
				Type: schema.TypeMap, Computed: true, Elem: stringElements,
				Description: "Each object's text, by `apiVersion/kind/namespace/name`, without the namespace where " +
					"the object gives none. It is not sensitive, even if `content` is.",
			},
			"id": {Type: schema.TypeString, Computed: true, Description: "A digest of the keys of `manifests`."},
		},
	}
}

func readDocuments(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	documents, err := text.Split(attr.Get[string](d, "content"), "")
	if err != nil {
		return textDiagnostics("Cannot split the documents", err, cty.GetAttrPath("content"))
	}
	manifests, ids := make(map[string]string, len(documents)), make([]string, len(documents))
	for i, document := range documents {
		ids[i] = manifestID(document.Ref)
		manifests[ids[i]] = document.Text
	}
	digest := sha256.Sum256([]byte(strings.Join(ids, "\n")))
	d.SetId(hex.EncodeToString(digest[:]))
	return diag.FromErr(d.Set("manifests", manifests))
}
