package ovh

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// restoreSchema is what a restore needs. An attachment has no room for it, so
// only state keeps it.
func restoreSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"previous_vrack_id": {
			Type: schema.TypeString, Computed: true,
			Description: "The vRack that `take_over` moved the member from. With `on_destroy = \"restore\"`, destroy moves it back there.",
		},
		"previous_region": {
			Type: schema.TypeString, Computed: true,
			Description: "The region that a moved block had in `previous_vrack_id`.",
		},
		"detached": {
			Type: schema.TypeBool, Computed: true,
			Description: "`true` if a member that destroy would move back is in no vRack, for example after a killed destroy. " +
				"Apply then attaches it to `vrack_id`, and destroy attaches it to `previous_vrack_id`.",
		},
	}
}

// restoresTo returns where destroy moves the member in state, if it moves it.
func restoresTo(d attr.Values) (ovh.Place, bool) {
	previous := ovh.Place{
		VRack:  attr.GetPrior[string](d, "previous_vrack_id"),
		Region: attr.GetPrior[string](d, "previous_region"),
	}
	return previous, previous.VRack != "" && lifecycle.PriorOf(d).Restores()
}

// saveRestore leaves the attributes null for a member that was never moved.
func saveRestore(ctx context.Context, d *schema.ResourceData, m ovh.Membership) error {
	attributes := map[string]any{}
	if m.MovedFrom.VRack != "" {
		attributes["previous_vrack_id"] = m.MovedFrom.VRack
	}
	if m.MovedFrom.Region != "" {
		attributes["previous_region"] = m.MovedFrom.Region
	}
	if m.Detached != attr.GetPrior[bool](d, "detached") {
		attributes["detached"] = m.Detached
	}
	if m.Detached {
		report.Warn(ctx, "In no vRack: "+m.Ref.Service(), fmt.Sprintf(
			"It has no private network. A destroy was stopped halfway, or someone else detached it.\n\n%s", report.Choices(
				"Apply, to attach it to vRack "+m.Ref.VRack+" again.",
				"Destroy this resource, to attach it to its old vRack "+attr.Get[string](d, "previous_vrack_id")+".",
				"If the service no longer exists, remove this resource with `terraform state rm`.")))
	}
	return attr.SetAll(d, attributes)
}

// planRestore plans the update that attaches a detached member again. It also
// notes where a destroy would leave the member, for the plan of a replacement.
func planRestore(p lifecycle.Plan) error {
	previous, restores := restoresTo(p)
	if !restores {
		return nil
	}
	if client, err := connect(p.Session); err == nil {
		client.restoresTo.Store(p.Id(), previous.VRack)
	}
	if attr.GetPrior[bool](p, "detached") {
		return p.SetNew("detached", false)
	}
	return nil
}

func previewRestore(_ context.Context, p lifecycle.DestroyPlan[ovh.Membership]) ([]string, error) {
	previous, restores := restoresTo(p)
	switch {
	case !restores:
		return nil, nil
	case attr.Get[bool](p, "detached"):
		return []string{"Destroy will attach the member to its old vRack " + previous.VRack + "."}, nil
	}
	return []string{
		fmt.Sprintf("Destroy will move the member from vRack %s back to vRack %s.", attr.Get[string](p, "vrack_id"), previous.VRack),
		cutsNetwork,
	}, nil
}
