package apply_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

// Cases that the property tests do not draw: admission, controllers, and messages.

// play returns a resource for the object "x" of a kind, in a namespace of its own.
func play(t *testing.T, apiVersion, kind, resource string) (*player, *subject) {
	t.Helper()
	s := newSubject(t)
	w := &world{t: t, client: s.client, ns: s.ns, name: "x", counts: &counter{counts: map[string]int{}}, stop: t.FailNow}
	w.kind = sketchedKind{apiVersion: apiVersion, kind: kind, resource: resource}
	w.objects = s.cluster.Dynamic.Resource(w.kind.gvr()).Namespace(s.ns)
	return w.newPlayer(adopt.Auto), s
}

// text is the object, given the insides of its metadata and of itself as YAML.
func (w *world) text(metadata, body string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: x, namespace: %s, %s}, %s}", w.kind.apiVersion, w.kind.kind, w.ns, metadata, body)
}

func (p *player) declare(metadata, body string) {
	text, err := yaml.YAMLToJSON([]byte(p.text(metadata, body)))
	p.config = nil
	p.must(cmp.Or(err, utiljson.Unmarshal(text, &p.config)))
	p.config = object.WithoutServerFields(p.config)
}

// converge applies a declaration, after which the plan must be empty.
func (p *player) converge(metadata, body string) {
	p.declare(metadata, body)
	p.refresh()
	p.must(p.write(false))
	if !p.refresh() {
		p.failf("the second plan is not empty")
	}
}

func (w *world) expect(parts ...string) {
	w.t.Helper()
	text, _ := json.Marshal(object.WithoutServerFields(w.live()))
	expectText(w.t, string(text), parts...)
}

// admit runs a mutating webhook for a namespace. It returns a JSON patch and a warning.
func (s *subject) admit(operation string, answer func(old fields) (patch, warning string)) (stop func()) {
	s.t.Helper()
	var called atomic.Bool
	server := faults.ServeTLS(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct {
			Request struct {
				UID, Name string
				OldObject fields
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&review)
		called.Store(true)
		response := fields{"uid": review.Request.UID, "allowed": true}
		if review.Request.Name == "x" {
			patch, warning := answer(review.Request.OldObject)
			response["patchType"], response["patch"], response["warnings"] = "JSONPatch", []byte(patch), strings.FieldsFunc(warning, unicode.IsControl)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(fields{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
	}))
	s.cluster.Apply(s.t, s.ns, fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %[1]s}, webhooks: [{
  name: test.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
  rules: [{apiGroups: ["", batch], apiVersions: [v1], resources: [jobs, secrets], operations: [CREATE, %[4]s]}]}]}`,
		s.ns, server.URL, base64.StdEncoding.EncodeToString(server.CACert), operation))
	kubetest.Eventually(s.t, "the webhook", func() bool {
		s.kubectl("create", "secret", "generic", "probe", "--dry-run=server")
		return called.Load()
	})
	return server.Close
}

func TestAnOwnerThatDoesNotExistIsNeverWritten(t *testing.T) {
	p, s := play(t, "v1", "Secret", "secrets")
	s.kubectl("create", "secret", "generic", "x")
	uid := s.kubectl("create", "configmap", "owner", "-o", "jsonpath={.metadata.uid}")
	owner := func(name, uid string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]", name, uid)
	}
	for metadata, want := range map[string]string{owner("gone", uid): "does not exist", owner("owner", "other"): "has another UID"} {
		p.declare(metadata, "")
		_, err := p.preview()
		expectError(t, err, want)
		expectError(t, p.write(false), want)
	}
	if writes := s.proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("a refusal wrote: %v", writes)
	}
	p.converge("uid: exported, "+owner("gone", "other"), "")

	p.declare("finalizers: [example.com/hold], "+owner("owner", uid), "")
	preview, err := p.preview()
	p.must(err)
	expectText(t, strings.Join(preview.Fields, " "), "metadata.finalizers", "metadata.ownerReferences")
}

func TestTheMaskIsNeverSent(t *testing.T) {
	p, s := play(t, "v1", "Secret", "secrets")
	p.converge("", "stringData: {a: one, b: two}")
	s.kubectl("patch", "secret/x", "-p", `{"stringData":{"a":"rotated","b":"rotated"}}`)
	p.refresh()
	p.config = p.state.Content // As under ignore_changes.
	s.kubectl("patch", "secret/x", "-p", `{"data":{"a":null}}`)
	p.must(p.write(false))
	p.expect(`"data":{"b":"cm90YXRlZA=="}`)
}

func TestWhatAdmissionRewroteIsNotSentAgain(t *testing.T) {
	p, s := play(t, "batch/v1", "Job", "jobs")
	s.admit("CONNECT", func(fields) (string, string) {
		return `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mirror/app"}]`, ""
	})
	job := func(image string) string {
		return "spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: m, image: " + image + ", args: [--password=hunter2]}]}}}"
	}
	p.converge("", job("app"))
	p.converge("labels: {a: b}", job("app"))
	p.expect("mirror/app", `"a":"b"`)
	if len(p.warnings) != 1 || !strings.Contains(p.warnings[0], "containers[name=m].image") {
		t.Errorf("want one warning, of the create: %q", p.warnings)
	}

	p.declare("labels: {a: b}", job("newer"))
	expectError(t, p.write(false), "spec.template is immutable", "containers[name=m].image", "!hunter2", "!newer")
	p.state.ShowValues = true
	expectError(t, p.write(false), `image: "mirror/app" -> "newer"`, "!hunter2")
}

