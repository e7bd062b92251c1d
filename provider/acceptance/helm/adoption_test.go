package helm_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

func TestAdoptUpgradeAndGiveBack(t *testing.T) {
	f := setup(t)
	folder := web("1.0.0").Folder(t)
	f.helm("install", "web", folder, "--wait")
	f.Kubectl("delete", "job", "post-install")
	pods, password := f.Pods(), f.password()

	f.release(at(folder), "prevent_restart = true")
	f.Plan("-out=saved").Expect(`take over the Helm release "web"`, "No pods will restart").ExpectNot(password)
	f.Apply("saved")
	f.ExpectAttr(address, "origin", "adopted")
	f.expectHidden(password)
	f.expect("the pods", f.Pods(), pods)
	f.ExpectObjects("jobs")

	// A pipeline that still runs Helm can neither find the release nor take its objects.
	f.expect("Helm's list", f.helm("list", "--short"), "")
	f.helm("uninstall", "web", "--ignore-not-found")
	_, err := charttest.Helm(t, t.TempDir(), "upgrade", "--install", "web", folder, "--namespace", f.NS, "--kubeconfig", f.Cluster.Kubeconfig)
	if err == nil || !strings.Contains(err.Error(), "invalid ownership metadata") {
		t.Errorf("helm upgrade --install gave: %v", err)
	}
	f.ExpectEmptyPlan()

	f.release(at(folder), `set = [{ name = "image", value = "nginx:2" }, { name = "debug", value = true }]`)
	f.Apply()
	f.expect("the password", f.password(), password)
	f.ExpectObjects("jobs", "job.batch/pre-upgrade")
	pods = f.Pods()

	f.Destroy().Expect(`Helm will find the release "web" again`)
	f.expect("the pods", f.Pods(), pods)
	f.ExpectObjects("jobs,configmaps,secrets", "job.batch/pre-upgrade", "configmap/web", "configmap/debug", "secret/web", "secret/sh.helm.release.v1.web.v2")
	f.expect("Helm's values", strings.TrimSpace(f.helm("get", "values", "web", "-o", "json")), `{"debug":true,"image":"nginx:2"}`)
	f.helm("upgrade", "web", folder, "--set", "image=nginx:3", "--wait")
	f.expect("the container", f.get("deployment/web", ".spec.template.spec.containers[0]['image','env']"), "nginx:3")
	f.helm("uninstall", "web")
	f.ExpectObjects("deployments,configmaps,secrets")
}

func TestHelmGetsBackWhatWasNotYetPruned(t *testing.T) {
	f := setup(t)
	folder := web("1.0.0").Folder(t)
	f.helm("install", "web", folder, "--set", "debug=true", "--wait")
	f.release(at(folder))
	f.Apply()
	f.Destroy()
	f.ExpectObjects("configmaps", "configmap/web", "configmap/debug")
	f.helm("uninstall", "web")
	f.ExpectObjects("deployments,configmaps,secrets")
}

