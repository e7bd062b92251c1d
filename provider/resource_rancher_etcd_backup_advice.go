package provider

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
)

const (
	howToRetryBackup = "To try again, mend the cause, and set retry_failed = true or give the backup a new name."
	filesStay        = "Rancher cannot delete RKE2 or K3s snapshot files, so they stay on the nodes and in S3. " +
		"Remove them with `rke2 etcd-snapshot delete` or `k3s etcd-snapshot delete` on each node."
)

// narratedBackup adds the warnings that depend on what a verb met.
type narratedBackup struct {
	adopt.Backend[rancher.Backup]
	op       operation
	priorUID string
}

// Find keeps an unfinished backup out of state, where an import or a move would
// otherwise put it: being in state says that the backup is good.
func (n narratedBackup) Find(ctx context.Context) (adopt.Object[rancher.Backup], error) {
	found, err := n.Backend.Find(ctx)
	switch b := found.Value; {
	case n.op != opRead || err != nil:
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
	return found, &problem{
		err:    fmt.Errorf("only a finished backup can be imported, moved or kept in state, and this one is not: %s", found.Value.Detail),
		advice: advice{text: "Remove any import or moved block, and forget the old resource with `terraform state rm`. " + next},
	}
}

func (n narratedBackup) Delete(ctx context.Context, found adopt.Object[rancher.Backup]) error {
	err := n.Backend.Delete(ctx, found)
	// After a lost reply there may be no second Delete to say it.
	if b := found.Value; b.Mechanism != rancher.EtcdBackup && len(b.Files) > 0 && (err == nil || wait.IsTransient(err)) {
		var locations []string
		for _, f := range b.Files {
			locations = append(locations, f.Location)
		}
		warn(ctx, "The files remain: "+n.Key(), filesStay+"\n\n  "+strings.Join(locations, "\n  "))
	}
	return err
}

func warnOfLostFiles(ctx context.Context, b rancher.Backup) {
	switch {
	case b.Mechanism != rancher.EtcdBackup && len(b.Files) == 0:
		warn(ctx, "No file is left: "+b.Ref.String(), "The backup finished, but Rancher no longer lists any of its files, so "+
			"it cannot be restored. It is not taken again, as that would hold today's data. For a new backup, use a new name.")
	case len(b.Lost) > 0:
		warn(ctx, "Files are lost: "+b.Ref.String(), "Rancher no longer lists these as good: "+strings.Join(b.Lost, ", ")+".")
	}
}

// foreseeEtcdBackup reports absence where it gives its own warning, so that none follows.
func foreseeEtcdBackup(ctx context.Context, p planning, backend adopt.Backend[rancher.Backup]) (forecast[rancher.Backup], error) {
	found, err := backend.Find(ctx)
	f, b := forecast[rancher.Backup]{found: found}, found.Value
	if errors.Is(err, wait.ErrNotFound) {
		return f, foreseeNewBackup(ctx, p, backend.Key())
	}
	if err != nil || found.Deleting {
		return f, err
	}
	switch b.Progress {
	case rancher.Failed:
		if get[bool](p, "retry_failed") {
			warn(ctx, "Will try again: "+backend.Key(), "A backup of this name failed: "+b.Detail+
				"\n\nAs retry_failed is true, apply will delete it and take another, if if_exists allows it to be adopted.")
		} else {
			warn(ctx, "Apply will refuse "+backend.Key(), "A backup of this name failed: "+b.Detail+"\n\n"+howToRetryBackup)
		}
		return f, wait.ErrNotFound
	case rancher.Running:
		f.notes = append(f.notes, sentence(b.Detail)+" Apply will wait for it, and take no other.")
	case rancher.Finished:
		f.notes = append(f.notes, fmt.Sprintf("It finished at %s, and no new backup will be taken.", rfc3339(b.CompletedAt)))
	}
	if b.Recurring {
		f.notes = append(f.notes, "It will be made manual, so that Rancher's retention spares it.")
	}
	changing := append(changingKeys(p, "annotations", b.Metadata.Annotations), changingKeys(p, "labels", b.Metadata.Labels)...)
	if len(changing) > 0 {
		f.notes = append(f.notes, "These fields will change: "+strings.Join(changing, ", ")+".")
	}
	if b.Mechanism == rancher.EtcdBackup && found.Marker.Claim == "" {
		f.notes = append(f.notes, "If a rancher2_etcd_backup manages it, destroying that resource deletes it. Hand it over "+
			"instead:\n\n"+movedBlock("rancher2_etcd_backup", etcdBackupType)+"\n")
	}
	return f, nil
}

// foreseeNewBackup warns of a refusal, or of what a snapshot does to the cluster.
// Neither fails the plan, since the same apply may change the cluster.
func foreseeNewBackup(ctx context.Context, p planning, key string) error {
	client, err := p.session.rancher()
	if err != nil {
		return err
	}
	switch mechanism, err := client.MechanismFor(ctx, get[string](p, "cluster_id")); {
	case errors.Is(err, rancher.ErrUnsupported):
		warn(ctx, "Apply will refuse "+key, sentence(err.Error()))
	case mechanism == rancher.SnapshotSave || mechanism == rancher.SnapshotGeneration:
		warn(ctx, "Will take "+key, "Rancher snapshots each etcd node and may then restart its server, which can disturb "+
			"the cluster's control plane, the more so with a large database.")
	}
	return wait.ErrNotFound
}

func changingKeys(d values, attribute string, live map[string]string) (changing []string) {
	wanted := stringMap(get[map[string]any](d, attribute))
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if value, ok := live[key]; !ok || value != wanted[key] {
			changing = append(changing, fmt.Sprintf("%s[%q]", attribute, key))
		}
	}
	return changing
}

func etcdBackupDeleteWarning(d values) string {
	text := "This is a finished backup. "
	if rancher.Mechanism(get[string](d, "mechanism")) == rancher.EtcdBackup {
		text += "Rancher will delete its file, and the cluster can then never be restored from it."
	} else {
		text += "Its record will be deleted, and with it the link from its name to its files. " + filesStay
	}
	return text + "\n\n" + `To keep it, first apply on_destroy = "release".`
}

func adviseEtcdBackup(err error) advice {
	if _, ok := errors.AsType[*rancher.FailedError](err); ok {
		return advice{howToRetryBackup, cty.GetAttrPath("name")}
	}
	switch {
	case errors.Is(err, rancher.ErrUnsupported):
		return advice{"Nothing was written. Check cluster_id.", cty.GetAttrPath("cluster_id")}
	case errors.Is(err, rancher.ErrRetired):
		return advice{"An RKE1 cluster can no longer be backed up, nor its backups read. Forget one that is in state with " +
			"`terraform state rm`. RKE2 and K3s clusters are backed up by this same resource.", cty.GetAttrPath("cluster_id")}
	case errors.Is(err, rancher.ErrDenied):
		return advice{text: "The state is kept as it was. Check the credentials and their permissions. Rancher also denies " +
			"a user who is not an administrator once the cluster is deleted: then forget the backup with `terraform state rm`."}
	case errors.Is(err, context.DeadlineExceeded):
		return advice{"A backup that was started goes on. Apply again to join it, which takes no second one, or allow " +
			"more time in the timeouts block.", cty.GetAttrPath("timeouts")}
	}
	return advice{}
}
