package absent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

var nameParts = []string{"api_version", "kind", "namespace", "name"}

// plan warns of a delete. Terraform shows this resource as created, which would hide that.
func plan(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	s, configured := meta.(*lifecycle.Session)
	if !configured || d.Id() != "" && !d.HasChanges(nameParts...) {
		return nil
	}
	const whenApplied = "If the object exists at apply, it will be deleted."
	if slices.ContainsFunc(nameParts, func(name string) bool { return !d.GetRawConfig().GetAttr(name).IsKnown() }) {
		report.Warn(ctx, "May delete an object", "Its name is not known until apply. "+whenApplied)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lifecycle.PreviewTimeout)
	defer cancel()
	if err := preview(ctx, s, d); err != nil && !errors.Is(err, wait.ErrNotFound) {
		report.Warn(ctx, "May delete "+refOf(d).String(), "The plan cannot check it. "+report.Sentence(err.Error())+"\n\n"+whenApplied)
	}
	return nil
}

func preview(ctx context.Context, s *lifecycle.Session, d *schema.ResourceDiff) error {
	absence, err := bind(ctx, s, d, lifecycle.PreviewRetryLimit)
	if err != nil {
		return err
	}
	found, err := wait.Retry(ctx, lifecycle.PreviewRetryLimit, absence.Find)
	if err != nil {
		return err
	}
	subject := absence.Ref().String()
	err = absence.Check(ctx, found)
	if _, protected := errors.AsType[*apply.ProtectedError](err); protected {
		// Not an error: this run may yet remove the cause.
		report.Warn(ctx, "Apply may refuse to delete "+subject, "As things are now, apply would fail, because "+err.Error()+".")
	} else if err != nil {
		return err
	}
	overlap := s.PlanDelete(ctx, []string{common.ObjectName(absence.Ref()), found.UID}, lifecycle.PlannedDelete{
		Subject: subject, Protected: true,
		Advice: "An ensure_kubernetes_absent block deletes this object, and another block creates or adopts it. " +
			"Nothing was changed. Remove one of the two blocks.",
	})
	if err == nil && overlap == lifecycle.NoOverlap {
		report.Warn(ctx, "Will delete "+subject, describe(absence.Ref(), found.Value.Managers()))
	}
	return nil
}

func describe(ref object.Ref, managers []string) string {
	text := "It exists, so apply will delete it. Destroying this resource does not bring it back."
	if ref.Is("", "Namespace") {
		text += "\nDeleting a Namespace deletes everything in it."
	}
	if len(managers) > 0 {
		text += "\nIt is managed by " + strings.Join(managers, " and ") + ", which may create it again."
	}
	return text
}
