package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/wait"
)

const (
	etcdBackupsPath = "/v3/etcdbackups"
	// rke1Directory is where RKE1 keeps snapshots on each etcd node.
	rke1Directory = "/opt/rke/etcd-snapshots/"
	// defaultRKE1Timeout is how long Rancher counts a backup as running.
	defaultRKE1Timeout = 5 * time.Minute
)

// etcdBackups is the EtcdBackup mechanism. Norman's writes take no
// precondition, so each relies on the Find just before it.
type etcdBackups struct{ *handle }

type etcdBackup struct {
	Metadata
	ClusterID, Name, UUID       string
	Filename, Created, Removed  string
	State, TransitioningMessage string
	Manual                      bool
	BackupConfig                *BackupConfig
	Status                      struct{ Conditions conditions }
}

// object goes by the Completed condition. State is misleading: it is "active"
// before anything has happened, and can stay "activating" after a failure.
func (e etcdBackup) object() object {
	b := Backup{
		Ref: Ref{e.ClusterID, e.Name}, Mechanism: EtcdBackup,
		Filename: e.Filename, Config: e.BackupConfig, Recurring: !e.Manual, ended: true,
	}
	completed := e.Status.Conditions.get("Completed")
	switch {
	case completed.Status == "True":
		b.setProgress(Finished, "finished")
		b.CompletedAt = parseTime(completed.LastUpdateTime)
		file := File{Name: path.Base(e.Filename), Location: e.Filename, CreatedAt: b.CompletedAt}
		if !strings.Contains(e.Filename, "/") {
			file.Location = rke1Directory + e.Filename
		}
		if e.Filename != "" {
			b.Files = []File{file}
		}
	case completed.Status == "False", e.State == "failed": // Rancher's state for a backup that it has given up on.
		b.setProgress(Failed, cmp.Or(completed.Message, e.TransitioningMessage, completed.Reason, "Rancher gave no reason"))
	case completed.Status != "":
		b.setProgress(Running, withMessage("the backup is running", completed.Message))
	case len(e.Status.Conditions) > 0:
		b.setProgress(Running, "the backup is queued. Rancher starts queued backups every 5 minutes, "+
			"if the cluster is ready and has recurring backups enabled")
	default:
		b.setProgress(Running, "Rancher has not started the backup")
	}
	return b.object(e.UUID, e.Metadata, e.Removed != "")
}

func (m etcdBackups) path() string { return api.Path(etcdBackupsPath, m.ref.ID()) }

func (m etcdBackups) checked(e etcdBackup, err error) (object, error) {
	if err == nil && (e.ClusterID != m.ref.ClusterID || e.Name != m.ref.Name) {
		err = errNotTheBackup
	}
	return e.object(), err
}

func (m etcdBackups) find(ctx context.Context) (object, error) {
	var e etcdBackup
	err := m.client.api.Get(ctx, m.path(), &e)
	if errors.Is(err, wait.ErrNotFound) {
		err = cmp.Or(m.checkType(ctx), err)
	}
	return m.checked(e, err)
}

// checkType tells a missing type from a missing backup, as both are 404.
func (m etcdBackups) checkType(ctx context.Context) error {
	err := m.client.api.Get(ctx, "/v3/schemas/etcdBackup", &struct{}{})
	if errors.Is(err, wait.ErrNotFound) {
		return ErrRetired
	}
	return err
}

func (m etcdBackups) create(ctx context.Context, metadata Metadata) (object, error) {
	if err := m.waitForRunningBackup(ctx); err != nil {
		return object{}, err
	}
	var e etcdBackup
	err := m.client.api.Send(ctx, http.MethodPost, etcdBackupsPath, fields{
		"type": "etcdBackup", "clusterId": m.ref.ClusterID, "name": m.ref.Name, "manual": true,
		"labels": metadata.Labels, "annotations": metadata.Annotations,
	}, &e)
	return m.checked(e, err)
}

// waitForRunningBackup delays a request that Rancher would queue. With recurring
// backups off, it never starts a queued backup, nor any that is behind one.
func (m etcdBackups) waitForRunningBackup(ctx context.Context) error {
	if m.cluster.RKE1 == nil || m.cluster.RKE1.Services.Etcd.BackupConfig.Enabled {
		return nil
	}
	timeout := cmp.Or(time.Duration(m.cluster.RKE1.Services.Etcd.BackupConfig.Timeout)*time.Second, defaultRKE1Timeout)
	all, err := m.list(ctx)
	for _, other := range all {
		created, completed := other.Status.Conditions.get("Created"), other.Status.Conditions.get("Completed")
		age := m.client.api.Now().Sub(parseTime(cmp.Or(created.LastUpdateTime, other.Created)))
		queued := created.Status == "Unknown"
		switch {
		case other.Removed != "":
		case queued && age > time.Minute: // Every backup is queued for a moment.
			return fmt.Errorf("backup %s of this cluster is queued, and recurring backups are off, so Rancher will never start "+
				"it or any later backup. Delete that backup, or enable recurring backups", other.Name)
		case queued, len(other.Status.Conditions) == 0, completed.Status == "Unknown" && age < timeout:
			return notYetError("backup " + other.Name + " of this cluster has not ended")
		}
	}
	return err
}

func (m etcdBackups) write(ctx context.Context, found object, metadata Metadata, keep bool) (object, error) {
	var e etcdBackup
	err := m.client.api.Send(ctx, http.MethodPut, m.path(), fields{
		"labels": metadata.Labels, "annotations": metadata.Annotations, "manual": keep || !found.Value.Recurring,
	}, &e)
	return m.checked(e, err)
}

// persistResult has nothing to add to the Completed condition.
func (etcdBackups) persistResult(_ context.Context, seen object) (object, error) { return seen, nil }

func (m etcdBackups) remove(ctx context.Context, _ object) error {
	return m.client.api.Delete(ctx, m.path())
}

func (m etcdBackups) list(ctx context.Context) ([]etcdBackup, error) {
	all, err := api.ListNorman[etcdBackup](ctx, m.client.api, etcdBackupsPath, m.ref.ClusterID)
	if err != nil {
		return nil, fmt.Errorf("listing the backups of %s: %w", m.ref.ClusterID, err)
	}
	var own []etcdBackup
	for _, e := range all {
		if e.ClusterID == m.ref.ClusterID {
			own = append(own, e)
		}
	}
	return own, nil
}

func (m etcdBackups) finished(ctx context.Context) ([]string, error) {
	if err := m.checkType(ctx); err != nil {
		return nil, err
	}
	all, err := m.list(ctx)
	var names []string
	for _, e := range all {
		if o := e.object(); o.Value.Progress == Finished && !o.Deleting {
			names = append(names, e.Name)
		}
	}
	return names, err
}
