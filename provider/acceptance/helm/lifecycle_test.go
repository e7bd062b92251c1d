package helm_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

func TestInstallUpgradeAndDestroy(t *testing.T) {
	f := setup(t)
	f.NS += "-own"
	const token = "a-sensitive-token"
	private := []string{token, "x" + token, strings.ToUpper(token)}
	common := at(web("1.0.0").Folder(t)) + "\ncreate_namespace = true\nshow_values = true\n" +
		`set_sensitive = [{ name = "token", value = file("token") }]`
	f.Write("token", token)

	// What a failed install drew is not drawn again.
	f.release(common, `set = [{ name = "image", value = "invalid" }]`)
	f.ApplyFails().Expect(f.Expand("Deployment $NS/web")).ExpectNot(private...)
	password := f.password()
	private = append(private, password)
	f.release(common, `values = [yamlencode({ debug = true })]`, `set_list = [{ name = "hosts", value = ["a", "b"] }]`)
	f.Plan("-out=saved").ExpectNot(private...)
	f.Apply("saved").ExpectNot(private...)
	f.expectHidden(private...)
	f.expect("the data", f.get("configmap/web", ".data.token}, {.data.hosts"), "Bearer "+token+", a b")
	f.ExpectAttr(address, "notes", "Revision 1 is installed.\n(hidden)\n")
	f.ExpectObjects("jobs", "job.batch/post-install")
	f.ExpectEmptyPlan()

	// Drift is repaired with no hook.
	f.Kubectl("patch", "configmap/web", "-p", `{"data":{"url":"gone"}}`)
	f.Plan("-out=saved").Expect("data.url").ExpectNot(private...)
	f.Apply("saved")
	f.expectHidden(private...)
	f.expect("the URL", f.get("configmap/web", ".data.url"), "db://admin:"+password+"@db")
	f.ExpectObjects("jobs", "job.batch/post-install")

	// An upgrade prunes, and sees a new sensitive value, though the state has none.
	f.Write("token", token+"-2")
	f.release(common, `set = [{ name = "image", value = "nginx:2" }]`)
	f.Plan("-out=saved").Expect("revision = 1 -> 2", "nginx:2").ExpectNot(private...)
	f.Apply("saved")
	f.expectHidden(private...)
	f.expect("the token", f.get("configmap/web", ".data.token"), "Bearer "+token+"-2")
	f.expect("the password", f.password(), password)
	f.ExpectObjects("jobs,configmaps", "job.batch/post-install", "job.batch/pre-upgrade", "configmap/web", "configmap/ensure-bundle-helm.web")

	f.release(common, `regenerate = "1"`)
	f.Apply()
	if f.password() == password {
		t.Error("regenerate kept the password")
	}
	f.ExpectEmptyPlan()

	f.Destroy().Expect("pre-delete")
	f.expect("what is left", f.Kubectl("get", "namespace", f.NS, "--ignore-not-found"), "")
}

func configMap(name, value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: '%s'}}\n", name, value)
}

func small(version string) charttest.Files {
	return charttest.New("small", version, charttest.Files{"templates/a.yaml": configMap(`"{{ .Release.Name }}"`, "{{ .Chart.Version }}{{ .Values.extra }}")})
}

