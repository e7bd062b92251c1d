package cascade

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// cluster holds objects by name, which is also their UID.
type cluster struct {
	objects  map[string]*unstructured.Unstructured
	err      error
	searches int
}

var apiVersions = map[string]string{
	"Widget": "example.com/v1", "Deployment": "apps/v1", "EndpointSlice": "discovery.k8s.io/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
}

// newCluster has the Namespace ns and the CRD of Widgets, crd. Each line is another
// object in ns: a kind, a name, and words that say what it is like.
func newCluster(lines ...string) *cluster {
	c := &cluster{objects: map[string]*unstructured.Unstructured{}}
	lines = append([]string{"Namespace ns claimed", "CustomResourceDefinition crd claimed"}, lines...)
	for _, line := range lines {
		words := strings.Fields(line)
		o := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": words[0]}}
		if version, ok := apiVersions[words[0]]; ok {
			o.SetAPIVersion(version)
		}
		o.SetName(words[1])
		o.SetUID(types.UID(words[1]))
		if !HasContents(object.RefOf(o.Object)) {
			o.SetNamespace("ns")
		}
		for _, word := range words[2:] {
			describe(o, word)
		}
		c.objects[words[1]] = o
	}
	crd := c.objects["crd"].Object
	crd["spec"] = map[string]any{"group": "example.com", "names": map[string]any{"kind": "Widget"}, "versions": []any{map[string]any{"name": "v1", "served": true}}}
	crd["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Established", "status": "True"}}}
	return c
}

func describe(o *unstructured.Unstructured, word string) {
	switch key, value, _ := strings.Cut(word, "="); key {
	case "claimed":
		o.SetLabels(map[string]string{adopt.ClaimLabel: o.GetName()})
		o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: managerPrefix}})
	case "label": // Someone else wrote a claim on it.
		o.SetLabels(map[string]string{adopt.ClaimLabel: value})
	case "inventory":
		o.SetLabels(map[string]string{object.InventoryLabel: "", adopt.ClaimLabel: "c"})
	case "keep":
		o.SetAnnotations(map[string]string{"helm.sh/resource-policy": "keep"})
	case "deleting":
		o.SetDeletionTimestamp(new(metav1.Now()))
	case "in":
		o.SetNamespace(value)
	case "owner":
		o.SetOwnerReferences(append(o.GetOwnerReferences(), metav1.OwnerReference{Name: value, UID: types.UID(value)}))
	}
}

func (c *cluster) Get(_ context.Context, ref object.Ref) (*unstructured.Unstructured, error) {
	if o, ok := c.objects[ref.Name]; ok {
		return o, nil
	}
	return nil, wait.ErrNotFound
}

func (c *cluster) where(match func(*unstructured.Unstructured) bool) (found []unstructured.Unstructured) {
	for _, o := range c.objects {
		if match(o) {
			found = append(found, *o)
		}
	}
	return found
}

func (c *cluster) List(_ context.Context, of object.Ref) ([]unstructured.Unstructured, error) {
	return c.where(func(o *unstructured.Unstructured) bool { return o.GetKind() == of.Kind }), c.err
}

func (c *cluster) Search(_ context.Context, namespace, selector string) ([]unstructured.Unstructured, error) {
	c.searches++
	return c.where(func(o *unstructured.Unstructured) bool {
		return (namespace == "" || o.GetNamespace() == namespace) && (selector == "" || claimOf(o) != "")
	}), c.err
}

// collect removes an object as Kubernetes would, with all that goes with it.
func (c *cluster) collect(name string) {
	delete(c.objects, name)
	for other, o := range c.objects {
		owned := slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.Name == name })
		if owned || o.GetNamespace() == name || name == "crd" && o.GetKind() == "Widget" {
			c.collect(other)
		}
	}
}

func (c *cluster) release(r *Run, name string) {
	r.NoteReleased(c.objects[name])
	c.objects[name] = c.objects[name].DeepCopy()
	c.objects[name].SetLabels(nil)
}

// destroy follows the protocol that a delete must.
func (c *cluster) destroy(t *testing.T, r *Run, name string) {
	t.Helper()
	o := c.objects[name]
	if o == nil {
		t.Fatalf("%s went with another object", name)
	}
	v, err := r.Check(t.Context(), o)
	switch {
	case err != nil:
		t.Fatal(err)
	case len(v.Blockers) > 0:
		r.Keep(o, v)
		c.release(r, name)
		return
	}
	c.collect(name)
	for _, kept := range r.NoteDeleted(o) {
		c.destroy(t, r, kept.GetName())
	}
}

