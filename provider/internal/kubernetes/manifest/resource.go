// Package manifest is ensure_kubernetes_manifest, and the argument manifest that it shares with the patch.
package manifest

import (
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

var resource = common.Resource{
	Attribute: "manifest", Content: Content,
	Name: func(resource cty.Value) (object.Ref, string) { return Name(resource), "" },
	Amend: func(d attr.Values, op lifecycle.Operation, it *apply.Item) error {
		Amend(d, op, it)
		return addWriteOnlyData(d, op, it)
	},
	Writers: map[apply.Writer]string{
		apply.TypedWriter:    "kubernetes_<type>",
		apply.ManifestWriter: "kubernetes_manifest",
		apply.KubectlWriter:  "kubectl_manifest",
	},
}

// Register returns ensure_kubernetes_manifest.
func Register() *lifecycle.Registration {
	attributes := Attributes()
	maps.Copy(attributes, writeOnlyAttributes())
	maps.Copy(attributes, rerunAttributes())
	return resource.Register(lifecycle.ResourceType[apply.Item]{
		Definition: lifecycle.Definition{
			Name: "ensure_kubernetes_manifest",
			Description: "Makes sure that a Kubernetes object of any kind exists and is ready: adopts it if it is there, " +
				"and creates it if it is not.",
			Schema: attributes, Upgraders: common.Upgraders(), Addressing: manifestAddressing(), AfterUpdate: IDAfterUpdate, Conceal: Conceal,
		},
		ID: ID, Customize: plan, Save: save, Finished: hasRunOnce,
	})
}

func plan(ctx context.Context, p lifecycle.Plan) error {
	if err := errors.Join(checkRunOnce(p), planWriteOnlyKeys(p)); err != nil || p.Id() == "" {
		return err
	}
	if p.Prior.Record.Seen == lifecycle.Removed {
		return errors.Join(p.Clear("fields"), p.Clear(hashes), p.Clear("restore_record"), planRemovedJob(ctx, p))
	}
	change, err := PlanUpdate(ctx, p, resource)
	if err != nil || change.Action == "" {
		return err
	}
	immutable, isImmutable := errors.AsType[*object.ImmutableError](change.Refusal)
	if isImmutable && immutable.Field != "spec.selector" && p.Prior.Deletes() && attr.Get[string](p, "if_immutable") == "replace" {
		return planReplacement(ctx, p, change)
	}
	return resource.AnnounceUpdate(ctx, p, change)
}

func save(_ context.Context, call *lifecycle.Call, it apply.Item, op lifecycle.Operation) error {
	return errors.Join(Save(call, it, op, nil), saveWriteOnlyKeys(call.ResourceData, it.Live, op))
}
