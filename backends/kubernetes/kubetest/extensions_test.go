package kubetest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
)

var configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}

func createConfigMap(t *testing.T, c *kubetest.Cluster, namespace, name string) (*unstructured.Unstructured, error) {
	return c.Dynamic.Resource(configMaps).Namespace(namespace).Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name},
	}}, metav1.CreateOptions{})
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

// defineWidgets makes a CRD with the versions v1 and v2, and the Widget "w" of size 1.
func defineWidgets(t *testing.T, c *kubetest.Cluster, namespace, conversion string) schema.GroupVersionResource {
	t.Helper()
	const version = "served: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	c.Apply(t, namespace, fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s.example.com}, spec: {
  group: %[1]s.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, conversion: %[2]s,
  versions: [{name: v1, storage: true, %[3]s}, {name: v2, storage: false, %[3]s}]}}`, namespace, conversion, version), "--validate=false")
	widgets := schema.GroupVersionResource{Group: namespace + ".example.com", Version: "v1", Resource: "widgets"}
	kubetest.Eventually(t, "the CRD", func() bool {
		_, err := c.Dynamic.Resource(widgets).Namespace(namespace).Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": widgets.Group + "/v1", "kind": "Widget", "metadata": map[string]any{"name": "w"}, "size": int64(1),
		}}, metav1.CreateOptions{})
		return err == nil
	})
	return widgets
}

func TestPodsNeedTheirAccountAndTokensAreFilledIn(t *testing.T) {
	t.Parallel()
	c, namespace := start(t, `{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
  metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}}`)
	c.Kubectl(t, "-n", namespace, "wait", "secret/token", "--for=jsonpath={.data.token}", "--timeout=2m")
	_, err := c.RunKubectl(t.Context(), "", "-n", namespace, "run", "web", "--image=web", `--overrides={"spec":{"serviceAccountName":"absent"}}`)
	expectError(t, err, `serviceaccount "absent" not found`)
}

func TestAValidatingWebhookRefusesStopsAndStarts(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	namespace := c.Namespace(t)
	webhook := c.ValidatingWebhook(t, func(r kubetest.Request) error {
		if r.Operation == "CREATE" && r.OldObject == nil && r.Object.GetName() == "bad" {
			return errors.New("a bad name")
		}
		return nil
	})
	webhook.Guard(t, namespace, configMaps)
	_, err := createConfigMap(t, c, namespace, "bad")
	expectError(t, err, "denied the request: a bad name")

	webhook.Stop()
	_, err = createConfigMap(t, c, namespace, "good")
	expectError(t, err, "failed calling webhook")
	if _, err := createConfigMap(t, c, c.Namespace(t), "bad"); err != nil {
		t.Errorf("in another namespace: %v", err)
	}

	webhook.Start()
	if _, err := createConfigMap(t, c, namespace, "good"); err != nil {
		t.Error(err)
	}
}

func TestAMutatingWebhookEditsTheObject(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	namespace := c.Namespace(t)
	c.MutatingWebhook(t, func(r kubetest.Request) error {
		return unstructured.SetNestedField(r.Object.Object, "yes", "data", "injected")
	}).Guard(t, namespace, configMaps)
	created, err := createConfigMap(t, c, namespace, "x")
	if err != nil || fmt.Sprint(created.Object["data"]) != "map[injected:yes]" {
		t.Errorf("created %v: %v", created, err)
	}
}

func TestAConversionWebhookServesAnotherVersion(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	namespace := c.Namespace(t)
	webhook := c.ConversionWebhook(t, func(object *unstructured.Unstructured, apiVersion string) error {
		from, to := "count", "size"
		if strings.HasSuffix(apiVersion, "/v2") {
			from, to = to, from
		}
		object.Object[to] = object.Object[from]
		delete(object.Object, from)
		return nil
	})
	widgets := defineWidgets(t, c, namespace, "{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "+webhook.ClientConfig()+"}}")
	widgets.Version = "v2"
	if got := c.Get(t, widgets, namespace, "w").Object; got["count"] != int64(1) || got["size"] != nil {
		t.Errorf("got %v", got)
	}
	webhook.Stop()
	_, err := c.Dynamic.Resource(widgets).Namespace(namespace).Get(t.Context(), "w", metav1.GetOptions{})
	expectError(t, err, "conversion webhook for")
}

func TestAnOperatorWorksOnlyWhileItsDeploymentRuns(t *testing.T) {
	t.Parallel()
	c, namespace := start(t, workload("Deployment", "missing"))
	widgets := defineWidgets(t, c, namespace, "{strategy: None}")
	c.Operate(t, kubetest.Operator{
		Resource: widgets, Namespace: namespace, Deployment: "web", Finalizer: "example.com/hold",
		Status: func(w *unstructured.Unstructured) map[string]any { return kubetest.Condition(w, "Ready", "True", "") },
	})
	awaitStatus(t, c, namespace, "ImagePullBackOff")
	if w := c.Get(t, widgets, namespace, "w"); w.Object["status"] != nil || w.GetFinalizers() != nil {
		t.Errorf("it worked with no pod: %v", w)
	}

	c.Kubelet.Heal(namespace, "missing")
	kubetest.Eventually(t, "a status", func() bool { return c.Get(t, widgets, namespace, "w").Object["status"] != nil })
	c.Kubectl(t, "-n", namespace, "delete", "deployment/web")
	if err := c.Dynamic.Resource(widgets).Namespace(namespace).Delete(t.Context(), "w", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Apply(t, namespace, "---\n"+workload("Deployment", "never"), "--validate=false")
	awaitStatus(t, c, namespace, "ContainersNotReady")
	if c.Get(t, widgets, namespace, "w") == nil {
		t.Fatal("no finalizer held the object")
	}

	c.Kubelet.Heal(namespace, "never")
	kubetest.Eventually(t, "the object to go", func() bool { return c.Get(t, widgets, namespace, "w") == nil })
}
