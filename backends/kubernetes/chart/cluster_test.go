package chart_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
)

func TestMain(m *testing.M) { kubetest.Main(m) }

func connect(t *testing.T, access kubetest.Access) *api.Client {
	client, err := api.New(api.Config{Host: access.Host, CACertificate: string(access.CACert), Token: access.Token})
	must(t, err)
	return client
}

// includes reports whether a live value has all that is declared.
func includes(live, declared any) bool {
	switch d := declared.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		return !slices.ContainsFunc(slices.Collect(maps.Keys(d)), func(name string) bool { return !includes(fields[name], d[name]) })
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, d, includes)
	}
	return live == declared
}

func TestObjectsAreThoseThatHelmInstalls(t *testing.T) {
	c := kubetest.Shared(t)
	ns, client := c.Namespace(t), connect(t, c.Access)
	c.Apply(t, ns, manifest("ConfigMap", "found", "  labels: {a: b}\ndata: {k: v}"))
	f := shop()
	// Helm sees the kind in crds/ only if discovery has caught up, so that one is not compared.
	f["templates/cluster.yaml"] = manifest("ConfigMap", "cluster", `data:
  version: {{ toJson .Capabilities.KubeVersion | quote }}
  kinds: {{ without .Capabilities.APIVersions "chart.example.com/v1" "chart.example.com/v1/Widget" | sortAlpha | join " " }}
  one: {{ lookup "v1" "ConfigMap" .Release.Namespace "found" | toJson | quote }}
  absent: {{ lookup "v1" "ConfigMap" .Release.Namespace "absent" | toJson | quote }}
  nowhere: {{ lookup "v1" "ConfigMap" "" "found" | toJson | quote }}
  global: {{ (lookup "v1" "Namespace" "ignored" "default").metadata.uid }}
  listed: {{ range (lookup "v1" "ConfigMap" .Release.Namespace "").items }}{{ if eq .metadata.name "found" }}{{ .kind }}{{ end }}{{ end }}
  custom: {{ (lookup "chart.example.com/v1" "Widget" "" "").items | default list | len | quote }}`)
	f["templates/kept-hook.yaml"] = manifest("ConfigMap", "hook", "  annotations: {helm.sh/hook: post-install}\ndata:\n  text: |+\n    a")
	in := input(t, "")
	in.Release.Namespace, in.Cluster = ns, chart.ClusterOf(client)
	out, err := f.Load(t).Render(t.Context(), in)
	must(t, err)

	c.Helm(t, "install", "shop", f.Folder(t), "-n", ns)
	for _, d := range slices.Concat(out.Objects, out.CRDs, out.Hooks) {
		if d.Hook != nil && len(d.Hook.DeletePolicies) > 0 {
			continue
		}
		d.Ref.Namespace = ns
		live, err := client.Get(t.Context(), d.Ref)
		must(t, err)
		if !includes(live.Object, d.Content) || !reflect.DeepEqual(live.Object["data"], d.Content["data"]) {
			t.Errorf(" got %v\nHelm %v", d.Content, live.Object)
		}
	}

	in.Cluster = chart.ClusterOf(connect(t, c.User(t, ns)))
	_, err = f.Load(t).Preview(t.Context(), in)
	wantError(t, err, "forbidden")
}

