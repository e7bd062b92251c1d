package conformance_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

var (
	deployment = kubernetesSubject("deployment", "ensure_kubernetes_deployment",
		"moved { from = kubernetes_deployment_v1.<old name> to = ensure_kubernetes_deployment.<new name> }",
		[]string{"variant0", "variant1"}, func(c *cluster) server { return typedCluster{c} })
	// Without show_values, no message has a value from a manifest.
	manifest = kubernetesSubject("manifest", "ensure_kubernetes_manifest",
		"moved { from = kubernetes_<type>.<old name> to = ensure_kubernetes_manifest.<new name> }",
		nil, func(c *cluster) server { return manifestCluster{c} })
)

func kubernetesSubject(name, resourceType, handOver string, selectors []string, spell func(*cluster) server) subject {
	return subject{
		name: name, resourceType: resourceType,
		traits:     ordinary | marked | guarded | immutable | lingering | keepsFailed | rolling | resumes,
		credential: "token", backend: "kubernetes",
		foresees: []string{
			`Helm (release "shop")`, "These fields will change:", "revision", "env[name=PASSWORD]", "Its pods will restart",
			"Another Terraform provider wrote it", handOver,
		},
		immutableField: "spec.selector", immutableValues: selectors,
		open: func(t testing.TB) server {
			c := &cluster{t: t, Cluster: kubetest.Shared(t)}
			c.namespace = c.Namespace(t)
			c.faults, c.access = c.Proxy(t)
			c.deployments = c.Dynamic.Resource(kubetest.Deployments).Namespace(c.namespace)
			c.recordUIDs()
			return spell(c)
		},
	}
}

// cluster is a namespace whose objects are Deployments.
type cluster struct {
	*kubetest.Cluster
	t           testing.TB
	namespace   string
	faults      *faults.Proxy
	access      kubetest.Access
	deployments dynamic.ResourceInterface

	mu   sync.Mutex
	uids map[string][]types.UID // Of every Deployment that has had each name.
}

// recordUIDs watches the namespace, because an object that is deleted and created
// again looks just like the first one.
func (c *cluster) recordUIDs() {
	c.uids = map[string][]types.UID{}
	events, err := c.deployments.Watch(c.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	must(c.t, err)
	c.t.Cleanup(events.Stop)
	go func() {
		for event := range events.ResultChan() {
			if o, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Added {
				c.mu.Lock()
				c.uids[o.GetName()] = append(c.uids[o.GetName()], o.GetUID())
				c.mu.Unlock()
			}
		}
	}()
}

// predecessors counts the objects that had o's name before it.
func (c *cluster) predecessors(o *unstructured.Unstructured) (n int) {
	kubetest.Eventually(c.t, "the watch to see "+o.GetName(), func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		n = slices.Index(c.uids[o.GetName()], o.GetUID())
		return n >= 0
	})
	return n
}

func (c *cluster) proxy() *faults.Proxy       { return c.faults }
func (c *cluster) secret() string             { return c.access.Token }
func (c *cluster) mention(name string) string { return c.namespace + "/" + name }

func (c *cluster) connection(credential string) string {
	return fmt.Sprintf("kubernetes {\nhost = %q\ncluster_ca_certificate = %q\ntoken = %s\n}", c.access.Host, c.access.CACert, credential)
}

func (c *cluster) manifest(name string, s shape) string {
	return fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment",
"metadata": {"name": %[1]q, "namespace": %[2]q, "labels": {"revision": "r%[3]s"}},
"spec": {"selector": {"matchLabels": {"app": %[1]q, "kind": "variant%[4]d"}}, "template": {
"metadata": {"labels": {"app": %[1]q, "kind": "variant%[4]d"}},
"spec": {"containers": [{"name": "app", "image": "app-%[1]s", "env": [{"name": "PASSWORD", "value": "p%[5]s"}]}]}}}}`,
		name, c.namespace, s.revision, s.variant, s.secret)
}

func (c *cluster) put(name string, s shape, labels map[string]string) {
	var o unstructured.Unstructured
	must(c.t, o.UnmarshalJSON([]byte(c.manifest(name, s))))
	all, manager := o.GetLabels(), "kubectl-create"
	maps.Copy(all, labels)
	if s.foreign {
		all["app.kubernetes.io/managed-by"], manager = "Helm", "HashiCorp"
		o.SetAnnotations(map[string]string{"meta.helm.sh/release-name": "shop"})
	}
	o.SetLabels(all)
	_, err := c.deployments.Create(c.t.Context(), &o, metav1.CreateOptions{FieldManager: manager})
	must(c.t, err)
}

func (c *cluster) look(name string) object {
	o := c.Get(c.t, kubetest.Deployments, c.namespace, name)
	if o == nil {
		return object{}
	}
	status := func(field string) int64 {
		n, _, _ := unstructured.NestedInt64(o.Object, "status", field)
		return n
	}
	return object{
		exists: true, uid: string(o.GetUID()), labels: o.GetLabels(), made: c.predecessors(o) + int(o.GetGeneration()),
		ready: status("observedGeneration") == o.GetGeneration() && status("updatedReplicas") == 1 &&
			status("replicas") == 1 && status("availableReplicas") == 1,
	}
}

func (c *cluster) remove(name string) {
	must(c.t, c.deployments.Delete(c.t.Context(), name, metav1.DeleteOptions{}))
}

func (c *cluster) relabel(name string, labels map[string]string) {
	setMetadata(c.t, c.deployments, name, "labels", labels)
}

func (c *cluster) stall(name string) func() {
	c.Kubelet.Treat(c.namespace, "app-"+name, "never")
	return func() { c.Kubelet.Heal(c.namespace, "app-"+name) }
}

func (c *cluster) linger(name string) func() { return deleteSlowly(c.t, c.deployments, name) }

func setMetadata(t testing.TB, objects dynamic.ResourceInterface, name, field string, value any) {
	t.Helper()
	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/metadata/" + field, "value": value}})
	must(t, err)
	_, err = objects.Patch(t.Context(), name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-edit"})
	must(t, err)
}

func deleteSlowly(t testing.TB, objects dynamic.ResourceInterface, name string) (finish func()) {
	t.Helper()
	setMetadata(t, objects, name, "finalizers", []string{"example.com/hold"})
	must(t, objects.Delete(t.Context(), name, metav1.DeleteOptions{}))
	return func() { setMetadata(t, objects, name, "finalizers", []string{}) }
}

// manifestCluster spells its Deployments as ensure_kubernetes_manifest does.
type manifestCluster struct{ *cluster }

func (c manifestCluster) id(name string) string { return "apps/v1/Deployment/" + c.mention(name) }

func (c manifestCluster) arguments(name string, s shape) string {
	return fmt.Sprintf("manifest = %q", c.manifest(name, s))
}

// typedCluster spells its Deployments as ensure_kubernetes_deployment does.
type typedCluster struct{ *cluster }

func (c typedCluster) id(name string) string { return c.mention(name) }

func (c typedCluster) arguments(name string, s shape) string {
	return fmt.Sprintf(`metadata {
  name      = %[1]q
  namespace = %[2]q
  labels    = { revision = "r%[3]s" }
}
spec {
  selector { match_labels = { app = %[1]q, kind = "variant%[4]d" } }
  template {
    metadata { labels = { app = %[1]q, kind = "variant%[4]d" } }
    spec {
      container {
        name  = "app"
        image = "app-%[1]s"
        env {
          name  = "PASSWORD"
          value = "p%[5]s"
        }
      }
    }
  }
}`, name, c.namespace, s.revision, s.variant, s.secret)
}