func TestEverySourceIsLocked(t *testing.T) {
	f := setup(t)
	server := charttest.Serve(t, charttest.Options{Username: "reader", Password: "repository-password", TokenLogin: true, TLS: true})
	server.Publish(t, small("1.0.0"))
	archive := filepath.Join(t.TempDir(), "small.tgz")
	f.must(os.WriteFile(archive, small("0.1.0").Archive(), 0o600))
	f.Write("provider.tf", fmt.Sprintf(`provider "ensure" {
  chart_repository {
    host     = %q
    username = "reader"
    password = "repository-password"
    ca_file  = %q
  }
}`, server.Host, server.CAFile))
	configure := func(version string) {
		f.Write("main.tf", f.Expand(block("archive", at(archive))+
			block("oci", fmt.Sprintf("repository = %q", server.Registry), `chart = "small"`)+
			block("web", fmt.Sprintf("repository = %q\nversion = %q", server.URL, version), `chart = "small"`,
				`repository_username = "reader"`, `repository_password = "repository-password"`)))
	}
	versions := func() string {
		return f.Kubectl("get", "configmaps", "archive", "oci", "web", "-o", "jsonpath={.items[*].data.key}")
	}
	configure("~1.0")
	f.Plan("-out=saved")
	f.Apply("saved")
	f.expect("the versions", versions(), "0.1.0 1.0.0 1.0.0")
	f.expectHidden("repository-password")

	server.Publish(t, small("1.0.1"))
	asked := len(server.Requests(""))
	f.ExpectEmptyPlan()
	if now := len(server.Requests("")); now != asked {
		t.Errorf("a plan with no changes made %d requests for charts", now-asked)
	}
	configure("~1")
	f.Apply()
	f.expect("the versions", versions(), "0.1.0 1.0.0 1.0.1")

	// With a cold cache, other bytes under the same version are refused. Destroy needs no chart.
	tampered := small("1.0.1")
	tampered["README.md"] = "Other bytes."
	server.Publish(t, tampered)
	f.must(os.RemoveAll(filepath.Join(f.Home(), ".cache")))
	f.PlanFails().Expect("the published chart has changed")
	server.Handle("", http.NotFound)
	f.ApplyFails().Expect("Cannot get the chart")
	f.Destroy()
	f.ExpectObjects("configmaps,secrets")
}

func TestBadInputIsRefusedAtPlan(t *testing.T) {
	f := setup(t)
	good := at(small("1.0.0").Folder(t))
	broken := at(charttest.New("broken", "1.0.0", charttest.Files{"templates/a.yaml": `{{ fail (print "bad " .Values.token) }}`}).Folder(t))
	f.Write("main.tf", f.Expand(block("absent", at("./nowhere"))+block("values", good, `values = ["a: b: c"]`)+
		block("set", good, `set = [{ name = "a", vaule = "b" }]`)+block("fails", broken, `set_sensitive = [{ name = "token", value = file("token") }]`)))
	f.Write("token", "a-sensitive-token")
	f.PlanFails().ExpectNot("a-sensitive-token").Expect("no such folder or file", "values[0] is not a YAML map", "set[0] has a key other than", "bad (hidden)")
	if n := f.Proxy.Count(faults.Writes); n > 0 {
		t.Errorf("%d writes were made", n)
	}
}

func TestWriteOnlyValuesAndLookups(t *testing.T) {
	f := setup(t)
	files := small("1.0.0")
	files["templates/once.yaml"] = `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}` + "\n" + configMap("once", "first") + "{{ end }}\n" +
		configMap("copy", `{{ (required "no source" (lookup "v1" "ConfigMap" .Release.Namespace "source").data).key }}`)
	files["templates/hook.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: hook-, annotations: {helm.sh/hook: pre-install}}}"
	folder := files.Folder(t)
	f.Write("rest.tf", f.Expand(`variable "extra" { ephemeral = true }
resource "ensure_kubernetes_manifest" "source" {
  manifest = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "source", namespace = "$NS" }, data = { key = "found" } })
}`))
	configure := func(revision int) {
		f.release(at(folder), `set_wo = [{ name = "extra", value = var.extra }]`, fmt.Sprint("set_wo_revision = ", revision),
			"depends_on = [ensure_kubernetes_manifest.source]")
	}
	configure(1)
	f.Apply("-var=extra=-first-secret").Expect("Cannot render the chart yet")
	f.expect("the copy", f.get("configmap/copy", ".data.key"), "found")
	if names := f.Kubectl("get", "configmaps", "-o", "name"); strings.Count(names, "/hook-") != 1 {
		t.Errorf("the hook with a generated name is not among %s", names)
	}
	f.ExpectEmptyPlan("-var=extra=-second-secret")

	configure(2)
	f.Plan("-var=extra=-second-secret", "-out=saved")
	f.Apply("-var=extra=-second-secret", "saved")
	f.expect("the value", f.get("configmap/web", ".data.key"), "1.0.0-second-secret")
	f.expectHidden("first-secret", "second-secret")
	f.expect("what the chart renders only once", f.get("configmap/once", ".data.key"), "first")
}

func TestCRDsAreUpgradedOnlyIfTheyAreOurs(t *testing.T) {
	f := setup(t)
	crd := func(plural, shortName string) string {
		return f.Expand(fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {plural: %[1]s, kind: K%[1]s, shortNames: [%[1]s%[2]s]}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, plural, shortName))
	}
	chart := func(version string) string {
		return at(charttest.New("crds", "1.0.0", charttest.Files{
			"crds/ours.yaml": crd("ours", version), "crds/theirs.yaml": crd("theirs", version),
			"templates/one.yaml": f.Expand("{apiVersion: $NS.example.com/v1, kind: Kours, metadata: {name: one}}"),
		}).Folder(t))
	}
	versions := func() string {
		return f.Kubectl("get", "crds", f.Expand("ours.$NS.example.com"), f.Expand("theirs.$NS.example.com"), "-o", "jsonpath={.items[*].spec.names.shortNames[0]}")
	}
	f.Cluster.Apply(t, f.NS, crd("theirs", "9"))
	f.release(chart("1"))
	f.Apply().Expect("CRDs differ")
	f.release(chart("2"))
	f.Apply()
	f.expect("the versions", versions(), "ours2 theirs9")
	f.release(chart("2"), "upgrade_crds = true")
	f.Apply()
	f.Destroy()
	f.expect("the versions", versions(), "ours2 theirs2")
}

