package common

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

type createPreview = lifecycle.CreatePreview[apply.Item]

// creator previews the creates of a resource type.
type creator struct {
	Resource
	rt *lifecycle.ResourceType[apply.Item]
}

// skipsPreview reports whether a create needs no second preview during apply. That pays
// for the request that removes the unfinished mark of a workload.
func skipsPreview(s *lifecycle.Session, it apply.Item) bool {
	return s.Ledger().IsApplying() && it.Spec.Patch == nil && it.Live.Ref.IsWorkload() && it.Live.Ref.Name != ""
}

// preview previews a create, which may turn out to be an adoption.
func (c creator) preview(ctx context.Context, p lifecycle.Plan, backend adopt.Backend[apply.Item]) (createPreview, error) {
	b, _ := backend.(*apply.Backend)
	if skipsPreview(p.Session, b.Item) {
		return createPreview{}, lifecycle.ErrUnknown
	}
	create, err := b.Client.Plan(ctx, apply.Create, b.Item)
	it := b.Item
	if err == nil && !create.Checked {
		it.Live, err = b.Client.Observe(ctx, it.Live.Ref)
	}
	switch {
	case err != nil:
		return createPreview{}, err
	case it.Live.Object == nil:
		handOver(p.Session, it.Live)
		return createPreview{}, cmp.Or(c.announceCreate(ctx, p, create), wait.ErrNotFound)
	case !it.Live.Exists():
		return createPreview{Found: it.Found()}, nil
	}
	action := apply.Adopt
	if c.rt.Continues(p, it.Marker()) {
		action = apply.Update
	}
	change, err := b.Client.Plan(ctx, action, it)
	if err != nil {
		return createPreview{}, err
	}
	handOver(p.Session, it.Live)
	// Content that is invalid for a new object too is invalid whatever apply finds.
	invalid, isInvalid := errors.AsType[*object.InvalidError](create.Refusal)
	if isInvalid && !invalid.InUse && report.Is[*object.InvalidError](change.Refusal) && !it.Live.Ref.IsCustom() {
		change.Certain = true
	}
	return c.describeAdoption(ctx, p, change)
}

// announceCreate says what stands in the way of a new object.
func (c creator) announceCreate(ctx context.Context, p lifecycle.Plan, change apply.Change) error {
	warnOfDryRun(ctx, p.Subject(), change)
	switch patch := change.Spec.Patch; {
	case patch != nil && patch.WaitForObject:
		report.Warn(ctx, "Nothing to patch yet: "+p.Subject(), nothingToPatch+"Apply will wait for it until the create timeout, and then patch it.")
	case patch != nil:
		report.Warn(ctx, "Nothing to patch yet: "+p.Subject(), nothingToPatch+"Apply will fail, unless it exists by then.")
	case change.Live.Ref.Name == "":
		report.Warn(ctx, "Will create "+c.rt.Name+" with a generated name", "If Terraform is killed before it saves the state, "+
			"the next apply cannot find this object, and creates a second one. To avoid that, set name.")
	}
	if invalid, ok := errors.AsType[*object.InvalidError](change.Refusal); ok && invalid.InUse && p.Replaces != nil {
		return nil // The object that it replaces has the port.
	}
	return c.announceRefusal(ctx, p, change)
}

const nothingToPatch = "The object does not exist, and a patch never creates it. "

func (c creator) describeAdoption(ctx context.Context, p lifecycle.Plan, change apply.Change) (createPreview, error) {
	preview := createPreview{Found: change.Found(), Refusal: change.Refusal, NeedsNewObject: change.NeedsNewObject()}
	warnOfDryRun(ctx, p.Subject(), change)
	old, replaced := p.Replaced(c.rt.ID(change.Item))
	overlap, overlaps := errors.AsType[*apply.OverlapError](change.Refusal)
	switch {
	case replaced && old.Deletes():
		return preview, refuseReplacement(p, change.RunsPods)
	case overlaps && p.Replaces != nil && overlap.Claim == p.Replaces.Record.Claim: // The patch that this one replaces goes first.
		preview.Refusal = nil
	case change.Certain && preview.NeedsNewObject == "":
		return preview, c.announceRefusal(ctx, p, change)
	}
	if managers := change.Live.Managers(); len(managers) > 0 {
		preview.Notes = append(preview.Notes, "It is managed by "+strings.Join(managers, " and ")+", which may undo changes or delete it.")
	}
	preview.Notes = append(preview.Notes, Describe(change, change.Action == apply.Update || !p.MayRecreate(preview.Found.Marker))...)
	if writer := change.Live.TerraformWriter(); c.Style != Patch && writer != apply.NoWriter && preview.Found.Marker.Claim == "" {
		way := "Make Terraform forget that resource instead, with a removed block that has destroy = false."
		if from := c.Writers[writer]; from != "" {
			way = "Move the resource instead:\n\n" + lifecycle.MovedBlock(from, c.rt.Name) + "\n"
		}
		preview.Notes = append(preview.Notes, "Another Terraform provider wrote it. If that provider's resource is still in a state, "+
			"removing its block deletes the object. "+way)
	}
	return preview, nil
}
