package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

var (
	// ErrEmpty refuses a bundle with no members, unless [Config.AllowEmpty] is set.
	ErrEmpty = errors.New("the content has no objects")
	// ErrUnknownKind says that neither the cluster nor the content defines a member's kind.
	ErrUnknownKind = errors.New("the cluster does not serve this apiVersion and kind, and the content has no CRD for it")
	// ErrHookExists says that a hook cannot run, because its last run may not be deleted.
	ErrHookExists = errors.New("this hook cannot run, because an object of its name is there that the bundle may not delete")
)

// ConfigError is a mistake in a [Config], whatever is in the cluster.
type ConfigError struct {
	Err error
	// Settings is the position in [Config.Members] of the mistake, or -1 if it is in the documents.
	Settings int
}

func (e *ConfigError) Error() string { return e.Err.Error() }
func (e *ConfigError) Unwrap() error { return e.Err }

func contentError(format string, args ...any) error {
	return &ConfigError{Err: fmt.Errorf(format, args...), Settings: -1}
}

// MemberError is what went wrong with one member.
type MemberError struct {
	Ref  object.Ref
	Line int // 0 for a member that is not in the content.
	Err  error
}

func (e *MemberError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.Ref, e.Err)
	}
	return fmt.Sprintf("%s (line %d): %v", e.Ref, e.Line, e.Err)
}

func (e *MemberError) Unwrap() error { return e.Err }

// MembersError names every member that failed in one step of an operation.
type MembersError struct {
	Members []*MemberError
	// BeforeWrites says that the check before the first write failed.
	BeforeWrites bool
}

func (e *MembersError) Error() string {
	lines := []string{"these members failed:"}
	if e.BeforeWrites {
		lines[0] = "these members are refused before any write:"
	}
	for _, m := range e.Members {
		lines = append(lines, m.Error())
	}
	return strings.Join(lines, "\n  ")
}

func (e *MembersError) Unwrap() []error { return e.Causes() }

// Causes returns the error of each member.
func (e *MembersError) Causes() []error {
	errs := make([]error, len(e.Members))
	for i, m := range e.Members {
		errs[i] = m
	}
	return errs
}

// membersError returns nil if there are no failures.
func membersError(failures []*MemberError, beforeWrites bool) error {
	if len(failures) == 0 {
		return nil
	}
	slices.SortFunc(failures, func(a, b *MemberError) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Ref.Key(), b.Ref.Key()))
	})
	return &MembersError{Members: failures, BeforeWrites: beforeWrites}
}

// joinFailures makes one error of those of two steps. One that names members wins.
func joinFailures(a, b error) error {
	first, aIsMembers := errors.AsType[*MembersError](a)
	second, bIsMembers := errors.AsType[*MembersError](b)
	switch {
	case aIsMembers && bIsMembers:
		return membersError(slices.Concat(first.Members, second.Members), first.BeforeWrites && second.BeforeWrites)
	case bIsMembers:
		return b
	}
	return cmp.Or(a, b)
}
