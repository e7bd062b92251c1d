package rancher

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

const (
	howToRetryBackup = "To try again, fix the problem, and set retry_failed = true or give the backup a new name."
	filesStay        = "Rancher cannot delete RKE2 or K3s snapshot files, so they stay on the nodes and in S3. " +
		"Remove them with `rke2 etcd-snapshot delete` or `k3s etcd-snapshot delete` on each node."
)

// finishedOnlyBackend refuses to read an unfinished backup, and warns of files that a delete leaves.
type finishedOnlyBackend struct {
	adopt.Backend[rancher.Backup]
	op       lifecycle.Operation
	priorUID string
}

// Find keeps an unfinished backup out of state, where an import or a move would
// otherwise put it: being in state says that the backup is good.
func (n finishedOnlyBackend) Find(ctx context.Context) (adopt.Object[rancher.Backup], error) {
	found, err := n.Backend.Find(ctx)
	switch b := found.Value; {
	case n.op != lifecycle.OpRead || err != nil:
		return found, err
	case found.Deleting:
		return found, wait.ErrNotFound
	case b.Progress == rancher.Finished || n.priorUID != "" && n.priorUID != found.UID: // Another backup is absence.
		return found, nil
	}
	next := "A plain apply then joins the backup and waits for it."
	if found.Value.Progress == rancher.Failed {
		next = howToRetryBackup
	}
	return found, &report.ConfigError{
		Err:    fmt.Errorf("only a finished backup can be imported, moved or kept in state, and this one is not: %s", found.Value.Detail),
		Advice: report.Advice{Text: "Remove any import or moved block, and forget the old resource with `terraform state rm`. " + next},
	}
}

func (n finishedOnlyBackend) Delete(ctx context.Context, found adopt.Object[rancher.Backup]) error {
	err := n.Backend.Delete(ctx, found)
	// After a lost reply there may be no second Delete to say it.
	if b := found.Value; b.Mechanism != rancher.EtcdBackup && len(b.Files) > 0 && (err == nil || wait.IsTransient(err)) {
		var locations []string
		for _, f := range b.Files {
			locations = append(locations, f.Location)
		}
		report.Warn(ctx, "The files remain: "+n.Key(), filesStay+"\n\n  "+strings.Join(locations, "\n  "))
	}
	return err
}

func warnOfLostFiles(ctx context.Context, b rancher.Backup) {
	switch {
	case b.Mechanism != rancher.EtcdBackup && len(b.Files) == 0:
		report.Warn(ctx, "No file is left: "+b.Ref.String(), "The backup finished, but Rancher no longer lists any of its files, so "+
			"it cannot be restored. It is not taken again, as that would hold today's data. For a new backup, use a new name.")
	case len(b.Lost) > 0:
		report.Warn(ctx, "Files are lost: "+b.Ref.String(), "Rancher no longer lists these as good: "+strings.Join(b.Lost, ", ")+".")
	}
}

// previewEtcdBackup says what a create would do about the backup of that name.
func previewEtcdBackup(ctx context.Context, p lifecycle.Plan, backend adopt.Backend[rancher.Backup]) (lifecycle.CreatePreview[rancher.Backup], error) {
	found, err := backend.Find(ctx)
	f, b := lifecycle.CreatePreview[rancher.Backup]{Found: found}, found.Value
	if errors.Is(err, wait.ErrNotFound) {
		return f, previewNewBackup(ctx, p, backend.Key())
	}
	if err != nil || found.Deleting {
		return f, err
	}
	switch b.Progress {
	case rancher.Failed:
		if attr.Get[bool](p, "retry_failed") {
			report.Warn(ctx, "Will try again: "+backend.Key(), "A backup of this name failed: "+b.Detail+
				"\n\nAs retry_failed is true, apply will delete it and take another, if if_exists allows it to be adopted.")
		} else {
			report.Warn(ctx, "Apply will refuse "+backend.Key(), "A backup of this name failed: "+b.Detail+"\n\n"+howToRetryBackup)
		}
		f.Announced = true
		return f, nil
	case rancher.Running:
		f.Notes = append(f.Notes, report.Sentence(b.Detail)+" Apply will wait for it, and take no other.")
	case rancher.Finished:
		f.Notes = append(f.Notes, fmt.Sprintf("It finished at %s, and no new backup will be taken.", rfc3339(b.CompletedAt)))
	}
	if b.Recurring {
		f.Notes = append(f.Notes, "It will be made manual, so that Rancher's retention spares it.")
	}
	changing := append(changingKeys(p, "annotations", b.Metadata.Annotations), changingKeys(p, "labels", b.Metadata.Labels)...)
	if len(changing) > 0 {
		f.Notes = append(f.Notes, "These fields will change: "+strings.Join(changing, ", ")+".")
	}
	if b.Mechanism == rancher.EtcdBackup && found.Marker.Claim == "" {
		f.Notes = append(f.Notes, "If a rancher2_etcd_backup manages it, destroying that resource deletes it. Hand it over "+
			"instead:\n\n"+lifecycle.MovedBlock("rancher2_etcd_backup", etcdBackupType)+"\n")
	}
	return f, nil
}

