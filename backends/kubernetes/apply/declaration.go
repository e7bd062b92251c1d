package apply

import (
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/object"
)

type (
	// Adjustments are the places where the server did not store a declaration as it
	// was written, by path. They are not drift.
	Adjustments = merge.Adjustments
	// Drift is a declaration as the live object now has it.
	Drift = merge.Drift
)

// IncompleteAdjustments is the key to add, with any value, to [Adjustments] from state
// schema 0. Those lack what the server added to a list or map that it replaces whole.
const IncompleteAdjustments = merge.Incomplete

// Equivalent reports whether two declarations ask for the same thing, though they
// may write a quantity differently or differ at a create-only path.
func Equivalent(prior, declared map[string]any, createOnly []object.Path) bool {
	return merge.Equivalent(prior, declared, createOnly)
}

// CheckCreateOnly refuses a path that matches nothing declared.
func CheckCreateOnly(declared map[string]any, createOnly []object.Path) error {
	return merge.CheckCreateOnly(declared, createOnly)
}

// CheckSelector returns an [object.ImmutableError], with both values, if a workload's
// selector would change. It needs no server.
func CheckSelector(old, declared map[string]any, createOnly []object.Path) error {
	return merge.CheckSelector(old, declared, createOnly)
}
