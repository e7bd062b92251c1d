package rancher

import (
	"errors"
	"fmt"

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
	ErrRetired = errors.New("this Rancher has no etcdBackup type, which left with RKE1 in Rancher 2.12")
)

// FailedError says that a backup ended without a good file for every node.
type FailedError struct {
	Reason string // In Rancher's words, where it gave any.
}

func (e *FailedError) Error() string { return "the backup failed: " + e.Reason }

// notYetError puts off a write. As a conflict, it makes package adopt look again
// after a pause, and it is what a time-out then reports.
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
