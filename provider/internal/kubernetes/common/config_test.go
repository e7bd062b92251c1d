package common

import (
	"net/http"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

func TestTheBlocksCredentialsWinOverVariables(t *testing.T) {
	for _, setting := range settings {
		t.Setenv(setting.variable, "")
	}
	t.Setenv("KUBE_CONFIG_PATHS", "")
	t.Setenv("KUBE_INSECURE", "")
	t.Setenv("KUBE_TOKEN", "variable")
	t.Setenv("KUBE_PASSWORD", "password")
	const version = "client.authentication.k8s.io/v1"
	for want, block := range map[string]map[string]any{
		"Bearer block":           {"token": "block"},
		"Basic bWU6cGFzc3dvcmQ=": {"username": "me"}, // The password is the variable's.
		"Bearer command": {"exec": []any{map[string]any{"api_version": version, "command": "echo", "args": []any{
			`{"apiVersion":"` + version + `","kind":"ExecCredential","status":{"token":"command"}}`,
		}}}},
	} {
		server := faults.ServeTLS(t, http.NotFoundHandler())
		block["host"], block["cluster_ca_certificate"] = server.URL, string(server.CACert)
		d := schema.TestResourceDataRaw(t, map[string]*schema.Schema{BlockName: Block()}, map[string]any{BlockName: []any{block}})
		connection, err := Configure(&lifecycle.Session{Config: cty.NullVal(cty.DynamicPseudoType)}, d)()
		client, ok := connection.(*apply.Client)
		if err != nil || !ok {
			t.Fatalf("%s: %v", want, err)
		}
		_, _ = client.API.PreferredVersion(t.Context(), "apps", "Deployment")
		if sent := server.Requests(); len(sent) != 1 || sent[0].Header.Get("Authorization") != want {
			t.Errorf("want %s, got %#v", want, sent)
		}
	}
}
