// Package released_test opens what the second release stored: its state, and the
// labels, field managers, records and inventories that it left in a cluster.
//
// That release applied testdata/second/main.tf to the objects of found.json, which
// kubectl and Helm had made. It applied twice, the first time with other images, and
// left state.json and objects.json. The bundle's Job had completed, and its TTL had
// removed it. Never regenerate these files: add a folder for a later release.
package released_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const namespace = "shop"

var (
	// droppedLines are the lines of main.tf that the update leaves out.
	droppedLines = regexp.MustCompile(`(?m)^.*# dropped\n`)
	// restored names the objects that destroy puts back as they were found.
	restored = []string{"restored", "patched", "member-restored", "web"}
)

type object = unstructured.Unstructured

func TestWhatTheSecondReleaseStored(t *testing.T) {
	c := kubetest.New(t, kubetest.Options{})
	stored := objectsIn(t, "objects.json")
	restoreAll(t, c, stored)
	proxy, access := c.Proxy(t)
	w := tfcli.New(t, tfcli.Env(access.Env()...))
	w.Config(read(t, "main.tf"))
	w.Write("terraform.tfstate", read(t, "state.json"))

	w.ExpectEmptyPlan().ExpectNot("Warning")
	w.Apply().Expect("0 added, 0 changed, 0 destroyed")
	if writes := proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("the refresh wrote: %v", writes)
	}
	if strings.Contains(w.Read("terraform.tfstate"), "not-a-real-secret") {
		t.Error("the refreshed state still has a Secret's value")
	}
	for _, address := range w.Addresses() {
		if strings.HasPrefix(address, "ensure_kubernetes_bundle.") && strings.Contains(w.Attr(address, "content"), "kind:") {
			t.Errorf("the refreshed state still has the content of %s", address)
		}
	}
	w.ExpectEmptyPlan()

	w.Config(droppedLines.ReplaceAllString(read(t, "main.tf"), ""))
	w.Apply().Expect("0 added, 12 changed, 0 destroyed")
	updated := map[string]map[string]any{}
	for _, was := range stored {
		updated[nameOf(was)] = expectOnlyDropped(t, was, live(t, c, was))
	}
	if jobs := proxy.Requests(faults.Writes, faults.PathContains("/jobs")); len(jobs) > 0 {
		t.Errorf("the Job that had completed was run again: %v", jobs)
	}
	w.ExpectEmptyPlan()

	w.Destroy()
	found := objectsIn(t, "found.json")
	for _, was := range stored {
		now := live(t, c, was)
		switch n := slices.IndexFunc(found, func(o *object) bool { return o.GetUID() == was.GetUID() }); {
		case n < 0:
			if now != nil {
				t.Errorf("destroy left %s, which the release had created", nameOf(was))
			}
		case slices.Contains(restored, was.GetName()), strings.HasPrefix(was.GetName(), "sh.helm.release"):
			expectLeft(t, was, now, contentOf(found[n]))
		default:
			expectLeft(t, was, now, updated[nameOf(was)])
		}
	}
	if listed := c.Helm(t, "list", "--short", "--namespace", namespace); strings.TrimSpace(listed) != "web" {
		t.Errorf("Helm lists %q, want the release that it had", listed)
	}
}

func restoreAll(t *testing.T, c *kubetest.Cluster, objects []*object) {
	t.Helper()
	for _, o := range objects {
		if o.GetKind() == "Deployment" {
			delete(o.Object, "status") // Its pods were not saved.
		}
		c.Restore(t, o)
	}
	for _, o := range objects {
		if o.GetKind() == "Deployment" {
			c.AwaitRollout(t, namespace, o.GetName())
		}
	}
}

// expectOnlyDropped requires that an update removed what main.tf calls "dropped", and
// nothing else. It returns the new content.
func expectOnlyDropped(t *testing.T, was, now *object) map[string]any {
	t.Helper()
	if now == nil || now.GetUID() != was.GetUID() {
		t.Fatalf("the update deleted %s", nameOf(was))
	}
	if diff := cmp.Diff(withoutDropped(contentOf(was)), any(contentOf(now))); diff != "" {
		t.Errorf("%s after the update (-want +got):\n%s", nameOf(was), diff)
	}
	return contentOf(now)
}

func withoutDropped(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			if v[key] = withoutDropped(field); key == "dropped" || field == "/dropped" {
				delete(v, key)
			}
		}
	case []any:
		v = slices.DeleteFunc(v, func(item any) bool {
			fields, _ := item.(map[string]any)
			return fields["name"] == "dropped" || fields["name"] == "DROPPED"
		})
		for n, item := range v {
			v[n] = withoutDropped(item)
		}
		return v
	}
	return value
}

// expectLeft requires that destroy left an object with that content, and no trace of the provider.
func expectLeft(t *testing.T, was, now *object, want map[string]any) {
	t.Helper()
	if now == nil || now.GetUID() != was.GetUID() {
		t.Errorf("destroy deleted %s, which the release had adopted", nameOf(was))
		return
	}
	if diff := cmp.Diff(want, contentOf(now)); diff != "" {
		t.Errorf("%s after destroy (-want +got):\n%s", nameOf(was), diff)
	}
	if text, _ := now.MarshalJSON(); strings.Contains(string(text), "terraform-provider-ensure") {
		t.Errorf("the provider has left a trace: %s", text)
	}
}

// contentOf copies what users declare. It leaves out the provider's own marks and
// inventories, whose form may change, and what controllers write.
func contentOf(o *object) map[string]any {
	content := o.DeepCopy().Object
	for _, field := range []string{"metadata", "status", "binaryData"} {
		delete(content, field)
	}
	for name, entries := range map[string]map[string]string{"labels": o.GetLabels(), "annotations": o.GetAnnotations()} {
		kept := map[string]any{}
		for key, value := range entries {
			if !strings.Contains(key, "terraform-provider-ensure/") && key != "deployment.kubernetes.io/revision" {
				kept[key] = value
			}
		}
		content[name] = kept
	}
	return content
}

func nameOf(o *object) string { return o.GetKind() + " " + o.GetName() }

// live returns the object of the same name in the cluster, or nil.
func live(t *testing.T, c *kubetest.Cluster, o *object) *object {
	t.Helper()
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return c.Get(t, resource, o.GetNamespace(), o.GetName())
}

func objectsIn(t *testing.T, name string) (objects []*object) {
	t.Helper()
	if err := json.Unmarshal([]byte(read(t, name)), &objects); err != nil {
		t.Fatal(err)
	}
	return objects
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/second/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
