package common

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// Style is the way in which a resource manages objects. The ways forward differ with it.
type Style int

// The values of [Style].
const (
	Whole  Style = iota // One whole object.
	Patch               // A part of one object.
	Member              // Many objects.
)

// Advise says what to do about an error of the Kubernetes backend. content is the
// argument that declares the object, or nil.
func Advise(style Style, content cty.Path, err error) report.Advice {
	at := func(path cty.Path, text string) report.Advice { return report.Advice{Text: text, Path: path} }
	unchanged := func(path cty.Path, byStyle ...string) report.Advice {
		if style == Member { // Other members may have changed.
			return at(nil, byStyle[min(int(style), len(byStyle)-1)])
		}
		return at(path, "Nothing was changed. "+byStyle[min(int(style), len(byStyle)-1)])
	}
	invalid, isInvalid := errors.AsType[*object.InvalidError](err)
	unsafe, isUnsafe := errors.AsType[*object.UnsafeError](err)
	protected, isProtected := errors.AsType[*apply.ProtectedError](err)
	other, isOtherCluster := errors.AsType[*lifecycle.OtherServerError](err)
	switch {
	case isOtherCluster:
		return at(nil, "Nothing was changed. Each ID is the UID of the namespace kube-system. "+report.Choices(
			"Point the provider at the right cluster. Check config_path, config_context, host and their variables.",
			fmt.Sprintf("To move this state to the other cluster, set accept_cluster = %q in the provider's kubernetes block.", other.Current)))
	case report.Is[*bundle.BlockedError](err):
		return at(nil, "Prune the old member in an apply of its own: take it out of the content without making the refused change, "+
			"and apply. Then make the change.")
	case isInvalid && invalid.Partial:
		return at(content, report.Choices("Add the missing fields.", "If the object should exist, check its name and namespace."))
	case isInvalid && len(invalid.Blocking) > 0:
		fields, agree := strings.Join(invalid.Blocking, " and "), "Change the configuration so that it agrees with the object."
		remove := "Remove " + fields + " with kubectl, or with ensure_kubernetes_patch."
		return unchanged(content,
			report.Choices("Set prune_on_adopt = true. At adoption, this removes what the previous deployer set and the configuration does not.", remove, agree),
			report.Choices("Add "+fields+" to remove.", agree), report.Choices(remove, agree))
	case isInvalid:
		return unchanged(content, "Fix the configuration.")
	case isUnsafe:
		return unchanged(content, unsafe.Advice)
	case report.Is[*object.ImmutableError](err):
		const keep, rename = "Use the value that is in the cluster.", "Give the object another name."
		return unchanged(content, report.Choices(keep, rename), "A patch never replaces its object, so take that field out of the patch.",
			"A field cannot be changed. "+report.Choices(keep, rename,
				`To delete the object and create it again, add a member block for it with if_immutable = "replace".`))
	case report.Is[*object.RestartError](err):
		const keep, allow = "Use the values that are in the cluster.", "Remove prevent_restart."
		single := report.Choices(keep, "List those fields in create_only.", allow)
		return unchanged(cty.GetAttrPath("prevent_restart"), single, single,
			"Pods would restart. "+report.Choices(keep, "List those fields in create_only, in a member block.", allow))
	case errors.Is(err, apply.ErrNothingToPatch):
		return at(content, report.Choices("Check the kind, namespace and name.", `To wait until the object exists, set if_absent = "wait".`))
	case isProtected && protected.Managed:
		return at(nil, "Nothing was deleted. "+report.Choices(
			"To delete the object, first destroy the resource that manages it.", "To keep the object, remove this block."))
	case isProtected:
		return at(nil, "Nothing was deleted. "+report.Choices(
			"If those objects are no longer needed, delete them first.", "To keep them, remove this block."))
	case errors.Is(err, bundle.ErrEmpty):
		return at(nil, "An empty bundle prunes every member. If that is what you want, set allow_empty = true.")
	case errors.Is(err, bundle.ErrUnknownKind):
		return at(nil, "Check the apiVersion and kind. If another resource installs the CRD, add it to depends_on.")
	case errors.Is(err, bundle.ErrHookExists):
		return at(nil, "Another object has the name of a hook. "+report.Choices(
			"Delete that object yourself.", `Add a member block for it with if_immutable = "replace".`))
	case report.Is[*apply.NotReadyError](err) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded):
		return at(nil, "Fix the problem and apply again. No apply succeeds until the object is ready, unless wait_for_rollout is false.")
	}
	return report.Advice{}
}
