package chart_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
)

type files = charttest.Files

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q", err, want)
	}
}

func input(t *testing.T, yaml string) chart.Input {
	t.Helper()
	merged, err := values.Merge(values.Arguments{Values: []string{yaml}})
	must(t, err)
	return chart.Input{Release: chart.Release{Name: "shop", Namespace: "prod"}, Values: merged, Cluster: &charttest.Cluster{}}
}

func manifest(kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n%s\n", kind, name, rest)
}

func hook(kind, name, events, weight string) string {
	return manifest(kind, name, fmt.Sprintf("  annotations: {helm.sh/hook: %q, helm.sh/hook-weight: %q, helm.sh/hook-delete-policy: hook-succeeded}", events, weight))
}

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.chart.example.com}
spec:
  group: chart.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// shop uses most of what a chart can do, and draws nothing.
func shop() files {
	db := charttest.New("db", "2.0.0", files{
		"values.yaml":         "size: 1\nexports: {shared: {port: 5432}}",
		"templates/db.yaml":   manifest("ConfigMap", "{{ .Chart.Name }}", `data: {size: "{{ .Values.size }}", zone: "{{ .Values.global.zone }}", from: {{ .Template.Name }} }`),
		"templates/NOTES.txt": "Of a subchart.",
	})
	return files{
		"Chart.yaml": `{apiVersion: v2, name: shop, version: 1.0.0, appVersion: "7", kubeVersion: ">=1.25.0-0", dependencies: [
  {name: db, version: 2.x, alias: orders, import-values: [shared]}, {name: db, version: 2.x, alias: users},
  {name: db, version: 2.x, alias: spare, condition: spare.enabled}, {name: cache, version: 1.0.0, tags: [fast]}]}`,
		"values.yaml":                   "global: {zone: a}\nspare: {enabled: false}\ntags: {fast: false}\ndropped: x\nbig: 12345678\ngreeting: 'hello {{ .Release.Name }}'",
		"values.schema.json":            `{"properties": {"replicas": {"type": "integer"}}}`,
		"charts/db-2.0.0.tgz":           string(db.Archive()),
		"charts/cache/Chart.yaml":       "{apiVersion: v2, name: cache, version: 1.0.0}",
		"charts/cache/templates/c.yaml": manifest("ConfigMap", "cache", ""),
		"charts/cache/crds/c.yaml":      strings.NewReplacer("widget", "cache", "Widget", "Cache").Replace(widgets),
		"crds/widgets.yaml":             "# Nothing yet.\n---\n" + widgets,
		"files/motd":                    "Welcome\n",
		"templates/_helpers.tpl":        `{{- define "name" -}} {{ .Release.Name }}-app {{- end -}}`,
		"templates/NOTES.txt":           "Installed {{ .Release.Name }} {",
		"templates/empty.yaml":          "{{- if false }}x{{ end -}}\n",
		"templates/a.yaml": manifest("Service", "web", "spec: {selector: null, ports: [{port: 80}]}") + manifest("ConfigMap", `{{ include "name" . }}`, `  labels: {twice: a, twice: b}
  annotations:
    empty: {{ .Values.missing }}
data:
  empty:
  all: {{ toJson .Values | quote }}
  release: {{ toJson .Release | quote }}
  greeting: {{ tpl .Values.greeting . }}
  big: {{ .Values.big | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Minor | quote }}
  day: {{ toDate "2006-01-02" "2020-02-03" | date "Jan 2" }}
  sum: {{ include (print $.Template.BasePath "/b.yaml") . | sha256sum | quote }}
  motd: |
    {{ .Files.Get "files/motd" }}`),
		"templates/keep.yaml": manifest("ConfigMap", "first", "data:\n  text: |+\n    a\n\n") + manifest("ConfigMap", "last", "data:\n  text: |+\n    a"),
		"templates/cut.yaml":  manifest("ConfigMap", "cut", "data:\n  text: |\n    a{{- \"\" -}}"),
		"templates/b.yaml":    manifest("Secret", "token", "stringData: {token: abc}"),
		"templates/list.yaml": "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: listed}}]",
		"templates/hooks.yaml": hook("ConfigMap", "b", "pre-install, PRE-UPGRADE", "") + hook("ServiceAccount", "b", "pre-install", "0") +
			hook("ConfigMap", "z", "pre-install", "-1") + hook("ConfigMap", "a", "post-delete", "5") + hook("ConfigMap", "old", "crd-install", ""),
	}
}

func names(documents []chart.Document) (found []string) {
	for _, d := range documents {
		found = append(found, d.Ref.String())
	}
	return found
}

