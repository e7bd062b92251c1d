package ovh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

func vrackAttachmentAddressing() lifecycle.Addressing {
	required := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, RequiredForImport: true, Description: description}
	}
	return lifecycle.Addressing{
		Parse:   vrackAttachmentAddress,
		Resolve: resolveAttachmentID,
		Identity: map[string]*schema.Schema{
			"vrack_id": required("The vRack, such as `pn-12345`."),
			"kind":     required("The kind of member as the API names it, such as `cloudProject`."),
			"member":   required("The member's name, UUID or CIDR block."),
		},
		IDOf: func(_ context.Context, _ *lifecycle.Session, identity map[string]string) (string, error) {
			ref, err := ovh.NewRef(identity["vrack_id"], ovh.Kind(identity["kind"]), identity["member"])
			return ref.ID(), err
		},
		Moves: map[string]func([]byte) (string, error){
			"ovh_vrack_publiccloud_attachment":     movedAttachment(ovh.CloudProject, "project_id"),
			"ovh_vrack_cloudproject":               movedAttachment(ovh.CloudProject, "project_id"),
			"ovh_vrack_dedicated_server":           movedAttachment(ovh.Server, "server_id"),
			"ovh_vrack_dedicated_server_interface": movedAttachment(ovh.ServerInterface, "interface_id"),
			"ovh_vrack_ip":                         movedAttachment(ovh.IPBlock, "block"),
			"ovh_vrack_ipv6":                       movedAttachment(ovh.IPv6Block, "block"),
			"ovh_vrack_iploadbalancing":            movedAttachment(ovh.LoadBalancer, "ip_loadbalancing"),
			"ovh_vrack_dedicated_cloud":            movedAttachment(ovh.DedicatedCloud, "dedicated_cloud"),
			"ovh_vrack_ovhcloudconnect":            movedAttachment(ovh.CloudConnect, "ovh_cloud_connect"),
			"ovh_vrack_vrackservices":              movedAttachment(ovh.VRackServices, "vrack_services"),
		},
		ListFilters: map[string]*schema.Schema{
			"vrack_id": {
				Type: schema.TypeString, Optional: true,
				Description: "The vRack whose members to list. Defaults to `OVH_VRACK_ID` or `OVH_VRACK_SERVICE`.",
			},
			"kind": {
				Type: schema.TypeString, Optional: true,
				Description: "Lists only this kind of member, such as `cloudProject`.",
			},
		},
		List: listVRackMembers,
	}
}

// parseAttachmentID reads an ID that leaves no doubt about the kind, as ours do.
func parseAttachmentID(id string) (ovh.Ref, error) {
	candidates, err := ovh.ParseID(id)
	if err != nil {
		return ovh.Ref{}, err
	}
	if len(candidates) > 1 {
		return ovh.Ref{}, fmt.Errorf("%q does not give the member's kind. Expected vrack/kind/member", id)
	}
	return candidates[0], nil
}

// resolveAttachmentID asks the API for the kind that an ID of ovh/ovh leaves open.
func resolveAttachmentID(ctx context.Context, s *lifecycle.Session, id string) (string, error) {
	candidates, err := ovh.ParseID(id)
	if err != nil || len(candidates) == 1 {
		return id, err
	}
	client, err := connect(s)
	if err != nil {
		return "", fmt.Errorf("%q does not give the member's kind, and looking it up failed: %w. "+
			"With an ID of the form vrack/kind/member, this lookup is not needed", id, err)
	}
	ref, err := client.Resolve(ctx, candidates)
	if err != nil {
		return "", fmt.Errorf("looking for %q: %w", id, err)
	}
	return ref.ID(), nil
}

func vrackAttachmentAddress(id string) (lifecycle.Address, error) {
	ref, err := parseAttachmentID(id)
	if err != nil {
		return lifecycle.Address{}, err
	}
	return lifecycle.Address{
		ID:         ref.ID(),
		Identity:   map[string]string{"vrack_id": ref.VRack, "kind": string(ref.Kind), "member": ref.Member},
		Attributes: map[string]any{"vrack_id": ref.VRack, vrackMemberAttribute(ref.Kind): ref.Member},
	}, nil
}

// movedAttachment reads the state of an ovh/ovh attachment. Its IDs are often
// mislabelled, so they only make up for an attribute that is missing.
func movedAttachment(kind ovh.Kind, memberAttribute string) func([]byte) (string, error) {
	return func(state []byte) (string, error) {
		var attributes map[string]any
		if err := json.Unmarshal(state, &attributes); err != nil {
			return "", err
		}
		text := func(name string) string {
			value, _ := attributes[name].(string)
			return value
		}
		var fromID ovh.Ref
		candidates, _ := ovh.ParseID(text("id")) // With none, only the attributes are used.
		if at := slices.IndexFunc(candidates, func(r ovh.Ref) bool { return r.Kind == kind }); at >= 0 {
			fromID = candidates[at]
		}
		ref, err := ovh.NewRef(
			cmp.Or(text("service_name"), text("vrack_id"), fromID.VRack), kind, cmp.Or(text(memberAttribute), fromID.Member))
		return ref.ID(), err
	}
}

func listVRackMembers(ctx context.Context, s *lifecycle.Session, filters cty.Value) ([]string, error) {
	vrack := vrackFromEnvironment()
	if !filters.IsNull() && !filters.GetAttr("vrack_id").IsNull() {
		vrack = attr.StringAt(filters, "vrack_id")
	}
	if err := ovh.CheckVRack(vrack); err != nil {
		return nil, fmt.Errorf("set vrack_id in the list's config, or OVH_VRACK_ID, to a vRack: %w", err)
	}
	kinds := ovh.Kinds()
	if kind := attr.StringAt(filters, "kind"); kind != "" {
		kinds = []ovh.Kind{ovh.Kind(kind)}
	}
	client, err := connect(s)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, kind := range kinds {
		refs, err := client.Members(ctx, vrack, kind)
		if errors.Is(err, ovh.ErrDenied) && len(kinds) > 1 {
			err = fmt.Errorf("%w. To list only the members that these credentials may read, set kind", err)
		}
		if err != nil {
			return nil, fmt.Errorf("listing the members of vRack %s: %w", vrack, err)
		}
		for _, ref := range refs {
			ids = append(ids, ref.ID())
		}
	}
	return ids, nil
}
