package apply

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Managers names the tools and controllers that say that they manage the object.
func (l Live) Managers() []string {
	labels, annotations := l.Object.GetLabels(), l.Object.GetAnnotations()
	var found []string
	note := func(present bool, tool, what, name string) {
		if name != "" {
			found = append(found, fmt.Sprintf("%s (%s %q)", tool, what, name))
		} else if present {
			found = append(found, tool)
		}
	}
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	if application == "" {
		application = labels["argocd.argoproj.io/instance"]
	}
	// The members of our own releases have Helm's label too, and may have its field manager.
	note(labels[adopt.ClaimLabel] == "" && (labels["app.kubernetes.io/managed-by"] == "Helm" || l.writtenBy("helm")), "Helm", "release", l.HelmRelease())
	note(l.writtenBy("argocd-controller") || l.writtenBy("argocd-application-controller"), "Argo CD", "application", application)
	note(l.writtenBy("kustomize-controller"), "Flux", "Kustomization", labels["kustomize.toolkit.fluxcd.io/name"])
	note(l.writtenBy("helm-controller"), "Flux", "HelmRelease", labels["helm.toolkit.fluxcd.io/name"])
	if controller := metav1.GetControllerOf(l.Object); controller != nil {
		note(true, "a controller", controller.Kind, controller.Name)
	}
	return found
}

// HelmRelease returns the name of the Helm release that says that it has the object, or "".
func (l Live) HelmRelease() string { return l.Object.GetAnnotations()["meta.helm.sh/release-name"] }

// Writer is a kind of Terraform resource, of another provider, that wrote an object.
type Writer int

// The values of [Writer].
const (
	NoWriter       Writer = iota
	TypedWriter           // One of hashicorp/kubernetes's typed resources.
	ManifestWriter        // kubernetes_manifest.
	KubectlWriter         // kubectl_manifest.
)

// TerraformWriter tells, by its field managers, whether another Terraform
// provider has written the object.
func (l Live) TerraformWriter() Writer {
	_, clientSide := l.Object.GetAnnotations()["kubectl.kubernetes.io/last-applied-configuration"]
	switch {
	case l.writtenBy("Terraform"):
		return ManifestWriter
	case l.writtenBy("terraform-provider-kubectl"), l.writtenBy("HashiCorp") && clientSide && !l.writtenBy("kubectl-client-side-apply"):
		return KubectlWriter
	case l.writtenBy("HashiCorp"), l.writtenBy("terraform-provider-kubernetes"):
		return TypedWriter
	}
	return NoWriter
}

// writtenBy allows for the version that follows a provider's name in its binary's.
func (l Live) writtenBy(manager string) bool {
	return slices.ContainsFunc(object.MapsIn(object.Get(l.Object.Object, "metadata", "managedFields")), func(entry map[string]any) bool {
		name, _ := entry["manager"].(string)
		return name == manager || strings.HasPrefix(name, manager+"_")
	})
}
