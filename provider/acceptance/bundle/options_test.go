package bundle_test

import (
	"fmt"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

func (f *fixture) expectField(object, path, want string) {
	f.t.Helper()
	if got := f.kubectl("get", object, "-o", "jsonpath={"+path+"}"); got != want {
		f.t.Errorf("%s of %s is %q, want %q", path, object, got, want)
	}
}

func (f *fixture) expectNoWrites() {
	f.t.Helper()
	if n := f.proxy.Count(faults.Writes); n > 0 {
		f.t.Errorf("there were %d writes", n)
	}
}

func TestCreateNamespace(t *testing.T) {
	f := setup(t)
	f.ns += "-new"
	f.write("content.yaml", configMaps("a"))
	f.write("main.tf", block("addon", "create_namespace = true"))
	f.Apply().Expect(f.expand(`"core/Namespace/$NS" = "create or adopt"`))
	f.ExpectEmptyPlan()
	f.Destroy()
	if left := f.kubectl("get", "namespace", f.ns, "--ignore-not-found"); left != "" {
		t.Errorf("destroy left %s", left)
	}
}

func TestMemberPatch(t *testing.T) {
	f := setup(t)
	configure := func(patch string) {
		f.write("main.tf", block("addon", fmt.Sprintf("member {\nkind = \"Deployment\"\nname = \"web\"\npatch = %q\n}", patch)))
	}
	f.write("content.yaml", deployment("web:1"))
	configure("spec: {replicas: two}")
	f.ApplyFails().Expect(f.expand("patch of Deployment $NS/web"), "spec.replicas is a string")
	configure("spec: {replica: 2}")
	f.ApplyFails().Expect("replica")
	f.expectNoWrites()

	configure("spec: {template: {spec: {containers: [{name: app, env: [{name: MODE, value: fast}]}]}}}")
	f.Apply()
	f.expectField("deployment/web", ".spec.template.spec.containers[*]['image','env']", `web:1 [{"name":"MODE","value":"fast"}]`)
	f.ExpectEmptyPlan()

	f.write("main.tf", block("addon"))
	f.Apply().Expect("containers[name=app].env")
	f.expectField("deployment/web", ".spec.template.spec.containers[*].env", "")
}

func TestBackoffGrace(t *testing.T) {
	f := setup(t)
	f.write("content.yaml", deployment("crash"))
	f.write("main.tf", block("addon", `backoff_grace = "soon"`))
	f.ApplyFails().Expect(`"soon" is not a duration`)
	f.expectNoWrites()

	// The default grace is longer than this timeout.
	f.write("main.tf", block("addon", `backoff_grace = "0s"`, `timeouts { create = "55s" }`))
	f.ApplyFails().Expect("CrashLoopBackOff").ExpectNot("timeouts block")
}

func TestAtomic(t *testing.T) {
	f := setup(t)
	f.write("main.tf", block("addon", "atomic = true"))
	f.write("content.yaml", configMaps("a=old")+deployment("web:1"))
	f.Apply()

	f.write("content.yaml", configMaps("a=new", "b")+deployment("invalid"))
	f.ApplyFails().Expect("InvalidImageName", f.expand("were undone: ConfigMap $NS/a ConfigMap $NS/b (deleted) Deployment $NS/web")).ExpectNot("failed too")
	f.expectField("configmap/a", ".data.key", "old")
	f.expectField("deployment/web", ".spec.template.spec.containers[0].image", "web:1")
	f.ExpectChanges().Expect(f.expand(`"core/ConfigMap/$NS/b" = "create or adopt"`), "containers[name=app].image")

	f.edit("content.yaml", "invalid", "web:2")
	f.Apply()
	f.expectField("configmap/a", ".data.key", "new")
	f.ExpectEmptyPlan()
}
