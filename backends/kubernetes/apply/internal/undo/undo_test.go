package undo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// These tests need no cluster. Those of package apply tell such stories to a real server.

func decode(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte("---\n" + text))
	if err := cmp.Or(err, utiljson.Unmarshal(converted, &content)); err != nil {
		t.Fatal(err)
	}
	return content
}

// story is the life of one Pod. As on a server, whoever changes a field owns it.
type story struct {
	t       *testing.T
	uid     types.UID
	root    *tree.Node
	owned   map[string]*fieldpath.Set // By manager.
	changed []string                  // What restores have left alone.
}

func newStory(t *testing.T, spec string) *story {
	s := &story{t: t, uid: "first", owned: map[string]*fieldpath.Set{}}
	s.root = tree.Parse(decode(t, "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {}}"))
	s.store("vendor", s.with(spec))
	return s
}

func (s *story) with(spec string) *tree.Node {
	root := s.root.Copy()
	root.Add(root.NewField("spec", decode(s.t, spec)))
	return root
}

func (s *story) store(manager string, after *tree.Node) {
	taken := fieldpath.NewSet()
	after.Walk(func(n *tree.Node) bool {
		if old := s.root.Counterpart(n); old == nil || n.Form == tree.Leaf && !kinds.NoRule.Equal(old.Content(), n.Value) {
			taken.Insert(n.FieldPath())
		}
		return true
	})
	for name, fields := range s.owned {
		s.owned[name] = fields.Difference(taken)
	}
	s.root, s.owned[manager] = after, taken.Union(cmp.Or(s.owned[manager], fieldpath.NewSet()))
}

func (s *story) live() *tree.Live {
	o := &unstructured.Unstructured{Object: s.root.Fields()}
	o.SetUID(s.uid)
	var entries []metav1.ManagedFieldsEntry
	for manager, fields := range s.owned {
		text, _ := fields.ToJSON()
		entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, FieldsV1: &metav1.FieldsV1{}}
		if err := json.Unmarshal(text, entry.FieldsV1); err != nil {
			s.t.Fatal(err)
		}
		entries = append(entries, entry)
	}
	o.SetManagedFields(entries)
	return tree.Read(o)
}

// write asks for all that it changes, and shares the tolerations with others.
type write struct{ before, after *tree.Node }

func (write) Asks(*tree.Node) bool     { return true }
func (write) Shares(n *tree.Node) bool { return n.Name == "tolerations" }

func (w write) Items(n *tree.Node) (added, removed []any) {
	before, after := w.before.Counterpart(n).Items(), w.after.Counterpart(n).Items()
	return object.WithoutItems(after, before, kinds.NoRule.Equal), object.WithoutItems(before, after, kinds.NoRule.Equal)
}

// patch writes a whole new spec, and returns the record for state.
func (s *story) patch(name, spec string) string {
	live, marks, after := s.live(), object.Marks{Patch: name}, s.with(spec)
	record := cmp.Or(Load(live, marks, "", true), New(live, marks, false))
	if err := record.Extend(live.Root, after, write{live.Root, after}); err != nil {
		s.t.Fatal(err)
	}
	after.SetMetadata("labels", marks.ClaimLabel(), "token")
	record.WriteTo(after, "token")
	s.store(marks.ChangeManager(), after)
	return record.Encode()
}

func (s *story) destroy(name string) {
	live, marks := s.live(), object.Marks{Patch: name}
	record, root := Load(live, marks, "", true), live.Root.Copy()
	if record == nil {
		s.t.Fatalf("%s has no record", name)
	}
	record.RestoreAll(root)
	root.SetMetadata("labels", marks.ClaimLabel(), "")
	root.SetMetadata("annotations", marks.RecordAnnotation(), "")
	s.store(marks.ChangeManager(), root)
	delete(s.owned, marks.ChangeManager())
	for _, m := range record.Managers() {
		s.owned[m.Name] = m.Fields.Union(cmp.Or(s.owned[m.Name], fieldpath.NewSet()))
	}
	s.changed = append(s.changed, record.Changed...)
}

// recreate is a restore from a backup, by a tool that then owns every field.
func (s *story) recreate() {
	root := s.root
	s.uid, s.root, s.owned = s.uid+"+", &tree.Node{}, map[string]*fieldpath.Set{}
	s.store("backup", root)
}

