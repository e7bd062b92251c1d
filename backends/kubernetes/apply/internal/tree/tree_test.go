package tree

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/kubernetes/object"
)

const (
	pod    = "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: %s}"
	widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: x}, spec: %s}"
	marked = "{apiVersion: v1, kind: ConfigMap, metadata: %s}"
)

func decode(t *testing.T, format, part string) (content map[string]any) {
	t.Helper()
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "---\n"+format, part))
	if err := cmp.Or(err, utiljson.Unmarshal(text, &content)); err != nil {
		t.Fatal(err)
	}
	return content
}

// managed is a live object in whose spec the manager "vendor" has applied some fields.
func managed(t *testing.T, format, spec, fields string) *Live {
	t.Helper()
	content := decode(t, format, spec)
	object.Map(content, "metadata")["managedFields"] = []any{
		decode(t, "{manager: vendor, operation: Apply, fieldsV1: {f:spec: %s}}", fields),
	}
	return Read(&unstructured.Unstructured{Object: content})
}

func leaves(n *Node) string {
	var found []string
	n.Walk(func(n *Node) bool {
		if n.Form == Leaf {
			found = append(found, n.Path())
		}
		return true
	})
	return strings.Join(found, " ")
}

func expectJSON(t *testing.T, n *Node, want string) {
	t.Helper()
	if got, _ := json.Marshal(n.Content()); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func steps(t *testing.T, text string) []object.Step {
	t.Helper()
	path, err := object.ParsePath(text)
	if err != nil {
		t.Fatal(err)
	}
	return object.Steps(path)
}

func TestContentIsCutUpAsTheServerMergesIt(t *testing.T) {
	for name, c := range map[string]struct{ format, spec, fields, want string }{
		"a list that rules say is keyed": {pod, "{volumes: [{name: a}], tolerations: [{key: a}]}", "{}", "spec.tolerations spec.volumes[name=a].name"},
		"a key gets its default": {
			pod, "{containers: [{name: a, ports: [{containerPort: 80}]}]}", "{}",
			"spec.containers[name=a].name spec.containers[name=a].ports[containerPort=80,protocol=TCP].containerPort",
		},
		"a repeated key":                   {pod, "{volumes: [{name: a}, {name: a}]}", "{}", "spec.volumes[name=a].name spec.volumes[name=a]+.name"},
		"no rule applies to a custom kind": {widget, "{volumes: [{name: a}]}", "{f:volumes: {}}", "spec.volumes"},
		"but its managers do":              {widget, "{volumes: [{id: a}]}", `{f:volumes: {'k:{"id":"a"}': {f:id: {}}}}`, "spec.volumes[id=a].id"},
		"a set":                            {widget, "{tags: [a]}", `{f:tags: {'v:"a"': {}}}`, `spec.tags[="a"]`},
		"a key with a dot":                 {widget, "{a.b: 1}", "{}", `spec["a.b"]`},
	} {
		t.Run(name, func(t *testing.T) {
			if got := leaves(managed(t, c.format, c.spec, c.fields).Root.Get("spec")); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestADeclaredItemGetsTheKeyThatTheServerGaveIt(t *testing.T) {
	live := managed(t, widget, "{ports: [{port: 1, protocol: UDP}]}", `{f:ports: {'k:{"port":1,"protocol":"UDP"}': {f:port: {}}}}`)
	const want = "spec.ports[port=2,protocol=UDP].port"
	if got := leaves(live.Parse(decode(t, widget, "{ports: [{port: 2}]}")).Get("spec")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheOwnerOfAMapThatIsReplacedWholeOwnsItsKeys(t *testing.T) {
	spec := managed(t, widget, "{whole: {a: 1}, parts: {a: 1, b: 1}}", "{f:whole: {}, f:parts: {f:a: {}}}").Root.Get("spec")
	for n, want := range map[*Node]bool{spec.Get("whole", "a"): true, spec.Get("parts", "a"): true, spec.Get("parts", "b"): false} {
		if got := n.OwnedBy(func(m *Manager) bool { return m.Name == "vendor" }); got != want {
			t.Errorf("%s: owned is %t", n.Path(), got)
		}
	}
	if got := spec.Get("whole", "a").FieldPath().String(); got != ".spec.whole" {
		t.Errorf("managedFields would have it as %s", got)
	}
}

func TestDiff(t *testing.T) {
	for name, c := range map[string]struct{ format, before, after, want string }{
		"only the topmost place":  {pod, "{}", "{volumes: [{name: a, nfs: {}}]}", "+spec.volumes"},
		"within an item":          {pod, "{containers: [{name: a, image: i}]}", "{containers: [{name: a, image: j}]}", "~spec.containers[name=a].image"},
		"an item goes":            {pod, "{volumes: [{name: a}, {name: b}]}", "{volumes: [{name: b}]}", "-spec.volumes[name=a]"},
		"an order":                {pod, "{volumes: [{name: a}, {name: b}]}", "{volumes: [{name: b}, {name: a}]}", "^spec.volumes"},
		"null is absence":         {widget, "{a: null}", "{}", ""},
		"a map becomes a scalar":  {widget, "{a: {b: 1}}", "{a: 1}", "~spec.a"},
		"labels go one by one":    {marked, "{}", "{labels: {a: x}}", "+metadata.labels.a"},
		"marks and server fields": {marked, "{uid: a}", "{uid: b, labels: {terraform-provider-ensure/claim: c}}", ""},
	} {
		var got []string
		for _, change := range Diff(Parse(decode(t, c.format, c.before)), Parse(decode(t, c.format, c.after))) {
			sign := "~"
			switch {
			case change.Reordered:
				sign = "^"
			case change.Before == nil:
				sign = "+"
			case change.After == nil:
				sign = "-"
			}
			got = append(got, sign+change.Node().Path())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRemoveAt(t *testing.T) {
	const spec = "{tolerations: [{key: a}, {key: b}, {key: a}], volumes: [{name: a, nfs: {}}]}"
	for path, c := range map[string]struct{ noted, want string }{
		"spec.volumes[name=a]":     {"spec.volumes[name=a]", `{"tolerations":[{"key":"a"},{"key":"b"},{"key":"a"}],"volumes":[]}`},
		"spec.volumes[name=a].nfs": {"spec.volumes[name=a].nfs", `{"tolerations":[{"key":"a"},{"key":"b"},{"key":"a"}],"volumes":[{"name":"a"}]}`},
		"spec.tolerations[key=a]":  {"spec.tolerations", `{"tolerations":[{"key":"b"}],"volumes":[{"name":"a","nfs":{}}]}`},
		"spec.absent.field":        {"", `{"tolerations":[{"key":"a"},{"key":"b"},{"key":"a"}],"volumes":[{"name":"a","nfs":{}}]}`},
	} {
		original := Parse(decode(t, pod, spec))
		root, noted := original.Copy(), ""
		if removed := root.RemoveAt(steps(t, path), func(n *Node) { noted += n.Path() }); noted != c.noted || removed != (noted != "") {
			t.Errorf("%s: removed is %t, and %q was noted", path, removed, noted)
		}
		expectJSON(t, root.Get("spec"), c.want)
		if changes := Diff(original, Parse(decode(t, pod, spec))); len(changes) > 0 {
			t.Errorf("%s: editing a copy changed the original", path)
		}
	}
}

func TestReorderMovesOnlyTheNamedItems(t *testing.T) {
	list := Parse(decode(t, pod, "{volumes: [{name: a}, {name: other}, {name: b}]}")).Get("spec", "volumes")
	order := []string{"[name=b]", "[name=absent]", "[name=a]"}
	if list.HasOrder(order) || !list.Reorder(order) || !list.HasOrder(order) {
		t.Error("the order is misjudged")
	}
	expectJSON(t, list, `[{"name":"b"},{"name":"other"},{"name":"a"}]`)
}

func TestPutAddsOnlyTheKeysOnTheWay(t *testing.T) {
	from := Parse(decode(t, pod, "{containers: [{name: a, image: i, tty: true}]}"))
	root := Parse(decode(t, pod, "{}"))
	root.Put(from.Find(steps(t, "spec.containers[name=a].tty")))
	expectJSON(t, root.Get("spec"), `{"containers":[{"name":"a","tty":true}]}`)
}

func TestADigestDependsOnItsSaltAndContent(t *testing.T) {
	a, b := &Node{Value: "a"}, &Node{Value: "b"}
	// Released records and states hold digests, so this one may never change.
	if got := Digest("uid", a); got != "f51215cf3ec8045b" || got == Digest("other", a) || got == Digest("uid", b) || Digest("uid", nil) != Absent {
		t.Errorf("got %s", got)
	}
}
