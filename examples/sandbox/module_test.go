package sandbox_test

import (
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-testing/config"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/provider"
)

func TestModule(t *testing.T) {
	cluster := kubetest.New(t, kubetest.Options{})
	t.Setenv("KUBE_CONFIG_PATH", cluster.Kubeconfig)
	t.Setenv("TF_ACC_PROVIDER_HOST", "terraform.local")
	t.Setenv("TF_ACC_PROVIDER_NAMESPACE", "local")

	module := config.StaticFile("module/main.tf")
	image := func(name string) config.Variables {
		return config.Variables{"name": config.StringVariable("api"), "image": config.StringVariable(name)}
	}
	resource.Test(t, resource.TestCase{
		ProtoV5ProviderFactories: map[string]func() (tfprotov5.ProviderServer, error){
			"ensure": func() (tfprotov5.ProviderServer, error) { return provider.New("test"), nil },
		},
		Steps: []resource.TestStep{
			{
				ConfigFile: module, ConfigVariables: image("api:1"),
				Check: resource.TestCheckResourceAttr("ensure_kubernetes_deployment.this", "origin", "created"),
			},
			{
				ConfigFile: module, ConfigVariables: image("invalid"),
				ExpectError: regexp.MustCompile("InvalidImageName"),
			},
		},
	})
}
