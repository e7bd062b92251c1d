package cascade

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

var (
	errDown      = apierrors.NewServiceUnavailable("down")
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
)

// served has the kinds under the short names that the tests use.
var served = map[string]Kind{
	"PVC": dataKinds[0], "Namespace": dataKinds[1], "CRD": dataKinds[2],
	"Tenant": {APIVersion: "example.com/v1", Name: "Tenant", Resource: "tenants"},
}

func init() {
	for apiVersion, names := range map[string]string{
		"v1": "ConfigMap Secret Service ServiceAccount Pod Event Endpoints", "apps/v1": "Deployment ReplicaSet StatefulSet",
		"example.com/v1": "Widget", "discovery.k8s.io/v1": "EndpointSlice", "coordination.k8s.io/v1": "Lease",
	} {
		for name := range strings.FieldsSeq(names) {
			served[name] = Kind{APIVersion: apiVersion, Name: name, Resource: strings.ToLower(name) + "s", Namespaced: true}
		}
	}
}

// cluster holds objects by name, which is also their UID.
type cluster struct {
	objects map[string]*unstructured.Unstructured
	// fails has the answer to requests such as "get secrets", "list secrets", "list
	// secrets everywhere" and "discovery".
	fails    map[string]error
	requests atomic.Int64
}

// newCluster has the Namespace ns and the CRD of Widgets, crd. Between semicolons, the
// text has more objects, in ns: a kind, a name, and words that say what it is like.
func newCluster(text string) *cluster {
	c := &cluster{objects: map[string]*unstructured.Unstructured{}, fails: map[string]error{}}
	c.add("Namespace ns claimed; CRD crd claimed")
	c.add(text)
	return c
}

func (c *cluster) add(text string) {
	var added [][]string
	for line := range strings.SplitSeq(text, ";") {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		k := served[words[0]]
		o := &unstructured.Unstructured{Object: map[string]any{"apiVersion": k.APIVersion, "kind": k.Name}}
		o.SetName(words[1])
		o.SetUID(types.UID(words[1]))
		if k.Namespaced {
			o.SetNamespace("ns")
		}
		if words[0] == "CRD" {
			o.Object["spec"] = map[string]any{"group": "example.com", "names": map[string]any{"plural": "widgets"},
				"versions": []any{map[string]any{"name": "v1", "served": true}}}
			o.Object["status"] = map[string]any{"acceptedNames": map[string]any{"kind": "Widget"},
				"conditions": []any{map[string]any{"type": "Established", "status": "True"}}}
		}
		c.objects[words[1]], added = o, append(added, words)
	}
	for _, words := range added {
		for _, word := range words[2:] {
			c.describe(c.objects[words[1]], word)
		}
	}
}

func (c *cluster) describe(o *unstructured.Unstructured, word string) {
	switch key, value, _ := strings.Cut(word, "="); key {
	case "claimed":
		o.SetLabels(map[string]string{adopt.ClaimLabel: o.GetName()})
		o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: object.Marks{}.Manager()}})
	case "label": // Someone else wrote a claim on it.
		o.SetLabels(map[string]string{adopt.ClaimLabel: value})
	case "inventory":
		o.SetLabels(map[string]string{object.InventoryLabel: ""})
	case "helm":
		o.SetLabels(map[string]string{"owner": value})
	case "deleting":
		o.SetDeletionTimestamp(new(metav1.Now()))
	case "finalizer":
		o.SetFinalizers([]string{value})
	case "in":
		o.SetNamespace(value)
	case "whenDeleted":
		o.Object["spec"] = map[string]any{"persistentVolumeClaimRetentionPolicy": map[string]any{key: value}}
	case "unserved":
		unstructured.RemoveNestedField(o.Object, "spec", "versions")
	case "new":
		delete(o.Object, "status")
	case "owner":
		ref := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: value, UID: types.UID(value), Controller: new(true)}
		if owner := c.objects[value]; owner != nil {
			ref.APIVersion, ref.Kind = owner.GetAPIVersion(), owner.GetKind()
		} else if value == "unserved" {
			ref.Kind = "Gadget"
		}
		o.SetOwnerReferences(append(o.GetOwnerReferences(), ref))
	default:
		panic("unknown word " + word)
	}
}

func (c *cluster) KindOf(_ context.Context, ref object.Ref) (Kind, error) {
	for _, k := range served {
		if k.Name == ref.Kind {
			return k, nil
		}
	}
	return Kind{}, nil
}

func (c *cluster) Kinds(context.Context) (kinds []Kind, err error) {
	c.requests.Add(1)
	for _, k := range served {
		if c.fails["discovery"] == nil || !k.ref().IsCustom() {
			kinds = append(kinds, k)
		}
	}
	return kinds, c.fails["discovery"]
}

func (c *cluster) Get(ctx context.Context, ref object.Ref) (*unstructured.Unstructured, error) {
	c.requests.Add(1)
	k, _ := c.KindOf(ctx, ref)
	if err := c.fails["get "+k.Resource]; err != nil {
		return nil, err
	}
	if o, ok := c.objects[ref.Name]; ok {
		return o, nil
	}
	return nil, wait.ErrNotFound
}

func (c *cluster) List(_ context.Context, k Kind, namespace, selector string) (items []unstructured.Unstructured, err error) {
	c.requests.Add(1)
	err = cmp.Or(c.fails["list "+k.Resource], c.fails["list *"])
	if err == nil && namespace == "" {
		err = c.fails["list "+k.Resource+" everywhere"]
	}
	for _, o := range c.objects {
		if err == nil && o.GetKind() == k.Name && (namespace == "" || o.GetNamespace() == namespace) && (selector == "" || claimOf(o) != "") {
			items = append(items, *o.DeepCopy())
		}
	}
	return items, err
}

// collect removes an object as Kubernetes would, with all that goes with it.
func (c *cluster) collect(name string) {
	delete(c.objects, name)
	for other, o := range c.objects {
		refs := o.GetOwnerReferences()
		orphan := len(refs) > 0 && !slices.ContainsFunc(refs, func(r metav1.OwnerReference) bool { return c.objects[r.Name] != nil })
		if orphan || o.GetNamespace() == name || name == "crd" && o.GetKind() == "Widget" {
			c.collect(other)
		}
	}
}
