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
		"@/provider/_imports k8s.io/client-go/kubernetes/typed/apps/v1":                   "typed clientset",
		"@ github.com/hashicorp/terraform-plugin-framework/types":                         "SDKv2",

		"A/merge A/tree K/object": "",
		"A/tree A/merge":          "one way",
		"A/merge K/api":           "needs no cluster",
		"K/readiness K/api":       "one way",
		"K/api/_imports net/http k8s.io/client-go/rest":    "",
		"K/object/_imports k8s.io/client-go/rest":          "only api speaks HTTP",
		"@/backends/kubernetes/_imports net/http":          "only api speaks HTTP",
		"@/backends/kubernetes/kubetest/_imports net/http": "",

		"@ helm.sh/helm/v4/pkg/engine k8s.io/client-go/kubernetes": "",
		"K/chart/fetch/_imports net/http":                          "",
		"K/chart/fetch/_imports k8s.io/client-go/rest":             "only api speaks HTTP",
		"K/chart/_imports net/http":                                "only api speaks HTTP",
		"K/chart helm.sh/helm/v4/pkg/action":                       "only loads and renders",
		"K/chart/record helm.sh/helm/v4/pkg/storage/driver":        "only loads and renders",
		"K/bundle/_imports helm.sh/helm/v4/pkg/engine":             "only chart uses Helm",

		"P/kubernetes/manifest P/kubernetes/common P/lifecycle @/backends/kubernetes": "",
		"P/protocol P/lifecycle @/backends/adopt":                                     "",
		"P/report P/lifecycle":            "one way",
		"P/lifecycle @/backends/ovh":      "name no backend",
		"P/protocol P/rancher":            "name no backend",
		"P/rancher P/ovh":                 "another backend",
		"P/rancher @/backends/kubernetes": "another backend",
		"P/ovh P/protocol":                "do not use protocol",
		"P/verbatim/_imports github.com/hashicorp/terraform-plugin-go/tfprotov5": "",
		"P/ovh/_imports github.com/hashicorp/terraform-plugin-go/tfprotov5":      "wire protocol",
	} {
		problems := check(strings.NewReplacer("@", module, "K/", kubernetes+"/", "A/", applyInternal+"/", "P/", providerInternal+"/").Replace(line))
		if rule == "" && len(problems) != 0 || rule != "" && (len(problems) != 1 || !strings.Contains(problems[0], rule)) {
			t.Errorf("%s: got %q, want %q", line, problems, rule)
		}
	}
}
