package apply_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

// Cases in which a vendor, another patch or the server itself also writes our fields.

func podSpec(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }

// vendorsApp is a Deployment with no pods.
func vendorsApp(fields string) string {
	return "spec: {replicas: 0, selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {" + fields + "}}}"
}

func (w *world) expectNoMarks() {
	w.t.Helper()
	text, _ := json.Marshal(w.live())
	expectText(w.t, string(text), "!terraform-provider-ensure")
}

func TestRestoreKeepsAVendorsUpgrade(t *testing.T) {
	p, s := play(t, "apps/v1", "Deployment", "deployments")
	upgrade := func(image string) {
		s.cluster.Apply(t, s.ns, p.text("", vendorsApp("containers: [{name: app, image: "+image+"}]")),
			"--server-side", "--field-manager=helm", "--force-conflicts")
	}
	upgrade("v1")
	p = p.asPatch("p")
	p.converge("", podSpec("containers: [{name: app, image: fixed}]"))
	upgrade("v2")
	p.converge("", podSpec("containers: [{name: app, image: fixed}]"))
	p.destroy()
	p.expect(`"image":"v2"`)

	// The vendor catches up with the patch.
	p = p.asPatch("p")
	p.converge("", podSpec("containers: [{name: app, image: v3}]"))
	upgrade("v3")
	p.destroy()
	p.expect(`"image":"v3"`)
	p.expectNoMarks()
}

func TestASidecarGoesWithItsLastPatch(t *testing.T) {
	whole, s := play(t, "apps/v1", "Deployment", "deployments")
	s.cluster.Apply(t, s.ns, whole.text("", vendorsApp("containers: [{name: app, image: v1}]")))
	for _, leave := range []func(*player){(*player).destroy, func(p *player) { p.converge("", "") }} {
		first, second := whole.asPatch("first"), whole.asPatch("second")
		first.converge("", podSpec("containers: [{name: log, image: logger}]"))
		second.converge("", podSpec("containers: [{name: log, env: [{name: X, value: one}]}]"))
		leave(first)
		whole.expect(`"image":"logger"`)
		second.converge("", podSpec("containers: [{name: log, env: [{name: X, value: two}]}]"))
		leave(second)
		whole.expect("!logger")
		if warnings := slices.Concat(first.warnings, second.warnings); len(warnings) > 0 {
			t.Errorf("warnings: %q", warnings)
		}
	}
}

func TestThePodsOlderServiceAccountFieldIsFollowed(t *testing.T) {
	p, _ := play(t, "apps/v1", "Deployment", "deployments")
	declare := func(account string) { p.converge("", vendorsApp("containers: [{name: app, image: v1}], "+account)) }
	declare("serviceAccount: admin")
	declare("serviceAccount: reader")
	p.expect(`"serviceAccountName":"reader"`, "!admin")
	declare("serviceAccountName: writer")
	declare("serviceAccount: reader")
	p.expect(`"serviceAccountName":"reader"`, "!writer")

	patch := p.asPatch("p")
	patch.declare("", podSpec("serviceAccountName: admin"))
	expectError(t, patch.write(false), "is already set by")
	declare("")
	p.expect("!serviceAccount")
	if len(p.warnings) > 0 {
		t.Errorf("warnings: %q", p.warnings)
	}
}

func TestTheOlderServiceAccountFieldIsRestored(t *testing.T) {
	p, s := play(t, "apps/v1", "Deployment", "deployments")
	s.cluster.Apply(t, s.ns, p.text("", vendorsApp("containers: [{name: app, image: v1}], serviceAccountName: theirs")))
	p = p.asPatch("p")
	for _, leave := range []func(){func() { p.converge("", "") }, p.destroy} {
		p.converge("", podSpec("serviceAccount: ours"))
		p.expect(`"serviceAccountName":"ours"`)
		leave()
		p.expect(`"serviceAccountName":"theirs"`, "!ours")
	}
	if len(p.warnings) > 0 {
		t.Errorf("warnings: %q", p.warnings)
	}
}

func TestAFieldIsHandedBackThoughSomeoneWritesMeanwhile(t *testing.T) {
	p, s := play(t, "v1", "ConfigMap", "configmaps")
	s.cluster.Apply(t, s.ns, p.text("", "data: {a: theirs}"))
	p = p.asPatch("p")
	p.converge("", "data: {a: ours, b: ours}")

	var written atomic.Bool
	s.proxy.Once(faults.Writes, faults.After(func() { written.Store(true) }))
	s.proxy.Once(func(r faults.Request) bool {
		return written.Load() && faults.Writes(r) && bytes.Contains(r.Body, []byte("kubectl")) // It names the old manager.
	}, faults.Before(func() {
		s.kubectl("annotate", "configmaps", "--all", "by=another", "--field-manager=kubectl-client-side-apply")
	}))
	p.converge("", "data: {b: ours}")
	p.expect(`"a":"theirs"`)
	if len(p.warnings) > 0 {
		t.Errorf("warnings: %q", p.warnings)
	}
}

func TestAServiceDoesNotSilentlyKeepADroppedField(t *testing.T) {
	p, _ := play(t, "v1", "Service", "services")
	service := func(fields string) string { return "spec: {selector: {app: x}, ports: [{port: 80}], " + fields + "}" }
	p.converge("", service("clusterIP: None, ipFamilyPolicy: PreferDualStack"))
	p.converge("", service("clusterIP: None"))
	p.expect(`"ipFamilyPolicy":"SingleStack"`)
	for _, fields := range []string{"", `clusterIP: ""`} {
		p.declare("", service(fields))
		_, err := p.preview()
		expectError(t, err, "spec.clusterIP is immutable")
		expectError(t, p.write(false), "spec.clusterIP is immutable")
	}
	p.converge("", service("type: ExternalName, externalName: example.com"))
	p.expect("!clusterIP")
}

func TestACRDDropsItsConversionAfterACAWasInjected(t *testing.T) {
	p, s := play(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
	p.name, p.objects = "things."+s.ns+".example.com", s.cluster.Dynamic.Resource(p.kind.gvr())
	apply := func(conversion string) {
		p.declare("", fmt.Sprintf(`spec: {group: %s.example.com, scope: Namespaced, names: {kind: Thing, plural: things},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}], %s}`, s.ns, conversion))
		p.config["metadata"] = fields{"name": p.name}
		p.refresh()
		p.must(p.write(false))
	}
	ca, _ := json.Marshal(s.cluster.CACert)
	for _, without := range []string{"", "conversion: {strategy: None}"} {
		apply("conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: absent}}}}")
		s.kubectl("patch", "crd/"+p.name, "--type=merge", "-p", `{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":`+string(ca)+`}}}}}`)
		apply(without)
		p.expect(`"conversion":{"strategy":"None"}`)
	}
}

func TestAnObjectThatIsTooLargeToStoreFailsAtOnce(t *testing.T) {
	p, s := play(t, "rbac.authorization.k8s.io/v1", "Role", "roles")
	for _, size := range []int{1700 << 10, 2200 << 10} { // Over etcd's limit, and over that of its client.
		p.declare("", "")
		p.config["rules"] = []any{fields{"apiGroups": []any{""}, "verbs": []any{"get"}, "resources": []any{strings.Repeat("x", size)}}}
		expectError(t, p.write(false), "too large")
	}
	if writes := s.proxy.Count(faults.Writes); writes != 2 {
		t.Errorf("got %d writes, want one for each size", writes)
	}
}
