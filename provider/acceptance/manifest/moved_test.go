package manifest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"terraform-provider-ensure/internal/tfcli"
)

// kubectlState is an instance of kubectl_manifest, at schema version 1. That
// provider is not at hand, so this follows its documented attributes.
func kubectlState(apiVersion, kind string, namespace any, name, selfLink, body string) map[string]any {
	return map[string]any{
		"id": selfLink, "api_version": apiVersion, "kind": kind, "namespace": namespace, "name": name,
		"uid": "0b7e6a52-3c1d-4f8e-b2a9-5d4c3e2f1a0b", "live_uid": "0b7e6a52-3c1d-4f8e-b2a9-5d4c3e2f1a0b",
		"yaml_body": body, "yaml_body_parsed": body, "yaml_incluster": "5f1c", "live_manifest_incluster": "5f1c",
		"override_namespace": nil, "ignore_fields": nil, "sensitive_fields": nil, "wait": nil,
		"apply_only": false, "force_conflicts": false, "force_new": false, "server_side_apply": false,
		"validate_schema": true, "wait_for_rollout": true,
	}
}

// serveKubectlProvider stands in for that provider, which the CLI starts for its
// schema although a move asks nothing else of it. It can neither read nor delete.
func serveKubectlProvider() {
	attributes := map[string]*schema.Schema{}
	for name, value := range kubectlState("", "", "", "", "", "") {
		attributes[name] = &schema.Schema{Type: schema.TypeString, Computed: true}
		if _, ok := value.(bool); ok {
			attributes[name].Type = schema.TypeBool
		}
	}
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() *schema.Provider {
		return &schema.Provider{ResourcesMap: map[string]*schema.Resource{"kubectl_manifest": {SchemaVersion: 1, Schema: attributes}}}
	}})
}

// addKubectlResources offers the stand-in and adds its resources to the state.
func (f *fixture) addKubectlResources(instances map[string]map[string]any) {
	f.T.Helper()
	self, err := os.Executable()
	if err != nil {
		f.T.Fatal(err)
	}
	f.Use(tfcli.Provider("gavinbunney/kubectl", "1.19.0", self), tfcli.Env("GORACE=atexit_sleep_ms=0"))
	host := "registry.terraform.io"
	if f.IsTofu() {
		host = "registry.opentofu.org"
	}
	var state map[string]any
	if err := json.Unmarshal([]byte(f.Read("terraform.tfstate")), &state); err != nil {
		f.T.Fatal(err)
	}
	resources, _ := state["resources"].([]any)
	for name, attributes := range instances {
		resources = append(resources, map[string]any{
			"mode": "managed", "type": "kubectl_manifest", "name": name, "provider": `provider["` + host + `/gavinbunney/kubectl"]`,
			"instances": []map[string]any{{"schema_version": 1, "attributes": attributes}},
		})
	}
	state["resources"] = resources
	text, err := json.Marshal(state)
	if err != nil {
		f.T.Fatal(err)
	}
	f.Write("terraform.tfstate", f.Expand(string(text)))
}

func moved(from, name, manifest string) string {
	return fmt.Sprintf("moved {\nfrom = %s.%s\nto = %s.%[2]s\n}\n", from, name, resourceType) + block(name, manifest)
}

func TestMoved(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		f := newFixture(t, cli, tfcli.KubernetesProvider("3.1.0"))
		app := workload("Deployment", "app", "  minReadySeconds: 1")
		f.write(`resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = "$NS" }
    data       = { currency = "EUR", theme = "dark" }
  }
}`, "resource \"kubernetes_manifest\" \"app\" {\nmanifest = yamldecode(<<YAML\n"+app+"\nYAML\n)\n}")
		f.Apply()

		account := object("v1", "ServiceAccount", "web")
		const (
			role     = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, labels: {old: x}}}"
			implicit = "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS}}"
		)
		f.deploy(account, role)
		f.Cluster.Apply(t, "default", "---\n"+f.Expand(implicit))
		f.addKubectlResources(map[string]map[string]any{
			"web":      kubectlState("v1", "ServiceAccount", "$NS", "web", "/api/v1/namespaces/$NS/serviceaccounts/web", account),
			"role":     kubectlState("rbac.authorization.k8s.io/v1", "ClusterRole", nil, "$NS", "/apis/rbac.authorization.k8s.io/v1/clusterroles/$NS", role),
			"implicit": kubectlState("v1", "ConfigMap", nil, "$NS", "/api/v1/namespaces/default/configmaps/$NS", implicit),
		})
		f.Cluster.AwaitRollout(t, f.NS, "app")
		check := f.unchanged("configmap/settings", "deployment/app", "serviceaccount/web", "clusterrole/$NS")

		f.copyExample("migration/manifest/moved", "main.tf")
		f.write(f.Read("main.tf"), moved("kubernetes_manifest", "app", app),
			moved("kubectl_manifest", "role", role), moved("kubectl_manifest", "implicit", implicit))
		f.Apply().Expect("0 added, 5 changed, 0 destroyed", "No field will change", "Its pods will not restart")
		f.ExpectEmptyPlan()
		check()
		f.expectAttr("settings", "origin", "imported")
		f.expectAttr("implicit", "id", "v1/ConfigMap/default/$NS")

		f.edit(`, theme = "dark"`, "", "  minReadySeconds: 1", "", ", labels: {old: x}", "")
		f.Apply().Expect("0 added, 3 changed, 0 destroyed")
		f.expectLive("configmap/settings", "{.data}", `{"currency":"EUR"}`)
		f.expectLive("deployment/app", "{.spec.minReadySeconds}", "")
		f.expectLive("clusterrole/$NS", "{.metadata.labels.old}", "")
	})
}
