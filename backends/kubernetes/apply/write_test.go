package apply_test

import (
	"errors"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

// origins are the ways in which a Deployment can have come to be as a test needs
// it. Each leaves its fields with other owners.
var origins = map[string]func(*subject, web){
	"created here":      func(s *subject, w web) { s.apply(w) },
	"adopted as it was": func(s *subject, w web) { s.deploy(w); s.apply(w) },
	"adopted from SSA":  func(s *subject, w web) { s.deploy(w, "--server-side", "--field-manager=helm"); s.apply(w) },
}

var (
	full = web{
		spec:     "minReadySeconds: 0, revisionHistoryLimit: 3, strategy: {type: Recreate}",
		template: "annotations: {a: b}",
		pod: `serviceAccountName: default, imagePullSecrets: [{name: registry}], nodeSelector: {disk: ssd},
			tolerations: [{key: a, operator: Exists}], volumes: [{name: v, configMap: {name: c}}],
			securityContext: {runAsUser: 0}, hostNetwork: false, enableServiceLinks: false`,
		container: `args: [a], env: [{name: A, value: a}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}],
			resources: {limits: {cpu: "0.5", memory: 1.1Gi}, requests: {cpu: "0.10001"}},
			ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}],
			readinessProbe: {httpGet: {port: 80}}, volumeMounts: [{name: v, mountPath: /v, readOnly: false}]`,
		sidecars: "{name: side, image: busybox}",
	}
	oneWay = web{
		pod: `volumes: [{name: v, emptyDir: {}}], securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}`,
		container: `env: [{name: A, value: a}, {name: B, valueFrom: {secretKeyRef: {name: s, key: k}}},
			{name: C, valueFrom: {secretKeyRef: {name: s, key: k}}}], ports: [{name: http, containerPort: 80}],
			livenessProbe: {httpGet: {port: 80}}, lifecycle: {preStop: {exec: {command: [a]}}},
			volumeMounts: [{name: v, mountPath: /v, subPath: a}]`,
	}
	otherWay = web{
		spec: "strategy: {type: Recreate}",
		pod:  `volumes: [{name: v, configMap: {name: c}}], securityContext: {seccompProfile: {type: RuntimeDefault}}`,
		container: `env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: b},
			{name: C, valueFrom: {configMapKeyRef: {name: s, key: k}}}], ports: [{name: http, containerPort: 8080}],
			livenessProbe: {tcpSocket: {port: 80}}, lifecycle: {preStop: {sleep: {seconds: 1}}},
			volumeMounts: [{name: v, mountPath: /v, subPathExpr: b}]`,
	}
)

// fresh returns the spec that a create of w gives.
func (s *subject) fresh(w web) string {
	other := &subject{t: s.t, cluster: s.cluster, ns: s.cluster.Namespace(s.t), client: s.client}
	other.apply(w)
	return other.spec()
}

func (s *subject) expectAsIfFresh(w web) {
	s.t.Helper()
	if got, want := s.spec(), s.fresh(w); got != want {
		s.t.Errorf("the spec differs from a fresh create's:\n got %s\nwant %s", got, want)
	}
}

func TestAnUpdateEqualsAFreshCreateInOneRollout(t *testing.T) {
	t.Parallel()
	for origin, start := range origins {
		for name, edit := range map[string][2]web{
			"removing": {full, {}}, "adding": {{}, full}, "switching": {oneWay, otherWay}, "switching back": {otherWay, oneWay},
			"reordering": {{container: "env: [{name: A}, {name: B}]"}, {container: "env: [{name: B}, {name: A}]"}},
		} {
			t.Run(origin+"/"+name, func(t *testing.T) {
				s := newSubject(t)
				start(s, edit[0])
				s.expectRollouts("1")
				s.apply(edit[1])
				s.expectRollouts("2")
				s.expectAsIfFresh(edit[1])
				expectText(t, s.warnings, "!dropped", "!changed")
			})
		}
	}
}

func TestAdoptionDisplacesWhatAChoiceExcludes(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--validate=true", "--server-side"} {
		t.Run(flag, func(t *testing.T) {
			s := newSubject(t)
			s.deploy(oneWay, flag)
			s.apply(otherWay)
			s.expectRollouts("2")
			s.expectAsIfFresh(otherWay)
		})
	}
}

