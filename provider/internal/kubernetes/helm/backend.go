package helm

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/chart/fetch"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

const blockName = "chart_repository"

// Backend returns the provider's block for the hosts that serve charts, and the release.
func Backend() lifecycle.Backend {
	return lifecycle.Backend{Name: blockName, Block: block(), Connect: configure, Resources: []*lifecycle.Registration{Register()}}
}

func block() *schema.Schema {
	text := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Optional: true, Description: description}
	}
	return &schema.Schema{
		Type: schema.TypeList, Optional: true,
		Description: "How to reach one host that serves Helm charts. A release's own `repository_*` arguments win. " +
			"For an OCI registry with neither, the login of `helm registry login` is used.",
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"host":       {Type: schema.TypeString, Required: true, Description: "The name of the host, with its port if the address has one."},
			"username":   text("The user name."),
			"password":   attr.Secret("The password."),
			"token":      attr.Secret("A bearer token, in place of `username` and `password`."),
			"ca_file":    text("A file of certificates to trust, beside the system's."),
			"cert_file":  text("A file with a client certificate."),
			"key_file":   text("A file with the key of `cert_file`."),
			"plain_http": {Type: schema.TypeBool, Optional: true, Description: "Whether an OCI registry has no TLS."},
		}},
	}
}

func configure(s *lifecycle.Session, _ attr.Values) lifecycle.Dial {
	return func() (any, error) {
		hosts := map[string]fetch.Access{}
		for i, block := range attr.Elements(attr.At(s.Config, blockName)) {
			host := stringAt(block, "host")
			if _, twice := hosts[host]; twice || host == "" || strings.ContainsAny(host, "/@") {
				return nil, fmt.Errorf("%s[%d] needs a host of its own, such as charts.example.com, with no scheme or path", blockName, i)
			}
			hosts[host] = fetch.Access{
				Username: stringAt(block, "username"), Password: stringAt(block, "password"), Token: stringAt(block, "token"),
				CAFile: stringAt(block, "ca_file"), CertFile: stringAt(block, "cert_file"), KeyFile: stringAt(block, "key_file"),
				PlainHTTP: isSet(block, "plain_http"),
			}
		}
		return fetch.New(fetch.Config{CacheDir: fetch.DefaultCacheDir(), LoginFiles: fetch.DefaultLoginFiles(), Hosts: hosts, UserAgent: s.UserAgent}), nil
	}
}