// previewNewBackup warns of a refusal, or of what a snapshot does to the cluster.
// Neither fails the plan, since the same apply may change the cluster.
func previewNewBackup(ctx context.Context, p lifecycle.Plan, key string) error {
	client, err := connect(p.Session)
	if err != nil {
		return err
	}
	mechanism, err := client.MechanismFor(ctx, attr.Get[string](p, "cluster_id"))
	switch {
	case errors.Is(err, rancher.ErrUnsupported):
		report.Warn(ctx, "Apply will refuse "+key, report.Sentence(err.Error()))
	case mechanism == rancher.SnapshotSave || mechanism == rancher.SnapshotGeneration:
		report.Warn(ctx, "Will take "+key, "Rancher snapshots each etcd node and may then restart its server, which can disturb "+
			"the cluster's control plane, the more so with a large database.")
	}
	return wait.ErrNotFound
}

func changingKeys(d attr.Values, attribute string, live map[string]string) (changing []string) {
	wanted := attr.StringMap(attr.Get[map[string]any](d, attribute))
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if value, ok := live[key]; !ok || value != wanted[key] {
			changing = append(changing, fmt.Sprintf("%s[%q]", attribute, key))
		}
	}
	return changing
}

func etcdBackupDeleteWarning(d attr.Values) string {
	text := "This is a finished backup. "
	if rancher.Mechanism(attr.Get[string](d, "mechanism")) == rancher.EtcdBackup {
		text += "Rancher will delete its file, and the cluster can then never be restored from it."
	} else {
		text += "Its record will be deleted, and with it the link from its name to its files. " + filesStay
	}
	return text + "\n\n" + `To keep it, first apply on_destroy = "release".`
}

func adviseEtcdBackup(err error) report.Advice {
	if _, ok := errors.AsType[*rancher.FailedError](err); ok {
		return report.Advice{Text: howToRetryBackup, Path: cty.GetAttrPath("name")}
	}
	switch {
	case errors.Is(err, rancher.ErrUnsupported):
		return report.Advice{Text: "Nothing was written. Check cluster_id.", Path: cty.GetAttrPath("cluster_id")}
	case errors.Is(err, rancher.ErrRetired):
		return report.Advice{Text: "An RKE1 cluster can no longer be backed up, nor its backups read. Forget one that is in state with " +
			"`terraform state rm`. RKE2 and K3s clusters are backed up by this same resource.", Path: cty.GetAttrPath("cluster_id")}
	case errors.Is(err, rancher.ErrDenied):
		return report.Advice{Text: "The state is kept as it was. Check the credentials and their permissions. Rancher also denies " +
			"a user who is not an administrator once the cluster is deleted: then forget the backup with `terraform state rm`."}
	case errors.Is(err, context.DeadlineExceeded):
		return report.Advice{Text: "A backup that was started goes on. Apply again to join it, which takes no second one, or allow " +
			"more time in the timeouts block.", Path: cty.GetAttrPath("timeouts")}
	}
	return report.Advice{}
}
