package cascade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

func hasContents(ref object.Ref) bool   { return ref.IsNamespace() || ref.IsCRD() }
func isVolumeClaim(ref object.Ref) bool { return ref.Is("", "PersistentVolumeClaim") }
func isEvent(ref object.Ref) bool       { return ref.Is("", "Event") || ref.Is("events.k8s.io", "Event") }
func isEndpoints(ref object.Ref) bool {
	return ref.Is("", "Endpoints") || ref.Is("discovery.k8s.io", "EndpointSlice")
}

// isByProductKind is true of the kinds that controllers leave behind as they work.
func isByProductKind(ref object.Ref) bool {
	return isEvent(ref) || isEndpoints(ref) || ref.Is("coordination.k8s.io", "Lease")
}

// comesWithNamespace is true of what every Namespace has.
func comesWithNamespace(ref object.Ref) bool {
	return ref.Is("", "ServiceAccount") && ref.Name == "default" || ref.Is("", "ConfigMap") && ref.Name == "kube-root-ca.crt"
}

// IsInventory reports whether the object is a bundle's list of members.
func IsInventory(o *unstructured.Unstructured) bool {
	_, labelled := o.GetLabels()[object.InventoryLabel]
	return labelled
}

// isRetiredHelmRecord is true of the records of a release that a bundle took over.
func isRetiredHelmRecord(o *unstructured.Unstructured) bool {
	return strings.HasPrefix(o.GetName(), "sh.helm.release.") && o.GetLabels()["owner"] == "terraform-provider-ensure"
}

// addContents judges what is in a Namespace, or the objects of a CRD.
func (c *check) addContents(ctx context.Context, container *unstructured.Unstructured) error {
	var contents []unstructured.Unstructured
	var err error
	ref := object.RefOf(container.Object)
	switch {
	case ref.IsNamespace():
		contents, err = c.listNamespace(ctx, ref.Name)
	case ref.IsCRD():
		contents, err = c.listDefined(ctx, container)
	}
	c.owners.learn(contents...)
	for _, o := range contents {
		if c.planned[o.GetUID()] || ref.IsNamespace() && c.isByProduct(ctx, &o) {
			continue
		}
		b := c.blocker(ctx, &o)
		b.managed = b.managed || c.owners.anyAbove(ctx, &o, func(claim string) bool { return claim != "" })
		if o.GetDeletionTimestamp() != nil || c.owners.allDeleted(ctx, &o, false) {
			c.verdict.Terminating = append(c.verdict.Terminating, b)
		} else {
			c.verdict.Blockers = append(c.verdict.Blockers, b)
		}
	}
	return err
}

// isByProduct reports whether an object may go with its Namespace.
func (c *check) isByProduct(ctx context.Context, o *unstructured.Unstructured) bool {
	ref := object.RefOf(o.Object)
	switch {
	case comesWithNamespace(ref), IsInventory(o), isRetiredHelmRecord(o):
		return true
	case isVolumeClaim(ref), c.owners.hasOwnClaim(ctx, o):
		return false
	}
	return isByProductKind(ref) || c.owners.allDeleted(ctx, o, false)
}

func (c *check) blocker(ctx context.Context, o *unstructured.Unstructured) Blocker {
	_, released := c.planned[o.GetUID()]
	b := Blocker{Ref: object.RefOf(o.Object), uid: o.GetUID(), managed: !released && c.owners.hasOwnClaim(ctx, o)}
	b.goesWith = []string{string(b.uid), namespaceKey(b.Ref.Namespace), kindKey(b.Ref)}
	for _, uid := range c.owners.above(ctx, o) {
		b.goesWith = append(b.goesWith, string(uid))
	}
	switch owner := o.GetLabels()[adopt.OwnerLabel]; {
	case b.managed && owner != "":
		b.Why = fmt.Sprintf("Terraform manages it, for the owner %q", owner)
	case b.managed:
		b.Why = "Terraform manages it"
	case isVolumeClaim(b.Ref):
		b.Why = "it holds data"
	}
	return b
}

// listNamespace returns what it found, also with an error.
func (c *check) listNamespace(ctx context.Context, name string) (contents []unstructured.Unstructured, err error) {
	kinds, err := c.guard.cluster.Kinds(ctx)
	if apierrors.IsForbidden(err) {
		c.verdict.Unknown, err = append(c.verdict.Unknown, "it needs permission to ask which kinds the cluster has"), nil
	}
	kinds = slices.DeleteFunc(kinds, func(k Kind) bool { return !k.Namespaced || isEvent(k.ref()) })
	found := listEach(ctx, c.guard.cluster, kinds, name, "")
	for _, k := range found.forbidden {
		if !isByProductKind(k.ref()) {
			c.verdict.Unknown = append(c.verdict.Unknown, mayNot("list", k.Resource, k.ref().Group(), name))
		}
	}
	return found.objects, cmp.Or(err, found.err)
}

func (c *check) listDefined(ctx context.Context, crd *unstructured.Unstructured) ([]unstructured.Unstructured, error) {
	kind, served := definedKind(crd)
	switch {
	case !isEstablished(crd): // Then it has never had an object.
		return nil, nil
	case !served:
		c.verdict.Unknown = append(c.verdict.Unknown, "the CustomResourceDefinition serves no version, so its objects cannot be listed")
		return nil, nil
	}
	objects, err := c.guard.cluster.List(ctx, kind, "", "")
	switch {
	case apierrors.IsForbidden(err):
		c.verdict.Unknown = append(c.verdict.Unknown, mayNot("list", kind.Resource, kind.ref().Group(), ""))
		return nil, nil
	case apierrors.IsNotFound(err): // The server lags behind the CRD.
		return nil, wait.Transient(err, 0)
	}
	return objects, err
}

func isEstablished(crd *unstructured.Unstructured) bool {
	return slices.ContainsFunc(object.MapsIn(object.Get(crd.Object, "status", "conditions")), func(c map[string]any) bool {
		return c["type"] == "Established" && c["status"] == "True"
	})
}

// definedKind prefers the stored version. That needs no conversion webhook, which may be gone by now.
func definedKind(crd *unstructured.Unstructured) (kind Kind, served bool) {
	version := ""
	for _, v := range object.MapsIn(object.Get(crd.Object, "spec", "versions")) {
		if v["served"] == true && (version == "" || v["storage"] == true) {
			version = object.String(v, "name")
		}
	}
	return Kind{
		APIVersion: object.String(crd.Object, "spec", "group") + "/" + version,
		Name:       object.String(crd.Object, "status", "acceptedNames", "kind"),
		Resource:   object.String(crd.Object, "spec", "names", "plural"),
	}, version != ""
}
