// Package cascade keeps a delete from taking other objects with it. Kubernetes
// deletes the contents of a Namespace, the objects of a CRD, and whatever an object
// owns. This package finds those of them that must stay.
package cascade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Cluster is how the package reads. Lists leave out what the credentials may not
// list, and need to give only metadata.
type Cluster interface {
	// Get returns wait.ErrNotFound only if the kind is served and the object is absent.
	Get(ctx context.Context, ref object.Ref) (*unstructured.Unstructured, error)
	// List returns the objects of the kind and version that ref names, in all namespaces.
	List(ctx context.Context, of object.Ref) ([]unstructured.Unstructured, error)
	// Search returns the objects of every kind, in one namespace or in the whole
	// cluster. With an error, it returns those that it did find.
	Search(ctx context.Context, namespace, selector string) ([]unstructured.Unstructured, error)
}

// Blocker is an object that a delete would take with it, and must not.
type Blocker struct {
	Ref object.Ref
	Why string // Empty for the object of a CRD, which needs no more reason.
	// Claimed says that a resource manages it, so this run may yet delete it.
	Claimed bool

	uid      string
	goesWith []string // The keys of the objects whose delete removes it.
}

func (b Blocker) String() string {
	if b.Why == "" {
		return b.Ref.String()
	}
	return fmt.Sprintf("%s (%s)", b.Ref, b.Why)
}

// Verdict is what a delete would do to other objects. With nothing in it, the delete is safe.
type Verdict struct {
	Blockers []Blocker
	// Going would be blockers, but are already being deleted. The delete must wait for
	// them: it could remove the controller that their finalizers need.
	Going []Blocker

	historyLength int // Of the run, when the check began.
}

// String says why the delete is not safe.
func (v Verdict) String() string {
	return "Kubernetes would also delete these objects:" + Lines(v.Blockers)
}

// Lines lists blockers for a message, each on an indented line.
func Lines(blockers []Blocker) string {
	const most = 10
	var text strings.Builder
	for _, b := range blockers[:min(most, len(blockers))] {
		text.WriteString("\n  " + b.String())
	}
	if len(blockers) > most {
		fmt.Fprintf(&text, "\n  and %d more", len(blockers)-most)
	}
	return text.String()
}

// Check says what deleting an object would take with it.
func (r *Run) Check(ctx context.Context, o *unstructured.Unstructured) (Verdict, error) {
	v := Verdict{historyLength: r.historyLength()}
	owners := r.newOwners(o)
	contents, err := r.contentsOf(ctx, o)
	owners.learn(contents)
	dependents, dependentsErr := r.dependentsOf(ctx, o)

	seen := map[string]bool{}
	for i, item := range slices.Concat(contents, dependents) {
		inside := i < len(contents)
		b, protected := r.judge(ctx, owners, &item, inside && isNamespace(o))
		if seen[b.uid] || !protected && (!inside || !isCRD(o)) {
			continue
		}
		seen[b.uid] = true
		b.goesWith = append(b.goesWith, owners.above(ctx, &item)...)
		switch {
		case !owners.isGoing(ctx, &item):
			v.Blockers = append(v.Blockers, b)
		case inside:
			v.Going = append(v.Going, b)
		}
	}
	slices.SortFunc(v.Blockers, func(a, b Blocker) int { return cmp.Compare(a.Ref.Key(), b.Ref.Key()) })
	if len(v.Blockers) > 0 { // What could not be read cannot change the answer.
		return v, nil
	}
	return v, cmp.Or(err, dependentsErr)
}

func isNamespace(o *unstructured.Unstructured) bool {
	return object.RefOf(o.Object).Is("", "Namespace")
}

func isCRD(o *unstructured.Unstructured) bool {
	return object.RefOf(o.Object).Is("apiextensions.k8s.io", "CustomResourceDefinition")
}

// HasContents reports whether the object is a Namespace or a CRD.
func HasContents(ref object.Ref) bool {
	return ref.Is("", "Namespace") || ref.Is("apiextensions.k8s.io", "CustomResourceDefinition")
}

func (r *Run) contentsOf(ctx context.Context, o *unstructured.Unstructured) ([]unstructured.Unstructured, error) {
	switch {
	case isNamespace(o):
		return r.cluster.Search(ctx, o.GetName(), "")
	case !isCRD(o) || !isEstablished(o): // Then it has never had an object.
		return nil, nil
	}
	version := ""
	for _, v := range object.MapsIn(object.Get(o.Object, "spec", "versions")) {
		// The stored version needs no conversion webhook, which may be gone by now.
		if v["served"] == true && (version == "" || v["storage"] == true) {
			version = object.String(v, "name")
		}
	}
	if version == "" {
		return nil, ErrNoServedVersion
	}
	kind := definedKind(o)
	return r.cluster.List(ctx, object.Ref{APIVersion: kind.Group + "/" + version, Kind: kind.Kind})
}

// ErrNoServedVersion says that a CRD may have objects, which nobody can list.
var ErrNoServedVersion = errors.New("it serves no version, so its objects cannot be listed")

func isEstablished(crd *unstructured.Unstructured) bool {
	return slices.ContainsFunc(object.MapsIn(object.Get(crd.Object, "status", "conditions")), func(c map[string]any) bool {
		return c["type"] == "Established" && c["status"] == "True"
	})
}

func definedKind(crd *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{
		Group: object.String(crd.Object, "spec", "group"),
		Kind:  cmp.Or(object.String(crd.Object, "status", "acceptedNames", "kind"), object.String(crd.Object, "spec", "names", "kind")),
	}
}

// judge says whether an object is protected, and why. More is protected from the
// delete of its Namespace than from that of its owner.
func (r *Run) judge(ctx context.Context, owners *owners, o *unstructured.Unstructured, fromNamespace bool) (b Blocker, protected bool) {
	ref, kind := object.RefOf(o.Object), o.GroupVersionKind().GroupKind()
	b = Blocker{Ref: ref, uid: string(o.GetUID()), goesWith: []string{string(o.GetUID()), namespaceKey(ref.Namespace), kindKey(kind)}}
	switch {
	case fromNamespace && belongsToNamespace(o):
	case owners.hasOwnClaim(ctx, o):
		b.Why, b.Claimed = "Terraform manages it", true
		if owner := o.GetLabels()[adopt.OwnerLabel]; owner != "" {
			b.Why = fmt.Sprintf("Terraform manages it, for the owner %q", owner)
		}
	case r.wasReleased(o):
		b.Why = "this run left it in place"
	case !fromNamespace:
	case ref.Is("", "PersistentVolumeClaim"):
		b.Why = "it holds data"
	case strings.EqualFold(strings.TrimSpace(o.GetAnnotations()["helm.sh/resource-policy"]), "keep"):
		b.Why = `it has the annotation helm.sh/resource-policy: keep`
	case r.keptKind(kind):
		b.Why = "this run kept its CustomResourceDefinition"
	}
	return b, b.Why != ""
}

// belongsToNamespace is true of what exists only because its Namespace does.
func belongsToNamespace(o *unstructured.Unstructured) bool {
	ref := object.RefOf(o.Object)
	return ref.Is("", "ServiceAccount") && ref.Name == "default" || ref.Is("", "ConfigMap") && ref.Name == "kube-root-ca.crt" || IsInventory(o)
}

// IsInventory reports whether the object is a bundle's list of members.
func IsInventory(o *unstructured.Unstructured) bool {
	_, labelled := o.GetLabels()[object.InventoryLabel]
	return labelled
}
