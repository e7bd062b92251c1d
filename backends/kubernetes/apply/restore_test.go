package apply_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

func (p *player) asPatch(name string) *player {
	patch := p.newPlayer(adopt.Restore)
	patch.patch = &apply.Patch{Name: name}
	return patch
}

// owners returns each manager's fields, except the status's.
func (w *world) owners() string {
	var lines []string
	for _, entry := range (&unstructured.Unstructured{Object: w.live()}).GetManagedFields() {
		if fields, _ := json.Marshal(entry.FieldsV1); entry.Subresource == "" {
			lines = append(lines, fmt.Sprintf("%s %s %s", entry.Manager, entry.Operation, fields))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestRestoredFieldsReturnToTheirManagers(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", "data: {a: theirs, b: theirs, same: x}"), "--server-side", "--field-manager=helm")
	found := p.owners()
	p = p.asPatch("p")
	p.converge("", "data: {a: ours, b: ours, same: x, new: ours}")
	p.converge("", "data: {b: ours}")
	p.expect(`"data":{"a":"theirs","b":"ours","same":"x"}`)
	s.cluster.Apply(t, s.ns, p.text("", "data: {a: theirs, same: x}"), "--server-side", "--field-manager=other", "--dry-run=server")
	expectText(t, p.owners(), `helm Apply {"f:data":{"f:a":{},"f:same":{}}}`)
	p.destroy()
	if got := p.owners(); got != found {
		t.Errorf("the managers were\n%s\nand are\n%s", found, got)
	}
}

func TestAFieldThatOthersChangedIsNotRestored(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", "data: {a: old, b: old, c: old, forced: old}"))
	p.policy.OnDestroy = adopt.Restore
	p.converge("", "data: {a: ours, b: ours, c: ours, forced: ours, new: ours}")
	s.kubectl("patch", "configmap/x", "-p", `{"data":{"forced":"theirs"}}`)
	p.converge("", "data: {a: ours, b: ours, c: ours, forced: ours, new: ours}")
	s.kubectl("patch", "configmap/x", "-p", `{"data":{"a":"theirs","b":null,"new":"theirs"}}`)
	p.destroy()
	p.expect(`"data":{"a":"theirs","c":"old","forced":"theirs","new":"theirs"}`)
	expectText(t, strings.Join(p.warnings, ""), "Not restored", "data.a", "data.b", "data.new", "!data.c")
}

// A kill is a request that is the run's last, whether or not the server got it.
func TestRestoreSurvivesAKillAtEveryWrite(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", "data: {a: old, b: old}"), "--server-side", "--field-manager=helm")
	for writes, killed := 0, true; killed; writes++ {
		kill := s.proxy.Always(faults.Skip(writes, faults.Writes), faults.Status(http.StatusUnauthorized)).Optional()
		p = p.asPatch("p")
		for _, data := range []string{"{a: one, b: one, c: one}", "{a: two}", ""} {
			step := func() error {
				p.refresh()
				p.declare("", "data: "+cmp.Or(data, "{}"))
				if data != "" {
					return p.write(false)
				}
				_, r := p.bind(false)
				_, _, err := r.Destroy(t.Context(), p.record)
				return err
			}
			hits := kill.Hits()
			state, memory, record := p.state, p.memory, p.record
			if err := step(); err != nil || kill.Hits() > hits {
				kill.Clear()
				p.state, p.memory, p.record = state, memory, record
				p.must(step())
			}
		}
		kill.Clear()
		killed = kill.Hits() > 0
		p.expect(`"data":{"a":"old","b":"old"}`)
		if text, _ := json.Marshal(p.live()); strings.Contains(string(text), "terraform-provider-ensure") || !killed && writes < 6 {
			t.Fatalf("killed after %d writes (%t): %s", writes, killed, text)
		}
	}
}

func TestTheRecordOutlivesARolloutUndo(t *testing.T) {
	p, s := play(t, "apps/v1", "Deployment", "deployments")
	s.kubectl("create", "deployment", "x", "--image=nginx:1", "--replicas=1")
	s.kubectl("set", "image", "deployment/x", "nginx=nginx:2")
	s.cluster.AwaitRollout(t, s.ns, "x")
	p = p.asPatch("p")
	p.converge("", "spec: {replicas: 2}")
	s.kubectl("rollout", "undo", "deployment/x")

	_, r := p.bind(false)
	read, err := r.Read(t.Context(), p.record)
	p.must(err)
	if read.Standing != adopt.Missing {
		t.Errorf("with its record gone, the patch is %s, and no apply would write the record again", read.Standing)
	}
	p.destroy()
	p.expect(`"replicas":1,`, "nginx:1")

	// The annotation that this brings back has no token in a label, so it does not count.
	s.kubectl("scale", "deployment/x", "--replicas=2")
	s.cluster.AwaitRollout(t, s.ns, "x")
	s.kubectl("rollout", "undo", "deployment/x")
	p = p.asPatch("p")
	p.converge("labels: {a: b}", "")
	p.destroy()
	p.expect(`"replicas":2,`)
}

func TestWhatCannotBeRecordedIsRefusedBeforeAnyWrite(t *testing.T) {
	p, s := play(t, "v1", "Secret", "secrets")
	s.cluster.Apply(t, s.ns, p.text("", "stringData: {k: live-secret}"))
	p.policy.OnDestroy, p.state.PruneOnAdopt = adopt.Restore, true
	for body, want := range map[string]string{"stringData: {k: other}": "never recorded", "stringData: {k: live-secret}": "last-applied"} {
		p.declare("", body)
		_, err := p.preview()
		expectError(t, err, want, "!live-secret")
		expectError(t, p.write(false), want, "!live-secret")
	}
	if writes := s.proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("a refusal wrote: %v", writes)
	}
	p.state.PruneOnAdopt = false
	p.converge("", "stringData: {added: new-secret}")
	expectText(t, p.memory.RestoreRecord, "added", "!secret", "!bmV3")
	p.destroy()
	p.expect(`"data":{"k":"bGl2ZS1zZWNyZXQ="}`)
}

func TestALargeRecordIsPackedOrRefused(t *testing.T) {
	p, _ := play(t, "v1", "ConfigMap", "configmaps")
	noise := make([]byte, 300<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	data := fields{"text": strings.Repeat("words ", 60<<10), "noise": base64.StdEncoding.EncodeToString(noise)}
	p.declare("", "")
	p.config["data"] = data
	_, err := p.objects.Create(t.Context(), &unstructured.Unstructured{Object: p.config}, metav1.CreateOptions{})
	p.must(err)
	p = p.asPatch("p")
	p.declare("", "data: {noise: short}")
	expectError(t, p.write(false), "do not fit")
	p.converge("", "data: {text: short}")
	p.destroy()
	if !reflect.DeepEqual(p.live()["data"], data) {
		t.Error("the data was not restored")
	}
}

func TestRestoreThatIsTurnedOnLater(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", "data: {a: old, b: old}"))
	p.converge("", "data: {a: before}")
	p.policy.OnDestroy = adopt.Restore
	p.converge("", "data: {a: before, b: since}")
	target, _ := p.bind(false)
	if preview, err := plan(t.Context(), target, apply.Restore); err != nil || !preview.RestoresOnlyPart {
		t.Errorf("the plan does not say that it restores only a part: %+v, %v", preview, err)
	}
	p.destroy()
	p.expect(`"data":{"a":"before","b":"old"}`)
}

func TestTwoResourcesNeverSetOneField(t *testing.T) {
	whole, _ := play(t, "v1", "ServiceAccount", "serviceaccounts")
	whole.converge("labels: {a: x}", "")
	first, second := whole.asPatch("first"), whole.asPatch("second")
	first.declare("labels: {a: z}", "")
	expectError(t, first.write(false), "metadata.labels.a is already set by the ensure_kubernetes_manifest")

	list, _ := object.ParsePath("imagePullSecrets")
	first.patch.Append = []object.Path{list}
	first.converge("labels: {b: x}", "imagePullSecrets: [{name: one}]")
	for _, p := range []*player{whole, second} {
		for _, declaration := range [][2]string{{"labels: {b: x}", ""}, {"", "imagePullSecrets: []"}} {
			p.declare(declaration[0], declaration[1])
			expectError(t, p.write(false), `already set by the ensure_kubernetes_patch named "first"`)
		}
	}
	second.patch.Append = first.patch.Append
	second.converge("", "imagePullSecrets: [{name: two}]")
	first.destroy()
	whole.expect(`"imagePullSecrets":[{"name":"two"}]`, `"labels":{"a":"x"}`)
}

func TestPatchesThatAreWrittenAtOnce(t *testing.T) {
	whole, s := play(t, widget.apiVersion, widget.kind, widget.resource)
	installWidgets(t, s.cluster)
	s.cluster.Apply(t, s.ns, whole.text("", "spec: {}"))
	list, _ := object.ParsePath("spec.steps")
	var patches []*player
	for i := range 5 {
		own := *whole.world // Each has its own story.
		p := own.newPlayer(adopt.Auto).asPatch(fmt.Sprint("p", i))
		p.patch.Append = []object.Path{list}
		p.declare("", fmt.Sprintf("spec: {default: {k%[1]d: v}, steps: [{run: r%[1]d}]}", i))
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
		if !p.refresh() {
			p.failf("its plan is not empty")
		}
	}
	atOnce(func(p *player) error {
		_, r := p.bind(false)
		_, _, err := r.Destroy(t.Context(), p.record)
		return err
	})
	text, _ := json.Marshal(whole.live())
	expectText(t, string(text), `"spec":{}`, "!terraform-provider-ensure")
}

func paths(texts ...string) []object.Path {
	parsed := make([]object.Path, len(texts))
	for i, text := range texts {
		parsed[i], _ = object.ParsePath(text)
	}
	return parsed
}

// No manager says how a list merges while the object lacks it, or has no managers.
func TestPatchesShareAListOfUnknownKind(t *testing.T) {
	whole, s := play(t, widget.apiVersion, widget.kind, widget.resource)
	installWidgets(t, s.cluster)
	s.cluster.Apply(t, s.ns, whole.text("", "spec: {tags: []}"))
	for _, managers := range []string{"null", "[{}]"} {
		s.kubectl("patch", "widget/x", "--type=merge", "-p", `{"metadata":{"managedFields":`+managers+`}}`)
		first, second := whole.asPatch("first"), whole.asPatch("second")
		first.patch.Append = paths("spec.volumes")
		first.converge("", "spec: {volumes: [{name: a}], tags: [a], ports: [{port: 1}]}")
		second.converge("", "spec: {volumes: [{name: b}], tags: [b], ports: [{port: 2}]}")
		first.destroy()
		whole.expect(`"volumes":[{"name":"b"}]`, `"tags":["b"]`, `"ports":[{"port":2,"protocol":"UDP"}]`)
		second.destroy()
		whole.expect(`"spec":{"tags":[]}`)
	}
}

func TestAnAppendedItemMustBeStoredAsItIsWritten(t *testing.T) {
	p, s := play(t, "v1", "LimitRange", "limitranges")
	s.cluster.Apply(t, s.ns, p.text("", "spec: {limits: [{type: Pod, max: {cpu: 4}}]}"))
	p = p.asPatch("p")
	p.patch.Append = paths("spec.limits")
	p.declare("", "spec: {limits: [{type: Container, max: {cpu: 2}}]}")
	expectError(t, p.write(false), "appended to spec.limits")
	p.converge("", "spec: {limits: [{type: Container, max: {cpu: 2}, default: {cpu: 2}, defaultRequest: {cpu: 2}}]}")
	p.destroy()
	p.expect("!Container")
}

func TestWhatTheServerChangedWithAFieldGoesBackWithIt(t *testing.T) {
	p, s := play(t, "v1", "Service", "services")
	s.cluster.Apply(t, s.ns, p.text("", "spec: {type: NodePort, externalTrafficPolicy: Local, ports: [{port: 80}]}"))
	found, _ := json.Marshal(p.live()["spec"])
	p = p.asPatch("p")
	p.converge("", "spec: {type: ClusterIP}")
	p.converge("labels: {a: b}", "spec: {type: ClusterIP}")
	p.converge("", "")
	p.expect(string(found))
}

func TestAServiceAccountGoesWithItsDeprecatedCopy(t *testing.T) {
	p, s := play(t, "apps/v1", "Deployment", "deployments")
	s.kubectl("create", "deployment", "x", "--image=nginx:1", "--replicas=0")
	p = p.asPatch("p")
	p.converge("", "spec: {template: {spec: {serviceAccountName: ours}}}")
	p.converge("", "")
	p.expect("!serviceAccount")

	s.kubectl("set", "serviceaccount", "deployment/x", "theirs")
	p.patch = &apply.Patch{Name: "p", Remove: paths("spec.template.spec.serviceAccountName")}
	p.converge("", "")
	p.expect("!serviceAccount")
	p.destroy()
	p.expect(`"serviceAccountName":"theirs"`)
}

func TestAnOwnerThatIsGoneIsNotRestored(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	var owners []string
	for _, name := range []string{"stays", "goes"} {
		uid := s.kubectl("create", "configmap", name, "-o", "jsonpath={.metadata.uid}")
		owners = append(owners, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}", name, uid))
	}
	s.cluster.Apply(t, s.ns, p.text("ownerReferences: ["+strings.Join(owners, ", ")+"]", ""))
	p = p.asPatch("p")
	p.patch.Remove = paths("metadata.ownerReferences")
	p.converge("", "")
	s.kubectl("delete", "configmap/goes")
	p.destroy()
	expectText(t, fmt.Sprint((&unstructured.Unstructured{Object: p.live()}).GetOwnerReferences()), "stays", "!goes")
	expectText(t, strings.Join(p.warnings, ""), "Not restored", "that owner is gone")
}

func TestAPatchMaySetADefaultOfAnObjectThatWeCreated(t *testing.T) {
	whole, s := play(t, widget.apiVersion, widget.kind, widget.resource)
	installWidgets(t, s.cluster)
	whole.converge("", "spec: {strategy: {type: a}}")
	p := whole.asPatch("p")
	p.declare("", "spec: {strategy: {type: b}}")
	expectError(t, p.write(false), "spec.strategy.type is already set")
	p.converge("", "spec: {strategy: {pace: fast}}")
	if !whole.refresh() {
		t.Error("the patch is drift")
	}
}
