// Package deployment is ensure_kubernetes_deployment.
package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/kubernetes/deployment/spec"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
	"terraform-provider-ensure/provider/internal/verbatim"
)

var deploymentSpec = &verbatim.Block{
	Name: "spec", Schema: spec.Schema, Type: spec.Type, FromStored: spec.FromState, Same: equivalentSpecs,
	ReplaceAt: cty.GetAttrPath("spec").IndexInt(0).GetAttr("selector"),
}

var resource = common.Resource{
	Attribute: "spec", Content: deploymentContent,
	Name: func(resource cty.Value) (object.Ref, string) {
		name, namespace := attr.At(resource, "metadata", "name"), attr.At(resource, "metadata", "namespace")
		if !namespace.IsKnown() {
			return object.Ref{}, ""
		}
		return deploymentRef(attr.KnownString(namespace), attr.KnownString(name)).Scoped(true), ""
	},
	Amend: func(_ attr.Values, _ lifecycle.Operation, it *apply.Item) error {
		it.Spec.ShowSelector = true
		return nil
	},
	Writers: map[apply.Writer]string{
		apply.TypedWriter:    "kubernetes_deployment_v1",
		apply.ManifestWriter: "kubernetes_manifest",
		apply.KubectlWriter:  "kubectl_manifest",
	},
}

// Register returns ensure_kubernetes_deployment.
func Register() *lifecycle.Registration {
	return resource.Register(lifecycle.ResourceType[apply.Item]{
		Definition: lifecycle.Definition{
			Name: "ensure_kubernetes_deployment",
			Description: "Makes sure that a Deployment exists and has rolled out: adopts it if it is there, " +
				"and creates it if it is not.",
			Schema: map[string]*schema.Schema{
				"metadata": deploymentMetadata(),
				"spec":     {Type: schema.TypeString, Optional: true, ValidateDiagFunc: validateSpec, DiffSuppressFunc: sameSpec},
			},
			Verbatim: deploymentSpec, Upgraders: common.Upgraders(), AfterUpdate: metadataAfterUpdate, Addressing: deploymentAddressing(),
		},
		ID:        func(it apply.Item) string { return deploymentID(object.RefOf(it.Live.Content())) },
		Customize: plan, Save: save,
	})
}

func plan(ctx context.Context, p lifecycle.Plan) error {
	if p.Id() == "" {
		return nil
	}
	if changes, err := common.PlanComputed(p); err != nil || !changes {
		return err
	}
	// Unlike HasChange, this leaves out a suppressed diff. The first prefix covers the namespace.
	if len(p.GetChangedKeysPrefix("metadata.0.name"))+len(p.GetChangedKeysPrefix("metadata.0.generate_name")) > 0 {
		return resource.CheckRename(p)
	}
	change, err := resource.PlanUpdate(ctx, p)
	if err != nil {
		return err
	}
	return resource.AnnounceUpdate(ctx, p, change)
}

func save(_ context.Context, call *lifecycle.Call, it apply.Item, op lifecycle.Operation) error {
	o := it.Live.Object
	return errors.Join(
		common.Save(call, it, op, func(drift apply.Drift) error { return showDeployment(call.ResourceData, drift.Content) }),
		setMetadata(call.ResourceData, map[string]any{
			"name": o.GetName(), "namespace": o.GetNamespace(), "uid": string(o.GetUID()),
			"generation": int(o.GetGeneration()), "resource_version": o.GetResourceVersion(),
		}))
}

func deploymentMetadata() *schema.Schema {
	stringElements := &schema.Schema{Type: schema.TypeString}
	return &schema.Schema{
		Type: schema.TypeList, Required: true, MaxItems: 1, Description: "Which Deployment this is, and its labels and annotations.",
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"name": {
				Type: schema.TypeString, Optional: true, Computed: true, ForceNew: true,
				Description: "The name.",
			},
			"generate_name": {
				Type: schema.TypeString, Optional: true, ForceNew: true, DiffSuppressFunc: namesSameDeployment,
				Description: "A prefix from which the server generates a name, if `name` is not set. Such a Deployment is never adopted. " +
					"So if Terraform is killed before it saves the state, the next apply creates a second one.",
			},
			"namespace": {
				Type: schema.TypeString, Optional: true, ForceNew: true, Default: "default",
				DiffSuppressFunc: func(_, old, edited string, _ *schema.ResourceData) bool { return old == "default" && edited == "" },
				Description:      "The namespace. Defaults to `default`.",
			},
			"labels": {
				Type: schema.TypeMap, Optional: true, Elem: stringElements, ValidateFunc: validateLabels,
				Description: "Labels. Those that others add are left alone.",
			},
			"annotations": {
				Type: schema.TypeMap, Optional: true, Elem: stringElements,
				Description: "Annotations. Those that others add are left alone.",
			},
			"uid":              {Type: schema.TypeString, Computed: true, Description: "The server's unique ID."},
			"generation":       {Type: schema.TypeInt, Computed: true, Description: "The number of the current spec. It is unknown in a plan that changes the spec or the annotations."},
			"resource_version": {Type: schema.TypeString, Computed: true, Description: "The version that was last read. It is unknown in the plan of any update."},
		}},
	}
}

