package cascade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Verdict is what a delete would do to other objects. With nothing in it, the delete is safe.
type Verdict struct {
	Blockers []Blocker
	// Unknown says what could not be looked at, such as a kind that may not be listed.
	Unknown []string
	// Terminating would be blockers, but are already being deleted. The delete must wait
	// for them: it could remove the controller that their finalizers need.
	Terminating []Blocker
	// MustOrphan says that the delete is safe only if it leaves all that the object owns.
	MustOrphan bool

	deletesBefore int // How many deletes [Postponed] knew of when the check began.
}

// Blocker is an object that a delete would take with it, and must not.
type Blocker struct {
	Ref object.Ref
	Why string // Empty if it is enough that the object is there.

	uid      types.UID
	managed  bool     // Whether a resource manages it or its owner, so that this run may yet delete it.
	lasting  bool     // Whether no delete in this run can remove it.
	goesWith []string // The keys of the objects whose delete removes it.
}

func (b Blocker) String() string {
	if b.Why == "" {
		return b.Ref.String()
	}
	return fmt.Sprintf("%s (%s)", b.Ref, b.Why)
}

// Keeps reports whether the object must not be deleted.
func (v Verdict) Keeps() bool { return len(v.Blockers)+len(v.Unknown) > 0 }

// MayChange reports whether the object is kept only for objects that this run may yet delete.
func (v Verdict) MayChange() bool {
	return len(v.Unknown) == 0 && !slices.ContainsFunc(v.Blockers, func(b Blocker) bool { return !b.managed })
}

// String says why the object is kept.
func (v Verdict) String() string {
	var parts []string
	if len(v.Blockers) > 0 {
		parts = append(parts, "Kubernetes would also delete these objects:"+Lines(v.Blockers))
	}
	if len(v.Unknown) > 0 {
		parts = append(parts, "Terraform cannot check what would be deleted with it:"+lines(slices.Compact(slices.Sorted(slices.Values(v.Unknown)))))
	}
	return strings.Join(parts, "\n")
}

// Lines lists blockers for a message. Those that no resource manages come first.
func Lines(blockers []Blocker) string {
	var unmanaged, managed []string
	for _, b := range slices.SortedFunc(slices.Values(blockers), func(a, b Blocker) int { return cmp.Compare(a.String(), b.String()) }) {
		if b.managed {
			managed = append(managed, b.String())
		} else {
			unmanaged = append(unmanaged, b.String())
		}
	}
	return lines(slices.Compact(append(unmanaged, managed...)))
}

func lines(items []string) string {
	const most = 10
	if len(items) > most {
		items = append(items[:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return "\n  " + strings.Join(items, "\n  ")
}

// mayNot describes a missing permission, in the words of an RBAC rule.
func mayNot(verb, resource, group, namespace string) string {
	where := "in all namespaces"
	if namespace != "" {
		where = "in the namespace " + namespace
	}
	return fmt.Sprintf("it needs permission to %s %s %s", verb, strings.TrimSuffix(resource+"."+group, "."), where)
}
