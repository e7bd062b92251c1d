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
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// Build completes a resource type whose object is the text in its manifest argument.
// The patch is one too.
func Build(r common.Resource, rt lifecycle.ResourceType[apply.Live]) *lifecycle.ResourceType[apply.Live] {
	r.Attribute, r.Content, r.SetContent, r.Outputs, r.Customize = "manifest", manifestContent, showManifest, manifestOutputs, planManifest
	r.Line = func(resource cty.Value, path string) int {
		return text.Line(attr.KnownString(resource.GetAttr("manifest")), path)
	}
	amend := r.Amend
	r.Amend = func(d attr.Values, op lifecycle.Operation, want *apply.Desired) error {
		addFieldWaits(d, op, want)
		return amend(d, op, want)
	}
	rt.Schema, rt.AfterUpdate = textAttributes(), manifestIDAfterUpdate
	rt.ID = func(l apply.Live) string { return manifestID(l.Ref()) }

	built := r.Build(rt)
	sharedPlan, sharedSave := built.Customize, built.Save
	built.Customize = func(ctx context.Context, p lifecycle.Plan) error {
		if p.Id() == "" {
			return sharedPlan(ctx, p)
		}
		return errors.Join(p.Clear("fields"), sharedPlan(ctx, p)) // The SDK plans a computed map that is null as unknown.
	}
	built.Save = func(ctx context.Context, d *schema.ResourceData, live apply.Live, op lifecycle.Operation) error {
		return errors.Join(sharedSave(ctx, d, live, op), saveFields(d, live, op))
	}
	return built
}

func textAttributes() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		// No StateFunc: Terraform logs a planned value that is neither the
		// configuration's nor the state's, and it may be a Secret.
		"manifest": {
			Type: schema.TypeString, Required: true, ValidateDiagFunc: validateManifest, DiffSuppressFunc: sameManifest,
			Description: "One object, as YAML or JSON. Only the fields in it are managed. Changing its group, kind, namespace " +
				"or name replaces the resource. For a Secret's values, use `data_wo`, or wrap the manifest in `sensitive()`.",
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

func manifestContent(resource cty.Value, _ lifecycle.Operation) (map[string]any, error) {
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
		apply.Equivalent(withoutNamespace(prior), withoutNamespace(planned), createOnly)
}

func withoutNamespace(content map[string]any) map[string]any {
	metadata, _ := content["metadata"].(map[string]any)
	content, metadata = maps.Clone(content), maps.Clone(metadata)
	delete(metadata, "namespace")
	content["metadata"] = metadata
	return content
}

// unknownAtPlan ends the warning about a replacement. Apply plans again, and a
// provider cannot tell that from a first plan. If the replacement is new by then,
// Terraform stops with words that blame the provider.
const unknownAtPlan = `If the manifest was unknown when this change was planned, apply stops with "inconsistent final plan" ` +
	"and writes nothing. Then plan and apply again."

func planManifest(ctx context.Context, p lifecycle.Plan) (renamed bool, err error) {
	err = p.SetNewComputed("status")
	if fieldsMayChange(p) {
		err = errors.Join(err, p.SetNewComputed("fields"))
	}
	if err != nil {
		return false, err
	}
	content, err := manifestContent(p.GetRawPlan(), lifecycle.OpPlan)
	if errors.Is(err, lifecycle.ErrUnknown) {
		return false, nil
	}
	held, idErr := manifestRef(p.Id())
	err = errors.Join(err, idErr)
	if err != nil {
		return false, err
	}
	declared := object.RefOf(content)
	if namesObject(declared, held) {
		return false, nil
	}
	report.Warn(ctx, "The manifest no longer names "+held.String(),
		fmt.Sprintf("It now names %s, so the resource will be replaced.\n\n%s", declared, unknownAtPlan))
	return true, p.ForceNew("manifest")
}

func showManifest(d *schema.ResourceData, content map[string]any) error {
	if lifecycle.PriorOf(d).Record.Claim == "" {
		return d.Set("manifest", text.Render(content))
	}
	return d.Set("manifest", text.Revise(attr.Get[string](d, "manifest"), content))
}

func manifestOutputs(d *schema.ResourceData, live apply.Live) error {
	status, ok := live.Object().Object["status"].(map[string]any)
	if !ok {
		status = map[string]any{}
	}
	return d.Set("status", text.Render(status))
}
