// Package manifest is ensure_kubernetes_manifest.
package manifest

import (
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// Resource returns ensure_kubernetes_manifest.
func Resource() *lifecycle.ResourceType[apply.Live] {
	rt := Build(common.Resource{
		Amend: addWriteOnlyData, Replace: replaceImmutable,
		Writers: map[apply.Writer]string{
			apply.TypedWriter:    "kubernetes_<type>",
			apply.ManifestWriter: "kubernetes_manifest",
			apply.KubectlWriter:  "kubectl_manifest",
		},
	}, lifecycle.ResourceType[apply.Live]{
		Name: "ensure_kubernetes_manifest",
		Description: "Makes sure that a Kubernetes object of any kind exists and is ready: adopts it if it is there, " +
			"and creates it if it is not.",
		Upgraders:     common.Upgraders(),
		Addressing:    manifestAddressing(),
		HoldsData:     holdsData,
		DeleteWarning: cascadingDeleteWarning,
		Finished:      hasRunOnce,
	})
	rt.PreviewDestroy = withCascadeCheck(rt.PreviewDestroy)
	maps.Copy(rt.Schema, writeOnlyAttributes())
	maps.Copy(rt.Schema, rerunAttributes())
	sharedPlan, sharedSave := rt.Customize, rt.Save
	rt.Customize = func(ctx context.Context, p lifecycle.Plan) error {
		// These come before the shared plan, which asks whether anything changes.
		if err := errors.Join(checkRunOnce(p), planWriteOnlyKeys(p)); err != nil {
			return err
		}
		if p.Prior.Record.Seen == lifecycle.Removed {
			return errors.Join(p.Clear("fields"), p.Clear("restore_record"), planRemovedJob(ctx, p))
		}
		return sharedPlan(ctx, p)
	}
	rt.Save = func(ctx context.Context, d *schema.ResourceData, live apply.Live, op lifecycle.Operation) error {
		return errors.Join(sharedSave(ctx, d, live, op), saveWriteOnlyKeys(d, live, op))
	}
	return rt
}

func holdsData(d attr.Values) bool {
	ref, _ := manifestRef(d.Id())
	return common.HoldsData(ref)
}
