package kubernetes

import (
	"terraform-provider-ensure/backends/kubernetes/internal/api"
	"terraform-provider-ensure/backends/kubernetes/internal/export"
	"terraform-provider-ensure/backends/kubernetes/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
	"terraform-provider-ensure/backends/kubernetes/internal/rules"
)

// The public names of what the internal packages define.
type (
	// Config says how to reach a cluster.
	Config = api.Config
	// Exec is a command that prints credentials.
	Exec = api.Exec
	// Ref names an object.
	Ref = object.Ref
	// Path picks a part of an object, such as spec.containers[name=app].image.
	Path = object.Path
	// Unknown stands, in declared content, for a value that is not known until apply.
	Unknown = object.Unknown
	// InvalidError says that the server will not have the declared content.
	InvalidError = object.InvalidError
	// ImmutableError says that a declared field differs from the object's, and cannot change.
	ImmutableError = object.ImmutableError
	// RestartError refuses a write under [Desired.PreventRestart].
	RestartError = object.RestartError
	// UnsafeError refuses a write that the server would accept, but that could lose something.
	UnsafeError = object.UnsafeError
	// Adjustments are the places where the server did not store a declaration as it
	// was written, by path. They are not drift.
	Adjustments = merge.Adjustments
	// Drift is a declaration as the live object now has it.
	Drift = merge.Drift
)

// DefaultQPS is the limit on requests a second, unless [Config] sets one.
const DefaultQPS = api.DefaultQPS

// IncompleteAdjustments is the key to add, with any value, to [Adjustments] from the
// first release. Those did not record what the server added to a list or map that it
// replaces whole.
const IncompleteAdjustments = merge.Incomplete

// RefOf returns the name of an object's content.
func RefOf(content map[string]any) Ref { return object.RefOf(content) }

// ParsePath reads a [Path].
func ParsePath(text string) (Path, error) { return object.ParsePath(text) }

// Equivalent reports whether two declarations ask for the same thing, though they
// may write a quantity differently or differ at a create-only path.
func Equivalent(prior, declared map[string]any, createOnly []Path) bool {
	return merge.Equivalent(prior, declared, createOnly)
}

// CheckCreateOnly refuses a path that matches nothing declared.
func CheckCreateOnly(declared map[string]any, createOnly []Path) error {
	return merge.CheckCreateOnly(declared, createOnly)
}

// CheckSelector returns an [ImmutableError], with both values, if a workload's
// selector would change. It needs no server.
func CheckSelector(old, declared map[string]any, createOnly []Path) error {
	return merge.CheckSelector(old, declared, createOnly)
}

// CheckQuantity refuses a text that is not a quantity, or that has too many digits to work with.
func CheckQuantity(text string) error {
	_, err := rules.ParseQuantity(text)
	return err
}

// WithoutServerFields returns content without what `kubectl get -o yaml` adds to a
// declaration: status, the server's metadata, owners, bookkeeping and our own marks.
func WithoutServerFields(content map[string]any) map[string]any {
	return export.WithoutServerFields(content)
}
