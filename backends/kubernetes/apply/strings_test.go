package apply_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

func inside(path string, part embedded.Part) apply.StringPart {
	return apply.StringPart{Path: paths(path)[0], Part: part}
}

func setIn(path, set string) apply.StringPart { return inside(path, embedded.Values{Set: set}) }

// driftedParts is a refresh.
func (p *player) driftedParts() []string {
	if p.refresh(); p.record.Claim == "" {
		return nil
	}
	_, r := p.bind(false)
	result, err := r.Read(p.t.Context(), p.record)
	p.must(err)
	drifted := result.Object.Value.DriftedParts()
	p.memory.RewriteParts = len(drifted) > 0
	return drifted
}

func (p *player) want(body string, parts ...apply.StringPart) {
	p.declare("", body)
	p.patch = &apply.Patch{Name: p.patch.Name, Parts: parts}
}

// own applies parts, after which the plan must be empty. It returns the fields that the plan listed.
func (p *player) own(body string, parts ...apply.StringPart) string {
	p.t.Helper()
	p.driftedParts()
	p.want(body, parts...)
	change, err := p.preview()
	p.must(cmp.Or(err, p.write(false)))
	if drifted := p.driftedParts(); len(drifted) > 0 || !p.refresh() {
		p.t.Fatalf("the second plan is not empty: %q", drifted)
	}
	return strings.Join(slices.Concat(change.Fields, change.NoEffect), "\n")
}

func (p *player) undo() error {
	p.refresh()
	_, r := p.bind(false)
	_, _, err := r.Destroy(p.t.Context(), p.record)
	return err
}

func (w *world) whole() string {
	text, _ := json.Marshal(object.WithoutServerFields(w.live()))
	return string(text) + "\n" + w.owners()
}

func (w *world) expectWhole(found string) {
	w.t.Helper()
	if now := w.whole(); now != found {
		w.t.Errorf("it was\n%s\nand is\n%s", found, now)
	}
}

func TestPatchesShareAStringAtOnce(t *testing.T) {
	whole, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, whole.text("", `data: {a: "# Theirs\nx: 1\n"}`), "--server-side", "--field-manager=helm")
	found := whole.whole()
	var patches []*player
	for i := range 5 {
		p := whole.asPatch(fmt.Sprint("p", i))
		p.want("", setIn("data.a", fmt.Sprintf("ours: {p%d: 1}", i)), inside("data.new", embedded.Block{Name: p.patch.Name, Text: "line"}))
		patches = append(patches, p)
	}
	atOnce := func(step func(*player) error) {
		var group errgroup.Group
		for _, p := range patches {
			group.Go(func() error { return step(p) })
		}
		whole.must(group.Wait())
	}
	atOnce(func(p *player) error { return p.write(false) })
	for _, p := range patches {
		if drifted := p.driftedParts(); len(drifted) > 0 {
			t.Errorf("%s has the drift %q", p.patch.Name, drifted)
		}
	}
	atOnce((*player).undo)
	whole.expectWhole(found)
}

func TestAPartSurvivesAKillAtEveryWrite(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", `data: {a: "x: 1 # One\nz: 2"}`), "--server-side", "--field-manager=helm")
	first := embedded.Values{Set: "{x: 5, new: 1}", Remove: paths("z")}
	for writes, killed := 0, true; killed; writes++ {
		kill := s.proxy.Always(faults.Skip(writes, faults.Writes), faults.Status(http.StatusUnauthorized)).Optional()
		p = p.asPatch("p")
		for _, parts := range [][]apply.StringPart{{inside("data.a", first), setIn("data.b", "[c]")}, {setIn("data.a", "x: 6")}, nil} {
			step := func() error {
				if parts == nil {
					return p.undo()
				}
				p.driftedParts()
				p.want("", parts...)
				return p.write(false)
			}
			hits, state, memory, record := kill.Hits(), p.state, p.memory, p.record
			if err := step(); err != nil || kill.Hits() > hits {
				kill.Clear()
				p.state, p.memory, p.record = state, memory, record
				p.must(step())
			}
		}
		kill.Clear()
		killed = kill.Hits() > 0
		expectText(t, p.whole()+strings.Join(p.warnings, ""), `"data":{"a":"x: 1 # One\nz: 2"}`, "!terraform-provider-ensure", "!Not restored")
	}
}

func TestWhatAKilledUpdateLeftInAStringIsDrift(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", `data: {a: "x: 1\n"}`))
	p = p.asPatch("p")
	p.own("", setIn("data.a", "b: 1"))
	p.want("", setIn("data.a", "{b: 1, c: 2}"), setIn("data.new", "d: 3"))
	p.must(p.write(true))
	if drifted := p.driftedParts(); !slices.Equal(drifted, []string{"data.a", "data.new"}) {
		t.Errorf("the drift is %q", drifted)
	}
	expectText(t, p.own("", setIn("data.a", "b: 1")), "data.a > c (removed)", "data.new > d (removed)", "!> b")
	p.expect(`"data":{"a":"x: 1\nb: 1\n"}`)
}

