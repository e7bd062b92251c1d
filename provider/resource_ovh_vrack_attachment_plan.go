package provider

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
	"terraform-provider-ensure/backends/wait"
)

const cutsNetwork = "This cuts its private network: it has none during the move, and afterwards it no longer " +
	"reaches anything in the vRack that it left."

func vrackFromEnvironment() string {
	return cmp.Or(os.Getenv("OVH_VRACK_ID"), os.Getenv("OVH_VRACK_SERVICE"))
}

// takesOver reads the resource's own if_exists: the provider's never moves a member.
func takesOver(d values) bool { return get[string](d, "if_exists") == string(adopt.TakeOver) }

func planVRackAttachment(ctx context.Context, p planning) error {
	if err := planVRack(p); err != nil {
		return err
	}
	if err := planDefaultProject(p); err != nil {
		return err
	}
	planned, err := plannedAttachment(p)
	if p.Id() == "" && takesOver(p) && (err != nil || !p.session.knows("ovh")) {
		warn(ctx, "May move a service from another vRack", `if_exists is "take_over", and where the member is cannot `+
			"be known until apply. If it is in another vRack, apply will detach it there and attach it here. "+cutsNetwork)
	}
	if errors.Is(err, errUnknown) {
		return nil
	} else if err != nil {
		return err
	}

	var prior ovh.Ref
	if p.Id() != "" {
		if prior, err = parseAttachmentID(p.Id()); err != nil {
			return err
		}
	}
	if prior != planned && prior.In(planned.VRack) == planned && !p.prior.deletes() && !takesOver(p) {
		return &problem{
			err: fmt.Errorf("the vRack changes from %s to %s, but %s can be in one only and would stay in the first, because %s",
				prior.VRack, planned.VRack, planned.Service(), whyReleased(p.prior)),
			advice: advice{`Undo the edit; or set if_exists = "take_over" on this resource, which moves the member; or undo ` +
				`the edit, apply on_destroy = "delete" and then make it again.`, cty.GetAttrPath("vrack_id")},
		}
	}
	return planRegion(p, planned.Kind, prior == planned)
}

// planVRack puts the vRack in vrack_id, wherever it came from.
func planVRack(p planning) error {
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
		return &problem{
			err:    fmt.Errorf("no vRack is given, so its name comes from OVH_VRACK_ID or OVH_VRACK_SERVICE, and %w", err),
			advice: advice{"Set vrack_id, or one of those variables.", cty.GetAttrPath("vrack_id")},
		}
	}
	return p.SetNew("vrack_id", vrack)
}

// planDefaultProject takes the project from the environment if no member is given.
func planDefaultProject(p planning) error {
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
		return &problem{
			err: fmt.Errorf("no member is given, so a project comes from OVH_PROJECT_ID or OVH_CLOUD_PROJECT_SERVICE, and %w", err),
			advice: advice{
				"Set exactly one of " + strings.Join(attributes, ", ") + ", or one of those variables.",
				cty.GetAttrPath("project_id"),
			},
		}
	}
	if ovh.CloudProject.Same(getPrior[string](p, "project_id"), project) {
		return nil
	}
	return p.SetNew("project_id", project)
}

func planRegion(p planning, kind ovh.Kind, sameAttachment bool) error {
	wanted, actual := p.GetRawConfig().GetAttr("region"), getPrior[string](p, "region")
	switch {
	case wanted.IsNull():
		return nil
	case !wanted.IsKnown(): // Apply plans again, and refuses then if it must.
		if sameAttachment && kind == ovh.IPBlock && actual != "" && p.prior.deletes() {
			return errors.Join(p.SetNewComputed("region"), p.ForceNew("region"))
		}
		return nil
	case sameAttachment && strings.EqualFold(wanted.AsString(), actual):
		return nil // For any kind, since generated configuration repeats an IPv6 block's.
	case kind != ovh.IPBlock:
		return &problem{
			err:    errors.New("region can be chosen for an ip_block only"),
			advice: advice{"Remove region.", cty.GetAttrPath("region")},
		}
	case !sameAttachment || actual == "": // The API need not say where a block is.
		return nil
	case !p.prior.deletes():
		return &problem{
			err: fmt.Errorf("region changes from %q to %q, which takes a new attachment; but the present one would stay "+
				"in its way, because %s", actual, wanted.AsString(), whyReleased(p.prior)),
			advice: advice{`Undo the edit; or undo it, apply on_destroy = "delete" and then make it again, which ` +
				`detaches the block and attaches it anew.`, cty.GetAttrPath("region")},
		}
	}
	return p.ForceNew("region")
}

// foreseeVRackAttachment adds to Find what Create would learn only by trying.
// Where it gives its own warning it reports absence, so that none follows.
func foreseeVRackAttachment(
	ctx context.Context, p planning, backend adopt.Backend[ovh.Membership],
) (forecast[ovh.Membership], error) {
	var f forecast[ovh.Membership]
	ref, err := plannedAttachment(p)
	if err != nil {
		return f, err
	}
	vacates := func(vrack string) bool {
		old, ok := p.replaced(vrackAttachmentType, ref.In(vrack).ID())
		return ok && old.deletes()
	}
	if f.found, err = backend.Find(ctx); errors.Is(err, wait.ErrNotFound) {
		return foreseeMove(ctx, p, ref, vacates)
	} else if err != nil {
		return f, err
	}
	if err := f.found.Value.CheckRegion(get[string](p, "region")); err != nil && !f.found.Deleting && !vacates(ref.VRack) {
		warn(ctx, "Apply will refuse "+backend.Key(), "It already exists, but "+err.Error()+".")
		return f, wait.ErrNotFound
	}
	if f.found.Value.Attaching() {
		f.notes = append(f.notes, "A task is still attaching it, and apply will wait for that.")
	}
	f.notes = append(f.notes, "Nothing will be written. An attachment bears no marker, so who else manages it cannot be "+
		"seen. If an ovh_vrack_* resource does, hand it over with a moved block: destroying that resource detaches it.")
	return f, nil
}

func foreseeMove(ctx context.Context, p planning, ref ovh.Ref, vacates func(vrack string) bool) (forecast[ovh.Membership], error) {
	var f forecast[ovh.Membership]
	client, err := p.session.ovh()
	if err != nil {
		return f, err
	}
	switch holder := client.Holder(ctx, ref, takesOver(p)); {
	case holder == "" || vacates(holder):
	case takesOver(p):
		destroy := "It will count as adopted, so destroy will leave it in " + ref.VRack + "."
		if get[string](p, "on_destroy") == string(adopt.Delete) {
			destroy = `Destroy will detach it, as on_destroy is "delete", and will not put it back.`
		}
		warn(ctx, fmt.Sprintf("Will move %s from vRack %s to vRack %s", ref.Service(), holder, ref.VRack),
			`As if_exists is "take_over", apply will detach it, wait, and attach it. `+cutsNetwork+"\n\n"+destroy)
	default:
		f.found = ovh.HeldBy(holder, ref)
		return f, nil
	}
	return f, wait.ErrNotFound
}