func TestRenderGivesWhatHelmGives(t *testing.T) {
	folder := shop().Folder(t)
	c, err := chart.Load(folder)
	must(t, err)
	for _, yaml := range []string{"{spare: {enabled: true}, tags: {fast: true}, dropped: null, global: {zone: b}, users: {size: 3}}", ""} {
		file := filepath.Join(t.TempDir(), "values.yaml")
		must(t, os.WriteFile(file, []byte(yaml), 0o600))
		printed, err := charttest.Helm(t, t.TempDir(), "template", "shop", folder, "-n", "prod", "-f", file, "--include-crds", "--kube-version", "1.34.3")
		must(t, err)
		want, err := chart.Parse("helm", printed)
		must(t, err)
		out, err := c.Render(t.Context(), input(t, yaml))
		must(t, err)

		got := slices.Concat(out.CRDs, out.Objects, out.Hooks)
		// Helm sorts a List as a kind of its own, and prints hooks in another order than it runs them.
		ordered := func(documents []chart.Document) []string {
			return names(slices.DeleteFunc(slices.Clone(documents), func(d chart.Document) bool { return d.Hook != nil || d.Ref.Name == "listed" }))
		}
		if len(got) != len(want) || !slices.Equal(ordered(got), ordered(want)) {
			t.Fatalf(" got %v\nHelm %v", names(got), names(want))
		}
		for _, d := range got {
			if _, err := text.Parse(text.Render(d.Content)); err != nil {
				t.Errorf("%s: %v", d.Ref, err)
			}
			labels := object.Map(d.Content, "metadata", "labels")
			if delete(labels, "app.kubernetes.io/managed-by"); len(labels) == 0 {
				delete(object.Map(d.Content, "metadata"), "labels")
			}
			if helms := want[slices.Index(names(want), d.Ref.String())]; !reflect.DeepEqual(d.Content, helms.Content) {
				t.Errorf(" got %v\nHelm %v", d.Content, helms.Content)
			}
		}
	}
}

func TestOutput(t *testing.T) {
	c := shop().Load(t)
	out, err := c.Render(t.Context(), input(t, ""))
	must(t, err)
	if got, want := names(out.Hooks), []string{"ConfigMap z", "ServiceAccount b", "ConfigMap b", "ConfigMap a"}; !slices.Equal(got, want) {
		t.Errorf("hooks: %v", got)
	}
	if got := *out.Hooks[2].Hook; !reflect.DeepEqual(got, chart.Hook{Events: []string{"pre-install", "pre-upgrade"}, DeletePolicies: []string{"hook-succeeded"}}) {
		t.Errorf("hook: %+v", got)
	}
	if out.Notes != "Installed shop {" || out.Draws != nil || out.Secrets != nil || out.CRDs[0].Template != "shop/crds/widgets.yaml" ||
		out.Objects[2].Template != "shop/charts/orders/templates/db.yaml" || c.AppVersion != "7" {
		t.Errorf("%+v", out)
	}
}

func TestCRDsAddCapabilitiesUnlessSkipped(t *testing.T) {
	c := charttest.New("c", "1.0.0", files{"crds/w.yaml": widgets, "templates/NOTES.txt": `{{ .Capabilities.APIVersions }}`}).Load(t)
	for skip, want := range map[bool]string{false: "[chart.example.com/v1 chart.example.com/v1/Widget v1]", true: "[v1]"} {
		in := input(t, "")
		in.SkipCRDs, in.Cluster = skip, &charttest.Cluster{APIVersions: []string{"v1"}}
		if out, err := c.Preview(t.Context(), in); err != nil || out.Notes != want || (len(out.CRDs) == 0) != skip {
			t.Errorf("skip %v: %+v, %v", skip, out, err)
		}
	}
}

func TestBadChartsAreRefused(t *testing.T) {
	zeros := string(files{"Chart.yaml": "{apiVersion: v2, name: z, version: 1.0.0}", "z": strings.Repeat("0", chart.MaxSize/3)}.Archive())
	for want, f := range map[string]files{
		"Chart.yaml file is missing":  {"values.yaml": ""},
		"library chart":               {"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0, type: library}"},
		`the subchart "db", which is`: {"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: db}]}"},
		"parent directory":            charttest.New("c", "1.0.0", files{"../../x": ""}),
		"over the limit of 100 MiB":   charttest.New("c", "1.0.0", files{"charts/a.tgz": zeros, "charts/b.tgz": zeros, "charts/c.tgz": zeros}),
	} {
		_, err := chart.LoadArchive(f.Archive())
		wantError(t, err, want)
	}
	_, err := chart.LoadArchive([]byte("<html>Please log in</html>"))
	wantError(t, err, "not a chart archive")
}

