package deployment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

func deploymentRef(namespace, name string) object.Ref {
	return object.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace, Name: name}
}

func deploymentID(ref object.Ref) string {
	return cmp.Or(ref.Namespace, "default") + "/" + ref.Name
}

func deploymentAddressing() lifecycle.Addressing {
	moves := map[string]func([]byte) (string, error){
		"kubernetes_deployment": typedDeploymentID, "kubernetes_deployment_v1": typedDeploymentID,
	}
	for typeName, refIn := range common.ManifestSources {
		moves[typeName] = func(state []byte) (string, error) {
			ref, err := refIn(state)
			if err == nil && ref.Kind != "Deployment" {
				err = fmt.Errorf("it is a %s, so move it to ensure_kubernetes_manifest", ref.Kind)
			}
			return deploymentID(ref), err
		}
	}
	return lifecycle.Addressing{
		Parse: parseDeploymentID,
		Identity: map[string]*schema.Schema{
			"namespace": {Type: schema.TypeString, OptionalForImport: true, Description: "The namespace. Defaults to `default`."},
			"name":      {Type: schema.TypeString, RequiredForImport: true, Description: "The name."},
		},
		IDOf: func(_ context.Context, _ *lifecycle.Session, identity map[string]string) (string, error) {
			return deploymentID(deploymentRef(identity["namespace"], identity["name"])), nil
		},
		Moves:       moves,
		ListFilters: common.ListFilters(),
		List: func(ctx context.Context, s *lifecycle.Session, filters cty.Value) ([]string, error) {
			return common.List(ctx, s, deploymentRef("", ""), filters, deploymentID)
		},
	}
}

func parseDeploymentID(id string) (lifecycle.Address, error) {
	namespace, name, _ := strings.Cut(id, "/")
	err := deploymentRef(namespace, name).Validate()
	if namespace == "" || name == "" {
		err = errors.New("a part is missing")
	}
	if err != nil {
		return lifecycle.Address{}, fmt.Errorf(`the ID %q is not of the form namespace/name, such as "default/web": %w`, id, err)
	}
	return lifecycle.Address{
		ID:       id,
		Identity: map[string]string{"namespace": namespace, "name": name},
		Attributes: map[string]any{
			"metadata":         []any{map[string]any{"namespace": namespace, "name": name}},
			"wait_for_rollout": true,
		},
	}, nil
}

// typedDeploymentID reads a state of hashicorp/kubernetes, whose metadata is the
// same in every schema version.
func typedDeploymentID(state []byte) (string, error) {
	var source struct {
		ID       string `json:"id"`
		Metadata []struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(state, &source); err != nil {
		return "", err
	}
	if len(source.Metadata) == 0 || source.Metadata[0].Name == "" {
		return source.ID, nil
	}
	return deploymentID(deploymentRef(source.Metadata[0].Namespace, source.Metadata[0].Name)), nil
}
