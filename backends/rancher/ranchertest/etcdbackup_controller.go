package ranchertest

import (
	"cmp"
	"maps"
	"slices"
)

func (c *Cluster) backupConfig() *backupConfig {
	if c.spec.Kind != RKE1 || c.spec.NoBackupConfig {
		return nil
	}
	config := &backupConfig{Enabled: !c.spec.NoRecurring, IntervalHours: 12, Retention: 6, Timeout: 300}
	if c.spec.S3 {
		config.S3BackupConfig = &s3BackupConfig{
			AccessKey: S3AccessKey, SecretKey: S3SecretKey,
			BucketName: "backups", Region: "eu-west-1", Endpoint: "s3.example", Folder: "etcd",
		}
	}
	return config
}

// completed returns the status of the Completed condition, or "".
func (b *etcdBackup) completed() string {
	if b.Status != nil {
		for _, cond := range b.Status.Conditions {
			if cond.Type == "Completed" {
				return cond.Status
			}
		}
	}
	return ""
}

// stepEtcdBackups moves each RKE1 backup on by at most one state. server.mu
// must be held.
func (c *Cluster) stepEtcdBackups() (moved bool) {
	config := c.backupConfig()
	if config == nil {
		return false
	}
	backups := slices.SortedFunc(maps.Values(c.backups), func(a, b *etcdBackup) int {
		return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name))
	})
	running := slices.ContainsFunc(backups, func(b *etcdBackup) bool { return b.completed() == "Unknown" })
	olderQueued := false
	for _, b := range backups {
		unprocessed := b.Status == nil && c.hold != Unprocessed
		queued := b.Status != nil && b.completed() == ""
		switch {
		case b.Removed != "":
			if c.hold == Removing {
				continue
			}
			delete(c.backups, b.Name)
		case unprocessed && (running || olderQueued):
			b.wasQueued, olderQueued = true, true
			b.Status = &etcdBackupStatus{Conditions: []condition{{Type: "Created", Status: "Unknown"}}}
			b.State, b.Transitioning = "creating", "yes"
		case unprocessed, queued && !running && c.ready && config.Enabled:
			c.startEtcdBackup(b, config)
			running = true
		case b.completed() != "Unknown" || c.hold == Saving || b.changedWhileRunning && b.wasQueued:
			olderQueued = olderQueued || queued
			continue // After a conflict, nothing looks at a queued backup again.
		case b.changedWhileRunning:
			b.changedWhileRunning = false
			c.startEtcdBackup(b, config)
		default:
			c.finishEtcdBackup(b)
		}
		moved = true
	}
	c.applyRetention(backups, config.Retention)
	return moved
}

func (c *Cluster) startEtcdBackup(b *etcdBackup, config *backupConfig) {
	c.taken++
	b.BackupConfig = config
	b.Filename = b.Name + "_" + timestamp() + ".zip"
	if s3 := config.S3BackupConfig; s3 != nil {
		b.Filename = "https://" + s3.Endpoint + "/" + s3.BucketName + "/" + s3.Folder + "/" + b.Filename
	}
	b.Annotations = withEntry(b.Annotations, "lifecycle.cattle.io/create.etcdbackup-controller", "true")
	b.Status = &etcdBackupStatus{Conditions: []condition{
		{Type: "Created", Status: "True", LastUpdateTime: timestamp()},
		{Type: "Completed", Status: "Unknown", LastUpdateTime: timestamp()},
	}}
	b.State, b.Transitioning = "activating", "error" // although nothing is wrong
}

func (c *Cluster) finishEtcdBackup(b *etcdBackup) {
	result := c.next
	c.next = outcome{}
	if !c.ready {
		result = outcome{OperationFails, "cluster " + c.ID + " is not ready"}
	}
	done := condition{Type: "Completed", Status: "True", LastUpdateTime: timestamp()}
	if result.failure == 0 {
		b.State, b.Transitioning = "active", "no"
	} else {
		done.Status, done.Reason, done.Message = "False", "Error", result.message
		if result.failure != UploadFails {
			b.State, b.TransitioningMessage = "error", result.message
		}
	}
	b.Status.Conditions[1] = done
}

// applyRetention deletes the oldest backups that are not manual. Successes and
// failures count separately.
func (c *Cluster) applyRetention(oldestFirst []*etcdBackup, keep int) {
	kept := map[string]int{}
	for _, b := range slices.Backward(oldestFirst) {
		if status := b.completed(); !b.Manual && (status == "True" || status == "False") {
			kept[status]++
			if kept[status] > keep {
				delete(c.backups, b.Name)
			}
		}
	}
}
