package provider

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/rancher"
)

func rancherBlock() *schema.Schema {
	secret := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Optional: true, Sensitive: true, Description: description}
	}
	return &schema.Schema{
		Type: schema.TypeList, Optional: true, MaxItems: 1,
		Description: "How to reach Rancher. What is left out comes from the `RANCHER_*` variables.",
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"api_url": {
				Type: schema.TypeString, Optional: true,
				Description: "Rancher's address, with or without `/v3`. Defaults to `RANCHER_URL`.",
			},
			"token_key": secret("An API token that is not scoped to a cluster. Defaults to `RANCHER_TOKEN_KEY`, " +
				"unless the block sets `access_key` or `secret_key`."),
			"access_key": secret("An API key's access key, used if there is no `token_key`. Defaults to `RANCHER_ACCESS_KEY`."),
			"secret_key": secret("That API key's secret key. Defaults to `RANCHER_SECRET_KEY`."),
			"ca_certs": {
				Type: schema.TypeString, Optional: true,
				Description: "The PEM certificates to trust, in place of the system's. Defaults to `RANCHER_CA_CERTS`.",
			},
			"insecure": {
				Type: schema.TypeBool, Optional: true,
				Description: "Accepts any TLS certificate. Defaults to `RANCHER_INSECURE`, or `false`.",
			},
		}},
	}
}

func connectRancher(s *session, d *schema.ResourceData) func() (*rancher.Client, error) {
	config := rancher.Config{
		APIURL:    stringOr(d, "rancher.0.api_url", os.Getenv("RANCHER_URL")),
		TokenKey:  get[string](d, "rancher.0.token_key"),
		AccessKey: get[string](d, "rancher.0.access_key"),
		SecretKey: get[string](d, "rancher.0.secret_key"),
		CACerts:   stringOr(d, "rancher.0.ca_certs", os.Getenv("RANCHER_CA_CERTS")),
		Insecure:  get[bool](d, "rancher.0.insecure"),
		UserAgent: s.userAgent,
	}
	// An ambient token must not outrank a key that the block names.
	if config.AccessKey == "" && config.SecretKey == "" {
		config.TokenKey = cmp.Or(config.TokenKey, os.Getenv("RANCHER_TOKEN_KEY"))
	}
	config.AccessKey = cmp.Or(config.AccessKey, os.Getenv("RANCHER_ACCESS_KEY"))
	config.SecretKey = cmp.Or(config.SecretKey, os.Getenv("RANCHER_SECRET_KEY"))

	return lazily(s, "rancher", func() (*rancher.Client, error) {
		if ambient := os.Getenv("RANCHER_INSECURE"); ambient != "" && !setsRancherInsecure(s) {
			var err error
			if config.Insecure, err = strconv.ParseBool(ambient); err != nil {
				return nil, fmt.Errorf("RANCHER_INSECURE must be true or false, not %q", ambient)
			}
		}
		return rancher.NewClient(config)
	})
}

// setsRancherInsecure tells an explicit false, which outranks the variable, from none.
func setsRancherInsecure(s *session) bool {
	if s.config.IsNull() || s.config.GetAttr("rancher").IsNull() {
		return false
	}
	blocks := s.config.GetAttr("rancher").AsValueSlice()
	return len(blocks) > 0 && !blocks[0].GetAttr("insecure").IsNull()
}
