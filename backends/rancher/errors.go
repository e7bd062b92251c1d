package rancher

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/wait"
)

var (
	// ErrDenied is in the error for a 401 or a 403.
	ErrDenied = api.ErrDenied
	// ErrUnsupported is in the error for a cluster that cannot be backed up.
	// Nothing has been written.
	ErrUnsupported = errors.New("the cluster cannot be backed up")
	// ErrRetired says that an RKE1 backup was looked for in a Rancher that no
	// longer has them. That is not proof that the backup's file is gone.
	ErrRetired = errors.New("this Rancher has no etcdBackup type, which was removed with RKE1 in Rancher 2.12")
)

// FailedError says that a backup ended without a good file for every node.
type FailedError struct {
	Reason string // In Rancher's words, where it gave any.
	// FilesMissing says that Rancher reported no failure, but does not list the
	// files. The backup may have been good, so Spec.RetryFailed leaves it alone.
	FilesMissing bool
}

func (e *FailedError) Error() string {
	if e.FilesMissing {
		return "the backup is not complete: " + e.Reason
	}
	return "the backup failed: " + e.Reason
}

// LockCause is why a save keeps the cluster's lock.
type LockCause int

// The values of [LockCause].
const (
	FailedCommand   LockCause = iota + 1 // It failed on a node, which does not try again.
	FailedPreflight                      // The same, but the node's failure also stops every later save.
	MissingAgent                         // The save goes on if the node's agent connects.
)

// LockError says that an ETCDSnapshotSave is stuck. Rancher never ends such a save,
// and it keeps the cluster's lock until it is canceled.
type LockError struct {
	Save   Ref // It may be another backup of the same cluster.
	Cause  LockCause
	Reason string // In Rancher's words.
}

func (e *LockError) Error() string {
	what := "failed on a node"
	if e.Cause == MissingAgent {
		what = "is waiting for a node's agent"
	}
	return fmt.Sprintf("ETCDSnapshotSave %s/%s %s, and still holds the cluster's lock: %s", e.Save.ClusterID, e.Save.Name, what, e.Reason)
}

// CancelCommand returns the shell command that cancels the save, in Rancher's own cluster.
func (e *LockError) CancelCommand() string {
	return fmt.Sprintf(`kubectl -n %s patch etcdsnapshotsave %s --subresource=status --type=merge -p '{"status":{"phase":"Canceled"}}'`,
		e.Save.ClusterID, e.Save.Name)
}

// ForgetCommand returns the shell command that makes the etcd nodes of an imported
// cluster forget a [FailedPreflight].
func (e *LockError) ForgetCommand() string {
	return fmt.Sprintf(`kubectl -n %[1]s get secrets -l rke.cattle.io/etcd-role=true --field-selector type=rke.cattle.io/machine-plan -o name`+
		` | xargs kubectl -n %[1]s patch --type=merge -p '{"data":{"failure-count":null,"failed-checksum":null}}'`, e.Save.ClusterID)
}

// AgeError refuses to adopt a backup that is older than Spec.MaxAge, or may be.
type AgeError struct {
	Age, MaxAge time.Duration
	Unknown     bool // Rancher gives the backup no time.
}

func (e *AgeError) Error() string {
	if e.Unknown {
		return fmt.Sprintf("a backup of this name exists and its age is unknown, because Rancher gives it no time, but max_age is %s", e.MaxAge)
	}
	return fmt.Sprintf("a backup of this name exists and is %s old, but max_age is %s", e.Age.Round(time.Second), e.MaxAge)
}

// PermissionError is a 403 for something that the Cluster Owner role may not allow.
type PermissionError struct {
	Permission string // A verb, a resource and its namespace, in words.
	err        error
}

func (e *PermissionError) Error() string {
	return fmt.Sprintf("the Rancher user needs permission to %s of Rancher's local cluster. %v", e.Permission, e.err)
}

func (e *PermissionError) Unwrap() error { return e.err }

// needsPermission names the permission behind a 403, and returns other errors as they are.
func needsPermission(err error, verb string, r api.Resource, namespace string) error {
	if !api.HasStatus(err, http.StatusForbidden) {
		return err
	}
	group, _, _ := strings.Cut(r.GroupVersion, "/")
	return &PermissionError{fmt.Sprintf("%s %s.%s in namespace %s", verb, r.Plural, group, namespace), err}
}

var errDeletedUnfinished = errors.New("the backup was deleted or replaced before it was seen to finish")

// notYetError delays a write. As a conflict, it makes package adopt look again
// after a pause, and it is what a timeout then reports.
type notYetError string

func (e notYetError) Error() string        { return string(e) }
func (e notYetError) Is(target error) bool { return target == adopt.ErrConflict }

// goneIsConflict is for writes to an object that was there a moment ago.
func goneIsConflict(err error) error {
	if errors.Is(err, wait.ErrNotFound) {
		return fmt.Errorf("the backup has %w", adopt.ErrConflict)
	}
	return err
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// errNotTheBackup is a successful reply with the wrong thing in it. After a
// write, the outcome is unknown.
var errNotTheBackup = wait.Transient(errors.New("the server's reply does not describe the backup"), 0)
