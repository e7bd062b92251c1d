package ovh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

const vrackAttachmentType = "ensure_ovh_vrack_attachment"

// vrackMember is the attribute that names one kind of member.
type vrackMember struct {
	attribute   string
	kind        ovh.Kind
	description string
}

var vrackMembers = []vrackMember{
	{"project_id", ovh.CloudProject, "The ID of a Public Cloud project. " +
		"If no member is set, defaults to `OVH_PROJECT_ID` or `OVH_CLOUD_PROJECT_SERVICE`."},
	{"server_id", ovh.Server, "The name of an older dedicated server. For a server that has a vRack interface, use `interface_id`."},
	{"interface_id", ovh.ServerInterface, "The UUID of a dedicated server's vRack interface."},
	{"ip_block", ovh.IPBlock, "An IPv4 block in CIDR notation, such as `192.0.2.0/28`."},
	{"ipv6_block", ovh.IPv6Block, "An IPv6 block in CIDR notation, such as `2001:db8::/56`. Writing the same block differently changes nothing."},
	{"ip_loadbalancing", ovh.LoadBalancer, "The service name of an OVHcloud Load Balancer."},
	{"dedicated_cloud", ovh.DedicatedCloud, "The service name of a Hosted Private Cloud (VMware)."},
	{"ovh_cloud_connect", ovh.CloudConnect, "The UUID of an OVHcloud Connect service."},
	{"vrack_services", ovh.VRackServices, "The ID of a vRack Services instance."},
	{"legacy_vrack", ovh.LegacyVRack, "The name of a first-generation vRack."},
}

func vrackMemberAttribute(kind ovh.Kind) string {
	return vrackMembers[slices.IndexFunc(vrackMembers, func(m vrackMember) bool { return m.kind == kind })].attribute
}

func vrackAttachment() *lifecycle.ResourceType[ovh.Membership] {
	return &lifecycle.ResourceType[ovh.Membership]{
		Definition: lifecycle.Definition{
			Name: vrackAttachmentType,
			Description: "Makes sure that a service is in an OVHcloud vRack. It adopts the attachment if it exists, " +
				"and attaches the service if not. Then it waits until the service is in the vRack.",
			Schema: vrackAttachmentSchema(), Timeout: time.Hour, Addressing: vrackAttachmentAddressing(), Advise: adviseVRackAttachment,
		},
		Traits:         adopt.Traits{Markerless: true},
		OwnTakeOver:    true,
		Bind:           bindVRackAttachment,
		ID:             func(m ovh.Membership) string { return m.Ref.ID() },
		Save:           saveVRackAttachment,
		Customize:      planVRackAttachment,
		PreviewCreate:  previewVRackAttachment,
		PreviewDestroy: previewRestore,
	}
}

func vrackAttachmentSchema() map[string]*schema.Schema {
	attributes := map[string]*schema.Schema{
		"vrack_id": {
			Type: schema.TypeString, Optional: true, Computed: true, ForceNew: true,
			ValidateFunc: attr.ValidateWith(ovh.CheckVRack), ConflictsWith: []string{"service_name"},
			Description: "The vRack, such as `pn-12345`. Defaults to `service_name`, then `OVH_VRACK_ID`, then `OVH_VRACK_SERVICE`.",
		},
		"service_name": {
			Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateWith(ovh.CheckVRack),
			Description: "Another name for `vrack_id`, as in the ovh/ovh provider.",
		},
		"region": {
			Type: schema.TypeString, Optional: true, Computed: true,
			ValidateFunc: attr.ValidateWith(checkRegion),
			DiffSuppressFunc: func(_, prior, planned string, _ *schema.ResourceData) bool {
				return planned != "" && strings.EqualFold(prior, planned)
			},
			Description: "The region in which an `ip_block` is routed, such as `eu-west-gra`. Changing it detaches the " +
				"block and attaches it again. For an `ipv6_block` it is read-only.",
		},
		"gateway": {Type: schema.TypeString, Computed: true, Description: "The gateway of an `ip_block`."},
		"zone":    {Type: schema.TypeString, Computed: true, Description: "The zone in which an `ip_block` is announced."},
		"vlan_id": {Type: schema.TypeInt, Computed: true, Description: "The VLAN of a `dedicated_cloud` or a `legacy_vrack`."},
	}
	maps.Copy(attributes, restoreSchema())
	for i, member := range vrackMembers {
		attribute := &schema.Schema{
			Type: schema.TypeString, Optional: true, ForceNew: true, Description: member.description,
			Computed: member.kind == ovh.CloudProject, // The environment may supply it.
			ValidateFunc: attr.ValidateWith(func(name string) error {
				_, err := member.kind.Canonical(name)
				return err
			}),
			DiffSuppressFunc: func(_, prior, planned string, _ *schema.ResourceData) bool {
				return member.kind.Same(prior, planned)
			},
		}
		for _, earlier := range vrackMembers[:i] { // In one direction only, so that a pair gives one error.
			attribute.ConflictsWith = append(attribute.ConflictsWith, earlier.attribute)
		}
		attributes[member.attribute] = attribute
	}
	return attributes
}