func TestAdoptionKeepsWhatIsNotMentioned(t *testing.T) {
	s := newSubject(t)
	s.deploy(full)
	before := s.spec()
	s.apply(web{})
	s.apply(web{})
	if after := s.spec(); after != before {
		t.Errorf("before %s\n after %s", before, after)
	}
}

func TestAdoptionKeepsWhatThisProviderOnceWrote(t *testing.T) {
	s := newSubject(t)
	s.apply(web{})
	s.apply(full)
	before := s.spec()
	next := &subject{t: t, cluster: s.cluster, ns: s.ns, client: s.client}
	next.apply(web{})
	if after := s.spec(); after != before {
		t.Errorf("before %s\n after %s", before, after)
	}
}

// inject puts a sidecar first, adds to the app's env and restarts it.
func (s *subject) inject() {
	s.kubectl("patch", "deployment/web", "--field-manager=injector", "-p", `{"spec":{"template":{"spec":{"containers":[
		{"name":"proxy","image":"envoy"},{"name":"app","env":[{"name":"INJECTED","value":"x"}]}]}}}}`)
	s.kubectl("rollout", "restart", "deployment/web")
}

func TestPruningEqualsAFreshCreate(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"kubectl": nil, "unknown deployer": {"--server-side", "--field-manager=ship-it"}} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.deploy(full, flags...)
			s.options.PruneOnAdopt = true
			s.apply(web{})
			s.expectRollouts("2")
			s.expectAsIfFresh(web{})
		})
	}
}

func TestPruningSparesReplicasAndOtherWriters(t *testing.T) {
	s := newSubject(t)
	s.deploy(web{spec: "replicas: 3", container: "env: [{name: OLD}]"})
	s.inject()
	s.options.PruneOnAdopt = true
	s.apply(web{})
	s.expect(`"replicas":3`, "envoy", "INJECTED", "restartedAt", "!OLD")
}

func TestOtherWritersAreNeitherDriftNorErased(t *testing.T) {
	s := newSubject(t)
	s.apply(web{template: "annotations: {a: b}", pod: "nodeSelector: {a: b}", container: "env: [{name: A}]"})
	s.inject()
	s.kubectl("patch", "deployment/web", "-p", `{"spec":{"template":{"spec":{"hostUsers":false,"nodeSelector":{"x":"y"}}}}}`)
	s.expectDrift(false)
	s.apply(web{image: "nginx:2", pod: "nodeSelector: {a: b}"})
	s.expect("nginx:2", "envoy", "INJECTED", "restartedAt", `"hostUsers":false`, `"x":"y"`, `!"name":"A"`, `!{"a":"b","kubectl`)
}

func TestRenamingAContainerThatOthersWroteTo(t *testing.T) {
	s := newSubject(t)
	s.apply(web{sidecars: "{name: old, image: busybox}"})
	s.kubectl("set", "env", "deployment/web", "-c", "old", "X=y")
	s.apply(web{sidecars: "{name: new, image: busybox}"})
	s.expect(`"new"`, `!"old"`)
}

func TestReplicasThatAreNoLongerDeclaredStay(t *testing.T) {
	s := newSubject(t)
	s.apply(web{spec: "replicas: 2"})
	s.apply(web{spec: "replicas: 3"})
	s.apply(web{image: "nginx:2"})
	s.expect(`"replicas":3`)
}

