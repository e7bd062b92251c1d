package apply_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
)

func TestRemovingOurKeyFromAMapThatIsReplacedWhole(t *testing.T) {
	s := newSubject(t)
	s.options.Goal.Wait = false
	const spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway"
	s.cluster.Apply(t, s.ns, web{pod: "nodeSelector: {theirs: a}, " + spread + ", labelSelector: {matchLabels: {theirs: b}}}]"}.yaml())
	s.apply(web{pod: "nodeSelector: {ours: a}, " + spread + ", labelSelector: {matchLabels: {ours: b}}}]"})
	s.expect(`{"ours":"a","theirs":"a"}`, `{"ours":"b","theirs":"b"}`)
	for _, image := range []string{"nginx:1", "nginx:2"} {
		s.apply(web{image: image, pod: spread + "}]"})
		s.expect(`{"theirs":"a"}`, `{"theirs":"b"}`)
	}
}

func TestAdoptingAnObjectWithoutManagedFields(t *testing.T) {
	s := newSubject(t)
	s.deploy(web{pod: "nodeSelector: {a: b, c: d}", container: "env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]"})
	s.kubectl("patch", "deployment/web", "--type=merge", "-p", `{"metadata":{"managedFields":[{}]}}`)
	before := s.spec()
	s.apply(web{pod: "nodeSelector: {a: b}", container: "env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]"})
	if after := s.spec(); after != before {
		t.Errorf("before %s\n after %s", before, after)
	}
}

func TestDeclaringARepeatedItemIsARestart(t *testing.T) {
	s := newSubject(t)
	s.deploy(web{container: "env: [{name: A, value: a}, {name: B}, {name: A, value: b}]"})
	declared := web{container: "env: [{name: A, value: a}]"}
	s.options.PreventRestart = true
	expectError(t, s.try(declared), "prevent_restart", "env[name=A]")
	s.options.PreventRestart = false
	s.apply(declared)
	s.expect(`"env":[{"name":"A","value":"a"},{"name":"B"}]`)
}

func TestZerosAreNoRestartWhereTheServerCannotBeAsked(t *testing.T) {
	s := newSubject(t)
	w := web{
		spec: "paused: false", pod: `hostNetwork: false, volumes: [{name: v, emptyDir: {}}], tolerations: [{operator: Exists, effect: ""}]`,
		container: `args: [], env: [{name: A, value: ""}], volumeMounts: [{name: v, mountPath: /v, readOnly: false}]`,
	}
	s.apply(w)
	s.connect(s.cluster.User(t, s.ns, kubetest.Rule("apps", "deployments", "get")))
	s.options.PreventRestart = true
	preview, err := plan(t.Context(), s.target(s.content(w)), apply.Update)
	if s.must(err); len(preview.Fields) > 0 {
		t.Errorf("it foresees changes to %q", preview.Fields)
	}
	w.pod += ", enableServiceLinks: false"
	_, err = plan(t.Context(), s.target(s.content(w)), apply.Update)
	expectError(t, err, "prevent_restart", "enableServiceLinks")
}

func TestACreateOnlySelectorIsNeverAChange(t *testing.T) {
	s := newSubject(t)
	s.deploy(web{})
	s.createOnly("spec.selector", "spec.template.metadata.labels")
	content := s.content(web{})
	content["spec"] = map[string]any{"selector": map[string]any{"matchLabels": map[string]any{"name": "other"}}}
	s.must(apply.Spec{Content: content, CreateOnly: s.options.CreateOnly}.CheckImmutable(s.content(web{})))
	_, err := s.resource(content).Create(t.Context())
	s.must(err)
	s.expect("!other")
}

func TestARemovalByAKilledRunIsTheProviders(t *testing.T) {
	s := newSubject(t)
	s.options.Goal.Wait = false
	s.apply(web{container: "env: [{name: A}, {name: B}]"})
	recorded := s.prior
	for _, env := range []string{"env: [{name: B}, {name: A}]", "env: [{name: A}]"} {
		s.apply(web{container: env})
		found, err := s.target(recorded).Find(t.Context())
		if s.must(err); !found.Value.Drift().ByProvider {
			t.Errorf("after %s, the next apply would not wait", env)
		}
	}
}

func TestEnvThatRepeatsANameDoesNotHideIt(t *testing.T) {
	s := newSubject(t)
	err := s.try(web{sidecars: "{name: payments-api, image: invalid, env: [{name: SERVICE, value: payments-api}]}"})
	expectError(t, err, "container payments-api: InvalidImageName")
}

func TestAKilledRunThatGaveUpACreateOnlyPathIsWaitedFor(t *testing.T) {
	s := newSubject(t)
	s.deploy(web{})
	s.createOnly("spec.template.spec.containers[name=app].image")
	s.apply(web{image: "invalid"})
	s.kubectl("set", "image", "deployment/web", "app=invalid") // As far as that run got.
	s.createOnly()
	s.memory.Ready = true
	expectError(t, s.try(web{image: "invalid"}), "InvalidImageName")
}

func TestAnEmptyProtocolIsTheSamePort(t *testing.T) {
	s := newSubject(t)
	w := web{container: `ports: [{name: http, containerPort: 80, protocol: ""}]`}
	s.apply(w)
	w.spec = "revisionHistoryLimit: 3"
	s.apply(w)
	s.expectRollouts("1")
}
