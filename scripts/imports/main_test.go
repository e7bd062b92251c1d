package main

import (
	"strings"
	"testing"
)

func TestRules(t *testing.T) {
	for line, rule := range map[string]string{
		"@/backends/wait context vendor/golang.org/x/net/idna":                            "",
		"@/backends/adopt @/backends/wait":                                                "",
		"@/backends/ovh @/backends/adopt @/backends/internal/transport github.com/ovh/x":  "",
		"@/backends/ovh/ovhtest @/backends/ovh @/internal/faults":                         "",
		"@ @/provider @/backends/ovh k8s.io/client-go/kubernetes/scheme":                  "",
		"@/backends/wait/_test github.com/hashicorp/terraform-plugin-sdk/v2/helper/retry": "",
		"@/backends/adopt/_test pgregory.net/rapid":                                       "",
		"@/backends/wait github.com/hashicorp/terraform-plugin-sdk/v2/helper/retry":       "standard library only",
		"@/backends/ovh/_test github.com/hashicorp/terraform-plugin-sdk/v2/helper/retry":  "nothing of Terraform",
		"@/backends/wait @/backends/adopt":                                                "standard library only",
		"@/backends/adopt k8s.io/api/core/v1":                                             "standard library only",
		"@/backends/ovh @/backends/rancher":                                               "one another",
		"@/backends/internal/transport @/backends/ovh":                                    "one another",
		"@/backends/ovh @/provider github.com/hashicorp/terraform-plugin-log/tflog":       "nothing of Terraform",
		"@/backends/kubernetes github.com/hashicorp/go-cty/cty":                           "nothing of Terraform",
		"@ @/backends/kubernetes/kubetest":                                                "test equipment",
		"@ @/internal/faults":                                                             "test equipment",
		"@ k8s.io/client-go/kubernetes/typed/apps/v1":                                     "typed clientset",
		"@ github.com/hashicorp/terraform-plugin-framework/types":                         "SDKv2",
	} {
		problems := check(strings.ReplaceAll(line, "@", module))
		if rule == "" && len(problems) != 0 || rule != "" && (len(problems) != 1 || !strings.Contains(problems[0], rule)) {
			t.Errorf("%s: got %q, want %q", line, problems, rule)
		}
	}
}
