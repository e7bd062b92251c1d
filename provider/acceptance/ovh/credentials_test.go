package ovh_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// aliased writes a provider with these ovh settings, and an attachment that uses it.
func aliased(alias string, settings ...string) string {
	var lines []string
	for i := 0; i < len(settings); i += 2 {
		lines = append(lines, fmt.Sprintf("%s = %q", settings[i], settings[i+1]))
	}
	return fmt.Sprintf("provider \"ensure\" {\nalias = %q\novh {\n%s\n}\n}\n", alias, strings.Join(lines, "\n")) +
		attachment(alias, "provider = ensure."+alias, inVRack(vrack), fmt.Sprintf("project_id = %q", alias))
}

func TestEveryKindOfCredentialWorksAndIsNotLogged(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{}) // The application key is in the environment, and must not clash.
	r.Config(
		aliased("key"),
		aliased("token", "access_token", ovhtest.AccessToken),
		aliased("oauth2", "client_id", ovhtest.ClientID, "client_secret", ovhtest.ClientSecret, "token_url", r.api.TokenURL()),
	)
	r.faults.Once(faults.On("POST", "/cloudProject"), faults.Status(503))
	r.Use(tfcli.Env("TF_LOG=TRACE", "TF_LOG_PATH=trace.log"))
	output := r.Apply().Expect("3 added").Text + r.Read("trace.log") + r.Read("terraform.tfstate")
	if !strings.Contains(output, "trying again in") {
		t.Error("the log lacks the provider's own lines")
	}
	for _, secret := range []string{
		ovhtest.ApplicationKey, ovhtest.ApplicationSecret, ovhtest.ConsumerKey,
		ovhtest.ClientSecret, ovhtest.AccessToken, "ovhtest-issued-", "$1$",
	} {
		if strings.Contains(output, secret) {
			t.Errorf("%s is in the output, the log or the state", secret)
		}
	}
	for _, credential := range []string{"Bearer " + ovhtest.AccessToken, "Bearer ovhtest-issued-", ovhtest.ConsumerKey} {
		if r.faults.Count(func(req faults.Request) bool {
			return strings.HasPrefix(req.Header.Get("Authorization")+req.Header.Get("X-Ovh-Consumer"), credential)
		}) == 0 {
			t.Errorf("no request used %s", credential)
		}
	}
}

func TestCredentialsFromFilesAndVariables(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.forgetKey()
	r.attach(vrack, project)
	r.Config(attachment("x", inVRack(vrack), project.argument()))
	r.Write("ovh.conf", fmt.Sprintf("[%s]\nconsumer_key=%s\n", r.api.Endpoint(), ovhtest.ConsumerKey))
	home := fmt.Sprintf("[%s]\napplication_key=%s\napplication_secret=%s\nconsumer_key=overridden\n",
		r.api.Endpoint(), ovhtest.ApplicationKey, ovhtest.ApplicationSecret)
	if err := os.WriteFile(filepath.Join(r.Home(), ".ovh.conf"), []byte(home), 0o600); err != nil {
		t.Fatal(err)
	}
	r.Apply()

	r.Remove("ovh.conf")
	r.Write("provider.tf", readFile(t, examples+"ovh/credentials/main.tf"))
	r.ExpectEmptyPlan("-var", fmt.Sprintf("ovh={application_key=%q,application_secret=%q,consumer_key=%q}",
		ovhtest.ApplicationKey, ovhtest.ApplicationSecret, ovhtest.ConsumerKey))
}

func TestMissingOrWrongCredentials(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, ovhtest.Options{}, cli)
		r.forgetKey()
		r.Config(
			attachment("x", inVRack(vrack), project.argument()),
			aliased("partial", "application_key", ovhtest.ApplicationKey, "application_secret", ovhtest.ApplicationSecret),
		)
		r.ApplyFails().Expect("There are no OVHcloud credentials", "OVHcloud credentials are incomplete: set consumer_key (or OVH_CONSUMER_KEY)")
		r.expectNoContact()

		r.Use(tfcli.Env(r.api.Env()...))
		r.Config(aliased("secret", "application_secret", "not-the-secret"), aliased("token", "access_token", "not-the-token"))
		r.ApplyFails().
			Expect("OVHcloud refused the credentials", "Check application_secret (or OVH_APPLICATION_SECRET)", "Check access_token").
			ExpectNot("not-the-secret", "not-the-token")
		r.expectWrites(0)
		r.ExpectState()
	})
}

// The environment has working credentials, which an unknown block must not fall back on.
func TestUnknownCredentialsContactNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.Config(
		`resource "terraform_data" "token" { input = "`+ovhtest.AccessToken+`" }`,
		"provider \"ensure\" {\novh { access_token = terraform_data.token.output }\n}",
		attachment("x", inVRack(vrack), project.argument()),
	)
	r.Plan("-out=plan")
	r.expectNoContact()
	r.Apply("plan")
	r.expectIn(vrack, project)
}
