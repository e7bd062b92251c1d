package ovh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

func vrackFromEnvironment() string {
	return cmp.Or(os.Getenv("OVH_VRACK_ID"), os.Getenv("OVH_VRACK_SERVICE"))
}

// takesOver reads the resource's own if_exists: the provider's never moves a member.
func takesOver(d attr.Values) bool { return attr.Get[string](d, "if_exists") == string(adopt.TakeOver) }

func planVRackAttachment(ctx context.Context, p lifecycle.Plan) error {
	if err := planVRack(p); err != nil {
		return err
	}
	if err := planDefaultProject(p); err != nil {
		return err
	}
	if err := planRestore(p); err != nil {
		return err
	}
	planned, err := plannedAttachment(p)
	if p.Id() == "" && takesOver(p) && (err != nil || !p.Session.Knows("ovh")) {
		report.Warn(ctx, "May move a service from another vRack", `if_exists is "take_over", and the member or its vRack `+
			"is not known until apply. If the member is in another vRack, apply will move it. "+cutsNetwork)
	}
	if errors.Is(err, lifecycle.ErrUnknown) {
		return nil
	} else if err != nil {
		return err
	}

	var prior ovh.Ref
	if p.Id() != "" {
		prior, err = parseAttachmentID(p.Id())
		if err != nil {
			return err
		}
	}
	previous, restores := restoresTo(p)
	makesRoom := p.Prior.Deletes() || restores && previous.VRack == planned.VRack
	if prior != planned && prior.In(planned.VRack) == planned && !makesRoom && !takesOver(p) {
		return p.BlockedReplacement("vrack_id",
			fmt.Sprintf("the vRack changes from %s to %s, and %s can be in only one vRack", prior.VRack, planned.VRack, planned.Service()),
			`Set if_exists = "take_over" on this resource. This moves the member.`)
	}
	return planRegion(p, planned.Kind, prior == planned)
}

// planVRack puts the vRack in vrack_id, wherever it came from.
func planVRack(p lifecycle.Plan) error {
	id, alias := p.GetRawConfig().GetAttr("vrack_id"), p.GetRawConfig().GetAttr("service_name")
	switch {
	case !id.IsKnown(), id.IsNull() && !alias.IsKnown():
		return p.SetNewComputed("vrack_id")
	case !id.IsNull():
		return nil
	case !alias.IsNull():
		return p.SetNew("vrack_id", alias.AsString())
	}
	vrack := vrackFromEnvironment()
	if err := ovh.CheckVRack(vrack); err != nil {
		return &report.ConfigError{
			Err:    fmt.Errorf("vrack_id is not set, and OVH_VRACK_ID or OVH_VRACK_SERVICE does not name a vRack: %w", err),
			Advice: report.Advice{Text: "Set vrack_id, or one of those variables.", Path: cty.GetAttrPath("vrack_id")},
		}
	}
	return p.SetNew("vrack_id", vrack)
}

// planDefaultProject takes the project from the environment if no member is given.
func planDefaultProject(p lifecycle.Plan) error {
	config := p.GetRawConfig()
	if !config.GetAttr("project_id").IsKnown() {
		return p.SetNewComputed("project_id")
	}
	var attributes []string
	for _, member := range vrackMembers {
		if !config.GetAttr(member.attribute).IsNull() {
			return nil
		}
		attributes = append(attributes, member.attribute)
	}
	project := cmp.Or(os.Getenv("OVH_PROJECT_ID"), os.Getenv("OVH_CLOUD_PROJECT_SERVICE"))
	if _, err := ovh.CloudProject.Canonical(project); err != nil {
		return &report.ConfigError{
			Err: fmt.Errorf("no member is set, and OVH_PROJECT_ID or OVH_CLOUD_PROJECT_SERVICE does not name a project: %w", err),
			Advice: report.Advice{
				Text: "Set exactly one of " + strings.Join(attributes, ", ") + ", or one of those variables.",
				Path: cty.GetAttrPath("project_id"),
			},
		}
	}
	if ovh.CloudProject.Same(attr.GetPrior[string](p, "project_id"), project) {
		return nil
	}
	return p.SetNew("project_id", project)
}

func planRegion(p lifecycle.Plan, kind ovh.Kind, sameAttachment bool) error {
	wanted, actual := p.GetRawConfig().GetAttr("region"), attr.GetPrior[string](p, "region")
	switch {
	case wanted.IsNull():
		return nil
	case !wanted.IsKnown(): // Apply plans again, and refuses then if it must.
		if sameAttachment && kind == ovh.IPBlock && actual != "" && p.Prior.Deletes() {
			return errors.Join(p.SetNewComputed("region"), p.ForceNew("region"))
		}
		return nil
	case sameAttachment && strings.EqualFold(wanted.AsString(), actual):
		return nil // For any kind, since generated configuration repeats an IPv6 block's.
	case kind != ovh.IPBlock:
		return &report.ConfigError{
			Err:    errors.New("region can be set only for an ip_block"),
			Advice: report.Advice{Text: "Remove region.", Path: cty.GetAttrPath("region")},
		}
	case !sameAttachment || actual == "": // The API need not say where a block is.
		return nil
	case !p.Prior.Deletes():
		return p.BlockedReplacement("region", fmt.Sprintf("region changes from %q to %q", actual, wanted.AsString()))
	}
	return p.ForceNew("region")
}
