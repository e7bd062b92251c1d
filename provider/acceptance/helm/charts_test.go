package helm_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/internal/faults"
)

func TestAddressesAndLogins(t *testing.T) {
	f := setup(t)
	files := small("1.0.0")
	files["Chart.yaml"] += "appVersion: v7\n"
	registry := charttest.Serve(t, charttest.Options{Username: "reader", Password: "password", TokenLogin: true, TLS: true})
	digest := registry.Publish(t, files)
	registry.Publish(t, small("2.0.0"))
	_, err := charttest.Helm(t, f.Home(), "registry", "login", registry.Host, "-u", "reader", "-p", "password", "--ca-file", registry.CAFile)
	f.must(err)
	mutual := charttest.Serve(t, charttest.Options{TLS: true, ClientCertificate: true})
	mutual.Publish(t, small("3.0.0"))
	mutual.Publish(t, small("4.0.0"))
	certificates := fmt.Sprintf("repository_ca_file = %q\nrepository_cert_file = %q\nrepository_key_file = %q", mutual.CAFile, mutual.CertFile, mutual.KeyFile)
	inRepository := fmt.Sprintf("repository = %q\nchart = \"small\"\n%s", mutual.URL, certificates)

	f.Write("main.tf", f.Expand(block("web", at(registry.Registry+"/small@"+digest), fmt.Sprintf("repository_ca_file = %q", registry.CAFile))+
		block("url", at(mutual.URL+"/archives/small-3.0.0.tgz"), certificates)+block("one", inRepository)+block("two", inRepository)))
	f.Plan("-out=saved")
	if indexes, archives := len(mutual.Requests("index.yaml")), len(mutual.Requests("4.0.0")); indexes != 1 || archives != 1 {
		t.Errorf("two releases of one chart fetched %d indexes and %d archives", indexes, archives)
	}
	f.Apply("saved")
	f.expect("the versions", f.Kubectl("get", "configmaps", "web", "url", "one", "-o", "jsonpath={.items[*].data.key}"), "1.0.0 3.0.0 4.0.0")
	f.ExpectAttr(address, "app_version", "v7")
	f.ExpectAttr(address, "digest", chart.DigestOf(files.Archive()))
}

func TestAChartThatCannotBeUsedIsRefusedBeforeAnyWrite(t *testing.T) {
	f := setup(t)
	server := charttest.Serve(t, charttest.Options{Username: "reader", Password: "password"})
	server.Publish(t, small("1.0.0"))
	published := func(password, version string) string {
		return fmt.Sprintf("repository = %q\nchart = \"small\"\nversion = %q\nrepository_username = \"reader\"\nrepository_password = %q", server.URL, version, password)
	}
	future, strict := small("1.0.0"), small("1.0.0")
	future["Chart.yaml"] += "kubeVersion: '>= 9'\n"
	strict["values.schema.json"] = `{"properties": {"extra": {"type": "integer"}}}`
	f.Write("main.tf", f.Expand(block("login", published("mistyped", "1.0.0"))+block("version", published("password", "2.0.0"))+
		block("future", at(future.Folder(t)))+block("strict", at(strict.Folder(t)), `values = ["extra: text"]`)))
	f.ApplyFails().Expect("401", "2.0.0", "it needs Kubernetes >= 9", "must have integer")

	arrived := make(chan struct{}, 1)
	server.Handle("/archives/", func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-r.Context().Done()
	})
	f.release(published("password", "1.0.0"))
	job := f.StartApply()
	job.Await(arrived)
	job.Interrupt()
	job.Wait().ExpectFailure().Expect("Getting the chart was interrupted")
	if n := f.Proxy.Count(faults.Writes); n > 0 {
		t.Errorf("%d writes were made", n)
	}
}

func TestWhatHelmAcceptsIsInstalledAsHelmWould(t *testing.T) {
	f := setup(t)
	folder := charttest.New("odd", "1.0.0", charttest.Files{
		"Chart.yaml":  "{apiVersion: v2, name: odd, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, condition: sub.wanted}]}",
		"values.yaml": "sub: {wanted: false}",
		"templates/a.yaml": configMap("cluster", `{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}`) + `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: both, annotations: {helm.sh/hook: pre-install}}, data: {key: hook}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: both, annotations: {empty: }}, data: {key: first, key: second}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {containers: [{name: app, image: unschedulable}]}}`,
		"crds/never.yaml":             configMap("skipped", ""),
		"charts/sub/Chart.yaml":       "{apiVersion: v2, name: sub, version: 1.0.0}",
		"charts/sub/templates/a.yaml": configMap("sub", "{{ .Values.global.text }}"),
	}).Folder(t)
	f.release(at(folder), "skip_crds = true", "wait = false", `on_destroy = "release"`, `values = ["{sub: {wanted: true}, global: {text: shared}}"]`)
	f.Apply()
	f.ExpectObjects("configmaps", "configmap/cluster", "configmap/both", "configmap/sub", "configmap/ensure-bundle-helm.web")
	f.expect("the values", f.Kubectl("get", "configmaps", "both", "sub", "-o", "jsonpath={.items[*].data.key}"), "second shared")
	version, has, _ := strings.Cut(f.get("configmap/cluster", ".data.key"), " ")
	if !strings.Contains(f.Kubectl("get", "--raw", "/version"), `"gitVersion": "`+version+`"`) || has != "true" {
		t.Errorf("the chart saw Kubernetes %s, and %s for Deployments", version, has)
	}
	f.ExpectEmptyPlan()

	// Though it was created, it goes to Helm, and that needs no chart.
	f.must(os.Remove(filepath.Join(folder, "Chart.yaml")))
	f.Write("main.tf", "")
	f.Apply()
	f.helm("uninstall", "web")
	f.ExpectObjects("configmaps,secrets")
}

func TestCRDsAreDeletedOnlyIfAsked(t *testing.T) {
	f := setup(t)
	crd := func(plural, shortName string) string {
		return f.Expand(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {plural: %[1]s, kind: K%[1]s, shortNames: [%[1]s%[2]s]},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, plural, shortName))
	}
	existing := func() string {
		return f.Kubectl("get", "crds", "--ignore-not-found", "-o", "jsonpath={.items[*].spec.names.shortNames[0]}",
			f.Expand("claimed.$NS.example.com"), f.Expand("dropped.$NS.example.com"), f.Expand("kept.$NS.example.com"))
	}
	f.Write("main.tf", fmt.Sprintf("resource \"ensure_kubernetes_manifest\" \"crd\" {\nmanifest = %q\n}", "---\n"+crd("claimed", "9")))
	f.Apply("-state=other.tfstate")

	files := small("1.0.0")
	files["crds/a.yaml"], files["crds/b.yaml"], files["crds/c.yaml"] = crd("claimed", "1"), crd("dropped", "1"), crd("kept", "1")
	f.release(at(files.Folder(t)), "upgrade_crds = true")
	f.Apply()
	delete(files, "crds/b.yaml")
	f.release(at(files.Folder(t)), "upgrade_crds = true", `prune = "all"`, `on_destroy = "delete"`)
	f.Apply()
	f.expect("the CRDs", existing(), "claimed9 dropped1 kept1")
	f.Destroy()
	f.expect("the CRDs", existing(), "claimed9 dropped1")
}
