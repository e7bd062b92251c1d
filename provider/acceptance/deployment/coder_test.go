package deployment_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	coder "github.com/coder/terraform-provider-coder/v2/provider"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"terraform-provider-ensure/internal/tfcli"
)

// serveCoder makes this test binary the real Coder provider, which reads each
// build's variables from the environment that Terraform gives it.
func serveCoder() { plugin.Serve(&plugin.ServeOpts{ProviderFunc: coder.New}) }

func TestCoderPrebuildClaimStopAndStart(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	const workspace, agent = "0f5e2c1a-7b3d-4e69-8a40-91c2d3e4f5a6", "coder_agent.main"
	f := setup(t, tfcli.Provider("coder/coder", "2.20.0", self),
		tfcli.Env("CODER_WORKSPACE_ID="+workspace, "CODER_AGENT_URL=https://coder.example.test", "GORACE=atexit_sleep_ms=0"))
	f.Copy(examples + "coder-prebuild")
	f.Setenv("TF_VAR_namespace", f.NS)
	build := func(transition, owner string, prebuild, claim bool) {
		f.Use(tfcli.Env("CODER_WORKSPACE_TRANSITION="+transition, "CODER_WORKSPACE_OWNER="+owner,
			fmt.Sprint("CODER_WORKSPACE_IS_PREBUILD=", prebuild), fmt.Sprint("CODER_WORKSPACE_IS_PREBUILD_CLAIM=", claim)))
	}
	running := func() string { return f.named("coder-" + workspace).Spec.Template.Spec.Containers[0].Env[0].Value }

	build("start", "prebuilds", true, false)
	f.Apply()
	token, check := running(), f.undisturbed()

	// With no running token passed on, the agent makes up a fresh one.
	build("start", "user", false, true)
	f.ApplyFails("-var=image=other").Expect("prevent_restart is set", "containers[name=dev].image").ExpectNot("env[name=")
	f.Apply("-var=warm_workspaces=0")
	if f.Attr(agent, "token") == token || f.named("coder-" + workspace).Annotations["com.coder.user.username"] != "user" {
		t.Error("the claim brought no fresh token, or no new owner")
	}
	check()

	passedOn := fmt.Sprintf("CODER_RUNNING_WORKSPACE_AGENT_TOKEN_%x", sha256.Sum256(nil))
	f.Setenv(passedOn, token)
	f.Apply()
	f.ExpectAttr(agent, "token", token)
	check()
	f.Unsetenv(passedOn)

	build("stop", "user", false, false)
	f.Apply()
	if pods := f.Cluster.Pods(t, f.NS); len(pods) > 0 {
		t.Errorf("%d pods run after a stop", len(pods))
	}

	build("start", "user", false, false)
	f.Apply()
	if running() == token || running() != f.Attr(agent, "token") {
		t.Error("a start did not get the new token")
	}
}