func TestAnUpdateLeavesDriftThatItsPlanDidNotShow(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", `data: {a: "x: 1\n"}`))
	p = p.asPatch("p")
	p.own("", setIn("data.a", "x: 2"))
	s.kubectl("patch", "configmap/x", "-p", `{"data":{"a":"x: 3\n"}}`)
	p.want("data: {b: c}", setIn("data.a", "x: 2"))
	p.must(p.write(false))
	p.expect(`"a":"x: 3\n"`)
	expectText(t, p.own("data: {b: c}", setIn("data.a", "x: 2")), "data.a > x")
	p.must(p.undo())
	p.expect(`"data":{"a":"x: 3\n"}`)
}

func TestAPatchGoesFromAWholeStringToAPartAndBack(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", `data: {a: "- theirs\n"}`), "--server-side", "--field-manager=helm")
	found := p.whole()
	p = p.asPatch("p")
	p.own(`data: {a: "[theirs, ours]"}`)
	if listed := p.own("", setIn("data.a", "[ours]")); listed != "data.a\ndata.a > [=(hidden)]" {
		t.Errorf("the plan lists %q", listed)
	}
	p.expect(`"data":{"a":"- theirs\n- ours\n"}`)
	p.own(`data: {a: all}`)
	p.expect(`"data":{"a":"all"}`)
	p.must(p.undo())
	p.expectWhole(found)
}

func TestAPartOfAStringThatAnotherResourceSetsIsRefused(t *testing.T) {
	owner, _ := play(t, "v1", "ConfigMap", "configmaps")
	owner.converge("", `data: {a: "x: 1"}`)
	p, released := owner.asPatch("p"), owner.asPatch("released")
	p.want("", setIn("data.a", "z: 1"))
	expectError(t, p.write(false), "data.a is already set by the ensure_kubernetes_manifest")

	released.policy.OnDestroy = adopt.Release
	released.own("", setIn("data.b", "z: 1"))
	p.want("", setIn("data.b", "z: 1"))
	expectError(t, p.write(false), `data.b > z is already set by the ensure_kubernetes_patch named "released"`)
	owner.declare("", `data: {a: "x: 1", b: all}`)
	expectError(t, owner.write(false), `data.b is already set by the ensure_kubernetes_patch named "released"`)
}

func TestAStringInAPodOrInNewMaps(t *testing.T) {
	p, s := play(t, "apps/v1", "Deployment", "deployments")
	s.kubectl("create", "deployment", "x", "--image=nginx:1")
	s.kubectl("set", "env", "deployment/x", `CONFIG={"a":1}`)
	s.cluster.AwaitRollout(t, s.ns, "x")
	spec := func() string {
		text, _ := json.Marshal(p.live()["spec"])
		return string(text)
	}
	found := spec()
	p = p.asPatch("p")
	const env = "spec.template.spec.containers[name=nginx].env"
	for path, want := range map[string]string{env + "[name=OTHER].value": "no such list item", "spec.replicas": "not a string", "spec.replicas.a": "as one value"} {
		p.want("", setIn(path, "b: 2"))
		expectError(t, p.write(false), want)
	}
	parts := []apply.StringPart{
		inside(env+"[name=CONFIG].value", embedded.Values{Set: "b: 2", Remove: paths("typo")}), setIn("spec.template.metadata.annotations.config", "c: 3"),
	}
	p.want("", parts...)
	if change, err := p.preview(); err != nil || len(change.Restarts) == 0 {
		t.Errorf("the plan has the restarts %q, and the error %v", change.Restarts, err)
	}
	expectText(t, p.own("", parts...), env+"[name=CONFIG].value > b", "annotations.config > c", "value > typo (the text has nothing")
	p.expect(`"value":"{\"a\":1, \"b\": 2}"`, `"annotations":{"config":"c: 3\n"}`)
	p.must(p.undo())
	if now := spec(); now != found {
		t.Errorf("it was\n%s\nand is\n%s", found, now)
	}
}

func TestAPartIsNotForgottenWhileItsTextIsBroken(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", `data: {a: "x: 1\n"}`))
	p = p.asPatch("p")
	p.own("", setIn("data.a", "ours: 2"))
	s.kubectl("patch", "configmap/x", "-p", `{"data":{"a":"x: [\nours: 2\n"}}`)
	if drifted := p.driftedParts(); !slices.Equal(drifted, []string{"data.a > ours"}) {
		t.Errorf("the drift is %q", drifted)
	}
	expectError(t, p.undo(), "data.a cannot be edited: it is not valid YAML or JSON")
	s.kubectl("patch", "configmap/x", "-p", `{"data":{"a":"x: []\nours: 2\n"}}`)
	p.must(p.undo())
	p.expect(`"data":{"a":"x: []\n"}`)
}

func TestAPathThatCannotBeEditedIsRefusedWithNoServer(t *testing.T) {
	secret := map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"set": "a"}}
	for want, texts := range map[string][]string{
		"by its position": {"a[0].b"}, "cannot edit that": {"metadata.name"}, "the manifest also sets it": {"data.set"},
		"remove takes that away": {"gone.a"}, "two blocks have the path": {"data.a", `stringData["a"]`},
	} {
		patch := apply.Patch{Remove: paths("gone")}
		for _, path := range texts {
			patch.Parts = append(patch.Parts, setIn(path, "a: 1"))
		}
		expectError(t, patch.Check(secret), want)
	}
}
