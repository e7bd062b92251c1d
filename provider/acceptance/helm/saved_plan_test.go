package helm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/internal/tfcli"
)

func TestASavedPlanFailsOnceTheChartIsEdited(t *testing.T) {
	f := setup(t)
	folder := small("1.0.0").Folder(t)
	edit := func(value string) {
		f.must(os.WriteFile(filepath.Join(folder, "templates", "other.yaml"), []byte(configMap("other", value)), 0o600))
	}
	edit("applied")
	f.release(at(folder))
	f.Apply()

	edit("planned")
	f.Plan("-out=saved")
	edit("unplanned")
	f.ApplyFails("saved").Expect("inconsistent final plan")
	f.expect("the value", f.get("configmap/other", ".data.key"), "applied")
}

func TestASavedReplacementFailsOnceTheChartIsEdited(t *testing.T) {
	f := setup(t)
	folder := small("1.0.0").Folder(t)
	f.helm("install", "web", folder)
	f.release(at(folder))
	f.Apply()

	f.Plan("-out=saved", "-replace="+address)
	f.must(os.WriteFile(filepath.Join(folder, "templates", "a.yaml"), []byte(configMap("web", "unplanned")), 0o600))
	f.ApplyFails("saved").Expect("inconsistent final plan")
	f.expect("the value", f.get("configmap/web", ".data.key"), "1.0.0")
}

// OpenTofu reads file() again at apply, and does not compare the results.
func TestASavedPlanFailsOnceASensitiveValueIsEdited(t *testing.T) {
	f := setup(t, tfcli.CLI("tofu"))
	f.release(at(small("1.0.0").Folder(t)), `set_sensitive = [{ name = "extra", value = file("extra") }]`)
	for _, plan := range []string{"first", "second"} {
		f.Write("extra", "-"+plan)
		f.Plan("-out=saved")
		f.Write("extra", "-unplanned")
		f.ApplyFails("saved").Expect("inconsistent final plan").ExpectNot("unplanned")

		f.Write("extra", "-"+plan)
		f.Apply()
		f.ExpectAttr(address, "plan_digest", "")
		f.expect("the value", f.get("configmap/web", ".data.key"), "1.0.0-"+plan)
	}
	f.ExpectEmptyPlan()
}

func TestASavedPlanTellsOfAnUpgradeThatGeneratesAValue(t *testing.T) {
	f := setup(t)
	folder := charttest.New("web", "1.0.0", charttest.Files{
		"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: {{ randAlpha 24 }}, day: "{{ now | unixEpoch }}"}}`,
		"templates/old.yaml":    `{{ if not .Values.new }}` + configMap("old", "a") + `{{ end }}`,
		"templates/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}},
template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx, envFrom: [{secretRef: {name: web}}]}]}}}}`,
	}).Folder(t)
	const options = "restart_on_change = true\nshow_values = true"
	f.release(at(folder), options)
	f.Plan("-out=saved")
	f.Run("show", "saved").Expect(f.Expand(`"core/Secret/$NS/web" = "create or adopt"`))
	f.Apply("saved")
	password := f.password()

	f.release(at(folder), options, `values = ["new: true"]`, `regenerate = "1"`)
	f.Plan("-out=saved")
	f.Run("show", "saved").Expect(f.Expand(`"core/ConfigMap/$NS/old" = "delete"`), "data.password", "pods restart").
		ExpectMatch(`config-digest: "\w+" -> "\(known after apply\)"`)
	f.Apply("saved")
	if f.password() == password {
		t.Error("the password is the old one")
	}
	f.expectHidden(password, f.password())
	f.expect("the old ConfigMap", f.Kubectl("get", "configmap/old", "--ignore-not-found"), "")
	f.ExpectEmptyPlan()
}

func TestAGeneratedNameLeavesTheChangesUnknown(t *testing.T) {
	f := setup(t)
	f.release(at(charttest.New("web", "1.0.0", charttest.Files{"templates/a.yaml": configMap(`"web-{{ randAlpha 8 | lower }}"`, "a")}).Folder(t)))
	f.Plan("-out=saved").Expect("changes = (known after apply)")
	f.Apply("saved")
	f.ExpectEmptyPlan()
}

func TestAFirstPlanHoldsWhateverHelmDoesBeforeItsApply(t *testing.T) {
	for _, order := range []string{"install", "uninstall"} {
		t.Run(order, func(t *testing.T) {
			f := setup(t)
			folder := small("1.0.0").Folder(t)
			install := func() {
				f.helm("install", "web", folder)
				f.helm("upgrade", "web", folder, "--set", "extra=-helm")
			}
			f.release(at(folder))
			if order == "install" {
				f.Plan("-out=saved")
				install()
			} else {
				install()
				f.Plan("-out=saved")
				f.helm("uninstall", "web")
			}
			f.Apply("saved")
			f.expect("the value", f.get("configmap/web", ".data.key"), "1.0.0")
			f.ExpectEmptyPlan()
		})
	}
}

func TestAnUpgradedReleaseCanBeReplaced(t *testing.T) {
	f := setup(t)
	folder := small("1.0.0").Folder(t)
	f.release(at(folder))
	f.Apply()
	f.release(at(folder), `values = ["extra: -new"]`)
	f.Apply()
	f.Apply("-replace=" + address)
	f.ExpectAttr(address, "revision", "1")
	f.ExpectEmptyPlan()
}

func TestAnAdoptedReleaseCanBeReplaced(t *testing.T) {
	f := setup(t)
	server := charttest.Serve(t, charttest.Options{})
	server.Publish(t, small("1.0.0"))
	server.Publish(t, small("1.1.0"))
	f.helm("install", "web", small("1.0.0").Folder(t))
	f.release(fmt.Sprintf("repository = %q", server.URL), `chart = "small"`)
	f.Apply()
	uid := f.get("configmap/web", ".metadata.uid")
	f.Apply("-replace=" + address)
	f.ExpectAttr(address, "resolved_version", "1.0.0")
	f.expect("the UID", f.get("configmap/web", ".metadata.uid"), uid)
	f.ExpectEmptyPlan()
}
