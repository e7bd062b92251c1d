package manifest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

func rerunAttributes() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"if_immutable": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validation.StringInSlice([]string{"fail", "replace"}, false),
			Description: "What to do if an edit changes a field that the server does not allow to change, such as a Job's image. " +
				"`fail` (the default) gives an error. `replace` deletes and recreates the object, but only if destroy would delete it.",
		},
		"run_once": {
			Type: schema.TypeBool, Optional: true,
			Description: "For a Job: whether it stays done after it has completed and was removed, for example by " +
				"`ttlSecondsAfterFinished`. It then runs again only when the manifest changes. Defaults to `false`.",
		},
	}
}

// planReplacement plans if_immutable = "replace" for an update that the server refuses.
func planReplacement(ctx context.Context, p lifecycle.Plan, change apply.Change) error {
	client, err := common.Client(p.Session)
	var replacement apply.Change
	if err == nil {
		replacement, err = wait.Retry(ctx, lifecycle.PreviewRetryLimit, func(ctx context.Context) (apply.Change, error) {
			return client.PlanReplacement(ctx, change, change.NeedsNewObject())
		})
	}
	if err := cmp.Or(err, replacement.Refusal, replacement.Unchecked); err != nil {
		return &report.ConfigError{Err: err, Advice: report.Advice{
			Text: "The object needs a replacement, but the new one could not be created. So nothing is deleted.", Path: cty.GetAttrPath("manifest"),
		}}
	}
	report.Warn(ctx, "Will replace "+change.Live.Ref.String(), report.Sentence(change.Refusal.Error())+
		` Because if_immutable is "replace", apply will delete the object and recreate it.`+"\n\n"+unknownAtPlan)
	return forceNew(p)
}

// forceNew plans a replacement. The SDK needs an attribute that changes for that.
func forceNew(p lifecycle.Plan) error {
	for _, name := range []string{"manifest", "data_wo_revision", "create_only", "run_once"} {
		if len(p.GetChangedKeysPrefix(name)) > 0 {
			return p.ForceNew(name)
		}
	}
	return errors.Join(p.SetNewComputed("uid"), p.ForceNew("uid"))
}

func checkRunOnce(p lifecycle.Plan) error {
	if !attr.Get[bool](p, "run_once") {
		return nil
	}
	content, err := Content(p.GetRawConfig(), lifecycle.OpPlan)
	if ref := object.RefOf(content); err == nil && !ref.IsJob() {
		return &report.ConfigError{
			Err:    fmt.Errorf("run_once works only for a Job, and the manifest is a %s", ref.Kind),
			Advice: report.Advice{Text: "Remove run_once.", Path: cty.GetAttrPath("run_once")},
		}
	}
	return nil
}

// hasRunOnce reports whether the resource is a Job that was seen to complete, and
// need not run again.
func hasRunOnce(d attr.Values) bool {
	var status map[string]any
	return attr.Get[bool](d, "run_once") && json.Unmarshal([]byte(attr.Get[string](d, "status")), &status) == nil &&
		readiness.IsCompleteJob(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "batch/v1", "kind": "Job", "status": status}})
}

// planRemovedJob runs a completed Job again if its manifest has changed.
func planRemovedJob(ctx context.Context, p lifecycle.Plan) error {
	config := p.GetRawConfig()
	edited := len(p.GetChangedKeysPrefix("manifest")) > 0 && config.GetAttr("manifest").IsKnown()
	if !edited && (attr.Get[bool](p, "run_once") || !config.GetAttr("run_once").IsKnown()) {
		return nil
	}
	ref, err := manifestRef(p.Id())
	report.Warn(ctx, "Will run a new Job in place of "+ref.String(),
		"The Job has completed and was removed. Its manifest or run_once has changed, so apply will create it again.\n\n"+unknownAtPlan)
	return errors.Join(err, forceNew(p))
}
