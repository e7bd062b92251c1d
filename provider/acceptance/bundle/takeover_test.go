package bundle_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

const chart = examples + "bundle/from-helm/chart"

func TestFromManifests(t *testing.T) {
	f := setup(t, newest)
	f.write("web.yaml", configMaps("old", "stays")+deployment("nginx:1"))
	f.copyExample("bundle/from-manifests/before/main.tf")
	f.Apply()
	pods := f.Pods()

	f.copyExample("bundle/from-manifests/after/main.tf")
	f.Apply().Expect("Adopt (3)", "No pods will restart", "0 destroyed")
	f.ExpectState("ensure_kubernetes_bundle.web")
	f.expectSamePods(pods)

	f.write("web.yaml", configMaps("stays")+deployment("nginx:2"))
	f.PlanFails().Expect("prevent_restart is set")
	f.Edit("main.tf", "prevent_restart = true", "")
	f.Apply()
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-web", "configmap/stays")
}

func TestFromHelmRelease(t *testing.T) {
	binary, err := tools.Path("terraform-provider-helm")
	if err != nil {
		t.Fatal(err)
	}
	folder, err := filepath.Abs(chart)
	if err != nil {
		t.Fatal(err)
	}
	f := setup(t, newest, tfcli.Provider("hashicorp/helm", "3.1.2", binary))
	f.Write("helm.tf", fmt.Sprintf("provider \"helm\" {\nkubernetes = { config_path = %q }\n}\n", f.Cluster.Kubeconfig))
	f.write("main.tf", fmt.Sprintf("resource \"helm_release\" \"web\" {\nname = \"web\"\nnamespace = \"$NS\"\nchart = %q\n}\n", folder))
	f.Apply()
	pods := f.Pods()

	f.copyExample("bundle/from-helm/main.tf", "bundle/from-helm/removed.tf")
	f.write("web.yaml", f.Cluster.Helm(t, "template", "web", chart, "--namespace", f.NS))
	f.Apply().Expect("Adopt (2)", "take over the Helm release", "0 destroyed")
	f.ExpectState("ensure_kubernetes_bundle.web")
	f.expectSamePods(pods)
}

func TestFromHelmAndBack(t *testing.T) {
	f := setup(t, newest)
	helm := func(args ...string) string { return f.Cluster.Helm(t, append(args, "--namespace", f.NS)...) }
	image := func() string {
		return f.Kubectl("get", "deployment/web", "-o", "jsonpath={.spec.template.spec.containers[0].image}")
	}
	helm("install", "web", chart, "--set", "debug=true", "--wait")
	pods := f.Pods()

	f.copyExample("bundle/from-helm/main.tf")
	f.write("web.yaml", helm("template", "web", chart))
	f.Apply().Expect(`take over the Helm release "web"`, "Adopt (2)", "No pods will restart",
		"will not run in this apply", "web-seed", "Not in the content", "ConfigMap web-debug")
	f.expectSamePods(pods)
	f.ExpectObjects("jobs")
	if listed := helm("list", "--short"); listed != "" {
		t.Errorf("Helm still lists %s", listed)
	}
	helm("uninstall", "web", "--ignore-not-found")
	f.ExpectEmptyPlan()

	f.Edit("main.tf", "prevent_restart = true", "")
	f.write("web.yaml", helm("template", "web", chart, "--set", "image=nginx:2"))
	f.Apply().Expect(f.Expand("pre-upgrade: Job $NS/web-migrate (deleted afterwards)"))
	f.ExpectObjects("jobs")

	f.Destroy().Expect("Restore (not deleted) (2)", `Helm will find the release "web" again`, "delete hooks will not run")
	f.ExpectObjects("jobs,configmaps", "configmap/web", "configmap/web-debug")
	if all := f.Kubectl("get", "deployments,configmaps,secrets", "-o", "yaml", "--show-managed-fields"); strings.Contains(all, "terraform-provider-ensure") {
		t.Errorf("the provider has left a trace:\n%s", all)
	}
	restored := image()
	helm("upgrade", "web", chart, "--set", "image=nginx:3", "--wait")
	if restored != "nginx:1.27" || image() != "nginx:3" {
		t.Errorf("the image was restored to %s, and Helm upgraded it to %s", restored, image())
	}
}
