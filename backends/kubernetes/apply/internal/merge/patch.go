package merge

import (
	"fmt"
	"reflect"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// CheckPatch refuses a path to append to, to remove or to edit inside, that could not work or would do harm.
func (d Declaration) CheckPatch() error {
	for _, p := range d.Append {
		if _, isList := p.In(d.Content).([]any); !isList && !object.ContainsUnknown(p.In(d.Content)) {
			return fmt.Errorf("append has the path %q, but the manifest has no list there", p)
		}
	}
	ref := object.RefOf(d.Content)
	for _, p := range d.Remove {
		steps := secret.Steps(ref, p)
		switch {
		case hasPosition(steps):
			return fmt.Errorf("remove has the path %q, which selects an item by its position. Each apply would remove "+
				"another one, so select it by a field, such as [name=app]", p)
		case isProtected(steps):
			return fmt.Errorf("remove has the path %q, but a patch cannot remove that. Name a label, an annotation or a field of the content", p)
		case object.Follow(secret.FoldStringData(d.Content), steps) != nil:
			return fmt.Errorf("remove has the path %q, but the manifest also sets it", p)
		}
	}
	return d.checkStrings()
}

// isProtected reports whether a path picks what names the object, its status, or marks.
func isProtected(steps []object.Step) bool {
	if steps[0].Field != "metadata" {
		return slices.Contains([]string{"apiVersion", "kind", "status"}, steps[0].Field)
	}
	return len(steps) < 3 && (len(steps) < 2 || steps[1].Field != "finalizers" && steps[1].Field != "ownerReferences") ||
		object.IsServerMetadata(steps[1].Field) || len(steps) > 2 && object.IsMark(steps[2].Field)
}

// checkStrings refuses the path of a string that a patch could not edit.
func (d Declaration) checkStrings() error {
	ref := object.RefOf(d.Content)
	for i, p := range d.Strings {
		steps := secret.Steps(ref, p)
		isWithin := func(other object.Path) bool {
			around := secret.Steps(ref, other)
			return len(around) <= len(steps) && reflect.DeepEqual(around, steps[:len(around)])
		}
		switch {
		case hasPosition(steps):
			return fmt.Errorf("a block has the path %q, which selects an item by its position. Select it by a field, such as [name=app]", p)
		case isProtected(steps), !steps[len(steps)-1].IsField:
			return fmt.Errorf("a block has the path %q, but a patch cannot edit that. Name a string, such as data.KEY", p)
		case object.Follow(secret.FoldStringData(d.Content), steps) != nil:
			return fmt.Errorf("a block has the path %q, but the manifest also sets it", p)
		case slices.ContainsFunc(d.Remove, isWithin):
			return fmt.Errorf("a block has the path %q, but remove takes that away", p)
		case slices.ContainsFunc(d.Strings[:i], isWithin):
			return fmt.Errorf("two blocks have the path %q. Join them, or give one a patch of its own", p)
		}
	}
	return nil
}

func hasPosition(steps []object.Step) bool {
	return slices.ContainsFunc(steps, func(s object.Step) bool { return !s.IsField && s.Match == nil })
}
