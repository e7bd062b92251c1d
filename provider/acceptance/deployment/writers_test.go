package deployment_test

import (
	"testing"

	"terraform-provider-ensure/internal/tfcli"
)

func TestASavedPlanLeavesReplicasToOthers(t *testing.T) {
	t.Parallel()
	for name, w := range map[string]web{
		"omitted": {},
		"ignored": {spec: "replicas = 1", resource: "lifecycle { ignore_changes = [spec[0].replicas] }"},
	} {
		t.Run(name, func(t *testing.T) {
			tfcli.RepeatIf(t, name != "ignored")
			f := setup(t)
			f.write(w)
			f.Apply()
			f.Kubectl("scale", "deployment/web", "--replicas=2")
			f.Kubectl("rollout", "restart", "deployment/web")
			f.ExpectEmptyPlan()
			w.image = "nginx:2"
			f.write(w)
			f.Plan("-out=plan")
			f.Kubectl("scale", "deployment/web", "--replicas=3")
			f.Run("apply", "plan")
			f.expectLive(`"replicas":3`, "nginx:2", "restartedAt")
		})
	}
}

func TestIgnoringABlockSendsNoZeros(t *testing.T) {
	f := setup(t)
	w := web{container: "security_context { read_only_root_filesystem = true }", resource: "lifecycle { ignore_changes = [spec[0].template] }"}
	f.write(w)
	f.Apply()
	f.Kubectl("set", "image", "deployment/web", "app=nginx:2")
	w.spec = "min_ready_seconds = 0"
	f.converge(w)
	f.expectLive("nginx:2", `"securityContext":{"readOnlyRootFilesystem":true}`)
}

func TestCreateOnlyAndPruneAtAdoption(t *testing.T) {
	f := setup(t)
	f.deploy(existing("replicas: 2", "", "args: [old], env: [{name: OLD}]"))
	w := web{image: "placeholder", spec: "replicas = 1", resource: `prune_on_adopt = true
create_only = ["spec.replicas", "spec.template.spec.containers[name=app].image"]`}
	f.converge(w).Expect("containers[name=app].args (removed)").ExpectNot("will stay")
	f.expectLive(`"replicas":2`, "nginx:1", "!old", "!OLD")

	w.image = "another"
	f.write(w)
	f.ExpectEmptyPlan()
}
