package manifest_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

// The variations of these cases are in the backend's tests.

func TestWhatAPlanShowsOfOthersChanges(t *testing.T) {
	f := setup(t)
	f.deployCRD()
	f.deploy(
		object("networking.k8s.io/v1", "NetworkPolicy", "all", "spec: {podSelector: {matchLabels: {app: a}}}"),
		object("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}"),
		workload("DaemonSet", "vendor"),
	)
	const env = "spec: {template: {spec: {containers: [{name: app, env: [{name: OURS, value: x}]}]}}}"
	f.write(
		block("all", object("networking.k8s.io/v1", "NetworkPolicy", "all", "spec: {podSelector: {}}"), "show_values = true"),
		block("web", object("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{port: 81}]}")),
		block("vendor", object("apps/v1", "DaemonSet", "vendor", env)),
		block("widget", object("$NS.example.com/v1", "Widget", "w", `spec: {template: {default: {version: "1.1"}}}`)),
		block("role", object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", "rules: []",
			`aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}`)),
	)
	f.Apply().Expect(`spec.podSelector.matchLabels: {"app":"a"} -> (none)`, "spec.ports[port=80,protocol=TCP] (removed)").
		ExpectNot("template.generation")
	kubetest.Eventually(t, "the role's rules", func() bool { return f.get("clusterrole/$NS", "{.rules[0]}") != "" })
	f.ExpectEmptyPlan()

	f.Kubectl("patch", "service/web", "-p", `{"spec":{"selector":{"tier":"canary"}}}`)
	f.edit(env, "", `"1.1"`, `"1.10"`, "rules: []", "  labels: {a: b}\nrules: []")
	f.Proxy.ClearLog()
	f.Apply().Expect("tier: canary", "0 added, 4 changed")
	f.expectLive("service/web", "{.spec.selector} {.spec.ports[*].port}", `{"app":"web"} 81`)
	f.expectLive("daemonset/vendor", "{..containers[*].image}{..env}", "vendor")
	f.expectLive("widget.$NS.example.com/w", "{..version}", "1.10")
	for _, write := range f.Proxy.Requests(faults.Writes, faults.PathContains("clusterroles")) {
		if strings.Contains(string(write.Body), `rules"`) {
			t.Errorf("a write has the controller's rules: %s", write.Body)
		}
	}
}

func TestWhatAKilledUpdateAddedIsDrift(t *testing.T) {
	f := setup(t)
	const typed = `resource "ensure_kubernetes_deployment" "typed" {
  metadata {
    name      = "typed"
    namespace = "$NS"
  }
  spec {
    template {
      spec {
        # sidecar
      }
    }
  }
}`
	f.deploy(workload("Deployment", "typed"))
	f.write(block("web", workload("Deployment", "web")), typed)
	f.Apply()
	good := f.Read("main.tf")
	f.edit(`image: "web"}`, `image: "web"}, {name: side, image: never}`, "# sidecar", "container {\nname = \"side\"\nimage = \"never\"\n}")
	job := f.StartApply()
	job.Until(func() bool { return strings.Count(f.get("deployments", "{.items[*]..image}"), "never") == 2 })
	job.Kill()
	f.Remove(".terraform.tfstate.lock.info")

	f.Config(good)
	f.Apply().Expect("0 added, 2 changed")
	f.expectLive("deployments", "{.items[*]..image}", "typed web")
}

func TestWhatTheServerSaysAtPlan(t *testing.T) {
	f := setup(t)
	f.Kubectl("label", "namespace", f.NS, "pod-security.kubernetes.io/warn=restricted")
	port := f.Kubectl("create", "service", "nodeport", "spare", "--tcp=80", "-o", "jsonpath={..nodePort}")
	f.Kubectl("delete", "service/spare")
	f.write(
		block("web", workload("Deployment", "web", "  replicas: 0")),
		block("port", object("v1", "Service", "old", "spec: {type: NodePort, ports: [{port: 80, nodePort: "+port+"}]}")),
	)
	f.Plan("-out=plan").Expect("Kubernetes warns about Deployment", "PodSecurity")
	f.Apply("plan")

	f.edit("name: old", "name: new", "\n  replicas: 0", "")
	f.Apply().Expect("port must be replaced", "but keep their values: spec.replicas").ExpectNot("allocated")
	f.expectLive("services", "{..metadata.name} {..nodePort}", "new "+port)
}
