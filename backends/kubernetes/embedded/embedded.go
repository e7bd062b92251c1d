// Package embedded lets a patch own a part of a string: some values of YAML or JSON, or
// a block of lines. All other bytes stay, and undoing the part touches only that part.
// It contacts nothing, and no error quotes the string.
package embedded

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/embedded/internal/document"
)

// Part is what one patch wants of one string: [Values] or a [Block].
type Part interface {
	// Check refuses a part that could not be applied to any string.
	Check(secret bool) error
	// Arguments returns what tells this part from any other.
	Arguments() []string
	// Texts returns the values that it writes, which a message may have to hide.
	Texts() []string

	apply(s String, r Record) (Result, error)
}

// String is a string of a live object, as one patch sees it.
type String struct {
	Text   string
	Exists bool
	// Secret keeps every value out of records and changes.
	Secret bool
	// Salt goes into the digests of a new record.
	Salt string
	// Others are the records of the other patches of this string, by their names.
	Others map[string]Record
	// Permanent says that values may be overwritten without a record of them.
	Permanent bool
}

// Result is a string after a part was applied or undone.
type Result struct {
	Text    string
	Exists  bool
	Record  Record
	Changes []Change
	// Kept is the inner paths that were not put back, because someone else has changed them.
	Kept []string
	// NotFound is the inner paths to remove at which there was nothing.
	NotFound []string
}

// Join writes an inner path, which may be empty, after that of its string.
func Join(outer, inner string) string {
	if inner == "" {
		return outer
	}
	return outer + " > " + inner
}

// Change is one inner path that differs. A value is "" where there is none, and in a Secret.
type Change struct {
	Path, Before, After string
	Removed             bool
}

// OverlapError refuses an inner path that another patch has too.
type OverlapError struct {
	Path  string // Empty if one patch has a [Block], and the other [Values].
	Patch string
}

func (e *OverlapError) Error() string {
	if e.Path == "" {
		return fmt.Sprintf("the patch %q edits it too, and embedded and text_block cannot share a string", e.Patch)
	}
	return fmt.Sprintf("%s is already set by the patch %q", e.Path, e.Patch)
}

// ErrSecret refuses to overwrite or remove a value in a Secret.
var ErrSecret = errors.New("it has a value already, and a Secret's old values are never recorded, so it could not be restored")

// Apply makes the string have a part. It goes on from the patch's record, which is zero
// at first, and undoes what that has and the part no longer asks for.
func (s String) Apply(part Part, r Record) (Result, error) {
	_, isBlock := part.(Block)
	for _, name := range slices.Sorted(maps.Keys(s.Others)) {
		if other := s.Others[name]; !other.IsZero() && isBlock != (other.Block != nil) {
			return Result{}, &OverlapError{Patch: name}
		}
	}
	var undone Result
	if !r.IsZero() && isBlock != (r.Block != nil) {
		var err error
		if undone, err = s.Undo(r); err != nil {
			return Result{}, err
		}
		s.Text, s.Exists, r = undone.Text, undone.Exists, Record{}
	}
	result, err := part.apply(s, s.continued(r))
	result.Changes, result.Kept = append(undone.Changes, result.Changes...), append(undone.Kept, result.Kept...)
	return s.settle(result), err
}

// Undo takes out what a record has added, and puts back what it has overwritten or removed.
func (s String) Undo(r Record) (Result, error) {
	if !s.Exists || r.IsZero() {
		return Result{Text: s.Text, Exists: s.Exists}, nil
	}
	undo := Values{}.apply
	if r.Block != nil {
		undo = undoBlock
	}
	result, err := undo(s, r)
	result = s.settle(result)
	result.Record = Record{}
	return result, err
}

// Drift returns the inner paths that are no longer as a record left them.
func (s String) Drift(r Record) []string {
	if r.Block != nil {
		return r.blockDrift(s.Text)
	}
	var root *document.Node
	if d, err := document.Parse(s.Text, r.Endings); err == nil {
		root = d.Root
	}
	var paths []string
	for _, c := range r.Claims {
		if root == nil && c.Kind != created || !r.holds(root, c) {
			paths = append(paths, r.show(c.Path))
		}
	}
	return paths
}

// continued returns a record that knows what the string was like before any patch.
func (s String) continued(r Record) Record {
	if r.IsZero() {
		r = Record{Salt: s.Salt, Secret: s.Secret}
		for _, name := range slices.Sorted(maps.Keys(s.Others)) {
			r.Created, r.Endings = r.Created || s.Others[name].Created, s.Others[name].Endings
		}
	}
	r.Created, r.Endings = r.Created || !s.Exists, document.EndingsOf(s.Text, r.Endings)
	return r
}

// settle says whether the string exists. One that patches created goes once it is empty.
func (s String) settle(result Result) Result {
	hasRemoved := slices.ContainsFunc(result.Record.Claims, func(c claim) bool { return c.Place != nil })
	result.Exists = result.Text != "" || s.Exists && (!result.Record.Created || s.Text == "" || hasRemoved)
	result.Record.Created = result.Record.Created && result.Exists
	return result
}
