// Package absent is the resource ensure_kubernetes_absent. It is in state for as long as
// its object is not there.
package absent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

var nameParts = []string{"api_version", "kind", "namespace", "name"}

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
	return (&lifecycle.Definition{
		Name:        "ensure_kubernetes_absent",
		Description: "Makes sure that a Kubernetes object does not exist: deletes it if it is there, and waits until it is gone.",
		Schema: map[string]*schema.Schema{
			"api_version": part(true, func(r *object.Ref, v string) { r.APIVersion = v },
				"The object's `apiVersion`, such as `apps/v1`. If the cluster does not serve this version, another version of the group is used."),
			"kind": part(true, func(r *object.Ref, v string) { r.Kind = v }, "The object's `kind`, such as `DaemonSet`."),
			"namespace": part(false, func(r *object.Ref, v string) { r.Namespace = v },
				"The object's namespace. Defaults to `default`. It is ignored for a kind that has no namespaces."),
			"name":    part(true, func(r *object.Ref, v string) { r.Name = v }, "The object's name."),
			"changes": common.Changes(),
			"id": {
				Type: schema.TypeString, Computed: true,
				Description: "`apiVersion/kind/namespace/name`, without the namespace where there is none.",
			},
		},
		Timeout: 10 * time.Minute, CreateVerb: "delete", Server: common.Cluster,
		Subject: func(resource cty.Value) string { return kinds.Scoped(refOf(resource)).String() },
		Advise:  func(err error) report.Advice { return common.Advise(common.Whole, nil, err) },
		Plan:    plan, Create: create, Read: read, Delete: func(context.Context, *lifecycle.Call) error { return nil },
	}).Register()
}

func refOf(resource cty.Value) object.Ref {
	get := func(name string) string { return attr.StringAt(resource, name) }
	return object.Ref{APIVersion: get("api_version"), Kind: get("kind"), Namespace: get("namespace"), Name: get("name")}
}

// bind never uses what an earlier step saw: a delete is what the resource is for.
func bind(ctx context.Context, s *lifecycle.Session, resource cty.Value, op lifecycle.Operation) (*apply.Backend, error) {
	b, err := common.Bind(ctx, s, apply.Item{Spec: apply.Spec{Content: refOf(resource).Stub(), Absent: true}}, op)
	if err != nil {
		return nil, err
	}
	b.Observed, b.ExpectAbsent = nil, false
	if op == lifecycle.OpRead { // An error in a refresh would block the plan that fixes the name.
		return b, nil
	}
	return b, checkKind(ctx, b.Client, b.Item.Live.Ref)
}

// checkKind refuses a kind that counts as absent only because it is written wrongly.
func checkKind(ctx context.Context, client *apply.Client, ref object.Ref) error {
	meant, err := wait.Retry(ctx, lifecycle.PreviewRetryLimit, func(ctx context.Context) (api.Kind, error) { return client.API.SimilarKind(ctx, ref) })
	if err != nil || meant == (api.Kind{}) {
		return err
	}
	return &report.ConfigError{
		Err: fmt.Errorf("the cluster has no kind %s in %s, but it has %s in %s", ref.Kind, ref.APIVersion, meant.Name, meant.APIVersion),
		Advice: report.Advice{
			Text: fmt.Sprintf("Set api_version = %q and kind = %q, or remove the block.", meant.APIVersion, meant.Name), Path: cty.GetAttrPath("kind"),
		},
	}
}

func plan(ctx context.Context, p lifecycle.Plan) error {
	return errors.Join(planChanges(p), announce(ctx, p))
}

func isNamed(config cty.Value) bool {
	return !slices.ContainsFunc(nameParts, func(name string) bool { return !config.GetAttr(name).IsKnown() })
}

// planChanges plans a delete whether or not the object exists, as it may by apply.
func planChanges(p lifecycle.Plan) error {
	switch config := p.GetRawConfig(); {
	case !isNamed(config):
		return p.SetNewComputed("changes")
	case p.Id() != "" && !p.HasChanges(nameParts...):
		return common.PlanChanges(p, nil)
	default:
		return common.PlanChanges(p, map[string]apply.Forecast{kinds.Scoped(refOf(config)).Key(): {Action: apply.Delete, Reason: "it must not exist"}})
	}
}

// announce warns of a delete. Terraform shows this resource as created, which would hide that.
func announce(ctx context.Context, p lifecycle.Plan) error {
	const whenApplied = "If the object exists at apply, it will be deleted."
	config := p.GetRawConfig()
	if !isNamed(config) {
		report.Warn(ctx, "May delete an object", "Its name is not known until apply. "+whenApplied)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lifecycle.PreviewTimeout)
	defer cancel()
	ref := kinds.Scoped(refOf(config))
	b, err := bind(ctx, p.Session, config, lifecycle.OpPlan)
	if b != nil {
		ref = b.Item.Live.Ref
	}
	if conflict := p.Intend(adopt.Intent{Want: adopt.WantAbsent, Subject: ref.String()}, ref.Key()); conflict != nil {
		return conflict
	}
	if report.Is[*report.ConfigError](err) {
		return err
	}
	if p.Id() != "" && !p.HasChanges(nameParts...) {
		return nil
	}
	var change apply.Change
	if err == nil {
		change, err = wait.Retry(ctx, lifecycle.PreviewRetryLimit, func(ctx context.Context) (apply.Change, error) {
			found, err := b.Find(ctx)
			if err != nil {
				return apply.Change{}, err
			}
			return b.Client.Plan(ctx, apply.Delete, found.Value)
		})
	}
	switch {
	case errors.Is(err, wait.ErrNotFound):
	case err != nil:
		report.Warn(ctx, "May delete "+ref.String(), "The plan cannot check it. "+report.Sentence(err.Error())+"\n\n"+whenApplied)
	case change.Refusal != nil: // Not an error: this run may yet remove the cause.
		report.Warn(ctx, "Apply may refuse to delete "+ref.String(), "As things are now, apply would fail, because "+change.Refusal.Error()+".")
	default:
		text := "It exists, so apply will delete it. Destroying this resource does not bring it back."
		if managers := change.Live.Managers(); len(managers) > 0 {
			text += "\nIt is managed by " + strings.Join(managers, " and ") + ", which may create it again."
		}
		report.Warn(ctx, "Will delete "+ref.String(), text)
	}
	return nil
}

func create(ctx context.Context, call *lifecycle.Call) error {
	b, err := bind(ctx, call.Session, call.GetRawConfig(), lifecycle.OpCreate)
	if err != nil {
		return err
	}
	call.Subject = b.String()
	_, err = adopt.Converge(ctx, func(ctx context.Context) (bool, error) {
		found, err := b.Find(ctx)
		if err != nil {
			return false, err
		}
		return true, b.Delete(ctx, found)
	})
	if err != nil && !errors.Is(err, wait.ErrNotFound) {
		return err
	}
	call.SetId(b.Item.Live.Ref.ID())
	return call.Set("changes", map[string]string{})
}

// read takes the resource out of state if the object is back, so that the plan deletes it again.
func read(ctx context.Context, call *lifecycle.Call) error {
	b, err := bind(ctx, call.Session, call.GetRawState(), lifecycle.OpRead)
	if err == nil {
		_, err = wait.Retry(ctx, time.Minute, b.Find)
	}
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	report.Warn(ctx, "It is back: "+b.String(), "The object exists again. So Terraform says that this resource has been deleted, "+
		"and plans to create it. That apply deletes the object.")
	return wait.ErrNotFound
}
