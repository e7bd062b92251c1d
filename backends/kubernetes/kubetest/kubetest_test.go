package kubetest_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

func TestMain(m *testing.M) { kubetest.Main(m) }

func workload(kind, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: %q}]}}}}`, kind, image)
}

func start(t *testing.T, manifest string) (c *kubetest.Cluster, namespace string) {
	t.Helper()
	c = kubetest.Shared(t)
	namespace = c.Namespace(t)
	c.Apply(t, namespace, "---\n"+manifest, "--validate=false")
	return c, namespace
}

func awaitStatus(t *testing.T, c *kubetest.Cluster, namespace, text string) {
	t.Helper()
	kubetest.Eventually(t, text, func() bool {
		pods := c.Pods(t, namespace)
		return len(pods) == 1 && strings.Contains(pods[0].Status.String(), text)
	})
}

func TestBadImagesFailUntilHealed(t *testing.T) {
	t.Parallel()
	for image, reason := range map[string]string{
		"example.com/missing:1": "ImagePullBackOff", "invalid": "InvalidImageName", "configerror": "CreateContainerConfigError",
		"crash": "CrashLoopBackOff", "oom": "OOMKilled", "unschedulable": "Unschedulable", "never": "ContainersNotReady",
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			c, namespace := start(t, workload("Deployment", image))
			awaitStatus(t, c, namespace, reason)
			if ready := c.Kubelet.ReadyTimes(namespace); len(ready) != 0 {
				t.Errorf("made ready: %v", ready)
			}
			c.Kubelet.Heal(namespace, image)
			c.AwaitRollout(t, namespace, "web")
		})
	}
}

func TestPodStartsLateBecomesUnhealthyAndIsDeleted(t *testing.T) {
	t.Parallel()
	c, namespace := start(t, workload("Deployment", "slow:1s"))
	c.AwaitRollout(t, namespace, "web")
	pod := c.Pods(t, namespace)[0]
	if took := c.Kubelet.ReadyTimes(namespace)[pod.Name].Sub(pod.CreationTimestamp.Time); took < time.Second {
		t.Errorf("ready after %s", took)
	}
	c.Kubelet.TreatPod(namespace, pod.Name, "crash")
	awaitStatus(t, c, namespace, "CrashLoopBackOff")
	c.Kubectl(t, "-n", namespace, "delete", "deployment/web", "--cascade=foreground", "--timeout=2m")
	if pods := c.Pods(t, namespace); len(pods) != 0 {
		t.Errorf("%d pods are left", len(pods))
	}
}

func TestOtherWorkloadsSettle(t *testing.T) {
	t.Parallel()
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {backoffLimit: 0, template: {spec: {
  restartPolicy: Never, initContainers: [{name: first, image: setup}], containers: [{name: web, image: %s}]}}}}`
	for name, test := range map[string]struct{ manifest, object, condition string }{
		"StatefulSet": {workload("StatefulSet", "web"), "statefulset/web", "jsonpath={.status.readyReplicas}=1"},
		"DaemonSet":   {workload("DaemonSet", "web"), "daemonset/web", "jsonpath={.status.numberReady}=1"},
		"good Job":    {fmt.Sprintf(job, "web"), "job/web", "condition=Complete"},
		"bad Job":     {fmt.Sprintf(job, "crash"), "job/web", "condition=Failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, namespace := start(t, test.manifest)
			c.Kubectl(t, "-n", namespace, "wait", test.object, "--for="+test.condition, "--timeout=2m")
		})
	}
}

func TestOnlyAPlainLoadBalancerGetsAnAddress(t *testing.T) {
	t.Parallel()
	const service = "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: LoadBalancer, ports: [{port: 80}], %s}}\n---\n"
	c, namespace := start(t, fmt.Sprintf(service, "other", "loadBalancerClass: example.com/other")+fmt.Sprintf(service, "web", ""))
	c.Kubectl(t, "-n", namespace, "wait", "service/web", "--for=jsonpath={.status.loadBalancer.ingress[0].ip}", "--timeout=2m")
	got := c.Kubectl(t, "-n", namespace, "get", "services", "-o=jsonpath={range .items[*]}{.spec.clusterIP} {..ip};{end}")
	if !regexp.MustCompile(`^127\.77\S+ ;127\.77\S+ 127\.78\S+;$`).MatchString(got) {
		t.Errorf("the addresses are %q", got)
	}
}

func TestRolesAreAggregatedAndFinishedJobsExpire(t *testing.T) {
	t.Parallel()
	c, namespace := start(t, `{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {ttlSecondsAfterFinished: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: web, image: web}]}}}}`)
	c.Kubectl(t, "-n", namespace, "wait", "job/web", "--for=delete", "--timeout=2m")
	c.Kubectl(t, "wait", "clusterrole/view", "--for=jsonpath={.rules[0].verbs[0]}", "--timeout=2m")
}

func TestHelmInstallsAChart(t *testing.T) {
	t.Parallel()
	c, chart := kubetest.Shared(t), t.TempDir()
	namespace := c.Namespace(t)
	err := os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":         {Data: []byte("apiVersion: v2\nname: web\nversion: 1.0.0\n")},
		"templates/web.yaml": {Data: []byte("---\n" + workload("Deployment", "web"))},
	})
	if err != nil {
		t.Fatal(err)
	}
	c.Helm(t, "install", "web", chart, "--namespace", namespace)
	if c.Get(t, kubetest.Deployments, namespace, "web") == nil {
		t.Error("the chart's Deployment does not exist")
	}
}

func TestUsersHaveOnlyTheirRules(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	namespace := c.Namespace(t)
	rule := kubetest.Rule("apps", "deployments", "list")
	proxy, proxied := c.User(t, namespace, rule).Proxy(t)
	for name, access := range map[string]kubetest.Access{"token": proxied, "certificate": c.CertificateUser(t, namespace, rule)} {
		client := dynamic.NewForConfigOrDie(access.RESTConfig()).Resource(kubetest.Deployments)
		if _, err := client.Namespace(namespace).List(t.Context(), metav1.ListOptions{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := client.Namespace("default").List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("%s in another namespace: %v", name, err)
		}
	}
	if n := proxy.Count(faults.On(http.MethodGet, "/deployments")); n != 2 {
		t.Errorf("the proxy logged %d lists, want 2", n)
	}
}
