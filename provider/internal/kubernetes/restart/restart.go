// Package restart is the action ensure_kubernetes_restart.
package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// Action returns ensure_kubernetes_restart.
func Action() *lifecycle.Action {
	return &lifecycle.Action{
		Description: "Restarts the pods of a Deployment, StatefulSet or DaemonSet, and waits until the new pods are ready.",
		Schema: map[string]*schema.Schema{
			"kind": {
				Type: schema.TypeString, Required: true, Description: "`Deployment`, `StatefulSet` or `DaemonSet`.",
				ValidateFunc: validation.StringInSlice([]string{"Deployment", "StatefulSet", "DaemonSet"}, false),
			},
			"namespace": {
				Type: schema.TypeString, Optional: true, ValidateFunc: validation.StringIsNotWhiteSpace,
				Description: "The workload's namespace. Defaults to `default`.",
			},
			"name": {Type: schema.TypeString, Required: true, ValidateFunc: validation.StringIsNotWhiteSpace, Description: "The workload's name."},
		},
		Timeout: 10 * time.Minute,
		Preview: preview, Invoke: invoke, Diagnose: diagnose,
	}
}

func refOf(config cty.Value) object.Ref {
	get := func(name string) string { return attr.StringAt(config, name) }
	return object.Ref{APIVersion: "apps/v1", Kind: get("kind"), Namespace: cmp.Or(get("namespace"), "default"), Name: get("name")}
}

// preview says nothing of a workload that it cannot read, which the same apply may create.
func preview(ctx context.Context, s *lifecycle.Session, config cty.Value) {
	client, err := common.Client(s)
	if err != nil {
		return
	}
	live, err := client.Observe(ctx, refOf(config))
	if err != nil || !live.Exists() {
		return
	}
	if refusal, ok := errors.AsType[*apply.NoRestartError](apply.CheckRestart(live.Object)); ok {
		report.Warn(ctx, "Apply will refuse to restart "+live.Ref.String(), report.Sentence(refusal.Reason)+"\n\n"+refusal.Advice)
	}
}

func invoke(ctx context.Context, s *lifecycle.Session, config cty.Value, say func(string)) error {
	client, err := common.Client(s)
	if err != nil {
		return err
	}
	ref := refOf(config)
	say("restarting " + ref.String())
	restarted, err := client.Restart(ctx, ref)
	if err != nil {
		return err
	}
	outcome := "restarted " + ref.String()
	if partition := apply.Partition(restarted); partition > 0 {
		outcome += fmt.Sprintf(", except the pods below its partition of %d", partition)
	}
	say(outcome + ": " + readiness.Compute(restarted, readiness.Goal{}).Text)
	return nil
}

func diagnose(config cty.Value, err error) diag.Diagnostic {
	cause, advice := report.Sentence(err.Error()), "Fix the problem."
	refusal, refused := errors.AsType[*apply.NoRestartError](err)
	_, written := errors.AsType[*apply.NotReadyError](err)
	switch {
	case refused:
		advice = refusal.Advice
	case written && errors.Is(err, context.DeadlineExceeded):
		advice = "The rollout continues in the cluster. To wait longer, raise timeout."
	case errors.Is(err, wait.ErrNotFound):
		cause, advice = "It does not exist.", "Check kind, namespace and name."
	case apierrors.IsForbidden(err):
		advice = "A restart needs the permissions get and patch on the workload."
	}
	return diag.Diagnostic{
		Severity: diag.Error, Summary: "Cannot restart " + refOf(config).String(),
		Detail: cause + "\n\n" + advice + " Terraform does not repeat an action whose resource has already changed. " +
			"To restart again, run `terraform apply -invoke=ADDRESS` with this action's address.",
	}
}
