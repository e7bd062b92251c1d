// Package absent is the resource ensure_kubernetes_absent. It owns no object, so it
// does not use the shared lifecycle: it is in state for as long as its object is not there.
package absent

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// retryLimit is how long the server may fail continuously during a refresh or an apply.
const retryLimit = time.Minute

// Register returns the resource.
func Register() *lifecycle.Registration {
	// part is an argument that is checked as one part of an otherwise valid name.
	part := func(required bool, set func(*object.Ref, string), description string) *schema.Schema {
		check := attr.ValidateWith(func(value string) error {
			ref := object.Ref{APIVersion: "v1", Kind: "Pod"}
			set(&ref, value)
			return ref.Validate()
		})
		if required {
			check = validation.All(validation.StringIsNotEmpty, check)
		}
		return &schema.Schema{
			Type: schema.TypeString, Required: required, Optional: !required, ForceNew: true, ValidateFunc: check, Description: description,
		}
	}
	return &lifecycle.Registration{
		Name: "ensure_kubernetes_absent",
		Resource: &schema.Resource{
			Description: "Makes sure that a Kubernetes object does not exist: deletes it if it is there, and waits until it is gone.",
			Schema: map[string]*schema.Schema{
				"api_version": part(true, func(r *object.Ref, v string) { r.APIVersion = v },
					"The object's `apiVersion`, such as `apps/v1`. If the cluster does not serve this version, another version of the group is used."),
				"kind": part(true, func(r *object.Ref, v string) { r.Kind = v }, "The object's `kind`, such as `DaemonSet`."),
				"namespace": part(false, func(r *object.Ref, v string) { r.Namespace = v },
					"The object's namespace. Defaults to `default`. It is ignored for a kind that has no namespaces."),
				"name": part(true, func(r *object.Ref, v string) { r.Name = v }, "The object's name."),
				"id": {
					Type: schema.TypeString, Computed: true,
					Description: "`apiVersion/kind/namespace/name`, without the namespace where there is none.",
				},
			},
			CustomizeDiff: plan, CreateContext: create, ReadContext: read, DeleteContext: schema.NoopContext,
			Timeouts: &schema.ResourceTimeout{Create: schema.DefaultTimeout(10 * time.Minute), Read: schema.DefaultTimeout(5 * time.Minute)},
		},
	}
}

func refOf(d attr.Values) object.Ref {
	return object.Ref{
		APIVersion: attr.Get[string](d, "api_version"), Kind: attr.Get[string](d, "kind"),
		Namespace: attr.Get[string](d, "namespace"), Name: attr.Get[string](d, "name"),
	}
}

func bind(ctx context.Context, meta any, d attr.Values, retryLimit time.Duration) (*apply.Absence, error) {
	s, _ := meta.(*lifecycle.Session)
	client, err := common.Client(s)
	if err != nil {
		return nil, err
	}
	return wait.Retry(ctx, retryLimit, func(ctx context.Context) (*apply.Absence, error) {
		return client.Absence(ctx, refOf(d), func(summary, detail string) { report.Warn(ctx, summary, detail) })
	})
}

func create(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	ctx, notes := report.Collect(ctx)
	ref := refOf(d)
	absence, err := bind(ctx, meta, d, retryLimit)
	if err == nil {
		ref = absence.Ref()
		err = absence.Remove(ctx)
	}
	if err != nil {
		notes.Add(failure("Cannot delete "+ref.String(), err, advise(err)))
	} else {
		d.SetId(path.Join(ref.APIVersion, ref.Kind, ref.Namespace, ref.Name))
	}
	return notes.All()
}

// read takes the resource out of state if the object is back, so that the plan deletes it again.
func read(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	ctx, notes := report.Collect(ctx)
	absence, err := bind(ctx, meta, d, retryLimit)
	if err == nil {
		_, err = wait.Retry(ctx, retryLimit, absence.Find)
	}
	switch {
	case err == nil:
		d.SetId("")
	case errors.Is(err, lifecycle.ErrUnknown):
		report.Warn(ctx, "Not refreshed: "+refOf(d).String(), report.Sentence(err.Error())+
			" Nothing was contacted, so this plan cannot show whether the object is back.")
	case !errors.Is(err, wait.ErrNotFound):
		notes.Add(failure("Cannot read "+refOf(d).String(), err, report.Advice{Text: "The state is kept as it was. Fix the problem and try again."}))
	}
	return notes.All()
}

func failure(summary string, err error, a report.Advice) diag.Diagnostic {
	return diag.Diagnostic{Severity: diag.Error, Summary: summary, Detail: report.Sentence(err.Error()) + "\n\n" + a.Text, AttributePath: a.Path}
}

func advise(err error) report.Advice {
	protected, isProtected := errors.AsType[*apply.ProtectedError](err)
	switch {
	case isProtected && protected.Managed:
		return report.Advice{Text: "Nothing was deleted. " + report.Choices(
			"To delete the object, first destroy the resource that manages it.",
			"To keep the object, remove this block.")}
	case isProtected:
		return report.Advice{Text: "Nothing was deleted. " + report.Choices(
			"If those objects are no longer needed, delete them first.",
			"To keep them, remove this block.")}
	case errors.Is(err, context.DeadlineExceeded):
		return report.Advice{Text: "Apply again to continue. To wait longer, raise the limit in the timeouts block.", Path: cty.GetAttrPath("timeouts")}
	}
	return report.Advice{Text: "Fix the problem and try again."}
}
