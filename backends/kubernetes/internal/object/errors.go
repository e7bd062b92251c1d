package object

import (
	"fmt"
	"strings"
)

// InvalidError says that the server will not have the declared content.
type InvalidError struct {
	Problems []string
	// Partial says that the content lacks what a new object needs. It may still do
	// for one that exists.
	Partial bool
}

func (e *InvalidError) Error() string {
	if e.Partial {
		return "it does not exist, and the configuration is not enough to create it: " + strings.Join(e.Problems, "; ")
	}
	return "the configuration is invalid: " + strings.Join(e.Problems, "; ")
}

// ImmutableError says that a declared field differs from the object's, and cannot change.
type ImmutableError struct {
	Field          string
	Live, Declared string // As JSON; empty where the values may be secret.
}

func (e *ImmutableError) Error() string {
	if e.Live == "" {
		return e.Field + " is immutable, and differs from the configuration"
	}
	return fmt.Sprintf("%s is immutable: it is %s, and the configuration has %s", e.Field, e.Live, e.Declared)
}

// RestartError refuses a write under prevent_restart.
type RestartError struct{ Fields []string }

func (e *RestartError) Error() string {
	return "prevent_restart is set, and running pods would restart for: " + strings.Join(e.Fields, ", ")
}
