// Package patch is ensure_kubernetes_patch.
package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/kubernetes/manifest"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// Resource returns ensure_kubernetes_patch.
func Resource() *lifecycle.ResourceType[apply.Live] {
	rt := manifest.Build(common.Resource{Amend: addPatch, NoteDrift: noteReturned}, lifecycle.ResourceType[apply.Live]{
		Name: "ensure_kubernetes_patch",
		Description: "Sets or removes some fields of a Kubernetes object that others own, and puts the old values back " +
			"on destroy. It never creates or deletes the object.",
		Patches: true,
	})
	maps.Copy(rt.Schema, attributes())
	delete(rt.Schema, "prune_on_adopt")
	rt.Schema["manifest"].Description = "The object's `apiVersion`, `kind`, name and namespace, and the fields to set, as YAML or JSON. " +
		"Naming another object replaces the resource. Wrap a Secret in `sensitive()`."
	rt.Schema["prevent_restart"].Description = "Whether to refuse a change that would restart running pods. It does not stop a destroy."

	// A patch that fails must not hold up work on its object, or on another patch.
	objectName := rt.ObjectName
	rt.ObjectName = func(resource cty.Value) string {
		of, name := objectName(resource), attr.KnownString(resource.GetAttr("name"))
		if of == "" || name == "" {
			return ""
		}
		return of + " patch " + name
	}
	rt.PreviewCreate = previewWith(rt.PreviewCreate)
	return rt
}

func attributes() map[string]*schema.Schema {
	oneOf := func(values ...string) schema.SchemaValidateDiagFunc {
		return validation.ToDiagFunc(validation.StringInSlice(values, false))
	}
	return map[string]*schema.Schema{
		"name": {
			Type: schema.TypeString, Required: true, ForceNew: true, ValidateFunc: attr.ValidateWith(apply.CheckPatchName),
			Description: "The patch's name, such as `run-on-ec2`. It must be unique among the patches of one object.",
		},
		"remove": common.Paths("Paths of fields or list items that the object must not have, such as " +
			"`metadata.annotations[\"example.com/key\"]` or `spec.template.spec.tolerations[key=old]`."),
		"append": common.Paths("Paths of lists, such as `spec.template.spec.tolerations`, to which the manifest's items are added. " +
			"The other items stay. Without this, a list that Kubernetes treats as one value is replaced whole."),
		"if_absent": {
			Type: schema.TypeString, Optional: true, ValidateDiagFunc: oneOf("wait", "fail"),
			Description: "What to do if the object does not exist: `wait` (the default) until the create timeout, or `fail`.",
		},
		"if_exists": {
			Type: schema.TypeString, Optional: true, ValidateDiagFunc: oneOf(string(adopt.Adopt), string(adopt.TakeOver)),
			Description: "What to do if the object already has a patch of this name. `adopt` continues it, unless it has another owner. " +
				"`take_over` continues it even then. Defaults to `take_over` if the provider does, and otherwise to `adopt`.",
		},
		"on_destroy": {
			Type: schema.TypeString, Optional: true, Default: string(adopt.Restore),
			ValidateDiagFunc: oneOf(string(adopt.Restore), string(adopt.Release)),
			Description: "What destroy does. `restore` (the default) puts the old values back, and `release` leaves the new ones. " +
				"The provider's setting does not apply. A new value takes effect only after it is applied.",
		},
		"claim":  {Type: schema.TypeString, Computed: true, Description: "A random token that shows that this resource manages the patch."},
		"origin": {Type: schema.TypeString, Computed: true, Description: "Always `adopted`, as a patch never creates its object."},
	}
}

// addPatch puts the patch's own arguments in what it wants.
func addPatch(d attr.Values, op lifecycle.Operation, want *apply.Desired) error {
	resource, writes := d.GetRawState(), op != lifecycle.OpRead && op != lifecycle.OpDelete
	if writes {
		resource = d.GetRawPlan()
	}
	if !resource.GetAttr("name").IsKnown() {
		return fmt.Errorf("the patch's name is %w", lifecycle.ErrUnknown)
	}
	appended, appendErr := common.PathsAt(resource, "append")
	removed, removeErr := common.PathsAt(resource, "remove")
	priorAppended, priorErr := common.PathsAt(d.GetRawState(), "append")
	want.Patch = &apply.Patch{
		Name: attr.KnownString(resource.GetAttr("name")), Append: appended, PriorAppend: priorAppended, Remove: removed,
		WaitForObject: attr.Get[string](d, "if_absent") != "fail",
	}
	if err := cmp.Or(appendErr, removeErr, priorErr); err != nil || !writes {
		return err
	}
	if err := want.Patch.Check(want.Content); err != nil {
		return &report.ConfigError{Err: err, Advice: report.Advice{Text: "Nothing was changed. Fix the path."}}
	}
	return nil
}

// noteReturned takes each field that is back out of remove, so that the plan adds it again.
func noteReturned(d *schema.ResourceData, drift apply.Drift) error {
	if len(drift.Returned) == 0 {
		return nil
	}
	return d.Set("remove", slices.DeleteFunc(attr.StringList(attr.Get[[]any](d, "remove")), func(path string) bool {
		return slices.ContainsFunc(drift.Returned, func(returned object.Path) bool { return returned.String() == path })
	}))
}

type (
	preview     = lifecycle.CreatePreview[apply.Live]
	previewFunc = func(context.Context, lifecycle.Plan, adopt.Backend[apply.Live]) (preview, error)
)

// previewWith adds to the shared preview what only a patch can meet.
func previewWith(shared previewFunc) previewFunc {
	return func(ctx context.Context, p lifecycle.Plan, backend adopt.Backend[apply.Live]) (preview, error) {
		found, err := shared(ctx, p, backend)
		if errors.Is(err, wait.ErrNotFound) {
			outcome := "Apply will wait for it until the create timeout, and then patch it."
			if attr.Get[string](p, "if_absent") == "fail" {
				outcome = "Apply will fail, unless it exists by then."
			}
			report.Warn(ctx, "Nothing to patch yet: "+backend.Key(), "The object does not exist, and a patch never creates it. "+outcome)
		}
		overlap, ok := errors.AsType[*apply.OverlapError](found.Refusal)
		if ok && overlap.Claim == lifecycle.ReplacedClaim(ctx) { // The patch that this one replaces goes first.
			found.Refusal = nil
		}
		return found, err
	}
}
