package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Action is what happens to an object.
type Action string

// The values of [Action].
const (
	Create  Action = "create"
	Adopt   Action = "adopt"
	Update  Action = "change"
	Replace Action = "replace" // A Delete and then a Create, which the caller carries out.
	Delete  Action = "delete"
	Release Action = "release" // Remove the resource's marks, and change no value.
	Restore Action = "restore" // Put the old values back, and release.
	Leave   Action = "leave"   // Stop managing it, and write nothing.
)

// Change is one planned write. Its texts hold paths, and values only under
// [Spec.ShowValues]. It is valid only for the version of the object that it has.
type Change struct {
	Item
	Action Action
	// Reason completes "because". It is set where the action may surprise.
	Reason string
	// MayStay says that a Delete happens only if the run first deletes the objects in Reason.
	MayStay bool

	merge.Summary
	// Incomplete says that some declared values are not yet known, and may change more.
	Incomplete bool
	// NotRestored are the fields that stay, because someone else has changed them.
	NotRestored []string
	// RestoresOnlyPart says that the resource has made changes that it did not record.
	RestoresOnlyPart bool

	// Checked says that the server accepted a dry run. Warnings are its own.
	Checked  bool
	Warnings []string
	// Unchecked is why the dry run failed, if the write may fail in the same way.
	Unchecked error
	// Refusal is why the write will not be made. Certain says that nothing else in the
	// same apply can remove the cause, so that the plan should fail.
	Refusal error
	Certain bool

	edit      *merge.Edit  // Of an Adopt or Update.
	record    *undo.Record // Nil unless the object has, or gets, old values to restore.
	uncertain bool         // Whether the server could not be asked how some part merges.
}

// Plan works out what an action would do to an item, by dry runs where it may. What
// stands against the action is in the change. An error says that there is no answer now.
func (c *Client) Plan(ctx context.Context, action Action, it Item) (Change, error) {
	change := Change{Item: it, Action: action}
	switch action {
	case Create:
		return c.planCreate(ctx, change)
	case Adopt, Update:
		return c.planEdit(ctx, change, true)
	case Delete:
		return c.PlanDelete(ctx, it, nil)
	case Restore:
		return c.planRestore(ctx, change)
	}
	return change, nil
}

// Attempt is what [Client.Execute] needs besides a change.
type Attempt struct {
	Marker adopt.Marker
	// Conflicts is how many earlier attempts the server has refused as out of date.
	Conflicts int
}

// Warning is something that a user should know of a write that was made.
type Warning struct{ Summary, Detail string }

// Execute makes one attempt at a change, and returns the item as that leaves it. After
// adopt.ErrConflict or a transient error, the caller must observe and plan again.
func (c *Client) Execute(ctx context.Context, change Change, a Attempt) (Item, []Warning, error) {
	if err := cmp.Or(change.Refusal, change.Unchecked); err != nil {
		return change.Item, nil, err
	}
	s := c.senderFor(change.Item)
	s.starved = a.Conflicts >= conflictsBeforeTests
	switch change.Action {
	case Create:
		c.noteManaged(ctx, change.Item)
		return s.create(ctx, change.Item, a.Marker)
	case Adopt, Update:
		c.noteManaged(ctx, change.Item)
		return s.write(ctx, change, a.Marker)
	case Delete:
		warnings, err := c.delete(ctx, s.inLiveVersion(change.Live), change.Item)
		return change.Item, warnings, err
	case Restore:
		if err := c.noteReleased(ctx, change.Item); err != nil {
			return change.Item, nil, err
		}
		return s.inLiveVersion(change.Live).restore(ctx, change.Item)
	case Release:
		if err := c.noteReleased(ctx, change.Item); err != nil {
			return change.Item, nil, err
		}
		live := tree.Read(change.Live.Object)
		return change.Item, nil, change.explain(s.inLiveVersion(change.Live).removeMarks(ctx, live, merge.NewOwnership(live)), nil)
	}
	return change.Item, nil, fmt.Errorf("the action %q is not one write", change.Action)
}

// refused returns the change with err as its refusal, if err is one.
func (c Change) refused(err error) (Change, error) {
	invalid, isInvalid := errors.AsType[*object.InvalidError](err)
	switch {
	case isInvalid:
		// The object may exist or be gone by then, the port be free, or the CRD be new.
		c.Certain = c.Action != Adopt && !invalid.Partial && !invalid.InUse && !c.Live.Ref.IsCustom()
	case is[*object.RestartError](err):
		c.Certain = true
	case is[*OverlapError](err), is[*ProtectedError](err): // The same apply may remove the other resource.
	case is[*object.ImmutableError](err), is[*object.UnsafeError](err):
		c.Certain = c.Action != Adopt
	default:
		return c, err
	}
	c.Refusal = err
	return c, nil
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func warning(summary string, ref object.Ref, detail string, items []string) []Warning {
	if len(items) == 0 {
		return nil
	}
	return []Warning{{summary + " " + ref.String(), strings.TrimSpace(detail + "\n  " + strings.Join(items, "\n  "))}}
}
