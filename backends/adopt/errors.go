package adopt

import (
	"errors"
	"fmt"
)

var (
	// ErrConflict is what a [Backend] wraps to say that a write was refused because
	// the object is no longer as it was found. The write did not happen.
	ErrConflict = errors.New("changed since it was read")

	// ErrExists refuses an object under [Fail].
	ErrExists = errors.New("it already exists")

	// ErrDuplicate refuses the second resource that creates one object in one run.
	ErrDuplicate = errors.New("another resource in this run has just created or adopted it")

	// ErrWanted stops the delete or restore in a rename whose Create has failed.
	ErrWanted = errors.New("another resource in this run describes it and has failed to adopt it, so it was not deleted or changed")

	// ErrTaken ends a Create whose unfinished work another Create has continued.
	ErrTaken = errors.New("another resource has claimed it during this apply, and manages it now")

	// ErrGone ends an Update whose object was deleted, or replaced by another.
	ErrGone = errors.New("it was deleted or replaced since it was last read")
)

// OwnerError refuses an object that another owner holds.
type OwnerError struct{ Owner, Relation string }

func (e *OwnerError) Error() string {
	if e.Relation != "" {
		return "it is " + e.Relation + " " + e.Owner
	}
	return fmt.Sprintf("it is owned by %q", e.Owner)
}

// KeptError is how a [Backend]'s Delete says that it deleted nothing, because that
// would also remove something else. Destroy then releases the object.
type KeptError struct {
	Reason string // It completes "it was not deleted, because".
	ForNow bool   // At plan: whether the same run may yet remove the reason.
}

func (e *KeptError) Error() string { return "it was not deleted, because " + e.Reason }
