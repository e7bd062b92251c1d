package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// Attributes returns manifest, and the attributes that go with it.
func Attributes() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"manifest": {
			Type: schema.TypeString, Required: true, ValidateDiagFunc: validateManifest, DiffSuppressFunc: sameManifest,
			Description: "One object, as YAML or JSON. Only the fields in it are managed. Changing its group, kind, namespace " +
				"or name replaces the resource. A plan and the state have a label in place of each value of a Secret.",
		},
		hashes: {
			Type: schema.TypeString, Computed: true, Sensitive: true,
			Description: "For a Secret, a salted hash of each value, by which a plan sees an edit or drift. Its format may change.",
		},
		"wait_for": common.WaitFor("A condition to wait for, such as `Ready`. The object is ready when its status is `True`. " +
			"This replaces the rule for the object's kind."),
		"wait_for_fields": common.WaitForFields(),
		"fields":          common.Fields(),
		"id": {
			Type: schema.TypeString, Computed: true,
			Description: "`apiVersion/kind/namespace/name`, without the namespace where there is none.",
		},
		"status": {
			Type: schema.TypeString, Computed: true,
			Description: "The object's `status` as JSON, for `jsondecode`; `{}` if it has none.",
		},
	}
}

func validateManifest(value any, path cty.Path) diag.Diagnostics {
	source, _ := value.(string)
	return textDiagnostics("Invalid manifest", text.Validate(source), path)
}

func textDiagnostics(summary string, err error, path cty.Path) diag.Diagnostics {
	if err == nil {
		return nil
	}
	detail := report.Sentence(err.Error())
	if errors.Is(err, text.ErrSeveral) {
		detail += "\n\n" + report.Choices("To manage several objects together, use ensure_kubernetes_bundle.",
			"To manage them one by one, split the text with the data source ensure_kubernetes_documents, and give its objects to for_each.")
	}
	return diag.Diagnostics{{Severity: diag.Error, Summary: summary, Detail: detail, AttributePath: path}}
}

// Name is [common.Resource.Name] for a manifest. Its ID, if it has one, knows best
// whether the kind has namespaces.
func Name(resource cty.Value) object.Ref {
	content, _ := Content(resource, lifecycle.OpPlan) // An error leaves no name.
	declared := object.RefOf(content)
	if held, err := manifestRef(attr.StringAt(resource, "id")); err == nil && namesObject(declared, held) {
		return held
	}
	return kinds.Scoped(declared)
}

// Amend is [common.Resource.Amend] for the arguments of [Attributes].
func Amend(d attr.Values, op lifecycle.Operation, it *apply.Item) {
	reveal(d, op, it)
	resource, goal := current(d, op), &it.Spec.Goal
	it.Spec.Line = func(path string) int { return text.Line(attr.StringAt(resource, "manifest"), path) }
	goal.Condition, goal.Fields = attr.Get[string](d, "wait_for"), common.FieldsToWaitFor(d.GetRawState())
	if op.Writes() {
		prior := goal.Fields
		goal.Fields = common.FieldsToWaitFor(d.GetRawConfig())
		it.Memory.Ready = it.Memory.Ready && maps.Equal(prior, goal.Fields) && attr.GetPrior[string](d, "wait_for") == goal.Condition
	}
}

// Content is [common.Resource.Content] for a manifest.
func Content(resource cty.Value, _ lifecycle.Operation) (map[string]any, error) {
	source := resource.GetAttr("manifest")
	if !source.IsKnown() {
		return nil, fmt.Errorf("the manifest is %w", lifecycle.ErrUnknown)
	}
	content, err := text.Parse(attr.KnownString(source))
	if err != nil {
		return nil, &report.ConfigError{Err: err, Advice: report.Advice{Text: "Fix the manifest.", Path: cty.GetAttrPath("manifest")}}
	}
	return content, nil
}

// sameManifest hides an edit that would write nothing. The first apply after an
// import hides none, so that state takes the user's text, to show drift in.
func sameManifest(_, old, edited string, d *schema.ResourceData) bool {
	if old == edited || lifecycle.PriorOf(d).Record.Claim == "" {
		return old == edited
	}
	held, idErr := manifestRef(d.Id())
	prior, priorErr := text.Parse(old)
	planned, plannedErr := text.Parse(edited)
	createOnly, pathErr := common.CreateOnlyPaths(d.GetRawConfig())
	return errors.Join(idErr, priorErr, plannedErr, pathErr) == nil && namesObject(object.RefOf(planned), held) &&
		apply.Equivalent(object.InNamespace(labelsOf(d.GetRawState()).Seal(prior), ""), object.InNamespace(planned, ""), createOnly)
}

// unknownAtPlan ends the warning about a replacement. Apply plans again, and a
// provider cannot tell that from a first plan. If the replacement is new by then,
// Terraform stops with words that blame the provider.
const unknownAtPlan = `If the manifest was unknown when this change was planned, apply stops with "inconsistent final plan" ` +
	"and writes nothing. Then plan and apply again."

// PlanUpdate plans the computed attributes of a resource that exists, and returns the
// change to its object. That has no Action if there is none to announce.
func PlanUpdate(ctx context.Context, p lifecycle.Plan, r common.Resource) (apply.Change, error) {
	clearErr := errors.Join(p.Clear("fields"), p.Clear(hashes)) // The SDK plans a computed value that is null as unknown.
	changes, err := common.PlanComputed(p)
	if err := errors.Join(clearErr, err); err != nil || !changes {
		return apply.Change{}, err
	}
	err = p.SetNewComputed("status")
	if fieldsMayChange(p) {
		err = errors.Join(err, p.SetNewComputed("fields"))
	}
	held, idErr := manifestRef(p.Id())
	if err := errors.Join(err, idErr); err != nil {
		return apply.Change{}, err
	}
	if declared := Name(p.GetRawPlan()); declared.Name != "" && declared != held {
		report.Warn(ctx, "The manifest no longer names "+held.String(),
			fmt.Sprintf("It now names %s, so the resource will be replaced.\n\n%s", declared, unknownAtPlan))
		return apply.Change{}, errors.Join(p.ForceNew("manifest"), r.CheckRename(p))
	}
	return r.PlanUpdate(ctx, p)
}

// Save puts an item in the attributes. noteDrift, if set, puts drift in other arguments too.
func Save(call *lifecycle.Call, it apply.Item, op lifecycle.Operation, noteDrift func(apply.Drift) error) error {
	manifest := attr.StringAt(current(call, op), "manifest")
	err := common.Save(call, it, op, func(drift apply.Drift) error {
		if it.Memory.Claim == "" {
			manifest = text.Render(drift.Content)
			return nil
		}
		manifest = text.Revise(manifest, drift.Content)
		if noteDrift != nil {
			return noteDrift(drift)
		}
		return nil
	})
	err = errors.Join(err, saveManifest(call, manifest))
	status := map[string]any{}
	maps.Copy(status, object.Map(it.Live.Content(), "status"))
	return errors.Join(err, call.Set("status", text.Render(status)), saveFields(call.ResourceData, it, op))
}