func TestAdmissionAtPlan(t *testing.T) {
	p, s := play(t, "v1", "Secret", "secrets")
	s.kubectl("create", "secret", "generic", "x", "--from-literal=k=live-secret")
	stop := s.admit("UPDATE", func(old fields) (string, string) { return "[]", fmt.Sprint("weak: live-secret ", old["data"]) })
	p.declare("", "stringData: {k: new-secret}")
	p.state.ShowValues = true
	preview, err := p.preview()
	p.must(cmp.Or(err, p.write(false)))
	for _, said := range [][]string{preview.Warnings, p.warnings} {
		expectText(t, strings.Join(slices.Concat(said, preview.Fields), " "), "weak: (hidden)", "data.k", "!secret", "!bGl2", "!bmV3")
	}

	stop()
	p.declare("labels: {a: b}", "")
	preview, err = p.preview()
	p.must(err)
	expectError(t, preview.Unchecked, "failed calling webhook")
	expectText(t, strings.Join(preview.Fields, " "), "metadata.labels.a")
}

func TestALeftoverThatBlocksAnAdoptionIsNamed(t *testing.T) {
	t.Parallel()
	for leftover, c := range map[string][5]string{
		"spec.minAvailable": {"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", "spec: {minAvailable: 1}", "spec: {maxUnavailable: 1}"},
		"spec.loadBalancerSourceRanges": {
			"v1", "Service", "services", "spec: {type: LoadBalancer, loadBalancerSourceRanges: [127.0.0.0/8], ports: [{port: 80}]}",
			"spec: {type: ClusterIP, ports: [{port: 80}]}",
		},
	} {
		t.Run(leftover, func(t *testing.T) {
			p, s := play(t, c[0], c[1], c[2])
			s.cluster.Apply(t, s.ns, p.text("", c[3]))
			p.declare("", c[4])
			_, err := p.preview()
			expectError(t, err, "the object has "+leftover+", which the configuration does not set")
			p.state.PruneOnAdopt = true
			p.converge("", c[4])
		})
	}
}