func TestDriftIsSeenAndPutBack(t *testing.T) {
	t.Parallel()
	declared := web{
		spec: "minReadySeconds: 0", pod: "tolerations: [{key: a, operator: Exists}], volumes: [{name: v, emptyDir: {}}]",
		container: `env: [{name: A, value: ""}, {name: B, value: b}], securityContext: {allowPrivilegeEscalation: false}`,
	}
	const app = "/spec/template/spec/containers/0"
	for name, patch := range map[string]string{
		"a value":                 `{"op":"replace","path":"` + app + `/image","value":"nginx:2"}`,
		"a zero that was omitted": `{"op":"add","path":"/spec/minReadySeconds","value":1}`,
		"an empty string":         `{"op":"add","path":"` + app + `/env/0/value","value":"x"}`,
		"a false that is removed": `{"op":"remove","path":"` + app + `/securityContext/allowPrivilegeEscalation"}`,
		"an item that is removed": `{"op":"remove","path":"` + app + `/env/1"}`,
		"the order of items":      `{"op":"move","from":"` + app + `/env/1","path":"` + app + `/env/0"}`,
		"an atomic list":          `{"op":"add","path":"/spec/template/spec/tolerations/-","value":{"key":"b","operator":"Exists"}}`,
		"another source":          `{"op":"replace","path":"/spec/template/spec/volumes/0","value":{"name":"v","secret":{"secretName":"s"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.apply(declared)
			before := s.spec()
			s.kubectl("patch", "deployment/web", "--type=json", "-p", "["+patch+"]")
			s.expectDrift(true)
			s.apply(declared)
			if after := s.spec(); after != before {
				t.Errorf("before %s\n after %s", before, after)
			}
		})
	}
}

func TestADroppedFieldWarnsAndIsNoDrift(t *testing.T) {
	s := newSubject(t)
	s.apply(web{pod: "os: {name: linux}", container: "tty: false, lifecycle: {stopSignal: SIGUSR1}"})
	expectText(t, s.warnings, "The server dropped fields of Deployment", "containers[name=app].lifecycle", "!tty")
}

func TestCreateOnly(t *testing.T) {
	s := newSubject(t)
	s.deploy(web{image: "running:1", spec: "replicas: 3"})
	s.inject()
	s.createOnly("spec.replicas", "spec.template.spec.containers[0].image", "spec.template.spec.containers[name=app].workingDir")
	s.apply(web{image: "placeholder", spec: "replicas: 1", container: "workingDir: /first"})
	s.kubectl("scale", "deployment/web", "--replicas=2")
	s.expectDrift(false)
	s.apply(web{image: "placeholder", spec: "replicas: 1", container: "workingDir: /second, tty: true"})
	s.expect("running:1", `"replicas":2`, "/first", `"tty":true`)

	s.createOnly()
	s.apply(web{image: "placeholder", spec: "replicas: 1", container: "workingDir: /second, tty: true"})
	s.expect("placeholder", `"replicas":1`, "/second")
}

func TestPreventRestartHoldsAtApply(t *testing.T) {
	s := newSubject(t)
	s.deploy(web{pod: "dnsPolicy: ClusterFirst", container: "env: [{name: TOKEN, value: running-token}]"})
	s.options.PreventRestart = true
	err := s.try(web{container: "env: [{name: TOKEN, value: fresh-token}]"})
	expectError(t, err, "prevent_restart", "containers[name=app].env[name=TOKEN].value", "!-token")
	if writes := s.proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("a refusal wrote: %v", writes)
	}
	s.apply(web{pod: "dnsPolicy: ClusterFirst", spec: "replicas: 2"})
	s.apply(web{spec: "replicas: 0"}) // Removing a default changes no pod.
	s.expectRollouts("1")
	s.apply(web{spec: "replicas: 0", image: "nginx:2"}) // Nothing runs.
}

func TestRefusalsNameTheFieldAndNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "env: [{name: S, value: hunter2-hunter2}], "
	for name, c := range map[string]struct {
		web  web
		want string
	}{
		"a dangling mount": {web{container: secret + "volumeMounts: [{name: nope, mountPath: /x}]"}, `].name: Not found: "nope"`},
		"an unknown field": {web{container: secret + "imagePolicy: x"}, "imagePolicy"},
		"a wrong type":     {web{container: secret + "tty: maybe"}, "tty"},
		"a repeated name":  {web{container: "env: [{name: S, value: hunter2-hunter2}, {name: S}]"}, "env[name=S] is declared more than once"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			check := func(err error) {
				t.Helper()
				expectError(t, err, c.want, "!hunter2")
				if _, ok := errors.AsType[*object.InvalidError](err); !ok {
					t.Errorf("%T: %v", err, err)
				}
			}
			_, err := plan(t.Context(), s.target(s.content(c.web)), apply.Adopt)
			check(err)
			check(s.try(c.web))
			s.apply(web{})
			_, err = plan(t.Context(), s.target(s.content(c.web)), apply.Update)
			check(err)
			check(s.try(c.web))
		})
	}
}
