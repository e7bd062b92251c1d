// Package documents is the data source ensure_kubernetes_documents.
package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

// DataSource returns ensure_kubernetes_documents.
func DataSource() *schema.Resource {
	stringElements := &schema.Schema{Type: schema.TypeString}
	return &schema.Resource{
		Description: "Splits a text of several Kubernetes objects into one manifest each, ready for `for_each`. " +
			"It contacts no cluster.",
		ReadContext: read,
		Schema: map[string]*schema.Schema{
			"content": {
				Type: schema.TypeString, Required: true,
				Description: "YAML documents, JSON objects, or lists of either, such as `kubectl get` prints. Up to 32 MiB.",
			},
			"namespace": {
				Type: schema.TypeString, Optional: true,
				ValidateFunc: attr.ValidateWith(func(namespace string) error {
					return object.Ref{APIVersion: "v1", Kind: "Any", Namespace: namespace}.Validate()
				}),
				Description: "The namespace for objects that need one and do not name one. It is written into their manifests.",
			},
			"objects": {
				Type: schema.TypeMap, Computed: true, Elem: stringElements,
				Description: "Each object's manifest, by `group/kind/namespace/name`, such as `core/Service/shop/web` or " +
					"`core/Namespace/shop`. Use it for `for_each`. It is never sensitive.",
			},
			"manifests": {
				Type: schema.TypeMap, Computed: true, Elem: stringElements,
				Description: "The same manifests, by `apiVersion/kind/namespace/name`. The namespace is left out if the " +
					"manifest has none. It is never sensitive.",
			},
			"id": {Type: schema.TypeString, Computed: true, Description: "A digest of the keys of `manifests`."},
		},
	}
}

func read(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
	namespace := attr.Get[string](d, "namespace")
	documents, err := text.Split(attr.Get[string](d, "content"), namespace)
	if err != nil {
		return diag.Diagnostics{aboutContent(diag.Error, "Cannot split the documents", report.Sentence(err.Error()))}
	}
	var warnings diag.Diagnostics
	clusterScoped := hasNoNamespace(documents)
	manifests, objects, ids := map[string]string{}, map[string]string{}, make([]string, len(documents))
	for i, document := range documents {
		key := document.Ref
		if clusterScoped(key) {
			key.Namespace = ""
		} else {
			document = inNamespace(document, namespace)
			key.Namespace = cmp.Or(document.Ref.Namespace, "default")
		}
		if _, taken := objects[key.Key()]; taken {
			warnings = append(warnings, aboutContent(diag.Warning, key.String()+" appears twice", fmt.Sprintf(
				"This kind has no namespace, so the object on line %d is the same as an earlier one. "+
					"Only the later one is in objects. Remove one of them.", document.Line)))
		}
		ids[i] = document.Ref.ID()
		manifests[ids[i]], objects[key.Key()] = document.Text, document.Text
	}
	digest := sha256.Sum256([]byte(strings.Join(ids, "\n")))
	d.SetId(hex.EncodeToString(digest[:]))
	return append(warnings, diag.FromErr(errors.Join(d.Set("manifests", manifests), d.Set("objects", objects)))...)
}

func aboutContent(severity diag.Severity, summary, detail string) diag.Diagnostic {
	return diag.Diagnostic{Severity: severity, Summary: summary, Detail: detail, AttributePath: cty.GetAttrPath("content")}
}

// inNamespace writes a namespace into a document that has none.
func inNamespace(d text.Document, namespace string) text.Document {
	if d.Ref.Namespace != "" || namespace == "" {
		return d
	}
	d.Content = object.InNamespace(d.Content, namespace)
	d.Ref.Namespace, d.Text = namespace, text.Revise(d.Text, d.Content)
	return d
}
