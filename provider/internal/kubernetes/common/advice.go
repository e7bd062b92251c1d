package common

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/report"
)

func (f Resource) advise(err error) report.Advice {
	content := cty.GetAttrPath(f.Attribute)
	unchanged := func(text string, path cty.Path) report.Advice {
		return report.Advice{Text: "Nothing was changed. " + text, Path: path}
	}
	if invalid, ok := errors.AsType[*object.InvalidError](err); ok {
		switch {
		case invalid.Partial:
			return report.Advice{Path: content, Text: report.Choices(
				"Add the missing fields.", "If the object should exist, check its name and namespace.")}
		case len(invalid.Leftovers) > 0 && f.patches:
			return unchanged(report.Choices(
				"Add "+strings.Join(invalid.Leftovers, " and ")+" to remove.", "Change the manifest so that it agrees with the object."), content)
		case len(invalid.Leftovers) > 0:
			return unchanged(report.Choices(
				"Set prune_on_adopt = true. At adoption, this removes what the previous deployer set and the configuration does not.",
				"Remove "+strings.Join(invalid.Leftovers, " and ")+" with kubectl, or with ensure_kubernetes_patch.",
				"Change the configuration so that it agrees with the object."), content)
		}
		return unchanged("Fix the configuration.", content)
	}
	if errors.Is(err, apply.ErrNothingToPatch) {
		return report.Advice{Path: content, Text: report.Choices(
			"Check the kind, namespace and name.", `To wait until the object exists, set if_absent = "wait".`)}
	}
	if unsafe, ok := errors.AsType[*object.UnsafeError](err); ok {
		return unchanged(unsafe.Advice, content)
	}
	if _, ok := errors.AsType[*object.ImmutableError](err); ok {
		if f.patches {
			return unchanged("A patch never replaces its object, so take that field out of the patch.", content)
		}
		return unchanged(report.Choices("Use the value that is in the cluster.", "Give the object another name."), content)
	}
	if _, ok := errors.AsType[*object.RestartError](err); ok {
		return unchanged(report.Choices(
			"Use the values that are in the cluster.", "List those fields in create_only.", "Remove prevent_restart.",
		), cty.GetAttrPath("prevent_restart"))
	}
	if _, ok := errors.AsType[*apply.NotReadyError](err); ok && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		return report.Advice{Text: "Fix the problem and apply again. No apply succeeds until the object is ready, " +
			"unless wait_for_rollout is false."}
	}
	return report.Advice{}
}
