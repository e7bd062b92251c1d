package manifest

import (
	"context"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

type destroyPreview = func(context.Context, lifecycle.DestroyPlan[apply.Live]) ([]string, error)

// withCascadeCheck adds to the plan of a delete whether a Namespace's or CRD's contents would stop it.
func withCascadeCheck(shared destroyPreview) destroyPreview {
	return func(ctx context.Context, p lifecycle.DestroyPlan[apply.Live]) ([]string, error) {
		switch {
		case p.Prior.Deletes() && cascadingDeleteWarning(p) != "":
			backend, err := p.Bind()
			if err != nil {
				return nil, err
			}
			target, _ := backend.(*apply.Target)
			return nil, target.PreviewDelete(ctx)
		case shared != nil:
			return shared(ctx, p)
		}
		return nil, nil
	}
}

func cascadingDeleteWarning(d attr.Values) string {
	const (
		namespace = "Deleting a Namespace deletes everything in it"
		crd       = "Deleting a CustomResourceDefinition deletes everything of its kind, in every namespace"
		toKeep    = ` To keep it, first apply on_destroy = "release".`
	)
	ref, _ := manifestRef(d.Id())
	forced := lifecycle.PriorOf(d).OnDestroy == adopt.Delete
	isNamespace, isCRD := ref.Is("", "Namespace"), ref.Is("apiextensions.k8s.io", "CustomResourceDefinition")
	switch {
	case isNamespace && forced:
		return namespace + `. Because on_destroy is "delete", that includes objects that were released or that others manage.` + toKeep
	case isCRD && forced:
		return crd + `. Because on_destroy is "delete", that includes objects that were released or that others manage.` + toKeep
	case isNamespace:
		return namespace + ", including objects that Terraform never managed, and those that it released in an earlier run." + toKeep
	case isCRD:
		return crd + ". So destroy leaves it in place while it has any objects, including ones that were released."
	}
	return ""
}