func TestRenderErrorsNameTheCauseAndNoValue(t *testing.T) {
	for want, f := range map[string]files{
		"needs Kubernetes <1.20.0, and the cluster has v1.34.3":  {"Chart.yaml": `{apiVersion: v2, name: c, version: 1.0.0, kubeVersion: "<1.20.0"}`},
		"password has the type string, and must have integer":    {"values.schema.json": `{"properties": {"password": {"type": "integer"}}}`},
		"password must match ^a":                                 {"values.schema.json": `{"properties": {"password": {"pattern": "^a"}}}`},
		`password breaks the rule "format"`:                      {"values.schema.json": `{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"password": {"format": "ipv4"}}}`},
		"of db: db needs size":                                   {"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/values.schema.json": `{"required": ["size"]}`},
		"password must be a map":                                 {"charts/p/Chart.yaml": "{apiVersion: v2, name: password, version: 1.0.0}"},
		"is not a valid schema":                                  {"values.schema.json": `{"type": 5}`},
		"c/templates/NOTES.txt:2:3): bad (hidden)":               {"templates/NOTES.txt": "\n{{ fail (print \"bad \" .Values.password) }}"},
		"encoded (hidden)":                                       {"templates/a.yaml": `{{ fail (print "encoded " (.Values.password | b64enc)) }}`},
		"c/templates/a.yaml:2":                                   {"templates/a.yaml": "\n{{ nonsense }}"},
		"a.yaml does not give a valid YAML object: check line 6": {"templates/a.yaml": manifest("Secret", "s", "data: a: {{ .Values.password | upper }}")},
		"no apiVersion or no kind":                               {"templates/a.yaml": "password: {{ .Values.password }}"},
		"maximum must be greater":                                {"templates/a.yaml": "{{ randInt 5 5 }}"},
	} {
		_, err := charttest.New("c", "1.0.0", f).Load(t).Preview(t.Context(), input(t, "password: hunter2-hunter2"))
		wantError(t, err, want)
	}
	in := input(t, "")
	in.Release.Name = "Shop"
	_, err := shop().Load(t).Preview(t.Context(), in)
	wantError(t, err, "not a valid release name")
}

func TestSchemaFollowsNoReference(t *testing.T) {
	server := charttest.Serve(t, charttest.Options{})
	refuseAll := filepath.Join(t.TempDir(), "false.json")
	must(t, os.WriteFile(refuseAll, []byte("false"), 0o600))
	c := charttest.New("c", "1.0.0", files{"values.schema.json": fmt.Sprintf(`{"$schema": "%[1]s/draft", "$defs": {"n": {"type": "integer"}}, "properties": {
		"a": {"oneOf": [{"$ref": "%[1]s/s.json#/x"}, {"type": "string"}]}, "b": {"$ref": "file://%[2]s"}, "c": {"$ref": "#/$defs/n"}}}`, server.URL, refuseAll)}).Load(t)
	_, err := c.Preview(t.Context(), input(t, "{a: x, b: x, c: 1}"))
	must(t, err)
	_, err = c.Preview(t.Context(), input(t, "{c: x}"))
	wantError(t, err, "c has the type string")
	if len(server.Requests("")) > 0 {
		t.Error("the schema's URL was read")
	}
}

func TestRefusedLookupIsAnError(t *testing.T) {
	in, refusal := input(t, ""), errors.New("forbidden")
	in.Cluster = &charttest.Cluster{Refusal: refusal}
	_, err := charttest.New("c", "1.0.0", files{"templates/NOTES.txt": `{{ lookup "v1" "Secret" "prod" "s" }}`}).Load(t).Preview(t.Context(), in)
	if wantError(t, err, "looking up Secret prod/s"); !errors.Is(err, refusal) {
		t.Errorf("%v does not wrap the refusal", err)
	}
}

// stuckCluster cancels the render, and answers only after the test.
type stuckCluster struct {
	charttest.Cluster
	cancel  func()
	testEnd <-chan struct{}
}

func (c *stuckCluster) Lookup(context.Context, object.Ref) (map[string]any, error) {
	c.cancel()
	<-c.testEnd
	return nil, nil
}

func TestCancelDoesNotWaitForATemplate(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	in := input(t, "")
	in.Cluster = &stuckCluster{cancel: cancel, testEnd: t.Context().Done()}
	_, err := charttest.New("c", "1.0.0", files{"templates/NOTES.txt": `{{ lookup "v1" "Pod" "" "" }}`}).Load(t).Render(ctx, in)
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