func TestIgnoredArgumentsStayAsApplied(t *testing.T) {
	f := setup(t)
	files := small("1.0.0")
	files["templates/b.yaml"] = configMap("values", "{{ .Values.a }} {{ .Values.b }} {{ .Values.c }}")
	folder := files.Folder(t)
	configure := func(value string) {
		f.release(at(folder), "lifecycle { ignore_changes = [values, set_sensitive] }", fmt.Sprintf(`values = ["a: %[1]s"]
set_sensitive = [{ name = "b", value = %[1]q }]
set = [{ name = "c", value = %[1]q }, { name = "extra", value = "" }, { name = "unset", value = null }]`, value))
	}
	configure("old")
	f.Apply()
	f.ExpectEmptyPlan()
	configure("new")
	f.Apply()
	f.expect("the values", f.get("configmap/values", ".data.key"), "old old new")
}

func TestPasswordOutlivesLostRecordsAndAFailedUpgrade(t *testing.T) {
	f := setup(t, tfcli.CLI("tofu"))
	common := at(web("1.0.0").Folder(t)) + `
atomic = true
disable_webhooks = true
member {
  kind  = "Deployment"
  name  = "web"
  patch = "spec: {replicas: 2}"
}`
	f.release(common)
	f.Apply()
	f.expect("the replicas", f.get("deployment/web", ".spec.replicas"), "2")
	pods, password := f.Pods(), f.password()

	f.Kubectl("delete", "secrets", "ensure-release-web", "ensure-record-web")
	f.Apply()
	f.expect("the pods", f.Pods(), pods)

	f.release(common, `set = [{ name = "image", value = "invalid" }]`)
	f.ApplyFails().ExpectNot(password)
	f.expect("the image", f.get("deployment/web", ".spec.template.spec.containers[0].image"), "nginx:1")

	// A new state adopts the release, so its destroy gives it to Helm.
	f.Remove("terraform.tfstate")
	f.release(common)
	f.Apply()
	f.Destroy()
	f.expect("the password", f.password(), password)
	f.expect("Helm's list", strings.TrimSpace(f.helm("list", "--short")), "web")
}

func TestTheClusterMayBeUnknownAtPlan(t *testing.T) {
	f := setup(t)
	f.Write("provider.tf", `resource "terraform_data" "cluster" { input = "`+f.Proxy.URL+`" }
provider "ensure" {
  kubernetes { host = terraform_data.cluster.output }
}`)
	f.release(at(small("1.0.0").Folder(t)))
	f.Apply()
	f.ExpectAttr(address, "resolved_version", "1.0.0")
	f.expect("the version", f.get("configmap/web", ".data.key"), "1.0.0")
}

// Nothing then shows where the value lands, so every field is kept out of the state.
func TestAChartThatRefusesOtherSensitiveValues(t *testing.T) {
	f := setup(t)
	files := web("1.0.0")
	files["templates/check.yaml"] = `{{ if not (hasPrefix "key_" .Values.token) }}{{ fail "not a key" }}{{ end }}`
	f.release(at(files.Folder(t)), `set_sensitive = [{ name = "token", value = file("token") }]`)
	f.Write("token", "key_sensitive")
	f.Plan("-out=saved")
	f.Apply("saved")
	f.expectHidden("key_sensitive", "xkey_sensitive")
	f.ExpectEmptyPlan()
}
