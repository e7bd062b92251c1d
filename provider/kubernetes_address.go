package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-ensure/backends/kubernetes"
)

// manifestSources reads, by type name, which object another provider's resource
// for any kind of object manages.
var manifestSources = map[string]func(state []byte) (kubernetes.Ref, error){
	"kubectl_manifest": func(state []byte) (kubernetes.Ref, error) {
		var source struct {
			APIVersion string `json:"api_version"`
			Kind       string `json:"kind"`
			Namespace  string `json:"namespace"`
			Name       string `json:"name"`
		}
		err := json.Unmarshal(state, &source)
		return kubernetes.Ref(source), err
	},
	"kubernetes_manifest": func(state []byte) (kubernetes.Ref, error) {
		// An attribute of dynamic type is stored with its type beside it.
		var source struct {
			Manifest, Object struct{ Value map[string]any }
		}
		if err := json.Unmarshal(state, &source); err != nil {
			return kubernetes.Ref{}, err
		}
		for _, content := range []map[string]any{source.Object.Value, source.Manifest.Value} {
			if ref := kubernetes.RefOf(content); ref.Name != "" {
				return ref, nil
			}
		}
		return kubernetes.Ref{}, errors.New("neither object nor manifest has a name")
	},
}

func kubernetesFilters() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"namespace": {Type: schema.TypeString, Optional: true, Description: "Only this namespace. Defaults to all."},
		"labels": {
			Type: schema.TypeMap, Optional: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "Only objects that have all these labels.",
		},
		"label_selector": {
			Type: schema.TypeString, Optional: true,
			Description: "Only objects that this selector picks, such as `tier in (web, edge)`.",
		},
	}
}

func listKubernetes(ctx context.Context, s *session, of kubernetes.Ref, filters cty.Value, id func(kubernetes.Ref) string) ([]string, error) {
	selector, err := labels.Parse(filterString(filters, "label_selector"))
	if err != nil {
		return nil, fmt.Errorf("label_selector: %w", err)
	}
	entries, _ := stringEntries(attributeAt(filters, "labels")).(map[string]any)
	exact, err := labels.ValidatedSelectorFromSet(stringMap(entries))
	if err != nil {
		return nil, fmt.Errorf("labels: %w", err)
	}
	requirements, _ := exact.Requirements()
	client, err := s.kubernetes()
	if err != nil {
		return nil, err
	}
	of.Namespace = filterString(filters, "namespace")
	refs, err := client.List(ctx, of, selector.Add(requirements...).String())
	ids := make([]string, len(refs))
	for i, ref := range refs {
		ids[i] = id(ref)
	}
	return ids, err
}
