package kubetest

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/internal/faults"
)

// Webhook is a server on loopback that the API server calls. It runs until the
// test ends. Its function may be called concurrently.
type Webhook struct {
	cluster *Cluster
	kind    string // Of its configuration; a conversion webhook has none.
	id      string
	url     string
	caCert  []byte

	stopped atomic.Bool
	probes  atomic.Int64
}

// serveWebhook answers each review, given as JSON, with what answer returns.
func (c *Cluster) serveWebhook(t testing.TB, kind string, answer func(review []byte) (fields, error)) *Webhook {
	t.Helper()
	w := &Webhook{cluster: c, kind: kind, id: unique("webhook")}
	server := faults.ServeTLS(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/probe" {
			w.probes.Add(1)
			return
		}
		if w.stopped.Load() {
			panic(http.ErrAbortHandler)
		}
		review, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		reply, err := answer(review)
		if err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(out).Encode(reply)
	}))
	w.url, w.caCert = server.URL, server.CACert
	return w
}

// Stop makes the webhook drop every call. It keeps its port, so that the API
// server never reaches another process there.
func (w *Webhook) Stop() { w.stopped.Store(true) }

// Start makes a stopped webhook answer again.
func (w *Webhook) Start() { w.stopped.Store(false) }

// ClientConfig returns the value for a clientConfig field, as one line of YAML.
func (w *Webhook) ClientConfig() string { return w.clientConfig("/") }

func (w *Webhook) clientConfig(path string) string {
	return fmt.Sprintf("{url: %q, caBundle: %q}", w.url+path, base64.StdEncoding.EncodeToString(w.caCert))
}

// Configuration returns the YAML that makes an admission webhook guard one
// resource in one namespace. The operations default to CREATE and UPDATE.
//
// Its second entry is for AwaitActive, and matches nothing else.
func (w *Webhook) Configuration(name, namespace string, guarded schema.GroupVersionResource, operations ...string) string {
	if len(operations) == 0 {
		operations = []string{"CREATE", "UPDATE"}
	}
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: %s
metadata: {name: %q}
webhooks:
- name: guard.kubetest.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: %s
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %q}}
  rules: [{apiGroups: [%q], apiVersions: [%q], resources: [%q], operations: [%s], scope: Namespaced}]
- name: probe.kubetest.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig: %s
  objectSelector: {matchLabels: {probe: %s}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
`, w.kind, name, w.ClientConfig(), namespace, guarded.Group, guarded.Version, guarded.Resource, strings.Join(operations, ", "),
		w.clientConfig("/probe"), w.id)
}

// AwaitActive waits until the API server, which reads from a cache, follows
// the webhook's Configuration. It works on a stopped webhook too.
func (w *Webhook) AwaitActive(t testing.TB) {
	t.Helper()
	before := w.probes.Load()
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: w.id, Labels: map[string]string{"probe": w.id}}}
	Eventually(t, "the API server to call the webhook", func() bool {
		w.cluster.core.Post().Namespace("default").Resource("configmaps").Param("dryRun", metav1.DryRunAll).Body(probe).Do(t.Context())
		return w.probes.Load() > before
	})
}

// Guard applies the webhook's Configuration until the test ends, and waits until it is active.
func (w *Webhook) Guard(t testing.TB, namespace string, guarded schema.GroupVersionResource, operations ...string) {
	t.Helper()
	name := unique("guard")
	w.cluster.Apply(t, namespace, w.Configuration(name, namespace, guarded, operations...), "--validate=false")
	t.Cleanup(func() {
		configurations := resource("admissionregistration.k8s.io", strings.ToLower(w.kind)+"s")
		_ = w.cluster.Dynamic.Resource(configurations).Delete(context.Background(), name, metav1.DeleteOptions{})
	})
	w.AwaitActive(t)
}
