package helm_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
)

func TestThePlanOfAnAdoptionShowsWhatWasForgotten(t *testing.T) {
	const title = "Differs from what Helm installed"
	f := setup(t)
	folder := web("1.0.0").Folder(t)
	f.helm("install", "web", folder, "--no-hooks", "--set", "debug=true,token=hunter2,db.host=a,db.port=1")

	f.release(at(web("1.1.0").Folder(t)), `values = ["db: {host: b}"]`)
	f.Plan().Expect(title, "Helm installed the chart web 1.0.0. Apply will replace it with web 1.1.0",
		"db.port debug token", "the next one prunes them: ConfigMap debug").ExpectNot("db.host", "hunter2")

	f.release(at(folder), `values = ["{debug: true, token: other, db: {host: a, port: 1}}"]`)
	f.Plan().ExpectNot(title)
}

func TestAnAbsentNamespaceAndATestHook(t *testing.T) {
	f := setup(t)
	folder := charttest.New("web", "1.0.0", charttest.Files{
		"templates/web.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: '{{ .Values.a }}'}}",
		"templates/test.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: test, annotations: {helm.sh/hook: test}}}",
	}).Folder(t)
	f.Write("main.tf", "resource \"ensure_helm_release\" \"web\" {\nname = \"web\"\nnamespace = \"absent\"\n"+at(folder)+"\n}\n")
	f.Plan().Expect("set create_namespace = true")

	f.release(at(folder))
	f.Apply().Expect("Skipping Helm hooks")
	f.release(at(folder), `values = ["a: b"]`)
	f.Plan().ExpectNot("Skipping Helm hooks")
}
