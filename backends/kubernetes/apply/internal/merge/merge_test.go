package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// These tests need no cluster. The property tests of the backend check the same
// functions against a real server.

const (
	pod     = "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: %s}"
	app     = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: %s}"
	class   = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: x}, %s}"
	service = "{apiVersion: v1, kind: Service, metadata: {name: x}, spec: %s}"
	widget  = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: x}, spec: %s}"
	role    = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: x}, %s}"
	hooks   = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: x}, webhooks: %s}"

	widgetFields = `{f:spec: {f:volumes: {'k:{"name":"a"}': {f:name: {}}}, f:selector: {}, f:valueFrom: {f:a: {}}, f:strategy: {f:a: {}}}}`
)

func decode(t *testing.T, format, part string) map[string]any {
	t.Helper()
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "---\n"+format, part))
	var content map[string]any
	if err := cmp.Or(err, utiljson.Unmarshal(text, &content)); err != nil {
		t.Fatal(err)
	}
	return content
}

// liveObject has the claim "c". Its managers are a name, an operation and fields in turn.
func liveObject(t *testing.T, format, part string, managers ...string) *tree.Live {
	t.Helper()
	o := &unstructured.Unstructured{Object: decode(t, format, part)}
	o.SetLabels(map[string]string{adopt.ClaimLabel: "c"})
	if format == widget {
		managers = append(managers, "vendor", "Update", widgetFields)
	}
	var entries []any
	for m := range slices.Chunk(managers, 3) {
		entries = append(entries, map[string]any{"manager": m[0], "operation": m[1], "fieldsV1": decode(t, "%s", m[2])})
	}
	object.Map(o.Object, "metadata")["managedFields"] = entries
	return tree.Read(o)
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ format, live, prior, declared, want string }{
		"a container that was declared in part keeps the rest": {
			pod, "{containers: [{name: a, image: i, env: [{name: X}, {name: OURS}]}, {name: b, image: i}]}",
			"{containers: [{name: a, env: [{name: OURS}]}, {name: b}]}", "{containers: [{name: b}]}",
			"{containers: [{name: a, image: i, env: [{name: X}]}, {name: b, image: i}]}",
		},
		"so does the last one": {
			pod, "{containers: [{name: a, image: i, env: [{name: OURS}]}]}", "{containers: [{name: a, env: [{name: OURS}]}]}", "{}",
			"{containers: [{name: a, image: i}]}",
		},
		"a container with an image goes whole": {
			pod, "{containers: [{name: a, image: i, tty: true}, {name: b, image: i}]}",
			"{containers: [{name: a, image: i}, {name: b}]}", "{containers: [{name: b}]}", "{containers: [{name: b, image: i}]}",
		},
		"a new item goes before the next declared one": {
			pod, "{containers: [{name: a, env: [{name: A}, {name: X}]}]}", "", "{containers: [{name: a, env: [{name: NEW}, {name: A}]}]}",
			"{containers: [{name: a, env: [{name: NEW}, {name: A}, {name: X}]}]}",
		},
		"a choice removes the other": {
			pod, "{volumes: [{name: v, emptyDir: {}}]}", "", "{volumes: [{name: v, secret: {secretName: s}}]}", "{volumes: [{name: v, secret: {secretName: s}}]}",
		},
		"a custom resource has no such choices": {
			widget, "{volumes: [{name: a, size: 1, class: fast}], valueFrom: {a: 1}, strategy: {a: 1, b: 2}}", "{strategy: {a: 1}}",
			"{volumes: [{name: a, size: 2}], valueFrom: {b: 2}}", "{volumes: [{name: a, size: 2, class: fast}], valueFrom: {a: 1, b: 2}, strategy: {b: 2}}",
		},
		"a map that is replaced whole":        {widget, "{selector: {a: 1}}", "", "{selector: {}}", "{selector: {}}"},
		"keeps what was added since the plan": {service, "{selector: {a: x, b: y}}", "{selector: {a: x}}", "{selector: {a: x}}", "{selector: {a: x, b: y}}"},
		"and in a pod keeps it always":        {pod, "{nodeSelector: {a: x}}", "", "{nodeSelector: {b: z}}", "{nodeSelector: {a: x, b: z}}"},
		"a port with no name is the only one": {service, "{ports: [{port: 80, protocol: TCP}]}", "", "{ports: [{port: 81}]}", "{ports: [{port: 81}]}"},
		"an unchanged value stays as it is": {
			pod, "{containers: [{name: a, image: mirror/i}]}", "{containers: [{name: a, image: i}]}", "{containers: [{name: a, image: i}]}",
			"{containers: [{name: a, image: mirror/i}]}",
		},
		"empty rules beside an aggregation rule": {
			role, "aggregationRule: {}, rules: [{verbs: [get]}]", "", "aggregationRule: {}, rules: []", "aggregationRule: {}, rules: [{verbs: [get]}]",
		},
		"a pod's list loses a field that means something": {
			pod, "{tolerations: [{key: a, tolerationSeconds: 30}]}", "", "{tolerations: [{key: a}]}", "{tolerations: [{key: a}]}",
		},
		"but keeps one that means nothing": {
			pod, "{tolerations: [{key: a, operator: Equal}], containers: [{name: a, envFrom: [{secretRef: {name: s, optional: false}}]}]}", "",
			"{tolerations: [{key: a}], containers: [{name: a, envFrom: [{secretRef: {name: s}}]}]}",
			"{tolerations: [{key: a, operator: Equal}], containers: [{name: a, envFrom: [{secretRef: {name: s, optional: false}}]}]}",
		},
		"a probe that was only tuned stays": {
			pod, "{containers: [{name: a, livenessProbe: {exec: {}, timeoutSeconds: 5}, startupProbe: {httpGet: {port: 1, scheme: HTTPS}}}]}",
			"{containers: [{name: a, livenessProbe: {timeoutSeconds: 5}, startupProbe: {httpGet: {scheme: HTTPS}}}]}", "{containers: [{name: a}]}",
			"{containers: [{name: a, livenessProbe: {exec: {}}, startupProbe: {httpGet: {port: 1}}}]}",
		},
		"one with a handler goes whole": {
			pod, "{containers: [{name: a, livenessProbe: {httpGet: {port: 1}, timeoutSeconds: 5}}]}",
			"{containers: [{name: a, livenessProbe: {httpGet: {port: 1}}}]}", "{containers: [{name: a}]}", "{containers: [{name: a}]}",
		},
		"a volume that was only tuned stays": {
			pod, "{volumes: [{name: a, secret: {secretName: s, defaultMode: 256}}, {name: b, nfs: {server: s, path: /p}}]}",
			"{volumes: [{name: a, secret: {defaultMode: 256}}, {name: b, nfs: {path: /p}}]}", "{}",
			"{volumes: [{name: a, secret: {secretName: s}}, {name: b, nfs: {server: s, path: /p}}]}",
		},
		"a strategy keeps the limits of others": {
			app, "{strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}", "{strategy: {rollingUpdate: {maxSurge: 1}}}", "{}",
			"{strategy: {rollingUpdate: {maxUnavailable: 0}}}",
		},
		"an empty map that means nothing is not sent": {class, "provisioner: a", "", "parameters: {}", "provisioner: a"},
		"empty rules alone":                           {role, "rules: [{verbs: [get]}]", "", "rules: []", "rules: []"},
		"a placeholder that is dropped": {
			hooks, "[{name: a, clientConfig: {caBundle: abc}}]", `[{name: a, clientConfig: {caBundle: ""}}]`, "[{name: a, clientConfig: {}}]",
			"[{name: a, clientConfig: {caBundle: abc}}]",
		},
	} {
		r := Request{Declaration: Declaration{Content: decode(t, c.format, c.declared)}}
		if c.prior != "" {
			r.Prior = &Applied{Declaration: Declaration{Content: decode(t, c.format, c.prior)}}
		}
		live := liveObject(t, c.format, c.live)
		e, err := NewEdit(live, r)
		if err != nil {
			t.Fatal(name, err)
		}
		if changes := tree.Diff(live.Parse(decode(t, c.format, c.want)), e.Merged); len(changes) > 0 {
			t.Errorf("%s: got %s", name, Show(e.Merged.Content()))
		}
	}
}

