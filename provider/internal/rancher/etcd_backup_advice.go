package rancher

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/provider/internal/report"
)

func adviseEtcdBackup(err error) report.Advice {
	name := cty.GetAttrPath("name")
	failed, isFailed := errors.AsType[*rancher.FailedError](err)
	locked, isLocked := errors.AsType[*rancher.LockError](err)
	_, tooOld := errors.AsType[*rancher.AgeError](err)
	_, lacksPermission := errors.AsType[*rancher.PermissionError](err)
	switch {
	case isFailed && failed.FilesMissing:
		return report.Advice{Path: name, Text: "retry_failed does not replace it, because Rancher reported no failure. " + report.Choices(
			"Give the backup a new name. This takes a new backup.", "If the files exist, apply again when Rancher lists them.")}
	case isFailed:
		return report.Advice{Path: name, Text: "Fix the problem first. " + report.Choices(
			"Give the backup a new name.", "Set retry_failed = true. This deletes the failed backup and takes a new one.")}
	case isLocked:
		return report.Advice{Text: lockAdvice(locked, "Give the backup a new name or set retry_failed = true, and apply again.")}
	case tooOld:
		return report.Advice{Path: name, Text: "Give the backup a new name, to take a new one. The old backup stays as it is."}
	case lacksPermission:
		return report.Advice{Text: "The Cluster Owner role is not enough. Ask a Rancher administrator to apply the roles " +
			`under "Permissions" in the provider's backup guide.`}
	case errors.Is(err, rancher.ErrUnsupported):
		return report.Advice{Text: "Check that cluster_id is the right cluster.", Path: cty.GetAttrPath("cluster_id")}
	case errors.Is(err, rancher.ErrRetired):
		return report.Advice{Path: cty.GetAttrPath("cluster_id"), Text: "This Rancher cannot take or read RKE1 backups. If one is in " +
			"state, remove it with `terraform state rm`. This resource still works for RKE2 and K3s clusters."}
	case errors.Is(err, rancher.ErrDenied):
		return report.Advice{Text: "The state is kept as it was. " + report.Choices("Check the credentials and their permissions.",
			"If the cluster was deleted, remove the backup with `terraform state rm`. Only an administrator can see that a cluster is gone.")}
	case errors.Is(err, context.DeadlineExceeded):
		return report.Advice{Path: cty.GetAttrPath("timeouts"), Text: "A backup that has started continues in Rancher. " + report.Choices(
			"Apply again. This waits for the same backup.", "Allow more time in the timeouts block.")}
	}
	return report.Advice{}
}

func lockAdvice(locked *rancher.LockError, lastStep string) string {
	const onTheNode = "Find the cause with `journalctl -u rancher-system-agent` on the node."
	steps := []string{"Cancel the save, as an administrator of Rancher's local cluster:\n       " + locked.CancelCommand()}
	switch locked.Cause {
	case rancher.FailedCommand:
		steps = append(steps, onTheNode+" A common cause is wrong S3 settings.")
	case rancher.FailedPreflight:
		steps = append(steps, "Add the token to the server's configuration file on each etcd node.",
			"Make the nodes forget the failure, or every later save gets stuck too:\n       "+locked.ForgetCommand())
	case rancher.MissingAgent:
		steps = append(steps, "Make sure that rancher-system-agent runs on every node, workers included, or remove the node.")
	}
	text := "While the lock is held, Rancher cannot back up, upgrade or scale this cluster. Do not delete the save: " +
		"that does not free the lock. Do these steps in order:"
	for i, step := range append(steps, lastStep) {
		text += fmt.Sprintf("\n  %d. %s", i+1, step)
	}
	return text
}
