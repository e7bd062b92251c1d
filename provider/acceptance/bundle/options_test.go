package bundle_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

func (f *fixture) expectField(object, path, want string) {
	f.T.Helper()
	if got := f.Kubectl("get", object, "-o", "jsonpath={"+path+"}"); got != want {
		f.T.Errorf("%s of %s is %q, want %q", path, object, got, want)
	}
}

func (f *fixture) expectNoWrites() {
	f.T.Helper()
	if n := f.Proxy.Count(faults.Writes); n > 0 {
		f.T.Errorf("there were %d writes", n)
	}
}

func TestCreateNamespace(t *testing.T) {
	f := setup(t)
	f.NS += "-new"
	f.write("content.yaml", configMaps("a"))
	f.write("main.tf", block("addon", "create_namespace = true"))
	f.Apply().Expect(f.Expand(`"core/Namespace/$NS" = "create or adopt"`))
	f.ExpectEmptyPlan()
	f.Destroy()
	if left := f.Kubectl("get", "namespace", f.NS, "--ignore-not-found"); left != "" {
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
	f.ApplyFails().Expect(f.Expand("patch of Deployment $NS/web"), "spec.replicas is a string")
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
	f.ApplyFails().Expect("InvalidImageName", f.Expand("were undone: ConfigMap $NS/a ConfigMap $NS/b (deleted) Deployment $NS/web")).ExpectNot("failed too")
	f.expectField("configmap/a", ".data.key", "old")
	f.expectField("deployment/web", ".spec.template.spec.containers[0].image", "web:1")
	f.ExpectChanges().Expect(f.Expand(`"core/ConfigMap/$NS/b" = "create or adopt"`), "containers[name=app].image")

	f.Edit("content.yaml", "invalid", "web:2")
	f.Apply()
	f.expectField("configmap/a", ".data.key", "new")
	f.ExpectEmptyPlan()
}

func TestRestartOnChange(t *testing.T) {
	const annotation = ".spec.template.metadata.annotations.terraform-provider-ensure/config-digest"
	f := setup(t)
	const restarts = "pods restart"
	f.write("content.yaml", configMaps("unused=1")+loginSecret+strings.Replace(deployment("web:1"), "name: app,", "name: app, envFrom: [{secretRef: {name: login}}],", 1))
	f.write("main.tf", block("addon"))
	f.Apply()
	pods := f.Pods()

	f.write("main.tf", block("addon", "restart_on_change = true", "prevent_restart = true"))
	f.ApplyFails().Expect("prevent_restart")
	f.expectSamePods(pods)

	// With show_values, the saved plan has the very digest that its apply must write.
	f.write("main.tf", block("addon", "restart_on_change = true", "show_values = true"))
	f.Plan("-out=saved").Expect(restarts)
	f.Apply("saved")
	f.ExpectEmptyPlan()
	first := f.Kubectl("get", "deployment/web", "-o", "jsonpath={"+annotation+"}")

	f.Edit("content.yaml", `key: "1"`, `key: "2"`)
	f.Apply().ExpectNot(restarts)
	f.expectField("deployment/web", annotation, first)

	f.Edit("content.yaml", "hunter2", "hunter3")
	f.Apply().Expect(restarts).ExpectNot("hunter")
	f.expectField("deployment/web", ".status.observedGeneration", "3")
	f.ExpectEmptyPlan()

	f.write("main.tf", block("addon"))
	f.Apply().Expect(restarts)
	f.expectField("deployment/web", annotation, "")
}

func TestRestartOnChangeFromAnAdoption(t *testing.T) {
	f := setup(t)
	content := loginSecret + strings.Replace(deployment("web:1"), "name: app,", "name: app, envFrom: [{secretRef: {name: login}}],", 1)
	f.Cluster.Apply(t, f.NS, f.Expand(content))
	f.write("content.yaml", content)
	f.write("main.tf", block("addon", "restart_on_change = true"))
	f.Apply().Expect(f.Expand("The pods of these will restart: Deployment $NS/web"))
	f.ExpectEmptyPlan()
}

const loginSecret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: $NS}\nstringData: {password: hunter2}\n"

// OpenTofu reads file() again at apply, and does not compare the results.
func TestASavedPlanFailsOnceAFileIsEdited(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{"content": `content = file("app/objects.yaml")`, "kustomize": `kustomize = "app"`} {
		t.Run(name, func(t *testing.T) {
			tfcli.RepeatIf(t, name != "content")
			f := setup(t, tfcli.CLI("tofu"))
			f.write("main.tf", strings.Replace(block("addon"), `content   = file("content.yaml")`, source, 1))
			f.write("app/objects.yaml", configMaps("a=first")+loginSecret)
			f.write("app/kustomization.yaml", "resources: [objects.yaml]\n")
			f.Plan("-out=saved")
			f.Edit("app/objects.yaml", "first", "second")
			f.ApplyFails("saved").Expect("inconsistent final plan")
			f.expectNoWrites()

			f.Apply()
			f.Edit("app/objects.yaml", "hunter2", "hunter3")
			f.Plan("-out=saved")
			f.Edit("app/objects.yaml", "hunter3", "hunter4")
			f.ApplyFails("saved").Expect("inconsistent final plan").ExpectNot("hunter")
			f.expectField("secret/login", ".data.password", "aHVudGVyMg==")
		})
	}
}

func TestKustomize(t *testing.T) {
	f := setup(t)
	folder := strings.Replace(block("addon"), `content   = file("content.yaml")`, `kustomize = "app"`, 1)
	f.write("content.yaml", configMaps("old"))
	for config, want := range map[string]string{
		block("addon", `kustomize = "app"`):                 "either content or kustomize",
		strings.Replace(folder, `kustomize = "app"`, "", 1): "either content or kustomize",
		folder: "uilding the kustomization in app",
	} {
		f.write("main.tf", config)
		f.ApplyFails().Expect(want)
	}
	f.expectNoWrites()
	f.write("main.tf", block("addon"))
	f.Apply()

	f.write("main.tf", folder)
	f.write("app/objects.yaml", configMaps("a=1")+loginSecret)
	f.write("app/kustomization.yaml", "resources: [objects.yaml]\nnamePrefix: my-\n")
	f.Apply().ExpectNot("hunter2")
	f.ExpectObjects("configmaps,secrets", "configmap/ensure-bundle-addon", "configmap/my-a", "secret/my-login")
	f.ExpectEmptyPlan()

	f.Edit("app/objects.yaml", "hunter2", "hunter3")
	f.Plan("-out=saved").Expect(f.Expand("Secret/$NS/my-login"))
	f.Apply("saved")
	f.expectField("secret/my-login", ".data.password", "aHVudGVyMw==")
	if state := f.Read("terraform.tfstate"); strings.Contains(state, "hunter") || strings.Contains(state, "aHVudGVy") {
		t.Error("the state has the password")
	}

	f.Remove("app/kustomization.yaml")
	f.write("main.tf", "")
	f.Apply()
	f.ExpectObjects("secrets")
}