func TestDrift(t *testing.T) {
	const ours, sidecar = "terraform-provider-ensure", `{f:spec: {f:containers: {'k:{"name":"b"}': {.: {}, f:name: {}, f:image: {}}}}}`
	const one, two = "{containers: [{name: a, image: i}]}", "{containers: [{name: a, image: i}, {name: b, image: i}]}"
	const selector = "{f:spec: {f:selector: {}}}"
	old := Adjustments{Incomplete: "x"}
	for name, c := range map[string]struct {
		format, live, declared string
		managers               []string
		adjustments            Adjustments
		want                   string
	}{
		"a key added to a selector":       {service, "{selector: {a: x, b: z}}", "{selector: {a: x}}", nil, nil, "spec.selector.b"},
		"and to a custom one":             {widget, "{selector: {a: x, b: z}}", "{selector: {a: x}}", nil, nil, "spec.selector.b"},
		"not to a map that is merged":     {widget, "{strategy: {a: x, b: z}}", "{strategy: {a: x}}", nil, nil, ""},
		"a field added within a list":     {widget, "{steps: [{a: x, b: {}}]}", "{steps: [{a: x}]}", nil, nil, "spec.steps"},
		"a sidecar of a killed update":    {pod, two, one, []string{ours, "Apply", sidecar}, nil, "spec.containers[name=b] spec.containers[name=b].image"},
		"one under a field that is null":  {pod, one, "null", []string{ours, "Apply", `{f:spec: {f:containers: {'k:{"name":"a"}': {.: {}}}}}`}, nil, "spec.containers[name=a]"},
		"one killed between two requests": {pod, two, one, []string{ours + "/change", "Update", sidecar}, nil, "spec.containers[name=b] spec.containers[name=b].image"},
		"not one of an earlier claim":     {pod, two, one, []string{ours, "Update", sidecar}, nil, ""},
		"not one that another owns too":   {pod, two, one, []string{ours, "Apply", sidecar, "helm", "Apply", sidecar}, nil, ""},
		"an old state's own extras":       {service, "{selector: {a: x, b: z}}", "{selector: {a: x}}", []string{ours, "Apply", selector}, old, ""},
		"but not those of others":         {service, "{selector: {a: x, b: z}}", "{selector: {a: x}}", []string{"kubectl", "Update", selector}, old, "spec.selector.b"},
		"a filled placeholder":            {hooks, "[{name: a, clientConfig: {caBundle: abc}}]", `[{name: a, clientConfig: {caBundle: ""}}]`, nil, nil, ""},
	} {
		live := liveObject(t, c.format, c.live, c.managers...)
		applied := Applied{Declaration: Declaration{Content: decode(t, c.format, c.declared)}, Adjustments: c.adjustments, Claim: "c"}
		drift := applied.Drift(live)
		if got := strings.Join(drift.Paths, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		applied.Content, applied.Adjustments = drift.Content, drift.Adjustments
		if again := applied.Drift(live); again.Changed || drift.Adjustments[Incomplete] != "" {
			t.Errorf("%s: a second refresh finds %q, with %v", name, again.Paths, drift.Adjustments)
		}
	}
}

func TestAnOverriddenZeroIsReported(t *testing.T) {
	declared := decode(t, pod, `{hostUsers: false, dnsPolicy: "", hostPID: false, containers: [{name: a, readinessProbe: {periodSeconds: 0}}]}`)
	stored := liveObject(t, pod, "{hostUsers: true, dnsPolicy: ClusterFirst, containers: [{name: a, readinessProbe: {periodSeconds: 10}}]}")
	o := Compare(Declaration{Content: declared}, stored, nil)
	if !slices.Equal(o.Rewritten, []string{"spec.hostUsers"}) || len(o.Dropped) > 0 || len(o.Adjustments) != 4 {
		t.Errorf("got %+v", o)
	}
}

func TestCheckPatch(t *testing.T) {
	content := decode(t, pod, "{tolerations: [{key: a}], hostUsers: false}")
	for path, want := range map[string]string{
		"spec.tolerations[key=b]": "", `metadata.annotations["a.b/c"]`: "", "metadata.finalizers": "",
		"spec.tolerations[0]": "position", "spec.hostUsers": "also sets", "metadata.labels": "cannot remove", "status.phase": "cannot remove",
		"metadata.name": "cannot remove", `metadata.labels["terraform-provider-ensure/claim"]`: "cannot remove",
	} {
		p, _ := object.ParsePath(path)
		if err := (Declaration{Content: content, Remove: []object.Path{p}}).CheckPatch(); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestALargeMapIsPatchedInOneStep(t *testing.T) {
	before := liveObject(t, widget, "{data: {}}").Root
	after := before.Copy()
	for i, data := 0, after.Get("spec", "data"); i < 10_001; i++ {
		data.Add(data.NewField(fmt.Sprint(i), "x"))
	}
	if steps := JSONPatch(before, after); len(steps) != 2 || steps[0].Op != "test" || steps[1].Path != "/spec/data" {
		t.Errorf("got %d steps, starting with %v", len(steps), steps[0])
	}
}

func TestAPlanDoesNotNameTheMembersOfASet(t *testing.T) {
	live := liveObject(t, widget, "{tokens: [old]}", "other", "Update", `{f:spec: {f:tokens: {'v:"old"': {}}}}`)
	after := live.Parse(decode(t, widget, "{tokens: [new]}"))
	for showValues, want := range map[bool]string{
		false: "spec.tokens[=(hidden)], spec.tokens[=(hidden)] (removed)",
		true:  `spec.tokens[="new"]: (none) -> "new", spec.tokens[="old"]: "old" -> (none)`,
	} {
		if s, _ := Summarize(live, after, after, nil, showValues); strings.Join(s.Fields, ", ") != want {
			t.Errorf("got %q, want %s", s.Fields, want)
		}
	}
}

func TestWhatRemovesNothingIsNamed(t *testing.T) {
	r := Request{Declaration: Declaration{Content: decode(t, widget, "{a: null, absent: null}")}}
	for _, text := range []string{"spec.b", "spec.c.d"} {
		p, _ := object.ParsePath(text)
		r.Remove = append(r.Remove, p)
	}
	e, err := NewEdit(liveObject(t, widget, "{a: 1, b: 1, c.d: 1}"), r)
	if err != nil {
		t.Fatal(err)
	}
	if got := e.Summarize(nil, false).NoEffect; len(got) != 2 || !strings.HasPrefix(got[0], "spec.c.d (") || !strings.HasPrefix(got[1], "spec.a (null") {
		t.Errorf("got %q", got)
	}
}
