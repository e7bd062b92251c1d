package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

func etcdBackupAction() *lifecycle.Action {
	clusterID := etcdBackupSchema()["cluster_id"]
	clusterID.ForceNew = false
	return &lifecycle.Action{
		Description: "Takes a new etcd backup of a Rancher cluster each time it runs, and waits until every etcd node has a good file.",
		Schema: map[string]*schema.Schema{
			"cluster_id": clusterID,
			"name_prefix": {
				Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateWith(rancher.CheckNamePrefix),
				Description: "The start of the backup's name: at most 42 lower-case letters, digits and hyphens. " +
					"The time in UTC and a random part follow it. Defaults to `terraform`.",
			},
		},
		Timeout: 30 * time.Minute,
		Preview: func(ctx context.Context, s *lifecycle.Session, config cty.Value) {
			warnOfNewBackup(ctx, s, clusterIDOf(config), "etcd backup of cluster "+clusterIDOf(config))
		},
		Invoke:   takeBackup,
		Diagnose: diagnoseAction,
	}
}

func clusterIDOf(config cty.Value) string { return attr.StringAt(config, "cluster_id") }

func takeBackup(ctx context.Context, s *lifecycle.Session, config cty.Value, say func(string)) error {
	client, err := connect(s)
	if err != nil {
		return err
	}
	prefix := cmp.Or(attr.StringAt(config, "name_prefix"), "terraform")
	ref := rancher.Ref{ClusterID: clusterIDOf(config), Name: rancher.UniqueName(prefix)}
	say("taking " + ref.String())
	backup, err := client.Take(ctx, ref)
	if err != nil {
		return err
	}
	// An action has no outputs, so these lines are what a restore starts from.
	say(ref.String() + " has finished")
	for _, file := range backup.Files {
		line := "file " + file.Location
		if file.Snapshot != "" {
			line += fmt.Sprintf(" from node %s is ETCDSnapshot %s", file.Node, file.Snapshot)
		}
		say(line)
	}
	return nil
}

func diagnoseAction(config cty.Value, err error) diag.Diagnostic {
	return diag.Diagnostic{
		Severity: diag.Error,
		Summary:  "Cannot back up cluster " + clusterIDOf(config),
		Detail:   report.Sentence(err.Error()) + "\n\n" + adviseAction(err),
	}
}

func adviseAction(err error) string {
	const again = "Apply again. This takes a new backup."
	locked, isLocked := errors.AsType[*rancher.LockError](err)
	switch {
	case isLocked:
		return lockAdvice(locked, again)
	case report.Is[*rancher.PermissionError](err), errors.Is(err, rancher.ErrUnsupported):
		return adviseEtcdBackup(err).Text
	case errors.Is(err, context.DeadlineExceeded):
		return "A backup that has started continues in Rancher. " + report.Choices(again, "To wait longer, raise timeout.",
			"If the cluster needs this very change to become ready, skip the backup: set condition = false in the action_trigger.")
	}
	return "Fix the problem and apply again. This takes a new backup."
}
