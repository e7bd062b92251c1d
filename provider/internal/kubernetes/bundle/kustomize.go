package bundle

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/kustomize"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// rendering is what a plan hands to its apply, which then need not build the folder again.
type rendering []bundle.Document

// renderFolder gives a bundle the documents of its kustomize argument, if it has one. A
// refresh and a destroy go by the state, and need no folder. A plan also gets their text.
func (r *resource) renderFolder(ctx context.Context, request Request, b *bundle.Bundle) (content string, err error) {
	if !request.Op.Writes() {
		return "", nil
	}
	folder := stringAt(request.Wanted, "kustomize")
	// The schema's ExactlyOneOf would make Terraform quote the content.
	if (folder == "") == argument(request.Wanted, "content").IsNull() {
		return "", &report.ConfigError{Err: errors.New("a bundle needs either content or kustomize"), Advice: report.Advice{Text: "Set exactly one of them."}}
	}
	if folder == "" {
		return "", nil
	}
	key := r.keyOf(request.Wanted) + " kustomize"
	documents, planned := lifecycle.Take[rendering](request.Session, key)
	if !planned || request.Op == lifecycle.OpPlan {
		content, err = kustomize.Build(ctx, folder)
		if err == nil {
			documents, err = split(content)
		}
		if err != nil {
			return "", &report.ConfigError{
				Err:    fmt.Errorf("building the kustomization in %s: %w", folder, err),
				Advice: report.Advice{Text: "Fix the folder, so that `kustomize build` works there.", Path: cty.GetAttrPath("kustomize")},
			}
		}
	}
	if request.Op == lifecycle.OpPlan {
		lifecycle.Hand(request.Session, key, documents)
	}
	b.Config.Documents = documents
	return content, nil
}
