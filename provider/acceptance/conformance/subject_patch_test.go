package conformance_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
)

// patch has as its object some fields of a Deployment that others own. It creates
// the object by setting them, and deletes it by restoring the Deployment.
var patch = func() subject {
	s := kubernetesSubject("patch", "ensure_kubernetes_patch", "", nil, func(c *cluster) server { return patchCluster{c, map[string]base{}} })
	s.traits = marked | guarded | rolling | single | keepsFailed | pinned
	s.foresees = []string{"These fields will change:", "revision", "env[name=PASSWORD]", "Its pods will restart"}
	s.wording = map[string]string{
		"Warning: Will adopt":           "Warning: Will patch",
		"Error: Cannot create or adopt": "Error: Cannot patch",
	}
	return s
}()

// patchLabels gives the labels that a patch has in place of a marker.
var patchLabels = map[string]string{
	adopt.ClaimLabel: "patch.terraform-provider-ensure/tuning",
	adopt.OwnerLabel: "owner.patch.terraform-provider-ensure/tuning",
}

// renamed returns labels with other keys.
func renamed(labels map[string]string, rename func(marker, patch string) (from, to string)) map[string]string {
	labels = maps.Clone(labels)
	for marker, patch := range patchLabels {
		if from, to := rename(marker, patch); labels[from] != "" {
			labels[to] = labels[from]
			delete(labels, from)
		}
	}
	return labels
}

func toPatch(marker, patch string) (from, to string)  { return marker, patch }
func toMarker(marker, patch string) (from, to string) { return patch, marker }

type patchCluster struct {
	*cluster
	bases map[string]base
}

// base is a Deployment that the test made.
type base struct {
	uid  string
	bare bool // Whether it lacked the patch's fields.
}

func (c patchCluster) id(name string) string { return "apps/v1/Deployment/" + c.mention(name) }

func (c patchCluster) arguments(name string, s shape) string {
	if _, made := c.bases[name]; !made && len(validation.IsDNS1123Label(name)) == 0 {
		c.putBare(name)
	}
	return fmt.Sprintf("name = \"tuning\"\nif_absent = \"fail\"\nmanifest = %q", fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment",
"metadata": {"name": %q, "namespace": %q, "labels": {"revision": "r%s"}},
"spec": {"template": {"spec": {"containers": [{"name": "app", "env": [{"name": "PASSWORD", "value": "p%s"}]}]}}}}`,
		name, c.namespace, s.revision, s.secret))
}

// putBare makes the Deployment without the patch's fields.
func (c patchCluster) putBare(name string) {
	var o unstructured.Unstructured
	text := strings.Replace(c.manifest(name, shape{}), `, "env": [{"name": "PASSWORD", "value": "p"}]`, "", 1)
	must(c.t, o.UnmarshalJSON([]byte(text)))
	o.SetLabels(nil)
	made, err := c.deployments.Create(c.t.Context(), &o, metav1.CreateOptions{FieldManager: "kubectl-create"})
	must(c.t, err)
	c.bases[name] = base{uid: string(made.GetUID()), bare: true}
	kubetest.Eventually(c.t, "the first rollout of "+name, func() bool { return rollouts(c.deployment(name)) == 1 })
}

func (c patchCluster) put(name string, s shape, labels map[string]string) {
	if _, made := c.bases[name]; made {
		c.cluster.remove(name)
	}
	c.cluster.put(name, s, renamed(labels, toPatch))
	c.bases[name] = base{uid: c.cluster.look(name).uid}
}

func (c patchCluster) remove(name string) {
	c.cluster.remove(name)
	c.putBare(name)
}

func (c patchCluster) relabel(name string, labels map[string]string) {
	c.cluster.relabel(name, renamed(labels, toPatch))
}

func (c patchCluster) deployment(name string) *unstructured.Unstructured {
	o := c.Get(c.t, kubetest.Deployments, c.namespace, name)
	if o == nil || string(o.GetUID()) != c.bases[name].uid {
		c.t.Fatalf("the Deployment %s was deleted, which a patch never does", name)
	}
	return o
}

func (c patchCluster) look(name string) object {
	if _, made := c.bases[name]; !made {
		return c.cluster.look(name)
	}
	// A patch does not wait for a write that leaves the pods alone, though its record raises the generation.
	kubetest.Eventually(c.t, "the controller to see "+name, func() bool {
		d := c.deployment(name)
		seen, _, _ := unstructured.NestedInt64(d.Object, "status", "observedGeneration")
		return seen == d.GetGeneration()
	})
	o, d := c.cluster.look(name), c.deployment(name)
	if text, _ := d.MarshalJSON(); len(o.labels) == 0 && !strings.Contains(string(text), "PASSWORD") && !strings.Contains(string(text), "terraform-provider-ensure") {
		return object{}
	}
	// The record is an annotation, and so raises the generation too.
	o.labels, o.made = renamed(o.labels, toMarker), rollouts(d)
	if c.bases[name].bare {
		o.made--
	}
	return o
}

func rollouts(deployment *unstructured.Unstructured) int {
	n, _ := strconv.Atoi(deployment.GetAnnotations()["deployment.kubernetes.io/revision"])
	return n
}
