package rancher

import (
	"maps"
	"strings"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/redact"
)

// Mechanism is one of Rancher's ways to ask for a backup.
type Mechanism string

// The values of [Mechanism].
const (
	EtcdBackup         Mechanism = "etcd_backup"         // RKE1, up to Rancher 2.11.
	SnapshotSave       Mechanism = "snapshot_save"       // Imported RKE2 and K3s, from Rancher 2.15.
	SnapshotGeneration Mechanism = "snapshot_generation" // Provisioned RKE2 and K3s.
)

// Progress says how far a backup has come.
type Progress string

// The values of [Progress].
const (
	Running  Progress = "running" // Also queued, or ended with files that are not listed yet.
	Finished Progress = "finished"
	Failed   Progress = "failed"
)

// Backup is a backup as it was last seen.
type Backup struct {
	Ref       Ref
	Mechanism Mechanism
	// Metadata leaves out the keys that are [Reserved].
	Metadata Metadata

	Progress Progress
	Detail   string // What it is waiting for, or why it failed.

	CompletedAt time.Time // Zero if Rancher gives no time.
	Files       []File
	// Lost names the files of a finished backup that Rancher no longer lists as good.
	// Where only one copy of a file is lost, it gives that copy's location.
	Lost []string
	// SaveDeleted says that the backup's ETCDSnapshotSave is gone. Only Spec.Prior
	// then links the name to the files, and nothing is written to Rancher.
	SaveDeleted bool

	// EtcdBackup only.
	Filename  string
	Config    *BackupConfig
	Recurring bool // Rancher's retention may delete it until it is adopted.

	stored  Metadata  // All of it, the marker included.
	version string    // The resourceVersion that a write requires, if there is one.
	record  record    // SnapshotGeneration only.
	seenAt  time.Time // By Rancher's clock.

	ended       bool       // The operation is over. A backup can fail sooner.
	counterIdle bool       // SnapshotGeneration only: no snapshot of the cluster is running.
	lock        *LockError // It is stuck, and Rancher does not end the operation.
	// filesAwaitedFor is how long files have been missing since a reported success.
	filesAwaitedFor time.Duration
	// filesMissing says that it is Failed for that alone, which is never recorded.
	filesMissing bool
}

// CheckAdoption returns the error with which adoption under spec would refuse the
// backup: a [FailedError], a [LockError] or an [AgeError].
func (b Backup) CheckAdoption(spec Spec) error {
	if b.Progress == Failed && (!spec.RetryFailed || b.lock != nil || b.filesMissing) {
		return b.failure()
	}
	if b.Progress != Finished || spec.MaxAge == 0 {
		return nil
	}
	taken := b.takenAt()
	if taken.IsZero() {
		return &AgeError{Unknown: true, MaxAge: spec.MaxAge}
	}
	if age := b.seenAt.Sub(taken); age > spec.MaxAge {
		return &AgeError{Age: age, MaxAge: spec.MaxAge}
	}
	return nil
}

// takenAt is the time of the oldest data, or zero. An operation can end much later.
func (b Backup) takenAt() time.Time {
	oldest := b.CompletedAt
	for _, f := range b.Files {
		if !f.CreatedAt.IsZero() && (oldest.IsZero() || f.CreatedAt.Before(oldest)) {
			oldest = f.CreatedAt
		}
	}
	return oldest
}

func (b Backup) failure() error {
	if b.lock != nil {
		return b.lock
	}
	return &FailedError{Reason: b.Detail, FilesMissing: b.filesMissing}
}

// isFinal reports a result that no later look can change, and that may be recorded.
func (b Backup) isFinal() bool { return b.Progress != Running && b.lock == nil && !b.filesMissing }

// File is one copy of one node's snapshot.
type File struct {
	Name      string
	Node      string // Empty for RKE1, where one name covers every node.
	Location  string
	Size      int64 // Zero for RKE1, which does not report it.
	CreatedAt time.Time
	Snapshot  string // The name of its ETCDSnapshot, which a restore takes. Empty for RKE1.
}

// BackupConfig is the cluster's configuration that an RKE1 backup was taken
// with. S3 credentials are never read.
type BackupConfig struct {
	Enabled       bool      `json:"enabled"`
	IntervalHours int       `json:"intervalHours"`
	Retention     int       `json:"retention"`
	SafeTimestamp bool      `json:"safeTimestamp"`
	Timeout       int       `json:"timeout"`
	S3            *S3Target `json:"s3BackupConfig"`
}

// S3Target is where an RKE1 backup was uploaded.
type S3Target struct {
	BucketName string `json:"bucketName"`
	Region     string `json:"region"`
	Endpoint   string `json:"endpoint"`
	Folder     string `json:"folder"`
}

// Metadata is a backup's labels and annotations.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Reserved reports whether a label or annotation is Rancher's, kubectl's or this
// provider's to write.
func Reserved(key string) bool {
	return strings.Contains(key, "cattle.io/") || strings.Contains(key, "terraform-provider-ensure/") ||
		key == "kubectl.kubernetes.io/last-applied-configuration"
}

// edited returns a copy without the keys of drop and with the entries of set.
func (m Metadata) edited(drop, set Metadata) Metadata {
	edit := func(current, drop, set map[string]string) map[string]string {
		out := map[string]string{}
		maps.Copy(out, current)
		for key := range drop {
			delete(out, key)
		}
		maps.Copy(out, set)
		return out
	}
	return Metadata{edit(m.Labels, drop.Labels, set.Labels), edit(m.Annotations, drop.Annotations, set.Annotations)}
}

// marked returns a copy with the marker, or none if that is zero.
func (m Metadata) marked(marker adopt.Marker) Metadata {
	out := m.edited(Metadata{}, Metadata{})
	for key, value := range map[string]string{adopt.OwnerLabel: marker.Owner, adopt.ClaimLabel: marker.Claim} {
		delete(out.Labels, key)
		if value != "" {
			out.Labels[key] = value
		}
	}
	return out
}

func (m Metadata) unreserved() Metadata {
	out := m.edited(Metadata{}, Metadata{})
	reserved := func(key, _ string) bool { return Reserved(key) }
	maps.DeleteFunc(out.Labels, reserved)
	maps.DeleteFunc(out.Annotations, reserved)
	return out
}

type object = adopt.Object[Backup]

func (b Backup) object(uid string, stored Metadata, deleting bool) object {
	b.stored, b.Metadata = stored, stored.unreserved()
	return object{Value: b, UID: uid, Marker: adopt.MarkerOf(stored.Labels), Deleting: deleting}
}

func (b *Backup) setProgress(progress Progress, detail string) {
	b.Progress, b.Detail = progress, redact.Truncate(detail)
}

// condition is how every Rancher object reports on itself.
type condition struct {
	Type, Status, Reason, Message, LastUpdateTime string
}

type conditions []condition

func (cs conditions) get(kind string) condition {
	for _, c := range cs {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

// parseTime returns the zero time for a timestamp that is absent or unreadable.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t
}

// withMessage appends Rancher's message, if it gave one.
func withMessage(text, message string) string {
	if message == "" {
		return text
	}
	return text + ": " + message
}