func TestAdoptAReleaseAndGiveItBack(t *testing.T) {
	c := kubetest.Shared(t)
	ns, client, ctx := c.Namespace(t), connect(t, c.Access), t.Context()
	f := charttest.New("app", "1.0.0", files{
		"values.yaml":           "{size: 1, nothing: null}",
		"templates/NOTES.txt":   "Hello",
		"templates/secret.yaml": manifest("Secret", "s", "stringData: {p: {{ randAlphaNum 12 | quote }} }"),
		"templates/config.yaml": manifest("ConfigMap", "c", "data:\n  size: \"{{ .Values.size }}\"\n  {{ if .Values.extra }}extra: x{{ end }}\n  "+checksum),
		"templates/hooks.yaml":  hook("ConfigMap", "before", "pre-upgrade", "1") + manifest("ConfigMap", "bye", "  annotations: {helm.sh/hook: post-delete}"),
	})
	folder, history := f.Folder(t), record.History{Client: client, Namespace: ns, Name: "shop"}
	c.Helm(t, "install", "shop", folder, "-n", ns)
	c.Helm(t, "upgrade", "shop", folder, "-n", ns, "--set", "size=2,extra=true")
	live := func(kind, name string) *unstructured.Unstructured {
		found, _ := client.Get(ctx, object.Ref{APIVersion: "v1", Kind: kind, Namespace: ns, Name: name})
		return found
	}

	records, err := history.Read(ctx)
	must(t, err)
	last, loaded, in := records[0], f.Load(t), input(t, "{size: 2, extra: true}")
	if len(records) != 1 || last.Release != (chart.Release{Name: "shop", Namespace: ns, Revision: 2, IsUpgrade: true}) || last.Status != record.Deployed ||
		last.ChartVersion != "1.0.0" || !last.Time.After(last.FirstDeployed) || last.Notes != "Hello" || last.Objects[0].Template != "app/templates/secret.yaml" ||
		last.Hooks[0].Phase != "Succeeded" || last.Hooks[1].Phase != "" {
		t.Errorf("%+v", last)
	}
	edited := func(name, text string) *chart.Chart {
		other := maps.Clone(f)
		other[name] = text
		return other.Load(t)
	}
	if !last.Matches(loaded, in.Values) || last.Matches(loaded, nil) ||
		last.Matches(edited("values.yaml", "size: 5"), in.Values) || last.Matches(edited("templates/NOTES.txt", "Hi"), in.Values) {
		t.Error("Matches is wrong")
	}

	in.Release, in.Cluster, in.Installed, in.AsInstalled = last.Release, chart.ClusterOf(client), last.Documents(), true
	out, err := loaded.Render(ctx, in)
	must(t, err)
	for _, d := range out.Objects {
		if found := live(d.Ref.Kind, d.Ref.Name); !includes(found.Object, d.Content) {
			t.Errorf("adoption changes %v to %v", found.Object, d.Content)
		}
	}
	must(t, history.Hide(ctx))
	if records, err = history.Read(ctx); err != nil || !records[0].Hidden || strings.Contains(c.Helm(t, "list", "-n", ns), "shop") {
		t.Errorf("not hidden: %v", err)
	}

	encoded, err := record.Encode(record.Current{Release: in.Release, Chart: loaded, Values: in.Values, Output: out})
	must(t, err)
	for range 2 {
		must(t, history.GiveBack(ctx, encoded))
	}
	var revisions []struct{ Revision int }
	must(t, json.Unmarshal([]byte(c.Helm(t, "history", "shop", "-n", ns, "-o", "json")), &revisions))
	if len(revisions) != 1 || revisions[0].Revision != 3 || live("Secret", "sh.helm.release.v1.shop.v2") != nil {
		t.Errorf("revisions: %v", revisions)
	}
	// Another manager owns a field, as after an apply of Terraform.
	c.Kubectl(t, "patch", "configmap", "c", "-n", ns, "-p", `{"data": {"size": "9"}}`)
	c.Helm(t, "upgrade", "shop", folder, "-n", ns, "--reuse-values", "--set", "extra=false")
	if data := object.Map(live("ConfigMap", "c").Object, "data"); data["size"] != "2" || data["extra"] != nil {
		t.Errorf("after helm upgrade: %v", data)
	}

	must(t, history.Hide(ctx))
	must(t, history.Show(ctx))
	must(t, history.Hide(ctx))
	must(t, history.GiveBack(ctx, encoded))
	c.Helm(t, "uninstall", "shop", "-n", ns)
	if live("Secret", "s") != nil || live("ConfigMap", "bye") == nil {
		t.Error("helm uninstall left an object, or ran no hook")
	}

	c.Helm(t, "install", "shop", folder, "-n", ns)
	must(t, history.Hide(ctx))
	must(t, history.Delete(ctx))
	if records, err = history.Read(ctx); err != nil || records != nil {
		t.Errorf("after Delete: %v, %v", records, err)
	}
}
