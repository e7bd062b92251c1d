package common

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// ManifestSources reads, by type name, which object another provider's resource
// for any kind of object manages.
var ManifestSources = map[string]func(state []byte) (object.Ref, error){
	"kubectl_manifest": func(state []byte) (object.Ref, error) {
		var source struct {
			APIVersion string `json:"api_version"`
			Kind       string `json:"kind"`
			Namespace  string `json:"namespace"`
			Name       string `json:"name"`
		}
		err := json.Unmarshal(state, &source)
		return object.Ref(source), err
	},
	"kubernetes_manifest": func(state []byte) (object.Ref, error) {
		// An attribute of dynamic type is stored with its type beside it.
		var source struct {
			Manifest, Object struct{ Value map[string]any }
		}
		if err := json.Unmarshal(state, &source); err != nil {
			return object.Ref{}, err
		}
		for _, content := range []map[string]any{source.Object.Value, source.Manifest.Value} {
			if ref := object.RefOf(content); ref.Name != "" {
				return ref, nil
			}
		}
		return object.Ref{}, errors.New("neither object nor manifest has a name")
	},
}

// ListFilters returns the arguments of a list block.
func ListFilters() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"namespace": {Type: schema.TypeString, Optional: true, Description: "Only this namespace. Defaults to all."},
		"labels": {
			Type: schema.TypeMap, Optional: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "Only objects that have all these labels.",
		},
		"label_selector": {
			Type: schema.TypeString, Optional: true,
			Description: "Only objects that match this selector, such as `tier in (web, edge)`.",
		},
	}
}

// List returns the ID of every object of a kind that passes the filters.
func List(ctx context.Context, s *lifecycle.Session, of object.Ref, filters cty.Value, id func(object.Ref) string) ([]string, error) {
	selector, err := labels.Parse(attr.StringAt(filters, "label_selector"))
	if err != nil {
		return nil, fmt.Errorf("label_selector: %w", err)
	}
	entries, _ := StringEntries(attr.At(filters, "labels")).(map[string]any)
	exact, err := labels.ValidatedSelectorFromSet(attr.StringMap(entries))
	if err != nil {
		return nil, fmt.Errorf("labels: %w", err)
	}
	requirements, _ := exact.Requirements()
	client, err := Client(s)
	if err != nil {
		return nil, err
	}
	of.Namespace = attr.StringAt(filters, "namespace")
	refs, err := client.List(ctx, of, selector.Add(requirements...).String())
	ids := make([]string, len(refs))
	for i, ref := range refs {
		ids[i] = id(ref)
	}
	return ids, err
}

// StringEntries returns a map attribute as API content, or nil if it is empty.
func StringEntries(v cty.Value) any {
	switch {
	case !v.IsKnown():
		return object.Unknown{}
	case v.IsNull() || v.LengthInt() == 0:
		return nil
	}
	entries := map[string]any{}
	for key, value := range v.AsValueMap() {
		if !value.IsKnown() {
			entries[key] = object.Unknown{}
		} else if !value.IsNull() {
			entries[key] = value.AsString()
		}
	}
	return entries
}
