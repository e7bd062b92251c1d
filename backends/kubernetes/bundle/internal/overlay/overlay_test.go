package overlay_test

import (
	"reflect"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/bundle/internal/overlay"
	"terraform-provider-ensure/backends/kubernetes/text"
)

func parse(t *testing.T, manifest string) map[string]any {
	t.Helper()
	content, err := text.Parse(manifest)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func manifestOf(apiVersion, kind, body string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: web, namespace: shop}, " + body + "}"
}

func podsOf(spec string) string { return "spec: {template: {spec: {" + spec + "}}}" }

func TestPatchIsMerged(t *testing.T) {
	const two = "containers: [{name: a, image: a, env: [{name: X, value: '1'}], args: [p, q]}, {name: b, image: b}]"
	for name, c := range map[string]struct{ apiVersion, kind, before, patch, want string }{
		"items by their key": {
			"apps/v1", "Deployment", podsOf(two), podsOf("containers: [{name: a, env: [{name: Z, value: 'on'}], args: [r]}]"),
			podsOf("containers: [{name: a, image: a, env: [{name: Z, value: 'on'}, {name: X, value: '1'}], args: [r]}, {name: b, image: b}]"),
		},
		"items keep their order": {
			"apps/v1", "Deployment", podsOf("initContainers: [{name: a}, {name: b}]"), podsOf("initContainers: [{name: b, image: b}]"),
			podsOf("initContainers: [{name: a}, {name: b, image: b}]"),
		},
		"an item is deleted": {
			"apps/v1", "Deployment", podsOf(two), podsOf("containers: [{name: a, $patch: delete}]"), podsOf("containers: [{name: b, image: b}]"),
		},
		"a list is replaced": {
			"apps/v1", "Deployment", podsOf(two), podsOf("containers: [{name: c, image: c}, {$patch: replace}]"), podsOf("containers: [{name: c, image: c}]"),
		},
		"null removes":             {"v1", "ConfigMap", "data: {a: '1', b: '2'}", "data: {a: null, absent: null}", "data: {b: '2'}"},
		"null in a new mapping":    {"v1", "ConfigMap", "immutable: false", "data: {a: null, b: x}", "immutable: false, data: {b: x}"},
		"a Secret's key goes":      {"v1", "Secret", "stringData: {a: '1', b: '2'}", "stringData: {a: null}", "stringData: {b: '2'}"},
		"the object may be named":  {"v1", "ConfigMap", "data: {a: x}", manifestOf("v1", "ConfigMap", "data: {a: z}"), "data: {a: z}"},
		"a custom list is one":     {"example.com/v1", "Widget", "spec: {items: [{name: a}], m: 1}", "spec: {items: [{name: b}]}", "spec: {items: [{name: b}], m: 1}"},
		"a value has its own type": {"example.com/v1", "Widget", "spec: {a: '80', b: 80, c: x}", "spec: {a: 81, b: '81', c: 'true'}", "spec: {a: 81, b: '81', c: 'true'}"},
		"other values stay": {
			"example.com/v1", "Widget", `spec: {e: {}, l: [], s: "", d: "2020-01-02", big: 9007199254740993, f: 0.5, "1": "no", t: " a\n\tb\n\n"}`, "spec: {a: 1}",
			`spec: {a: 1, e: {}, l: [], s: "", d: "2020-01-02", big: 9007199254740993, f: 0.5, "1": "no", t: " a\n\tb\n\n"}`,
		},
		"a port by its number": {
			"v1", "Service", "spec: {ports: [{port: 80, name: a}, {port: 81, name: b}]}", "spec: {ports: [{port: 80, nodePort: 30080}]}",
			"spec: {ports: [{port: 80, name: a, nodePort: 30080}, {port: 81, name: b}]}",
		},
		"one port under two protocols": {
			"v1", "Service", "spec: {ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}", "spec: {type: NodePort}",
			"spec: {type: NodePort, ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}",
		},
		"a list that the patch lacks stays whole": {
			"v1", "Service", "spec: {ports: [{port: 53, protocol: UDP}, {port: 53}]}", "spec: {type: NodePort}",
			"spec: {type: NodePort, ports: [{port: 53, protocol: UDP}, {port: 53}]}",
		},
		"a port without its protocol": {
			"v1", "Service", "spec: {ports: [{port: 80, protocol: TCP}]}", "spec: {ports: [{port: 80, name: a}]}",
			"spec: {ports: [{port: 80, protocol: TCP, name: a}]}",
		},
		"a port with its protocol": {
			"v1", "Service", "spec: {ports: [{port: 80}]}", "spec: {ports: [{port: 80, protocol: TCP, name: a}]}",
			"spec: {ports: [{port: 80, protocol: TCP, name: a}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := parse(t, manifestOf(c.apiVersion, c.kind, c.before))
			got, err := overlay.Apply(before, c.patch)
			if want := parse(t, manifestOf(c.apiVersion, c.kind, c.want)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, %v\nwant %v", got, err, want)
			}
			if !reflect.DeepEqual(before, parse(t, manifestOf(c.apiVersion, c.kind, c.before)+" ")) {
				t.Error("the document was changed")
			}
		})
	}
}

func TestBadPatchIsRefused(t *testing.T) {
	workload := manifestOf("apps/v1", "Deployment", podsOf("containers: [{name: a, image: hunter2}]"))
	secret := manifestOf("v1", "Secret", "stringData: {a: hunter2}")
	for _, c := range []struct{ content, patch, want string }{
		{workload, "spec: [", "not valid YAML"},
		{workload, "# nothing", "holds no fields"},
		{workload, "patch.yaml", "this is a string"},
		{workload, "[{op: remove, path: /spec}]", "this is a list"},
		{workload, "spec: {}\n---\nspec: {}", "line 3: a second document"},
		{workload, "kind: StatefulSet", "kind is not the object's"},
		{workload, "metadata: {namespace: other}", "metadata.namespace is not the object's"},
		{workload, "metadata: null", "a part of its name"},
		{workload, "$patch: delete", "whole object"},
		{workload, "spec: {$patch: remove}", "spec.$patch must be delete, replace or merge"},
		{workload, "spec:\n  replicas: '2'", "line 2: spec.replicas is a string where a number is needed"},
		{workload, podsOf("containers: [{image: b}]"), "spec.template.spec.containers[0] needs name"},
		{workload, podsOf("containers: [{name: a, env: [{value: b}]}]"), "containers[0].env[0] needs name"},
		{manifestOf("example.com/v1", "Widget", "spec: {a: [hunter2]}"), "spec: {a: {b: c}}", "spec.a does not have the form"},
		{workload, podsOf("tolerations: [{key: a, $patch: delete}]"), "this list is replaced whole"},
		{secret, "stringData: {a: hunter2}", "sets a value of a Secret"},
		{secret, "data: {a: aGk=}", "sets a value of a Secret"},
	} {
		got, err := overlay.Apply(parse(t, c.content), c.patch)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, %v; want an error with %q and no value", c.patch, got, err, c.want)
		}
	}
}