// metadataAfterUpdate plans as unknown the counters that the server may advance.
// The generation counts changes to the spec and to the annotations, which hold the restore record.
func metadataAfterUpdate(prior, planned cty.Value) (string, cty.Value) {
	block := planned.GetAttr("metadata")
	if !block.IsKnown() { // A dynamic block.
		return "metadata", block
	}
	changes := func(path ...string) bool {
		return !attr.At(prior, path...).RawEquals(attr.At(planned, path...))
	}
	metadata := attr.With(block.AsValueSlice()[0], "resource_version", cty.UnknownVal(cty.String))
	if changes("spec") || changes("create_only") || changes("metadata", "annotations") || changes("restore_record") {
		metadata = attr.With(metadata, "generation", cty.UnknownVal(cty.Number))
	}
	return "metadata", cty.ListVal([]cty.Value{metadata})
}

// namesSameDeployment keeps an import, or a switch between name and generate_name,
// from replacing the Deployment that both describe.
func namesSameDeployment(_, old, prefix string, d *schema.ResourceData) bool {
	_, name, exists := strings.Cut(d.Id(), "/")
	if !attr.At(d.GetRawConfig(), "metadata", "name").IsNull() {
		return exists // The name decides.
	}
	return exists && old == "" && strings.HasPrefix(name, prefix) &&
		attr.At(d.GetRawConfig(), "metadata", "generate_name").IsKnown()
}

func validateLabels(value any, _ string) ([]string, []error) {
	labels, _ := value.(map[string]any)
	for _, name := range []string{adopt.OwnerLabel, adopt.ClaimLabel} {
		if _, ok := labels[name]; ok {
			return nil, []error{fmt.Errorf("the label %q is the provider's own marker: remove it", name)}
		}
	}
	return nil, nil
}

func expandSpec(packed string) (any, error) {
	block, err := deploymentSpec.Decode(packed)
	if err != nil {
		return nil, err
	}
	return spec.Expand(block)
}

func validateSpec(value any, _ cty.Path) diag.Diagnostics {
	packed, _ := value.(string)
	_, err := expandSpec(packed)
	if at, ok := errors.AsType[cty.PathError](err); ok {
		return diag.Diagnostics{{Severity: diag.Error, Summary: "Invalid Deployment spec", Detail: report.Sentence(err.Error()), AttributePath: at.Path}}
	}
	return diag.FromErr(err)
}

// sameSpec hides an edit that would write nothing: a value written differently, or
// a new value at a create_only path.
func sameSpec(_, old, edited string, d *schema.ResourceData) bool {
	if old == edited || d.Id() == "" {
		return old == edited
	}
	prior, priorErr := deploymentSpec.Decode(old)
	planned, plannedErr := deploymentSpec.Decode(edited)
	return priorErr == nil && plannedErr == nil && equivalentSpecs(prior, planned, d.GetRawConfig())
}

func equivalentSpecs(priorBlock, plannedBlock, resource cty.Value) bool {
	prior, priorErr := spec.Expand(priorBlock)
	planned, plannedErr := spec.Expand(plannedBlock)
	createOnly, pathErr := common.CreateOnlyPaths(resource)
	return errors.Join(priorErr, plannedErr, pathErr) == nil &&
		apply.Equivalent(withSpec(prior), withSpec(planned), createOnly)
}

func withSpec(spec any) map[string]any {
	return map[string]any{"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}
}

func deploymentContent(resource cty.Value, op lifecycle.Operation) (map[string]any, error) {
	name, prefix := attr.At(resource, "metadata", "name"), attr.At(resource, "metadata", "generate_name")
	namespace := attr.At(resource, "metadata", "namespace")
	if op == lifecycle.OpPlan && (!name.IsKnown() || !prefix.IsKnown() || !namespace.IsKnown()) {
		return nil, fmt.Errorf("the Deployment's name is %w", lifecycle.ErrUnknown)
	}
	metadata := map[string]any{"namespace": cmp.Or(attr.KnownString(namespace), "default")}
	switch {
	case attr.KnownString(name) != "":
		metadata["name"] = attr.KnownString(name)
	case attr.KnownString(prefix) != "":
		metadata["generateName"] = attr.KnownString(prefix)
	default:
		return nil, &report.ConfigError{Err: errors.New("its name is empty"), Advice: report.Advice{Text: "Set name or generate_name.", Path: cty.GetAttrPath("metadata")}}
	}
	for _, key := range []string{"labels", "annotations"} {
		if entries := common.StringEntries(attr.At(resource, "metadata", key)); entries != nil {
			metadata[key] = entries
		}
	}
	content := map[string]any{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}
	expanded, err := expandSpec(attr.StringAt(resource, "spec"))
	if expanded != nil {
		content["spec"] = expanded
	}
	return content, err
}

func showDeployment(d *schema.ResourceData, content map[string]any) error {
	prior, err := deploymentSpec.Decode(attr.Get[string](d, "spec"))
	if err != nil {
		return err
	}
	packed, err := deploymentSpec.Encode(spec.Flatten(content["spec"], prior))
	metadata, _ := content["metadata"].(map[string]any)
	return errors.Join(err, d.Set("spec", packed),
		setMetadata(d, map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}))
}

// setMetadata sets some fields of the block, which the SDK can only set whole.
func setMetadata(d *schema.ResourceData, fields map[string]any) error {
	metadata := attr.Get[map[string]any](d, "metadata.0")
	for key, value := range fields {
		metadata[key] = value
	}
	return d.Set("metadata", []any{metadata})
}