func TestAdoptionWithOtherValuesIsAnUpgrade(t *testing.T) {
	f := setup(t)
	folder := web("1.0.0").Folder(t)
	f.helm("install", "web", folder, "--set", "debug=true", "--wait")
	password := f.password()

	f.Kubectl("label", "secrets", "-l", "owner=helm", "--overwrite", "status=pending-upgrade")
	f.release(at(folder))
	f.PlanFails().Expect("Helm may still be working on it")
	f.Kubectl("label", "secrets", "-l", "owner=helm", "--overwrite", "status=deployed")

	f.release(at(folder), `if_exists = "fail"`)
	f.ApplyFails().Expect(`if_exists is "fail"`)
	f.release(at(folder), "prevent_restart = true")
	f.PlanFails().Expect("prevent_restart")

	// Until an apply succeeds, Helm keeps the release, and a destroy deletes nothing.
	f.release(at(folder), `set = [{ name = "image", value = "invalid" }]`)
	f.ApplyFails()
	f.expect("Helm's list", strings.TrimSpace(f.helm("list", "--short")), "web")
	f.Destroy()
	f.expect("Helm's list", strings.TrimSpace(f.helm("list", "--short")), "web")

	f.release(at(folder))
	f.Apply()
	f.expect("the password", f.password(), password)
	f.expect("the variables", f.get("deployment/web", ".spec.template.spec.containers[0].env"), "")
	f.ExpectObjects("jobs,configmaps", "job.batch/post-install", "job.batch/pre-upgrade", "configmap/web", "configmap/debug", "configmap/ensure-bundle-helm.web")
	f.Apply().Expect(f.Expand(`"core/ConfigMap/$NS/debug"`), "delete")
	f.ExpectObjects("configmaps", "configmap/web", "configmap/ensure-bundle-helm.web")

	// With the state lost, an import carries on, and its destroy uninstalls.
	pods := f.Pods()
	f.Remove("terraform.tfstate")
	f.copyExample("resources/ensure_helm_release/import-by-identity.tf", "")
	f.copyExample("list-resources/ensure_helm_release/list-resource.tfquery.hcl", "")
	f.Run("query").Expect(f.Expand("$NS/web"))
	f.Apply().Expect("1 imported")
	f.expect("the pods", f.Pods(), pods)
	f.Destroy()
	f.ExpectObjects("deployments,configmaps,secrets")
}

func TestMovedFromHelmRelease(t *testing.T) {
	binary, err := tools.Path("terraform-provider-helm")
	if err != nil {
		t.Fatal(err)
	}
	f := setup(t, tfcli.Provider("hashicorp/helm", "3.1.2", binary))
	server := charttest.Serve(t, charttest.Options{})
	server.Publish(t, web("1.0.0"))
	f.Write("helm.tf", fmt.Sprintf("provider \"helm\" {\nkubernetes = { config_path = %q }\n}\n", f.Cluster.Kubeconfig))
	f.release(fmt.Sprintf("repository = %q", server.URL), `chart = "web"`, "timeout = 200", `values = ["debug: true"]`,
		`set = [{ name = "image", value = "nginx:2", type = "string" }]`, `set_list = [{ name = "hosts", value = ["a"] }]`,
		`set_sensitive = [{ name = "token", value = "a-sensitive-token" }]`)
	renamed := f.Read("main.tf")
	f.Write("main.tf", strings.Replace(renamed, "ensure_helm_release", "helm_release", 1))
	f.Apply()
	pods, password := f.Pods(), f.password()

	server.Publish(t, web("2.0.0")) // With no version, the installed one is kept.
	f.Write("main.tf", renamed)
	f.copyExample("helm/moved.tf", "")
	f.Apply().Expect("0 destroyed")
	f.ExpectState(address)
	f.ExpectAttr(address, "resolved_version", "1.0.0")
	f.expect("the pods", f.Pods(), pods)
	f.expect("the password", f.password(), password)
	f.ExpectObjects("jobs", "job.batch/post-install")
	f.ExpectEmptyPlan()

	f.Destroy()
	f.ExpectObjects("deployments,configmaps,secrets")
	f.helm("install", "web", web("1.0.0").Folder(t))
}

// The old resource is destroyed after the new one has adopted the release.
func TestASecondStateTakesTheReleaseOver(t *testing.T) {
	f := setup(t)
	folder := web("1.0.0").Folder(t)
	f.helm("install", "web", folder, "--wait")
	pods := f.Pods()
	f.release(at(folder))
	f.Apply()
	first := f.Read("terraform.tfstate")
	f.Remove("terraform.tfstate")
	f.Apply()

	f.Write("first.tfstate", first)
	f.Destroy("-state=first.tfstate")
	f.expect("Helm's list", f.helm("list", "--short"), "")
	f.ExpectEmptyPlan()
	f.expect("the pods", f.Pods(), pods)
}
