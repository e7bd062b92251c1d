package object

import (
	"fmt"
	"strings"
)

// InvalidError says that the server refuses the content.
type InvalidError struct {
	Problems []string
	// Partial says that the content lacks what a new object needs. It may still be
	// enough for one that exists.
	Partial bool
	// InUse says that the only problem is an address or port that another object has.
	InUse bool
	// Blocking are the live fields, not declared, that the problems are about.
	Blocking []string
}

func (e *InvalidError) Error() string {
	problems := strings.Join(e.Problems, "; ")
	switch {
	case e.Partial:
		return "it does not exist, and the configuration is not enough to create it: " + problems
	case len(e.Blocking) > 0:
		return fmt.Sprintf("the object has %s, which the configuration does not set, and the server refuses the two together: %s",
			strings.Join(e.Blocking, " and "), problems)
	}
	return "the configuration is invalid: " + problems
}

// ImmutableError says that a declared field differs from the object's, and cannot change.
type ImmutableError struct {
	Field          string
	Live, Declared string // As JSON; empty where the values may be secret.
	Differences    string // The paths within Field that differ, if it has parts.
}

func (e *ImmutableError) Error() string {
	switch {
	case e.Differences != "":
		return fmt.Sprintf("the field %s is immutable, and the configuration changes %s", e.Field, e.Differences)
	case e.Live == "":
		return "the field " + e.Field + " is immutable, and differs from the configuration"
	}
	return fmt.Sprintf("the field %s is immutable: it is %s, and the configuration has %s", e.Field, e.Live, e.Declared)
}

// RestartError refuses a write under prevent_restart.
type RestartError struct{ Fields []string }

func (e *RestartError) Error() string {
	return "prevent_restart is set, and these changes would restart running pods: " + strings.Join(e.Fields, ", ")
}

// UnsafeError refuses a write that the server would accept, but that could lose
// something. Nothing was written.
type UnsafeError struct {
	Reason string
	Advice string // What the user can do, in whole sentences.
	Cause  error  // Optional.
}

func (e *UnsafeError) Error() string { return e.Reason }
func (e *UnsafeError) Unwrap() error { return e.Cause }
