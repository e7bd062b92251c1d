package helm_test

import (
	"strings"
	"testing"
)

// Helm 3 writes with a client-side patch, and so leaves other field managers than Helm 4.
func TestAReleaseOfHelm3(t *testing.T) {
	f := setup(t)
	helm3 := func(args ...string) string {
		t.Helper()
		out, err := f.Cluster.RunTool(t.Context(), "helm@3.19.0", append(args, "--namespace", f.NS)...)
		f.must(err)
		return strings.TrimSpace(out)
	}
	container := func() string { return f.get("deployment/web", ".spec.template.spec.containers[0]['image','env']") }
	folder := web("1.0.0").Folder(t)
	helm3("install", "web", folder, "--set", "debug=true", "--set", "hosts={a,b}", "--wait")
	f.Kubectl("delete", "job", "post-install")
	pods, password := f.Pods(), f.password()

	f.release(at(folder), "prevent_restart = true", `values = ["{debug: true, hosts: [a, b]}"]`)
	f.Apply().Expect("No pods will restart")
	f.expect("the pods", f.Pods(), pods)
	f.ExpectObjects("jobs")
	f.ExpectEmptyPlan()
	f.expect("Helm's list", helm3("list", "--short"), "")
	if _, err := f.Cluster.RunTool(t.Context(), "helm@3.19.0", "upgrade", "--install", "web", folder, "--namespace", f.NS); err == nil {
		t.Error("helm upgrade --install took the objects")
	}

	f.release(at(folder), `set = [{ name = "image", value = "nginx:2" }]`)
	f.Apply()
	f.expect("the container", container(), "nginx:2")
	f.ExpectObjects("configmaps", "configmap/web", "configmap/ensure-bundle-helm.web")
	pods = f.Pods()

	f.Destroy()
	f.expect("the pods", f.Pods(), pods)
	f.expect("the password", f.password(), password)
	f.expect("Helm's values", helm3("get", "values", "web", "-o", "json"), `{"image":"nginx:2"}`)
	helm3("upgrade", "web", folder, "--set", "image=nginx:3", "--wait")
	f.expect("the container", container(), "nginx:3")
	helm3("uninstall", "web")
	f.ExpectObjects("deployments,configmaps,secrets")
}
