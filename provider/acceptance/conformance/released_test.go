package conformance_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// The first release applied testdata/v0/main.tf twice. It created half of the
// objects and adopted the others from kubectl. The folder holds the state and the
// objects that it left. Never regenerate them: add a folder for a later release.
func TestKubernetesObjectsOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	namespace := c.Namespace(t)
	read := func(name string) string {
		text, err := os.ReadFile("testdata/v0/" + name)
		must(t, err)
		return strings.ReplaceAll(string(text), "released", namespace)
	}
	var objects []*unstructured.Unstructured
	must(t, json.Unmarshal([]byte(read("objects.json")), &objects))
	state := read("state.json")
	for n, saved := range objects {
		objects[n] = putBack(t, c, saved)
		state = strings.ReplaceAll(state, string(saved.GetUID()), string(objects[n].GetUID()))
	}
	proxy, access := c.Proxy(t)
	w := tfcli.New(t, tfcli.Env(access.Env()...))
	w.Config(read("main.tf"))
	w.Write("terraform.tfstate", state)

	w.ExpectEmptyPlan().ExpectNot("Warning")
	if writes := proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("the plan wrote: %v", writes)
	}

	// expectLive requires the same content as before, under a new label.
	expectLive := func(was *unstructured.Unstructured, marker adopt.Marker) {
		t.Helper()
		now, err := clientOf(c, was).Get(t.Context(), was.GetName(), metav1.GetOptions{})
		must(t, err)
		if !reflect.DeepEqual(now.Object["spec"], was.Object["spec"]) || !reflect.DeepEqual(now.Object["data"], was.Object["data"]) ||
			now.GetLabels()["revision"] != "3" || adopt.MarkerOf(now.GetLabels()) != marker {
			t.Errorf("%s %s was\n%v\nand is\n%v", was.GetKind(), was.GetName(), was, now)
		}
	}
	w.Apply("-var=revision=3").Expect("0 added, 10 changed, 0 destroyed")
	for _, o := range objects {
		expectLive(o, adopt.MarkerOf(o.GetLabels()))
	}

	w.Destroy("-var=revision=3")
	for _, o := range objects {
		if strings.HasSuffix(o.GetName(), "adopted") {
			expectLive(o, adopt.Marker{})
		}
	}
	if left := c.Kubectl(t, "-n", namespace, "get", "deployments,services,networkpolicies,secrets", "-o=name"); strings.Contains(left, "created") {
		t.Errorf("destroy left:\n%s", left)
	}
}

func clientOf(c *kubetest.Cluster, o *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return c.Dynamic.Resource(resource).Namespace(o.GetNamespace())
}

// putBack creates a saved object, with its managedFields. The server gives it a
// new UID, and a Service a new address.
func putBack(t *testing.T, c *kubetest.Cluster, saved *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	o := saved.DeepCopy()
	o.SetResourceVersion("")
	unstructured.RemoveNestedField(o.Object, "spec", "clusterIP")
	unstructured.RemoveNestedField(o.Object, "spec", "clusterIPs")
	o, err := clientOf(c, o).Create(t.Context(), o, metav1.CreateOptions{})
	must(t, err)
	if o.GetKind() == "Deployment" {
		c.AwaitRollout(t, o.GetNamespace(), o.GetName())
	}
	// A create gives every field to its own manager.
	setMetadata(t, clientOf(c, o), o.GetName(), "managedFields", saved.GetManagedFields())
	o, err = clientOf(c, o).Get(t.Context(), o.GetName(), metav1.GetOptions{})
	must(t, err)
	if !reflect.DeepEqual(o.GetManagedFields(), saved.GetManagedFields()) {
		t.Fatalf("%s %s has other managedFields than were saved: %v", o.GetKind(), o.GetName(), o.GetManagedFields())
	}
	return o
}