// tell plays steps, each an actor and a spec. "a" and "b" are patches.
func (s *story) tell(steps []string) {
	for _, step := range steps {
		switch actor, rest, _ := strings.Cut(step, " "); actor {
		case "destroy":
			s.destroy(rest)
		case "recreate":
			s.recreate()
		case "unlabel":
			s.root.Get("metadata", "labels").Remove()
		case "vendor":
			s.store(actor, s.with(rest))
		case "expect":
			if !kinds.NoRule.Equal(s.root.Get("spec").Content(), decode(s.t, rest)) {
				s.t.Fatalf("got %v, want %s", s.root.Get("spec").Content(), rest)
			}
		default:
			s.patch(actor, rest)
		}
	}
}

func TestRestoreGivesTheObjectAsIfWeHadNeverWritten(t *testing.T) {
	app := func(fields string) string { return "{containers: [{name: app, " + fields + "}]}" }
	sidecar := func(fields string) string {
		return "{containers: [{name: app, image: v1}, {name: log, " + fields + "}]}"
	}
	env := func(value string) string { return app("image: v1, env: [{name: X, value: " + value + "}]") }
	volumes := func(names ...string) string { return "{volumes: [{name: " + strings.Join(names, "}, {name: ") + "}]}" }
	v1 := app("image: v1")
	const withEnv = "image: l1, env: [{name: X, value: b}]"
	for name, c := range map[string]struct {
		found   string
		steps   []string
		want    string
		changed []string
	}{
		"the first of our writes counts": {v1, []string{"a " + app("image: x"), "a " + app("image: z, tty: true")}, v1, nil},
		"a removed item has its place":   {volumes("p", "q", "r"), []string{"a " + volumes("p", "r")}, volumes("p", "q", "r"), nil},
		"an order":                       {volumes("p", "q"), []string{"a " + volumes("q", "p")}, volumes("p", "q"), nil},
		"a list that others share": {
			"{tolerations: [{key: p}, {key: q}]}",
			[]string{"a {tolerations: [{key: q}, {key: a}]}", "vendor {tolerations: [{key: q}, {key: a}, {key: v}]}"},
			"{tolerations: [{key: p}, {key: q}, {key: v}]}", nil,
		},
		"their change stays": {
			v1, []string{"a " + app("image: x"), "vendor " + app("image: v2")}, app("image: v2"), []string{"spec.containers[name=app].image"},
		},

		"their upgrade, which we overwrote": {v1, []string{"a " + app("image: x"), "vendor " + app("image: v2"), "a " + app("image: x")}, app("image: v2"), nil},
		"their removal":                     {"{hostname: v1}", []string{"a {hostname: x}", "vendor {}", "a {hostname: x}"}, "{}", nil},
		"their value for what we added":     {v1, []string{"a " + env("x"), "vendor " + env("v2"), "a " + env("x")}, env("v2"), nil},
		"their new form of what we removed": {env("v1"), []string{"a " + v1, "vendor " + env("v2"), "a " + v1}, env("v2"), nil},
		"their removal of a whole item":     {sidecar("image: l1"), []string{"a " + sidecar("image: x"), "vendor " + v1, "a " + sidecar("image: x")}, v1, nil},
		"their order": {
			volumes("p", "q", "r"), []string{"a " + volumes("r", "q", "p"), "vendor " + volumes("q", "p", "r"), "a " + volumes("r", "q", "p")},
			volumes("q", "p", "r"), nil,
		},
		"not their edit of our sidecar": {v1, []string{"a " + sidecar("image: l1"), "vendor " + sidecar("image: l2"), "a " + sidecar("image: l1")}, v1, nil},

		"from a backup":            {v1, []string{"a " + app("image: x"), "recreate"}, v1, nil},
		"twice, and written again": {v1, []string{"a " + app("image: x"), "recreate", "a " + app("image: x, tty: true"), "recreate"}, v1, nil},
		"after the labels went":    {v1, []string{"a " + app("image: x"), "unlabel", "a " + app("image: z")}, v1, nil},

		"a sidecar goes with its last patch": {
			v1, []string{"b " + sidecar("image: l1"), "a " + sidecar(withEnv), "destroy b", "expect " + sidecar(withEnv)}, v1, nil,
		},
		"in the other order too": {v1, []string{"a " + sidecar("image: l1"), "b " + sidecar(withEnv), "destroy b"}, v1, nil},
		"and as the third patch": {
			v1, []string{"c " + sidecar("image: l1"), "b " + sidecar(withEnv), "a " + sidecar(withEnv+", tty: true"), "destroy c", "destroy b"}, v1, nil,
		},
		"which changed a default of it": {
			v1, []string{"b " + sidecar("image: l1, imagePullPolicy: Always"), "a " + sidecar("image: l1, imagePullPolicy: Never"), "destroy b"}, v1, nil,
		},
		"but not once others use it": {
			v1, []string{"b " + sidecar("image: l1"), "a " + sidecar(withEnv), "destroy b", "vendor " + sidecar(withEnv+", tty: true")},
			sidecar("image: l1, tty: true"), []string{"spec.containers[name=log]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, c.found)
			s.tell(append(c.steps, "destroy a", "expect "+c.want))
			if !slices.Equal(s.changed, c.changed) {
				t.Errorf("it warns of %q, want %q", s.changed, c.changed)
			}
		})
	}
}

