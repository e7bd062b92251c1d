package merge

import (
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// deployerNames start the field manager names of tools that deploy, as opposed to
// those that inject, scale or restart.
var deployerNames = []string{
	"kubectl", "helm", "argocd", "kustomize-controller", "HashiCorp", "Terraform", "terraform-provider-",
	"pulumi", "before-first-apply",
}

// isDeployer knows a deployer by its name, or because it set the selector.
func (e merger) isDeployer(m *tree.Manager) bool {
	if marks, _ := object.MarksOfManager(m.Name); marks.Patch != "" || m.Subresource != "" || m.Name == "kubectl-rollout" {
		return false
	}
	sameName := func(other *tree.Manager) bool { return other.Name == m.Name }
	return slices.ContainsFunc(deployerNames, func(name string) bool { return strings.HasPrefix(m.Name, name) }) ||
		e.Live.Root.Get("spec", "selector").Contains(func(n *tree.Node) bool { return n.OwnedBy(sameName) })
}

// prune removes what a previous deployer set and the declaration does not.
func (e merger) prune() {
	deployed := func(n *tree.Node) bool { return n.OwnedBy(e.isDeployer) || len(e.Live.Managers) == 0 }
	stays := func(n *tree.Node) bool {
		return isRequired(n) || n.IsKey() || n.IsBookkeeping() && object.IsMark(n.Name) || e.declared.leftAlone.has(n)
	}
	spared := func(n *tree.Node) bool {
		return stays(n) || len(n.Children) == 0 && n.OwnedBy(func(m *tree.Manager) bool { return !e.isDeployer(m) })
	}
	metadata := e.Merged.Get("metadata")
	e.Merged.Walk(func(n *tree.Node) bool {
		switch {
		case n.Parent == metadata && n.Name != "labels" && n.Name != "annotations":
			return false
		case e.declared.root.Counterpart(n) != nil:
			return true
		case stays(n):
			return false
		case n.Item && deployed(n), n.Contains(deployed) && !n.Contains(spared):
			e.remove(n)
			return false
		}
		return !n.Item
	})
}
