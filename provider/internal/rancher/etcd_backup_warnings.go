package rancher

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

const filesStay = "Rancher cannot delete RKE2 or K3s snapshot files, so they stay on the nodes and in S3. " +
	"To remove them, run `rke2 etcd-snapshot delete` or `k3s etcd-snapshot delete` on each node."

// finishedOnlyBackend refuses to read an unfinished backup. It also warns of a
// backup that has gone, and of files that a delete leaves.
type finishedOnlyBackend struct {
	adopt.Backend[rancher.Backup]
	op       lifecycle.Operation
	priorUID string
}

// Find keeps an unfinished backup out of state, where an import or a move would
// otherwise put it. A backup in state is a good one.
func (n finishedOnlyBackend) Find(ctx context.Context) (adopt.Object[rancher.Backup], error) {
	found, err := n.Backend.Find(ctx)
	b, absent := found.Value, errors.Is(err, wait.ErrNotFound)
	switch {
	case n.op != lifecycle.OpRead || err != nil && !absent:
		return found, err
	case absent, found.Deleting, n.priorUID != "" && n.priorUID != found.UID:
		if n.priorUID != "" {
			report.Warn(ctx, "Backup is gone: "+n.String(), "It was deleted outside Terraform, so it is removed from the state. If the "+
				"configuration still has it, apply will take or adopt a backup with the same name. That backup holds newer data.")
		}
		return found, wait.ErrNotFound
	case b.Progress == rancher.Finished:
		return found, nil
	}
	next := "Then apply. That waits for the backup."
	if b.Progress == rancher.Failed {
		next = adviseEtcdBackup(b.CheckAdoption(rancher.Spec{})).Text
	}
	return found, &report.ConfigError{
		Err:    fmt.Errorf("only a finished backup can be imported or moved, and this one is not finished: %s", b.Detail),
		Advice: report.Advice{Text: "Remove the import or moved block, and remove any old resource with `terraform state rm`. " + next},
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
		report.Warn(ctx, "The files remain: "+n.String(), filesStay+"\n"+report.Lines(locations))
	}
	return err
}

// warnOfLosses says what has happened to a backup since it finished.
func warnOfLosses(ctx context.Context, b rancher.Backup) {
	const notRetaken = "The backup is not taken again, because it would hold today's data. For a new backup, use a new name."
	switch {
	case b.Mechanism != rancher.EtcdBackup && len(b.Files) == 0:
		report.Warn(ctx, "No file is left: "+b.Ref.String(), "Rancher no longer lists any of its files, so it cannot be restored. "+notRetaken)
	case len(b.Lost) > 0:
		report.Warn(ctx, "Files are lost: "+b.Ref.String(), "Rancher no longer lists these as good:"+report.Lines(b.Lost)+
			"\n\nSomeone may have deleted them, or the cluster's S3 retention may have pruned them. "+notRetaken)
	case b.SaveDeleted:
		report.Warn(ctx, "The ETCDSnapshotSave is gone: "+b.Ref.String(), "Its files are still listed, and can be restored. "+
			"Only this state now links them to the name. "+notRetaken)
	}
}