func TestNothingIsHandedBackToAPatchThatIsBeingDestroyed(t *testing.T) {
	const app, sidecar = "{containers: [{name: app}]}", "{containers: [{name: app}, {name: log, image: l1%s}]}"
	s := newStory(t, app)
	s.patch("a", fmt.Sprintf(sidecar, ""))
	s.patch("b", fmt.Sprintf(sidecar, ", tty: true"))
	live, a := s.live(), object.Marks{Patch: "a"}
	root := live.Root.Copy()
	Load(live, a, "", true).RestoreAll(root)
	s.store(a.ChangeManager(), root) // Its marks are still there.
	s.tell([]string{"destroy b", "destroy a", "expect " + app})
}

func TestWhichCopyOfARecordCounts(t *testing.T) {
	marks := object.Marks{Patch: "a"}
	annotate := func(s *story, manager, text string) {
		root := s.root.Copy()
		root.SetMetadata("annotations", marks.RecordAnnotation(), text)
		s.store(manager, root)
	}
	for name, c := range map[string]struct {
		// event happens after two writes, and returns the copy in state.
		event  func(s *story, first, second string) string
		serial int // 0 if none counts.
	}{
		"the object's, after a kill": {func(_ *story, first, _ string) string { return first }, 2},
		"state's, after an undo":     {func(s *story, first, second string) string { annotate(s, "kubectl", first); return second }, 2},
		"the object's, from an older backup": {func(s *story, first, second string) string {
			annotate(s, "kubectl", first)
			s.recreate()
			return second
		}, 1},
		"state's, from a backup with only our label": {func(s *story, _, second string) string {
			annotate(s, "kubectl", "")
			s.recreate()
			return second
		}, 2},
		"none, on a new object": {func(s *story, _, second string) string {
			*s = *newStory(s.t, "{}")
			s.uid = "new"
			return second
		}, 0},
		"none that an undo brought back without its label": {func(s *story, first, _ string) string {
			s.destroy("a")
			annotate(s, "kubectl", first)
			return ""
		}, 0},
		"none that is damaged": {func(s *story, _, _ string) string { annotate(s, "kubectl", "gzip:!"); return "{" }, 0},
	} {
		s := newStory(t, "{}")
		state := c.event(s, s.patch("a", "{hostname: one}"), s.patch("a", "{hostname: two}"))
		if got := cmp.Or(Load(s.live(), marks, state, true), &Record{}).Serial; got != c.serial {
			t.Errorf("%s: got the record of write %d, want %d", name, got, c.serial)
		}
	}
}

func TestAReleasedRecordOpens(t *testing.T) {
	s, marks := newStory(t, "{hostname: ours, subdomain: ours}"), object.Marks{Patch: "a"}
	s.root.SetMetadata("labels", marks.ClaimLabel(), "t")
	s.root.SetMetadata("annotations", marks.RecordAnnotation(), `{"token":"t","uid":"first","serial":1,"entries":[
		{"path":["spec","hostname"],"was":"old","now":"e7bb89b5f51863cd"},{"path":["spec","subdomain"],"now":"e7bb89b5f51863cd"}]}`)
	s.tell([]string{"destroy a", "expect {hostname: old}"})
}

func TestASecretsValueIsNeverRecorded(t *testing.T) {
	read := func(data string) *tree.Live {
		return tree.Read(&unstructured.Unstructured{Object: decode(t, "{apiVersion: v1, kind: Secret, metadata: {uid: u}, data: "+data+"}")})
	}
	extend := func(r *Record, before *tree.Live, data string) error {
		r.live = before
		return r.Extend(before.Root, read(data).Root, write{})
	}
	found := read("{theirs: c2VjcmV0}")
	if extend(New(found, object.Marks{}, false), found, "{theirs: b3Vycw==}") == nil {
		t.Error("overwriting a value was not refused")
	}
	r := New(found, object.Marks{}, false)
	const ours = "{theirs: c2VjcmV0, added: b3Vycw==}"
	err := cmp.Or(extend(r, found, ours), extend(r, read("{theirs: c2VjcmV0, added: c2VjcmV0}"), ours))
	if text := r.Encode(); err != nil || strings.Contains(text, "c2VjcmV0") || strings.Contains(text, "b3Vycw") {
		t.Errorf("correcting our own key gave %s, %v", text, err)
	}
}