func names(blockers []Blocker) string {
	var all []string
	for _, b := range blockers {
		all = append(all, b.Ref.Name)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestWhatBlocksADelete(t *testing.T) {
	for name, c := range map[string]struct{ objects, released, deleted, blockers, going string }{
		"a Namespace with nothing of value": {objects: "ConfigMap a; Widget w; ServiceAccount default claimed; ConfigMap kube-root-ca.crt claimed; ConfigMap i inventory", deleted: "ns"},
		"a Namespace with each reason": {
			objects:  "ConfigMap a claimed; ConfigMap b label=theirs; ConfigMap c claimed; PersistentVolumeClaim d; Secret e keep; ConfigMap f claimed in=other",
			released: "c", deleted: "ns", blockers: "a b c d e",
		},
		"contents that are going":   {objects: "ConfigMap a claimed deleting; PersistentVolumeClaim b owner=a; PersistentVolumeClaim c owner=gone; ConfigMap d deleting", deleted: "ns", going: "a b c"},
		"one owner of two is going": {objects: "ConfigMap a; PersistentVolumeClaim b owner=a owner=gone", deleted: "ns", blockers: "b"},
		"labels that a controller copied": {
			objects: "Service s claimed; Endpoints e label=s; EndpointSlice l label=s owner=s; Secret x label=s owner=l", deleted: "ns", blockers: "s",
		},
		"a CRD":                      {objects: "Widget a; Widget b in=other; Widget c deleting; ConfigMap d claimed", deleted: "crd", blockers: "a b", going: "c"},
		"an owner":                   {objects: "ConfigMap o claimed; Secret a claimed owner=o; Secret b label=theirs owner=o; Secret c claimed owner=o; Secret d owner=o", released: "c", deleted: "o", blockers: "a b c"},
		"an owner's owner":           {objects: "ConfigMap o claimed; ConfigMap m owner=o; Secret a claimed owner=m", deleted: "o", blockers: "a"},
		"an owner of copies or data": {objects: "Widget o claimed; Secret a label=o owner=o; PersistentVolumeClaim b keep owner=o", deleted: "o"},
		"owners in a circle":         {objects: "ConfigMap o claimed owner=a; Secret a claimed owner=o", deleted: "o", blockers: "a"},
		"a workload that owns":       {objects: "Deployment o claimed; Secret a claimed owner=o", released: "a", deleted: "o", blockers: "a"},
	} {
		cluster := newCluster(strings.Split(c.objects, ";")...)
		run := NewRun(cluster)
		if c.released != "" {
			cluster.release(run, c.released)
		}
		v, err := run.Check(t.Context(), cluster.objects[c.deleted])
		if err != nil || names(v.Blockers) != c.blockers || names(v.Going) != c.going {
			t.Errorf("%s: blockers %q, going %q, %v", name, names(v.Blockers), names(v.Going), err)
		}
	}
}

func TestADestroyInAnyOrder(t *testing.T) {
	const whole = "Widget w claimed; Widget child owner=w; PersistentVolumeClaim data owner=child; ConfigMap o claimed; Secret s claimed owner=o"
	for _, c := range []struct{ objects, released, left string }{
		{objects: whole},
		{objects: whole, released: "s", left: "ns o s"},
		{objects: whole, released: "w", left: "child crd data ns w"},
		{objects: whole + "; Widget theirs in=other", left: "crd theirs"},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			cluster, order := newCluster(strings.Split(c.objects, ";")...), []string{"ns", "crd", "w", "o", "s"}
			run := NewRun(cluster)
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			for _, name := range order {
				if name == c.released {
					cluster.release(run, name)
				} else {
					cluster.destroy(t, run, name)
				}
			}
			if left := strings.Join(slices.Sorted(maps.Keys(cluster.objects)), " "); left != c.left {
				t.Fatalf("the order %v left %q, want %q", order, left, c.left)
			}
		}
	}
}

func TestTheObjectsOfAKeptCRDKeepTheirNamespace(t *testing.T) {
	c := newCluster("Widget theirs")
	run := NewRun(c)
	c.destroy(t, run, "crd")
	c.destroy(t, run, "ns")
	if len(c.objects) != 3 {
		t.Errorf("left %v", slices.Collect(maps.Keys(c.objects)))
	}
}

func TestADeleteDuringTheCheckCallsForAnother(t *testing.T) {
	c := newCluster("ConfigMap a claimed")
	run := NewRun(c)
	v, _ := run.Check(t.Context(), c.objects["ns"])
	run.NoteDeleted(c.objects["a"])
	if len(v.Blockers) != 1 || run.Keep(c.objects["ns"], v) {
		t.Errorf("it was kept for %v, and no later delete would free it", v.Blockers)
	}
}

func TestContentsThatCannotBeReadAreNotAbsent(t *testing.T) {
	c := newCluster()
	c.err = errors.New("the server is down")
	for _, name := range []string{"ns", "crd"} {
		if _, err := NewRun(c).Check(t.Context(), c.objects[name]); !errors.Is(err, c.err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	unstructured.RemoveNestedField(c.objects["crd"].Object, "spec", "versions")
	if _, err := NewRun(c).Check(t.Context(), c.objects["crd"]); !errors.Is(err, ErrNoServedVersion) {
		t.Errorf("with no version: got %v", err)
	}
}

func TestTheSurveyCostsAFixedNumberOfSearches(t *testing.T) {
	c := newCluster()
	run := NewRun(c)
	for i := range 100 {
		o := newCluster("ConfigMap a claimed in=n" + strconv.Itoa(i/2)).objects["a"]
		if _, err := run.Check(t.Context(), o); err != nil {
			t.Fatal(err)
		}
	}
	if c.searches != mostSurveys+1 {
		t.Errorf("%d searches", c.searches)
	}
}
