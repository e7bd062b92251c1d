package apply

import (
	"cmp"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Spec is what a resource wants of its object.
type Spec struct {
	// Content is the declared object, as decoded JSON. It needs an apiVersion, a
	// kind, and a name or generateName. The rest may be partial.
	Content map[string]any
	// CreateOnly paths are written only where the object has no value yet.
	CreateOnly []object.Path
	// Patch, if set, changes a part of an object that the resource does not claim.
	Patch *Patch
	// Absent says that the object must not exist, whoever made it.
	Absent bool

	// PruneOnAdopt removes, at adoption, what the previous deployer set.
	PruneOnAdopt bool
	// Former is what the previous deployer declared. Adoption removes what only that has.
	Former []map[string]any
	// PreventRestart refuses a write that would replace running pods.
	PreventRestart bool
	// Restore makes a write record the values that it replaces, for [Restore].
	Restore bool
	// DeleteContents allows a [Delete] that takes other objects with it.
	DeleteContents bool
	Goal           Goal

	// ShowValues lets changes and errors quote values, except a Secret's.
	// ShowSelector lets them quote only a workload's selector.
	ShowValues, ShowSelector bool
	// Line, if set, returns the line of the user's text that declares a field, or 0.
	// The path is in any form that the server writes.
	Line func(path string) int
}

// Goal says when an object is ready.
type Goal struct {
	// Wait says whether an apply waits at all.
	Wait bool
	// Condition, if set, replaces the rule for the object's kind.
	Condition string
	// Fields maps a path to a regular expression that its value must match.
	Fields map[string]string
	// Grace is how long a pod may back off before the wait fails.
	Grace time.Duration
	// ControllersRun, if set, reports whether a custom resource can expect an answer yet.
	ControllersRun func() bool
}

// DefaultGrace is the usual [Goal.Grace].
const DefaultGrace = time.Minute

// isExplicit reports whether the user has asked for more than the rule for the kind.
func (g Goal) isExplicit() bool { return g.Condition != "" || len(g.Fields) > 0 }

func (g Goal) parse() (readiness.Goal, error) { return readiness.ParseGoal(g.Condition, g.Fields) }

// Patch makes a resource share its object with others. It has its own labels and field
// managers in place of the claim, and it never creates the object.
type Patch struct {
	Name string // Unique among the patches of one object.
	// Append names lists to which the declared items are added, beside those of others.
	Append []object.Path
	// Remove names what the object must not have.
	Remove []object.Path
	// Parts are those of strings that others write too.
	Parts []StringPart
	// WaitForObject makes a create wait for an absent object, in place of [ErrNothingToPatch].
	WaitForObject bool
}

// CheckPatchName refuses a name that cannot be part of a label's key.
func CheckPatchName(name string) error {
	if name == "" || len(content.IsLabelValue(name)) > 0 {
		return errors.New("it must have 1 to 63 letters, digits, hyphens, underscores or dots, and start and end with a letter or digit")
	}
	return nil
}

// Check refuses a path of the patch that does not fit the declared content, and a part that cannot work.
func (p Patch) Check(declared map[string]any) error {
	d := merge.Declaration{Content: declared, Append: p.Append, Remove: p.Remove, Strings: p.stringPaths()}
	return cmp.Or(d.CheckPatch(), p.checkParts(object.RefOf(declared)))
}

// Equivalent reports whether two declarations ask for the same thing, though they
// may write a quantity differently or differ at a create-only path.
func Equivalent(prior, declared map[string]any, createOnly []object.Path) bool {
	return merge.Equivalent(prior, declared, createOnly)
}

// CheckCreateOnly refuses a path that matches nothing declared.
func CheckCreateOnly(declared map[string]any, createOnly []object.Path) error {
	return merge.CheckCreateOnly(declared, createOnly)
}

// CheckImmutable returns an [object.ImmutableError] if the spec changes a field of some
// earlier content that is known never to change. It needs no server.
func (s Spec) CheckImmutable(earlier map[string]any) error {
	err := merge.CheckImmutable(secret.Unseal(earlier, s.Content), s.Content, s.CreateOnly)
	if immutable, ok := errors.AsType[*object.ImmutableError](err); ok && !s.ShowValues && !s.ShowSelector {
		return &object.ImmutableError{Field: immutable.Field}
	}
	return err
}
