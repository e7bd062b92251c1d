package ovh

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

const cutsNetwork = "It has no private network during the move. Afterwards it cannot reach the vRack that it left."

type preview = lifecycle.CreatePreview[ovh.Membership]

// previewVRackAttachment adds to Find what Create would learn only by trying.
func previewVRackAttachment(ctx context.Context, p lifecycle.Plan, backend adopt.Backend[ovh.Membership]) (preview, error) {
	ref, err := plannedAttachment(p)
	if err != nil {
		return preview{}, err
	}
	client, err := connect(p.Session)
	if err != nil {
		return preview{}, err
	}
	found, err := backend.Find(ctx)
	holder := ref.VRack
	if errors.Is(err, wait.ErrNotFound) {
		holder = client.Holder(ctx, ref, takesOver(p))
	} else if err != nil || found.Deleting {
		return preview{Found: found}, err
	}

	holder = client.holderAtCreate(p, ref.In(holder))
	switch {
	case holder == "":
		return preview{}, wait.ErrNotFound
	case holder == ref.VRack:
		found.Value.Ref = ref
		return previewAdoption(p, found), nil
	case !takesOver(p):
		return preview{Found: ovh.HeldBy(holder, ref)}, nil
	}
	warnOfMove(ctx, p, ref, holder)
	return preview{Announced: true}, nil
}

// holderAtCreate returns the vRack that a member is in once the destroy half of
// a replacement, if there is one, has run. That is "" for none.
func (c *connection) holderAtCreate(p lifecycle.Plan, now ovh.Ref) string {
	old, replaced := p.Replaced(now.ID())
	stored, _ := c.restoresTo.Load(now.ID())
	previous, restores := stored.(string)
	switch {
	case replaced && old.Deletes():
		return ""
	case replaced && restores:
		return previous
	}
	return now.VRack
}

func previewAdoption(p lifecycle.Plan, found ovh.Object) preview {
	f := preview{Found: found, Refusal: found.Value.CheckRegion(attr.Get[string](p, "region"))}
	if found.Value.Attaching() {
		f.Notes = append(f.Notes, "A task is still attaching it. Apply will wait for that task.")
	}
	f.Notes = append(f.Notes, "Nothing will be written. An attachment has no marker, so the provider cannot see who else manages it. "+
		"If an ovh_vrack_* resource does, use a moved block, because destroying that resource detaches the member. "+
		`If this plan destroys a resource for it that has on_destroy = "delete", it may be deleted and recreated.`)
	return f
}

func warnOfMove(ctx context.Context, p lifecycle.Plan, ref ovh.Ref, holder string) {
	destroy := fmt.Sprintf(`Destroy will leave it in vRack %s. To have destroy move it back, set on_destroy = "restore".`, ref.VRack)
	onDestroy := adopt.OnDestroy(attr.Get[string](p, "on_destroy"))
	if onDestroy == adopt.Delete {
		destroy = `Destroy will detach it and will not move it back, because on_destroy is "delete".`
	}
	if onDestroy == adopt.Restore {
		destroy = fmt.Sprintf(`Destroy will move it back to vRack %s, because on_destroy is "restore".`, holder)
	}
	report.Warn(ctx, fmt.Sprintf("Will move %s from vRack %s to vRack %s", ref.Service(), holder, ref.VRack),
		`Apply will detach it and then attach it, because if_exists is "take_over". `+cutsNetwork+"\n\n"+destroy)
}
