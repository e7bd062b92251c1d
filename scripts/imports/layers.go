package main

import (
	"slices"
	"strings"
)

const (
	kubernetes       = module + "/backends/kubernetes"
	applyInternal    = kubernetes + "/apply/internal"
	providerInternal = module + "/provider/internal"
	helm             = "helm.sh/helm/v4"
)

// heavyHelm lists the packages of Helm that would bring kubectl, a WebAssembly runtime or
// SQL drivers into the binary.
var heavyHelm = []string{"action", "kube", "repo", "getter", "downloader", "storage"}

// In each list, a package may depend only on those before it.
var (
	kubernetesLayers = []string{"object", "kinds", "secret", "text", "embedded", "kustomize", "readiness", "api", "chart", "apply", "bundle", "release"}
	applyLayers      = []string{"tree", "cascade", "export", "undo", "merge", "refusal"}
	providerLayers   = []string{"attr", "report", "verbatim", "lifecycle", "protocol"}
)

// brokenLayer names the rule within a backend or the provider that forbids from
// to depend on to, if there is one.
func brokenLayer(from, to string) string {
	switch {
	case before(kubernetesLayers, folderIn(kubernetes, from), folderIn(kubernetes, to)):
		return "imports run one way: " + strings.Join(kubernetesLayers, " <- ")
	case before(applyLayers, folderIn(applyInternal, from), folderIn(applyInternal, to)):
		return "imports run one way: " + strings.Join(applyLayers, " <- ")
	case under(from, applyInternal) && from != applyInternal+"/refusal" && to == kubernetes+"/api": // That one reads its errors.
		return "logic that needs no cluster does not use api"
	}
	owner, used := folderIn(providerInternal, from), folderIn(providerInternal, to)
	shared, api := slices.Contains(providerLayers, owner), backend(to)
	if slices.Contains([]string{"adopt", "wait", "internal"}, api) {
		api = ""
	}
	if used != "" && !slices.Contains(providerLayers, used) {
		api = used
	}
	switch {
	case owner == "" || owner == used:
	case before(providerLayers, owner, used):
		return "imports run one way: " + strings.Join(providerLayers, " <- ")
	case shared && api != "":
		return "the provider's shared packages name no backend"
	case api != "" && api != owner:
		return "a backend's resources do not use another backend"
	case used == "protocol":
		return "resources do not use protocol"
	}
	return ""
}

// brokenImport names the rule that forbids from to import to itself, though it may
// depend on it through others.
func brokenImport(from, to string) string {
	speaksHTTP := to == "net/http" || slices.ContainsFunc([]string{"rest", "transport", "dynamic", "discovery"},
		func(name string) bool { return under(to, "k8s.io/client-go/"+name) })
	mayUseWire := slices.Contains([]string{"protocol", "verbatim", "kubernetes/deployment/spec"}, strings.TrimPrefix(from, providerInternal+"/"))
	// chart/fetch downloads from repositories, and never talks to a cluster.
	mayUseHTTP := folderIn(kubernetes, from) == "api" || equipment(from) || from == kubernetes+"/chart/fetch" && to == "net/http"
	// Helm's engine brings the typed clientset into the binary. Our own code still has one client, in api.
	typed := to == "k8s.io/client-go/kubernetes" || under(to, "k8s.io/client-go/kubernetes/typed")
	switch {
	case backend(from) == "kubernetes" && speaksHTTP && !mayUseHTTP:
		return "only api speaks HTTP to Kubernetes"
	case typed && !equipment(from):
		return "the provider does not use the typed clientset"
	case under(to, helm) && folderIn(kubernetes, from) != "chart":
		return "only chart uses Helm"
	case under(from, providerInternal) && under(to, "github.com/hashicorp/terraform-plugin-go/tfprotov5") && !mayUseWire:
		return "only protocol, verbatim and spec use the wire protocol"
	}
	return ""
}

// before reports whether both are listed, and a comes first.
func before(layers []string, a, b string) bool {
	at := slices.Index(layers, a)
	return at >= 0 && at < slices.Index(layers, b)
}
