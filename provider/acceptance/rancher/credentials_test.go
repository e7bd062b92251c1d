package rancher_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

func connection(lines ...string) string {
	return "provider \"ensure\" {\nrancher {\n" + strings.Join(lines, "\n") + "\n}\n}\n"
}

func TestMissingOrWrongCredentials(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, rke1, plain, cli)
		r.Config(connection(`token_key = "token-x:wrong"`), r.backup("baseline"))
		r.ApplyFails().Expect("Rancher answered 401", "token_key (RANCHER_TOKEN_KEY)").ExpectNot("token-x:wrong")
		r.expectNo(faults.Writes)

		r.faults.ClearLog()
		r.Config(r.backup("baseline"))
		r.Unsetenv("RANCHER_TOKEN_KEY")
		r.ApplyFails().Expect("There are no credentials for Rancher", "token_key")
		r.Unsetenv("RANCHER_URL")
		r.ApplyFails().Expect("No Rancher is configured", "api_url")
		r.expectNo(faults.Any)
		r.ExpectState()
	})
}

func TestConnectionSettings(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	access, secret, _ := strings.Cut(r.server.Token, ":")
	r.Unsetenv("RANCHER_CA_CERTS")
	r.Setenv("RANCHER_TOKEN_KEY", "outranked")
	r.Setenv("TF_VAR_rancher", fmt.Sprintf("{url = %q, token = %q, ca_certs = %q}", r.server.URL+"/v3/", r.server.Token, r.server.CACert))
	r.Config(r.example("rancher/credentials/main.tf"), r.backup("baseline"))
	r.Apply()

	r.Setenv("RANCHER_INSECURE", "true")
	r.Setenv("RANCHER_SECRET_KEY", secret)
	key := fmt.Sprintf("access_key = %q", access)
	r.Config(connection(key), r.backup("baseline"))
	r.ExpectEmptyPlan()
	r.Config(connection(key, "insecure = false"), r.backup("baseline"))
	r.PlanFails().Expect("certificate", "ca_certs")
	r.Config(connection(key, `ca_certs = "ca.pem"`), r.backup("baseline"))
	r.PlanFails().Expect("holds no PEM certificate")
}

// Norman's switch would print bodies, and before that break the plugin handshake.
func TestDebugSwitchesPrintNoSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, ranchertest.ClusterSpec{S3: true}, tfcli.Env("RANCHER_CLIENT_DEBUG=true", "TF_LOG=TRACE"))
	_, secret, _ := strings.Cut(r.server.Token, ":")
	r.Config(r.backup("baseline"))
	r.Apply().Expect("[TRACE]").ExpectNot(secret, ranchertest.S3AccessKey, "Response <=", "Rancher client debug on")
}

func TestUnknownConnectionContactsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain, newest)
	r.Config(fmt.Sprintf(`resource "terraform_data" "url" { input = %q }`, r.server.URL),
		connection("api_url = terraform_data.url.output"), r.backup("baseline"))
	r.Plan("-out=plan")
	r.expectNo(faults.Any)
	r.Run("apply", "plan")
	r.expectTaken(1)
}
