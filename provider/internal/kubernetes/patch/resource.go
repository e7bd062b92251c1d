// Package patch is ensure_kubernetes_patch.
package patch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/kubernetes/manifest"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

var resource = common.Resource{Attribute: "manifest", Style: common.Patch, Name: name, Content: manifest.Content, Amend: amend}

// Register returns ensure_kubernetes_patch.
func Register() *lifecycle.Registration {
	all := manifest.Attributes()
	maps.Copy(all, attributes())
	maps.Copy(all, partAttributes())
	all["manifest"].Description = "The object's `apiVersion`, `kind`, name and namespace, and the fields to set, as YAML or JSON. " +
		"Naming another object replaces the resource. A plan and the state have a label in place of each value of a Secret."
	return resource.Register(lifecycle.ResourceType[apply.Item]{
		Definition: lifecycle.Definition{
			Name: "ensure_kubernetes_patch",
			Description: "Sets or removes some fields of a Kubernetes object that others own, and puts the old values back " +
				"on destroy. It never creates or deletes the object.",
			Schema: all, CreateVerb: "patch", AfterUpdate: manifest.IDAfterUpdate, Conceal: conceal,
		},
		ID: manifest.ID, Customize: plan, Save: save,
	})
}

// name includes the patch's own, so that one that fails does not hold up work on its
// object, or on another patch.
func name(resource cty.Value) (object.Ref, string) {
	if patch := attr.StringAt(resource, "name"); patch != "" {
		return manifest.Name(resource), patch
	}
	return object.Ref{}, ""
}

func plan(ctx context.Context, p lifecycle.Plan) error {
	if err := checkBlocksAsk(p.GetRawConfig()); err != nil || p.Id() == "" {
		return err
	}
	if err := planParts(p); err != nil {
		return err
	}
	change, err := manifest.PlanUpdate(ctx, p, resource)
	if err := cmp.Or(err, planRecord(p)); err != nil || change.Action == "" {
		return err
	}
	return resource.AnnounceUpdate(ctx, p, change)
}

// save takes each field that is back out of remove, so that the plan adds it again.
func save(_ context.Context, call *lifecycle.Call, it apply.Item, op lifecycle.Operation) error {
	if err := saveParts(call, it, op); err != nil {
		return err
	}
	return manifest.Save(call, it, op, func(drift apply.Drift) error {
		if len(drift.Returned) == 0 {
			return nil
		}
		return call.Set("remove", slices.DeleteFunc(attr.StringList(attr.Get[[]any](call, "remove")), func(path string) bool {
			return slices.ContainsFunc(drift.Returned, func(returned object.Path) bool { return returned.String() == path })
		}))
	})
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

// amend puts the patch's own arguments in its item.
func amend(d attr.Values, op lifecycle.Operation, it *apply.Item) error {
	manifest.Amend(d, op, it)
	wanted := common.Wanted(d, op)
	if !wanted.GetAttr("name").IsKnown() {
		return fmt.Errorf("the patch's name is %w", lifecycle.ErrUnknown)
	}
	appended, appendErr := common.PathsAt(wanted, "append")
	removed, removeErr := common.PathsAt(wanted, "remove")
	priorAppended, priorErr := common.PathsAt(d.GetRawState(), "append")
	parts, partsErr := partsOf(d, op)
	it.Memory.Append, it.Memory.RewriteParts = priorAppended, rewritesParts(d)
	it.Spec.Patch = &apply.Patch{
		Name: attr.StringAt(wanted, "name"), Append: appended, Remove: removed, Parts: parts,
		WaitForObject: attr.Get[string](d, "if_absent") != "fail",
	}
	if err := cmp.Or(appendErr, removeErr, priorErr, partsErr); err != nil || !op.Writes() {
		return err
	}
	if err := it.Spec.Patch.Check(it.Spec.Content); err != nil {
		return &report.ConfigError{Err: err, Advice: report.Advice{Text: "Nothing was changed. Fix the configuration."}}
	}
	return nil
}
