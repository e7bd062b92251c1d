package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// ID returns the ID of a resource whose object is its manifest.
func ID(it apply.Item) string { return object.RefOf(it.Live.Content()).ID() }

// namesObject reports whether a manifest names the object that a resource holds.
// That one has a namespace exactly if its kind does, so no cluster need be asked.
func namesObject(declared, held object.Ref) bool {
	return declared.Group() == held.Group() && declared.Kind == held.Kind && declared.Name == held.Name &&
		(held.Namespace == "" || held.Namespace == cmp.Or(declared.Namespace, "default"))
}

// IDAfterUpdate follows the API version, the one part that an update can change.
func IDAfterUpdate(_, planned cty.Value) (string, cty.Value) {
	content, contentErr := Content(planned, lifecycle.OpPlan)
	ref, idErr := manifestRef(attr.StringAt(planned, "id"))
	if contentErr != nil || idErr != nil {
		return "id", cty.UnknownVal(cty.String)
	}
	ref.APIVersion = object.RefOf(content).APIVersion
	return "id", cty.StringVal(ref.ID())
}

func manifestAddressing() lifecycle.Addressing {
	filters := common.ListFilters()
	filters["api_version"] = &schema.Schema{Type: schema.TypeString, Required: true, Description: "The API version, such as `v1` or `apps/v1`."}
	filters["kind"] = &schema.Schema{Type: schema.TypeString, Required: true, Description: "The kind, such as `ConfigMap`."}
	return lifecycle.Addressing{
		Parse: parseManifestID,
		Identity: map[string]*schema.Schema{
			"group": {Type: schema.TypeString, OptionalForImport: true, Description: "The API group, such as `apps`. Defaults to the core group."},
			"kind":  {Type: schema.TypeString, RequiredForImport: true, Description: "The kind, such as `ConfigMap`."},
			"namespace": {
				Type: schema.TypeString, OptionalForImport: true,
				Description: "The namespace, if the kind has one. Defaults to `default`.",
			},
			"name": {Type: schema.TypeString, RequiredForImport: true, Description: "The name."},
		},
		IDOf:        manifestIDOf,
		Moves:       moves(),
		ListFilters: filters,
		List: func(ctx context.Context, s *lifecycle.Session, filters cty.Value) ([]string, error) {
			of := object.Ref{APIVersion: attr.StringAt(filters, "api_version"), Kind: attr.StringAt(filters, "kind")}
			return common.List(ctx, s, of, filters, object.Ref.ID)
		},
	}
}

// manifestIDOf takes the version that the cluster prefers, as an identity has none.
func manifestIDOf(ctx context.Context, s *lifecycle.Session, identity map[string]string) (string, error) {
	ref := object.Ref{APIVersion: "v1", Kind: identity["kind"], Namespace: identity["namespace"], Name: identity["name"]}
	if err := ref.Validate(); err != nil {
		return "", err
	}
	client, err := common.Client(s)
	if err != nil {
		return "", err
	}
	ref.APIVersion, err = wait.Retry(ctx, lifecycle.PreviewTimeout, func(ctx context.Context) (string, error) {
		return client.API.PreferredVersion(ctx, identity["group"], ref.Kind)
	})
	return ref.ID(), err
}

func parseManifestID(id string) (lifecycle.Address, error) {
	ref, err := manifestRef(id)
	if err != nil {
		return lifecycle.Address{}, err
	}
	metadata := map[string]any{"name": ref.Name}
	if ref.Namespace != "" {
		metadata["namespace"] = ref.Namespace
	}
	return lifecycle.Address{
		ID:       ref.ID(),
		Identity: map[string]string{"group": ref.Group(), "kind": ref.Kind, "namespace": ref.Namespace, "name": ref.Name},
		Attributes: map[string]any{
			"manifest":         text.Render(map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": metadata}),
			"wait_for_rollout": true,
		},
	}, nil
}

// manifestRef reads our ID, or an import ID of kubectl_manifest or kubernetes_manifest.
func manifestRef(id string) (object.Ref, error) {
	var ref object.Ref
	var err error
	switch {
	case keyedID.MatchString(id):
		ref, err = splitKeyedID(id)
	case strings.Contains(id, "//"):
		ref, err = splitKubectlID(id)
	default:
		ref, err = splitManifestID(id)
	}
	if err == nil && ref.Name == "" {
		err = errors.New("the name is missing")
	}
	if err == nil {
		err = ref.Validate()
	}
	if err == nil && !utf8.ValidString(id) {
		err = errors.New("it is not UTF-8")
	}
	if err != nil {
		return ref, fmt.Errorf(`the ID %q is not of the form apiVersion/kind/namespace/name, such as `+
			`"apps/v1/StatefulSet/shop/db", or apiVersion/kind/name, such as "v1/Namespace/shop": %w`, id, err)
	}
	return ref, nil
}

var errIDParts = errors.New("it has too few parts, or too many")

// splitManifestID tells group/version/kind/name from version/kind/namespace/name by
// the core group's having one version only.
func splitManifestID(id string) (object.Ref, error) {
	parts := strings.Split(id, "/")
	if parts[0] != "v1" && len(parts) > 1 {
		parts = slices.Replace(parts, 0, 2, parts[0]+"/"+parts[1])
	}
	switch len(parts) {
	case 3:
		return object.Ref{APIVersion: parts[0], Kind: parts[1], Name: parts[2]}, nil
	case 4:
		return object.Ref{APIVersion: parts[0], Kind: parts[1], Namespace: parts[2], Name: parts[3]}, nil
	}
	return object.Ref{}, errIDParts
}

// splitKubectlID reads apiVersion//kind//name, with //namespace where there is one.
func splitKubectlID(id string) (object.Ref, error) {
	parts := append(strings.Split(id, "//"), "")
	if len(parts) != 4 && len(parts) != 5 {
		return object.Ref{}, errIDParts
	}
	return object.Ref{APIVersion: parts[0], Kind: parts[1], Name: parts[2], Namespace: parts[3]}, nil
}

var keyedID = regexp.MustCompile(`^(apiVersion|kind|namespace|name)=`)

// splitKeyedID reads apiVersion=v1,kind=Secret,namespace=shop,name=db, in any order.
func splitKeyedID(id string) (object.Ref, error) {
	var ref object.Ref
	unset := map[string]*string{"apiVersion": &ref.APIVersion, "kind": &ref.Kind, "namespace": &ref.Namespace, "name": &ref.Name}
	for part := range strings.SplitSeq(id, ",") {
		key, value, _ := strings.Cut(part, "=")
		if unset[key] == nil {
			return ref, fmt.Errorf("the key %q is unknown or repeated", key)
		}
		*unset[key] = value
		delete(unset, key)
	}
	return ref, nil
}
