package kubernetes

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// This file decides which nodes of a live object a write removes. There are three
// reasons: it is no longer declared, a declared choice excludes it, or it is
// pruned at adoption.

var (
	// freeMaps have the user's own keys, each of which stands alone.
	freeMaps = setOf("labels", "annotations", "data", "stringData", "binaryData", "nodeSelector", "matchLabels",
		"limits", "requests", "volumeAttributes", "options")
	handlers     = setOf("livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop")
	handlerKinds = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}
	// wholes are invalid in part, so they go whole, with whatever others added.
	wholes = setOf("strategy", "updateStrategy", "seccompProfile", "appArmorProfile", "valueFrom")
)

// undeclared returns what was declared and no longer is.
func undeclared(prior, sent, live *node) []*node {
	if prior == nil || live == nil {
		return nil
	}
	if sent == nil {
		if indispensable(live) {
			return nil
		}
		whole := live.form == leaf || live.item || handlers[live.name] || wholes[live.name] ||
			slices.Contains(alternativesIn(live.parent), live.name)
		if (whole || !hasMore(live, prior)) && !live.contains(indispensable) {
			return []*node{live}
		}
	}
	var doomed []*node
	for _, kid := range prior.kids {
		doomed = append(doomed, undeclared(kid, sent.get(kid.name), live.get(kid.name))...)
	}
	return doomed
}

// hasMore reports whether live has a field that prior does not.
func hasMore(live, prior *node) bool {
	return slices.ContainsFunc(live.kids, func(kid *node) bool {
		return prior.get(kid.name) == nil || hasMore(kid, prior.get(kid.name))
	})
}

// indispensable reports whether a node stays when a declaration stops mentioning
// it. Replicas then belong to an autoscaler. The rest cannot be absent, so the
// declaration has merely become partial.
func indispensable(n *node) bool {
	switch path := n.path(); {
	case path == "spec.replicas", path == "spec.template.spec.containers", path == "metadata.namespace",
		path == "metadata.name", path == "metadata.generateName":
		return true
	case path == "spec.selector":
		return n.parent.get("template") != nil
	case n.parent.field() == "labels" && strings.HasPrefix(path, "spec.template.metadata."):
		spec := n.parent.parent.parent.parent
		return spec.get("selector", "matchLabels", n.name) != nil
	}
	return false
}

// alternativesIn returns the fields of which the node may have only one.
func alternativesIn(n *node) []string {
	if n == nil {
		return nil
	}
	switch {
	case n.item && n.field() == "env":
		return []string{"value", "valueFrom"}
	case n.item && n.field() == "volumeMounts":
		return []string{"subPath", "subPathExpr"}
	case n.item && n.field() == "resourceClaims":
		return []string{"resourceClaimName", "resourceClaimTemplateName"}
	case handlers[n.name]:
		return handlerKinds
	case n.name == "valueFrom", n.item && n.field() == "volumes":
		var sources []string
		for _, kid := range n.kids {
			if kid.name != "name" {
				sources = append(sources, kid.name)
			}
		}
		return sources
	}
	return nil
}

// displaced returns the live nodes that a declared choice excludes.
func displaced(sent, live *node) []*node {
	if sent == nil || live == nil {
		return nil
	}
	var doomed []*node
	for _, kid := range live.kids {
		if sent.get(kid.name) == nil && excludes(sent, kid) {
			doomed = append(doomed, kid)
		}
	}
	for _, kid := range sent.kids {
		doomed = append(doomed, displaced(kid, live.get(kid.name))...)
	}
	return doomed
}

// excludes reports whether a declared node rules out a leftover in the live one.
func excludes(declared, leftover *node) bool {
	if leftover.item && declared.get(strings.TrimRight(leftover.name, duplicateMark)) != nil {
		return true // An apply folds the repeats of an item that it names.
	}
	if slices.Contains(alternativesIn(leftover.parent), leftover.name) {
		return slices.ContainsFunc(alternativesIn(declared), func(name string) bool {
			choice := declared.get(name)
			return choice != nil && (choice.value != "" || name == "value")
		})
	}
	kind := declared.get("type").scalar()
	switch {
	case declared.name == "ports" && leftover.item:
		name := leftover.get("name").scalar()
		return name != nil && slices.ContainsFunc(declared.kids, func(port *node) bool { return port.get("name").scalar() == name })
	case leftover.name == "rollingUpdate":
		return !object.IsZero(kind) && kind != "RollingUpdate"
	case leftover.name == "type" && declared.get("rollingUpdate") != nil:
		return leftover.value != "RollingUpdate"
	case leftover.name == "localhostProfile":
		return !object.IsZero(kind) && kind != "Localhost"
	case leftover.name == "serviceAccount":
		return declared.get("serviceAccountName").scalar() == ""
	}
	return false
}

// withAliases adds the deprecated serviceAccount, from which the server would
// restore a removed serviceAccountName.
func withAliases(doomed []*node) []*node {
	for _, n := range doomed {
		if alias := n.parent.get("serviceAccount"); n.name == "serviceAccountName" && alias != nil {
			doomed = append(doomed, alias)
		}
	}
	return doomed
}

// deployerNames start the field manager names of tools that deploy, as against
// those that inject, scale or restart.
var deployerNames = []string{
	"kubectl", "helm", "argocd", "kustomize-controller", "HashiCorp", "Terraform", "terraform-provider-",
	"pulumi", "before-first-apply",
}

// deployers returns a test for the managers that deployed the object: those known
// by name, and whoever set its selector.
func (o ownership) deployers(live *node) func(metav1.ManagedFieldsEntry) bool {
	return func(e metav1.ManagedFieldsEntry) bool {
		if e.Subresource != "" || e.Manager == "kubectl-rollout" {
			return false
		}
		sameName := func(other metav1.ManagedFieldsEntry) bool { return other.Manager == e.Manager }
		return slices.ContainsFunc(deployerNames, func(name string) bool { return strings.HasPrefix(e.Manager, name) }) ||
			live.get("spec", "selector").contains(func(n *node) bool { return o.owns(n, sameName) })
	}
}

// pruned returns what a previous deployer set and the declaration does not.
func (o ownership) pruned(sent, live *node) []*node {
	isDeployer := o.deployers(live)
	deployed := func(n *node) bool { return o.owns(n, isDeployer) || len(o) == 0 }
	spared := func(n *node) bool {
		return indispensable(n) || n.name == adopt.ClaimLabel ||
			o.owns(n, func(e metav1.ManagedFieldsEntry) bool { return !isDeployer(e) }) && len(n.kids) == 0
	}
	var doomed []*node
	declarable(live, func(n *node) bool {
		switch {
		case sent.counterpart(n) != nil:
			return true
		case indispensable(n):
			return false
		case n.item && deployed(n), n.contains(deployed) && !n.contains(spared):
			doomed = append(doomed, n)
			return false
		}
		return !n.item
	})
	return doomed
}

// declarable walks the parts of an object that a user writes.
func declarable(root *node, visit func(*node) bool) {
	for _, top := range root.kids {
		switch top.name {
		case "apiVersion", "kind", "status":
		case "metadata":
			top.get("labels").walk(visit)
			top.get("annotations").walk(visit)
		default:
			top.walk(visit)
		}
	}
}