func TestStatusWritesDoNotStarveOurs(t *testing.T) {
	t.Parallel()
	for _, onDestroy := range []adopt.OnDestroy{adopt.Release, adopt.Restore, adopt.Delete} {
		t.Run(string(onDestroy), func(t *testing.T) {
			p, s := play(t, widget.apiVersion, widget.kind, widget.resource)
			installWidgets(t, s.cluster)
			s.cluster.Apply(t, s.ns, p.text("", "spec: {default: {a: theirs, b: <kept>}}"))
			var beats atomic.Int64
			s.proxy.Always(faults.Writes, faults.Before(func() {
				status := fmt.Appendf(nil, `{"status":{"beat":%d}}`, beats.Add(1))
				if _, err := p.objects.Patch(t.Context(), "x", types.MergePatchType, status, metav1.PatchOptions{}, "status"); err != nil {
					t.Error(err)
				}
			}))
			p.policy.OnDestroy = onDestroy
			p.converge("", "spec: {default: {a: ours}, tags: [a]}")
			p.expect(`"a":"ours"`, "kept")
			_, r := p.bind(false)
			_, _, err := r.Destroy(t.Context(), p.record)
			p.must(err)
			text, _ := json.Marshal(p.live())
			expectText(t, string(text), "!terraform-provider-ensure", map[adopt.OnDestroy]string{
				adopt.Release: `"a":"ours"`, adopt.Restore: `"a":"theirs"`, adopt.Delete: "!Widget",
			}[onDestroy])
		})
	}
}

func TestAStarvedWriteStillRespectsAnotherOwner(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.kubectl("create", "configmap", "x")
	var writes atomic.Int64
	s.proxy.Always(faults.Writes, faults.Before(func() {
		metadata := fmt.Sprintf(`"annotations":{"beat":"%d"}`, writes.Add(1))
		if writes.Load() == 4 { // The first write that has no resourceVersion.
			metadata = fmt.Sprintf(`"labels":{%q:"other",%q:"c"}`, adopt.OwnerLabel, adopt.ClaimLabel)
		}
		if _, err := p.objects.Patch(t.Context(), "x", types.MergePatchType, []byte(`{"metadata":{`+metadata+`}}`), metav1.PatchOptions{}); err != nil {
			t.Error(err)
		}
	}))
	p.declare("", "data: {a: ours}")
	expectError(t, p.write(false), `"other"`)
	p.expect("!ours")
}

func TestACreateWaitsForItsNamespace(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	p.ns += "-late"
	s.proxy.Once(faults.Writes, faults.After(func() {
		if _, err := s.cluster.RunKubectl(t.Context(), "", "create", "namespace", p.ns); err != nil {
			t.Error(err)
		}
	}))
	p.converge("", "data: {a: b}")
}

func TestDroppingAnItemOfACustomResource(t *testing.T) {
	t.Parallel()
	const containers = "spec: {template: {spec: {containers: [%s]}}}"
	for name, c := range map[string]struct{ declared, want string }{
		"not enough to create it": {"{name: a, note: ours}", `[{"image":"i","name":"a"}]`},
		"enough to create it":     {"{name: a, image: ours}", `"containers":[]`},
	} {
		t.Run(name, func(t *testing.T) {
			p, s := play(t, widget.apiVersion, widget.kind, widget.resource)
			installWidgets(t, s.cluster)
			s.cluster.Apply(t, s.ns, p.text("", fmt.Sprintf(containers, "{name: a, image: i, note: theirs}")))
			p.converge("", fmt.Sprintf(containers, c.declared))
			p.converge("", fmt.Sprintf(containers, ""))
			p.expect(c.want)
		})
	}
}

func TestARefusalNamesTheItemAndNotItsLivePosition(t *testing.T) {
	p, s := play(t, "apps/v1", "Deployment", "deployments")
	s.kubectl("create", "deployment", "x", "--image=nginx:1", "--replicas=0")
	p.declare("", "spec: {template: {spec: {containers: [{name: ngnix, tty: true}]}}}")
	_, err := p.preview()
	expectError(t, err, "containers[name=ngnix].image: Required value")
}

// The server accepts these references, though it could never follow them.
func TestAnOwnerThatCannotExistIsRefused(t *testing.T) {
	p, _ := play(t, "rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles")
	for owner, want := range map[string]string{
		"apiVersion: /v1, kind: Namespace, name: a":  "is not an API version",
		"apiVersion: v1, kind: Namespace, name: a/b": "is not a valid name",
		"apiVersion: v1, kind: ConfigMap, name: a":   "is in a namespace",
	} {
		p.declare("ownerReferences: [{uid: u, "+owner+"}]", "")
		_, err := p.preview()
		expectError(t, err, want)
	}
}
