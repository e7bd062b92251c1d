// Package object holds what every Kubernetes package needs: the name of an object,
// paths into its content, and the errors about that content.
package object

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Ref names an object. An empty Namespace means none or, for a kind that needs
// one, "default".
type Ref struct {
	APIVersion, Kind, Namespace, Name string
}

// RefOf returns the name of an object's content.
func RefOf(fields map[string]any) Ref {
	o := unstructured.Unstructured{Object: fields}
	return Ref{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Group returns the API group, which is empty for the core one.
func (r Ref) Group() string {
	version, _ := schema.ParseGroupVersion(r.APIVersion) // Validate reports a bad one.
	return version.Group
}

// Validate refuses a part that could not stand for itself in a URL. An empty
// Name passes.
func (r Ref) Validate() error {
	group, version := r.Group(), strings.TrimPrefix(r.APIVersion, r.Group()+"/")
	switch {
	case len(validation.IsDNS1123Label(version)) > 0, group == "v1",
		r.APIVersion != "v1" && len(validation.IsDNS1123Subdomain(group)) > 0: // The core group has one version.
		return fmt.Errorf("%q is not an API version such as v1 or apps/v1", r.APIVersion)
	case r.Kind == "":
		return errors.New("the kind is empty")
	case len(validation.IsDNS1123Label(strings.ToLower(r.Kind))) > 0:
		return fmt.Errorf("%q is not a kind such as ConfigMap", r.Kind)
	case r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0:
		return fmt.Errorf("%q is not a valid namespace: use at most 63 lower-case letters, digits and hyphens", r.Namespace)
	}
	if problems := content.IsPathSegmentName(r.Name); len(problems) > 0 {
		return fmt.Errorf("%q is not a valid name: it %s", r.Name, strings.Join(problems, " and "))
	}
	return nil
}

// String is the same for every API version of an object: "Deployment default/web".
func (r Ref) String() string {
	kind := r.Kind
	if group := r.Group(); strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") {
		kind += "." + group
	}
	if r.Namespace == "" {
		return kind + " " + r.Name
	}
	return kind + " " + r.Namespace + "/" + r.Name
}

// Key is the one name by which the provider knows an object: "group/kind/namespace/name".
// It has no version. The core group is "core", and an empty namespace is left out.
func (r Ref) Key() string {
	return path.Join(cmp.Or(r.Group(), "core"), r.Kind, r.Namespace, r.Name)
}

// RefOfKey reverses [Ref.Key]. A key has no version, so that is a guess.
func RefOfKey(key string) Ref {
	group, rest, _ := strings.Cut(key, "/")
	kind, rest, _ := strings.Cut(rest, "/")
	ref := Ref{APIVersion: strings.TrimPrefix(group+"/v1", "core/"), Kind: kind, Name: rest}
	if namespace, name, ok := strings.Cut(rest, "/"); ok {
		ref.Namespace, ref.Name = namespace, name
	}
	return ref
}

// ID is what users see and import: "apiVersion/kind/namespace/name", without an empty namespace.
func (r Ref) ID() string {
	if r.Namespace == "" {
		return r.APIVersion + "/" + r.Kind + "/" + r.Name
	}
	return r.APIVersion + "/" + r.Kind + "/" + r.Namespace + "/" + r.Name
}

// Scoped returns the name with a namespace exactly if its kind has one.
func (r Ref) Scoped(namespaced bool) Ref {
	r.Namespace = cmp.Or(r.Namespace, "default")
	if !namespaced {
		r.Namespace = ""
	}
	return r
}

// GroupKind names the object's kind in all its versions.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group(), Kind: r.Kind} }

// Stub returns content that has nothing but the name.
func (r Ref) Stub() map[string]any {
	return InNamespace(map[string]any{"apiVersion": r.APIVersion, "kind": r.Kind, "metadata": map[string]any{"name": r.Name}}, r.Namespace)
}

// Is reports whether the object is of the kind, in the group.
func (r Ref) Is(group, kind string) bool { return r.Kind == kind && r.Group() == group }

// IsDeployment reports whether the object is a Deployment.
func (r Ref) IsDeployment() bool { return r.Is("apps", "Deployment") }

// IsJob reports whether the object is a Job.
func (r Ref) IsJob() bool { return r.Is("batch", "Job") }

// IsNamespace reports whether the object is a Namespace.
func (r Ref) IsNamespace() bool { return r.Is("", "Namespace") }

// IsCRD reports whether the object is a CustomResourceDefinition.
func (r Ref) IsCRD() bool { return r.Is("apiextensions.k8s.io", "CustomResourceDefinition") }

// IsSecret reports whether the object is a Secret.
func (r Ref) IsSecret() bool { return r.Is("", "Secret") }

// builtInGroups are the API server's own groups whose names have a dot.
var builtInGroups = sets.New("admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io",
	"certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io", "flowcontrol.apiserver.k8s.io",
	"networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io")

// IsCustom reports whether the kind is an extension's, whose schema may change at any time.
func (r Ref) IsCustom() bool {
	return strings.Contains(r.Group(), ".") && !builtInGroups.Has(r.Group())
}

// IsWorkload reports whether a change to spec.template replaces running pods.
func (r Ref) IsWorkload() bool {
	return r.IsDeployment() || r.Is("apps", "StatefulSet") || r.Is("apps", "DaemonSet")
}
