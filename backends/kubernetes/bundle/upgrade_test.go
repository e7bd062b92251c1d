package bundle_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
)

var configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}

func TestAnAutoscalerOwnsReplicas(t *testing.T) {
	s := newSubject(t)
	web := func(image string) string {
		return strings.Replace(deployment("web", image), "spec: {", "spec: {replicas: 1, ", 1)
	}
	autoscaler := document("autoscaling/v2", "HorizontalPodAutoscaler", "web",
		"spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	s.apply(web("nginx:1"), autoscaler)
	s.kubectl("scale", "deployment/web", "--replicas=4")
	s.expectNothingToDo()
	s.apply(web("nginx:2"), autoscaler)
	s.expectField(web(""), "4", "spec", "replicas")

	s.apply(web("nginx:2"))
	s.expectField(web(""), "1", "spec", "replicas")
}

func TestANamespaceAdminPointsABindingAtANewRole(t *testing.T) {
	s := newSubject(t)
	writes := []string{"get", "list", "watch", "create", "patch", "update", "delete"} // Neither bind nor escalate.
	s.proxy, s.access = s.cluster.User(t, s.ns, kubetest.Rule("", "configmaps", writes...),
		kubetest.Rule("rbac.authorization.k8s.io", "roles", writes...), kubetest.Rule("rbac.authorization.k8s.io", "rolebindings", writes...)).Proxy(t)
	role := func(name string) string {
		return document(rbac, "Role", name, `rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]`)
	}
	s.timeout = time.Minute
	s.apply(role("old"), binding("reader", "old"))
	s.apply(role("new"), binding("reader", "new"))
	s.expectField(binding("reader", ""), "new", "roleRef", "name")
	s.expectGone(role("old"))
}

func TestALeavingWebhookThatIsDownIsPrunedFirst(t *testing.T) {
	s := newSubject(t)
	webhook := s.cluster.ValidatingWebhook(t, func(kubetest.Request) error { return nil })
	configuration := webhook.Configuration(s.ns, s.ns, configMaps)
	s.apply(configuration, configMap("guarded", "v: one"))
	webhook.AwaitActive(t)
	webhook.Stop()

	s.timeout = time.Minute
	s.apply(configMap("guarded", "v: two"))
	s.expectGone(configuration)
	s.expectField(configMap("guarded", ""), "two", "data", "v")
}

func TestALeavingMemberThatBlocksAWriteIsNamed(t *testing.T) {
	s := newSubject(t)
	old, renamed := configMap("old", "host: shop"), configMap("renamed", "host: shop")
	s.apply(old)
	s.cluster.ValidatingWebhook(t, func(r kubetest.Request) error {
		if r.Object.GetName() == "renamed" && s.live(old) != nil {
			return errors.New("the host is in use")
		}
		return nil
	}).Guard(t, s.ns, configMaps)

	expectError(t, s.try(renamed), "the host is in use", s.expand("The cause may be ConfigMap $NS/old"))
	s.apply(configMap("unrelated", ""))
	s.apply(renamed)
}

func TestAMemberWithAFinalizerGoesBeforeItsController(t *testing.T) {
	s := newSubject(t)
	held, controller := configMap("held", ""), deployment("web", "nginx:1")
	s.apply(held, controller)
	s.cluster.Operate(t, kubetest.Operator{Resource: configMaps, Namespace: s.ns, Name: "held", Deployment: "web", Finalizer: "example.com/hold"})
	kubetest.Eventually(t, "the finalizer", func() bool { return len(s.live(held).GetFinalizers()) > 0 })
	s.timeout = time.Minute
	s.destroy()
	s.expectOrder("DELETE held", "DELETE web")
	s.expectGone(held, controller)
}

func TestAMissingNamespaceIsOneError(t *testing.T) {
	s := newSubject(t)
	content := []string{configMap("a, namespace: $NS-absent", ""), configMap("b, namespace: $NS-absent", "")}
	if p := s.plan(content...); p.Obstacle == nil || p.Refused != nil || p.MayRefuse != nil {
		t.Errorf("the plan is %+v", p)
	}
	err := s.try(content...)
	expectError(t, err, s.expand(`the namespace "$NS-absent" does not exist`))
	if n := strings.Count(err.Error(), s.ns+"-absent"); n != 1 || len(s.writes()) > 0 {
		t.Errorf("the error is %q, after the writes %q", err, s.writes())
	}
}