func checkRegion(region string) error {
	if strings.TrimSpace(region) == "" {
		return errors.New("it must not be empty. To let OVHcloud choose, remove it")
	}
	return nil
}

// plannedAttachment names the attachment that is planned, which may differ from the one in state.
func plannedAttachment(d attr.Values) (ovh.Ref, error) {
	vrack := attr.Get[string](d, "vrack_id")
	// Backwards, as project_id comes first and keeps its prior value when it is removed.
	for _, member := range slices.Backward(vrackMembers) {
		if name := attr.Get[string](d, member.attribute); name != "" && vrack != "" {
			return ovh.NewRef(vrack, member.kind, name)
		}
	}
	return ovh.Ref{}, fmt.Errorf("the vRack or its member is %w", lifecycle.ErrUnknown)
}

func bindVRackAttachment(_ context.Context, s *lifecycle.Session, d attr.Values, op lifecycle.Operation) (adopt.Backend[ovh.Membership], error) {
	ref, err := plannedAttachment(d)
	if op != lifecycle.OpPlan && op != lifecycle.OpCreate {
		ref, err = parseAttachmentID(d.Id())
	}
	if err != nil {
		return nil, err
	}
	client, err := connect(s)
	if err != nil {
		return nil, err
	}
	if op == lifecycle.OpCreate {
		// A member is in one vRack at most, so two resources must not both report it theirs.
		first, _ := client.vrackOf.LoadOrStore(ref.Service(), ref.VRack)
		if first != ref.VRack {
			return nil, &report.ConfigError{
				Err:    fmt.Errorf("another resource in this run attaches %s to vRack %s", ref.Service(), first),
				Advice: report.Advice{Text: "A service can be in only one vRack. Remove one of the two resources.", Path: cty.GetAttrPath(vrackMemberAttribute(ref.Kind))},
			}
		}
	}
	attachment := client.Attachment(ref, attr.Get[string](d, "region"))
	if previous, restores := restoresTo(d); restores && op != lifecycle.OpPlan && op != lifecycle.OpCreate {
		return attachment.Restorable(previous), nil
	}
	return attachment, nil
}

func saveVRackAttachment(ctx context.Context, call *lifecycle.Call, m ovh.Membership, _ lifecycle.Operation) error {
	d := call.ResourceData
	if err := saveRestore(ctx, d, m); err != nil || m.Detached {
		return err
	}
	attributes := map[string]any{"vrack_id": m.Ref.VRack}
	if attribute := vrackMemberAttribute(m.Ref.Kind); !m.Ref.Kind.Same(attr.Get[string](d, attribute), m.Ref.Member) {
		attributes[attribute] = m.Ref.Member // Otherwise it stays as the user wrote it.
	}
	// What a kind does not have stays null, so that generated configuration leaves it out.
	for attribute, value := range map[string]string{"gateway": m.Gateway, "zone": m.Zone} {
		if value != attr.Get[string](d, attribute) {
			attributes[attribute] = value
		}
	}
	if m.VLAN != attr.Get[int](d, "vlan_id") {
		attributes["vlan_id"] = m.VLAN
	}
	if m.Region != "" && !strings.EqualFold(m.Region, attr.Get[string](d, "region")) {
		attributes["region"] = m.Region
	}
	return attr.SetAll(d, attributes)
}

func adviseVRackAttachment(err error) report.Advice {
	if owned, ok := errors.AsType[*adopt.OwnerError](err); ok {
		return report.Advice{Path: cty.GetAttrPath("if_exists"), Text: "A service can be in only one vRack. " + report.Choices(
			"Detach it from "+owned.Owner+" first.",
			`Set if_exists = "take_over" on this resource, not on the provider. This moves it, and it has no private network during the move.`)}
	}
	if region, ok := errors.AsType[*ovh.RegionError](err); ok {
		return report.Advice{Path: cty.GetAttrPath("region"), Text: report.Choices(
			fmt.Sprintf("Set region = %q, or remove region.", region.Actual), "Detach the block first.")}
	}
	switch {
	case errors.Is(err, ovh.ErrUnknownVRack):
		return report.Advice{Path: cty.GetAttrPath("vrack_id")}
	case errors.Is(err, adopt.ErrDuplicate):
		return report.Advice{Text: "Two resources describe one attachment. Remove one of them."}
	case errors.Is(err, context.DeadlineExceeded):
		return report.Advice{Path: cty.GetAttrPath("timeouts"), Text: "A task cannot be cancelled, so it may still succeed. " +
			report.Choices("Apply again. This waits for the same task.", "Allow more time in the timeouts block.")}
	}
	return report.Advice{}
}
